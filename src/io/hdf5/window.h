/* A reader's way through a grid.
 *
 * It goes tile by tile, and reads of each tile only the window that the filters leave. A slice's rows are
 * then the window's cells. A variable that is spread over the grid is held for the whole tile, and looked up.
 */
#pragma once

#include "io/hdf5/reading.h"

/* Goes on through the block's tiles until the window has rows left, if any has. */
bool window_advance(Reader *reader);
/* The current batch of a variable that is spread. */
bool window_load_spread(Reader *reader, const FieldSource *source, Type type, Column *out);
/* These two do for such a variable what those of a Format do. */
bool window_load_rows(Reader *reader, size_t column, const uint32_t *rows, size_t count, Column *out);
bool window_load_codes(Reader *reader, size_t column, Codes *out);
/* Sets the batch's lines. The cells outside the window count as lines too. */
void window_number_lines(Reader *reader, RowBatch *batch);
/* Where a row of the current batch lies in the file. */
uint64_t window_unit_of(const Reader *reader, size_t row);
