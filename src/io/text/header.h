/* Finding a file's header, among its comments, titles and first rows. */
#pragma once

#include "io/text/heading.h"

/* Of the table's first file. Sets `found`, and then `heading`. */
bool header_detect(Cursor *cursor, Sample *sample, const Mentions *mentions, bool *found, Heading *heading);

/* Of any file with content, in a table that has a header with these names. */
bool header_find(Cursor *cursor, Sample *sample, const Names *names, Heading *heading);

/* Of any file with content, in a table without a header: asks if it has one, or comments that could be rows.
 */
bool header_check_absent(Cursor *cursor, Sample *sample);
