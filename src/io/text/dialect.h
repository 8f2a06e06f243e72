/* Detecting a table's separator, quotes and escapes. */
#pragma once

#include "io/text/sample.h"

/* Samples the cursor's file in the syntax that it proves to have, and notes that in the table's details. */
bool dialect_detect(Cursor *cursor, Sample *sample, TextDetails *details);

/* The delimiter that the file's name stands for, or 0. */
char named_delimiter(const Cursor *cursor);
