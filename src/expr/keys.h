/* Values as bytes, so that hash tables, spools, the sort and the shuffle need no types. */
#pragma once

#include "base/column.h"

/* As column_cells(), for records. If all values are small whole numbers they are packed: their cells have
 * only the bytes that the largest needs, which are fewer than those of any other exact number. So equal
 * values may differ in their bytes, and cannot serve as keys. */
const Cell *column_packed(Env *env, Arena *arena, Column *column, size_t count);

/* The cells are padded. */
void cells_unpack(const Env *env, Cell *cells, Type type, size_t count);

/* Gives a column the form of its type, after its cells were written. The cells stay, but are unpacked. */
void column_adopt_cells(const Env *env, Column *column, Type type, size_t count);

/* Cells that are equal exactly where the values are: 7.0 becomes 7, and -0 becomes 0. They are still values
 * of the type, and are padded like a Column's. NULL on failure. */
const Cell *column_keys(Env *env, Arena *arena, Column *column, size_t count);

/* The value of each key that is a whole number, in its shortest form if it is a text; else a negative one. */
void keys_as_wholes(const Env *env, bool is_text, const Cell *keys, size_t count, int64_t *numbers);
/* The column's keys as keys_as_wholes() gives them, in `room` or in the column. NULL on failure. */
const int64_t *column_as_wholes(Env *env, Arena *arena, Column *column, size_t count, int64_t *room);

/* Of two values that are not NULL. */
int values_compare(Type type, Cell a, Cell b);

/* Bytes that sort as the values do, or in reverse. NULL sorts last either way. */
bool sort_key(Env *env, Arena *arena, Type type, Cell value, bool descending, Cell *key);

/* An integer that sorts as a float does, and back. */
static inline int64_t float_rank(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

/* Bytes that sort as the number does. */
static inline Cell ordinal_cell(uint64_t number) {
    return (Cell){__builtin_bswap64(number), (uint64_t)sizeof number << CELL_TAG_SHIFT};
}

static inline uint64_t ordinal_of(Cell cell) {
    return __builtin_bswap64(cell.low);
}
