#include "base/column.h"

#include <assert.h>
#include <stdckdint.h>

#include "base/digits.h"

Column *columns_new(Env *env, size_t count) {
    size_t heads = (count * sizeof(Column) + SLACK - 1) / SLACK * SLACK;
    Column *columns = env_alloc_sparse(env, heads + count * sizeof(ColumnRoom));
    if (!columns) return nullptr;
    ColumnRoom *rooms = (ColumnRoom *)((char *)columns + heads);
    for (size_t i = 0; i < count; i++)
        columns[i] = (Column)COLUMN_IN(rooms[i]);
    return columns;
}

bool column_open(Env *env, Column *column) {
    const Column *fresh = columns_new(env, 1);
    TRY(fresh);
    *column = *fresh;
    return true;
}

bool column_align_scales(Column *column, size_t count, unsigned *common_scale) {
    assert(count <= BATCH_ROWS);
    unsigned scale = 0;
    for (size_t i = 0; i < count; i++) {
        Cell number = column->cells[i];
        if (cell_is_long(number)) return false;
        if (decimal_small_scale(number) > scale) scale = decimal_small_scale(number);
    }
    if (scale > DECIMAL_INT_DIGITS) return false;
    for (size_t i = 0; i < count; i++) {
        Cell number = column->cells[i];
        int64_t factor = powers_of_ten[scale - decimal_small_scale(number)], value;
        if (ckd_mul(&value, (int64_t)number.low, factor)) return false;
        column->ints[i] = cell_is_empty(number) ? MISSING_INT : value;
    }
    *common_scale = scale;
    return true;
}

static const Cell *print_numbers(Env *env, Arena *arena, const Column *column, size_t count, int places,
                                 Cell *text) {
    bool whole = column->narrow && !column->scale && places <= 0;
    for (size_t i = 0; i < count; i++) {
        if (whole && (uint64_t)column->ints[i] < EIGHT_DIGITS)
            text[i] = eight_digit_cell((uint32_t)column->ints[i]);
        else if (!decimal_to_text(env, arena, column_number(column, i), places, &text[i]))
            return nullptr;
    }
    return text;
}

const Cell *column_cells(Env *env, Arena *arena, Column *column, size_t count) {
    assert(count <= BATCH_ROWS);
    if (!column->narrow && !column->is_float) return column->cells;
    if (!column->is_number) return print_numbers(env, arena, column, count, DECIMAL_SHORTEST, column->cells);
    for (size_t i = 0; i < count; i++)
        column->cells[i] = column_number(column, i);
    return column->cells;
}

const Cell *column_text(Env *env, Arena *arena, Column *column, size_t count, int places, Cell *text) {
    assert(count <= BATCH_ROWS && !column->is_float);
    if (!column->is_number) return column_cells(env, arena, column, count);
    return print_numbers(env, arena, column, count, places, text);
}
