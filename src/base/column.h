/* A column of one batch of rows: the unit of all work. The batch knows how many rows there are.
 *
 * A column has one of three forms, and type.h says which types use which:
 *
 *   narrow:  int64 values on one decimal scale, which the vector kernels work on. Text is narrow only when it
 *            was stored as integers, and then stands for their digits.
 *   floats:  doubles, with NaN for NULL
 *   cells:   text, or exact numbers that do not fit one scale
 */
#pragma once

#include <assert.h>

#include "base/real.h"
#include "base/type.h"

enum { BATCH_ROWS = 512, BATCH_PADDING = 8, NARROW_BITS = 63 };

#define MISSING_INT INT64_MIN
#define NO_ROW UINT32_MAX /* in a selection: a row of missing values */

typedef double __attribute__((may_alias)) Real; /* shares its room with the integers */

/* It needs room for its values before use: see columns_new() and COLUMN_IN(). */
typedef struct {
    /* Kernels work in whole vectors, so both arrays are padded, and may hold anything past the last row. */
    Cell *cells;
    union {
        int64_t *ints;
        Real *reals;
    };
    bool is_number; /* and not text */
    bool narrow;
    bool is_float;
    /* Of a narrow column: */
    bool has_missing; /* false promises that no value is MISSING_INT; always false for text */
    unsigned scale;   /* at most DECIMAL_INT_DIGITS; 0 for text */
    unsigned bits;    /* no magnitude is 2^bits or more; at most NARROW_BITS */
} Column;

typedef struct {
    alignas(SLACK) Cell cells[BATCH_ROWS + BATCH_PADDING];
    int64_t ints[BATCH_ROWS + BATCH_PADDING];
} ColumnRoom;

/* An initializer. */
#define COLUMN_IN(room) {.cells = (room).cells, .ints = (room).ints}

/* Columns with room for a full batch each, in one allocation. NULL on failure. */
Column *columns_new(Env *env, size_t count);
/* Gives such room to a column that is a member of a struct. */
bool column_open(Env *env, Column *column);

static inline void column_set_cells(Column *column, bool is_number) {
    column->is_number = is_number;
    column->narrow = column->is_float = false;
}

static inline void column_set_floats(Column *column) {
    column->is_number = column->is_float = true;
    column->narrow = false;
}

static inline void column_set_ints(Column *column, unsigned scale, unsigned bits, bool has_missing) {
    assert(scale <= DECIMAL_INT_DIGITS && bits <= NARROW_BITS);
    column->is_number = column->narrow = true;
    column->is_float = false;
    column->scale = scale;
    column->bits = bits;
    column->has_missing = has_missing;
}

static inline unsigned bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* One value of a column of numbers, in any form. */
static inline Cell column_number(const Column *column, size_t row) {
    if (!column->narrow) return column->is_float ? real_cell(column->reals[row]) : column->cells[row];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a narrow column has its ints */
    return column->ints[row] == MISSING_INT ? (Cell){} : decimal_small(column->ints[row], column->scale);
}

/* Makes the column a narrow one of these numbers, which may be its own and need not be aligned. */
static inline void column_take(Column *column, const void *values, size_t count, unsigned scale) {
    assert(count <= BATCH_ROWS);
    uint64_t magnitudes = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        memcpy(&value, (const char *)values + i * sizeof value, sizeof value);
        column->ints[i] = value;
        magnitudes |= value < 0 ? -(uint64_t)value : (uint64_t)value;
    }
    /* Only MISSING_INT has a magnitude of 2^63. */
    column_set_ints(column, scale, bit_length(magnitudes & INT64_MAX), magnitudes >> 63);
}

static inline void column_measure(Column *column, size_t count, unsigned scale) {
    column_take(column, column->ints, count, scale);
}

/* Fills `ints` from number cells of any scales; false if they do not fit one. */
bool column_align_scales(Column *column, size_t count, unsigned *common_scale);

/* Makes a column of number cells narrow, if all fit one scale. */
static inline void column_narrow(Column *column, size_t count) {
    Cell first = count ? column->cells[0] : decimal_small(0, 0);
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        column->ints[i] = (int64_t)column->cells[i].low;
        differences |= column->cells[i].high ^ first.high;
    }
    unsigned scale = decimal_small_scale(first);
    bool uniform = !differences && decimal_is_small(first) && scale <= DECIMAL_INT_DIGITS;
    if (uniform || column_align_scales(column, count, &scale))
        column_measure(column, count, scale);
    else
        column_set_cells(column, true);
}

/* Fills `cells` if the column has another form, which it keeps, and returns them. */
const Cell *column_cells(Env *env, Arena *arena, Column *column, size_t count);

/* Of text or exact numbers: the text of each value (see decimal_to_text() for `places`), in `text` or in the
 * column itself. */
const Cell *column_text(Env *env, Arena *arena, Column *column, size_t count, int places, Cell *text);
