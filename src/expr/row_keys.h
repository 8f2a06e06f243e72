/* All of a row's sort keys as one string of bytes, which sorts as the rows do.
 *
 * No value's bytes begin another's. So values can follow one another, and inverting the bytes reverses their
 * order. Equal values have equal bytes, whatever the form and the scale of their columns.
 */
#pragma once

#include "expr/frame.h"

typedef struct {
    Cell cells[BATCH_ROWS];          /* they borrow from the frame's arena */
    uint32_t lead_sizes[BATCH_ROWS]; /* of the bytes that the leading keys have given */
} RowKeys;

bool row_keys_build(Frame *frame, const SortKeys *keys, size_t leading, RowKeys *out);
/* The same for one key, whose values are at hand. */
bool row_keys_of_column(Env *env, Arena *arena, Column *column, size_t count, SortKey key, Cell *out);
