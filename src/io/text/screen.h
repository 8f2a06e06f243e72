/* Rows that have the right shape and yet may be no data: comments, repeated headers, footers and totals, and
 * quotes that may have swallowed rows. The kernel's batches end before such a row, and the row parser takes
 * it. */
#pragma once

#include "io/text/fields.h"
#include "io/text/layout.h"

/* What a byte may be at the start of a row, or before it. */
enum { NO_LINE_END = 1, MAY_BE_HEADER = 2, MAY_BE_SPECIAL = 4 };

typedef struct {
    Cursor *cursor;
    Layout *layout;
    size_t footer;
    bool doubts_totals;
    uint8_t first_in_row[256];
    uint8_t across_start[256 * 256]; /* by the byte before a row and its first, as one little-endian word */
} Screen;

/* For each file, once its layout is known. */
void screen_open(Screen *screen, Cursor *cursor, Layout *layout);

/* Cuts the batch short of the first row that needs a closer look. `seen` is the union of its rows' bytes in
 * `first_in_row`. */
bool screen_batch(const Screen *screen, Arena *arena, unsigned seen, bool has_breaks, Fields *fields);

/* Whether a row from the row parser needs one. */
bool screen_row(const Screen *screen, Row row, const uint32_t *starts, bool *needs_look);

typedef enum { IS_ROW, IS_REPEATED_HEADER, IS_FOOTER, IS_DOUBTFUL } Screening;

/* The closer look, at the row at the window, which may grow. A doubtful row leaves its question in
 * `question`. */
bool screen_decide(const Screen *screen, Row row, const uint32_t *starts, Buffer *question, Screening *found);
