/* Telling a header and the titles above it from data. */
#pragma once

#include "io/text/cursor.h"

enum { SAMPLE_ROWS = 100 };

/* The first rows of a file that are not blank. */
typedef struct {
    RowText text;
    size_t count;
    size_t starts[SAMPLE_ROWS], widths[SAMPLE_ROWS];
    size_t end;   /* of the last */
    size_t width; /* the most common */
} Sample;

/* Sets the table's columns and first row, and the header in its details. `named_csv` is for a file whose name
 * promises a header. */
bool header_detect(Cursor *cursor, const Sample *sample, const Mentions *mentions, bool named_csv,
                   size_t *titles);

/* Moves the cursor's `data_start` past the titles and the header of a file that it has just opened, and
 * checks that the header is the table's. `starts` has room for a row. */
bool header_skip(Cursor *cursor, uint32_t *starts);
