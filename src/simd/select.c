#include "simd/select.h"

#include "simd/compute.h"

bool column_gather(Env *env, Arena *arena, Column *to, const Column *from, const uint32_t *rows,
                   size_t count) {
    assert(count <= BATCH_ROWS);
    bool is_number = from->is_number;
    if (from->is_float) {
        select_kernels(env)->gather_rows(from->ints, rows, count, (int64_t)real_bits(NAN), to->ints);
        column_set_floats(to);
        return true;
    }
    if (!from->narrow) {
        for (size_t i = 0; i < count; i++)
            to->cells[i] = rows[i] == NO_ROW ? (Cell){} : from->cells[rows[i]];
        column_set_cells(to, is_number);
        return true;
    }
    bool absent = select_kernels(env)->gather_rows(from->ints, rows, count, MISSING_INT, to->ints);
    column_set_ints(to, from->scale, from->bits, from->has_missing || absent);
    to->is_number = is_number;
    if (is_number || !absent) return true;
    TRY(column_cells(env, arena, to, count)); /* narrow text cannot be missing */
    column_set_cells(to, false);
    return true;
}

size_t column_count_missing(const Env *env, const Column *column, size_t count) {
    size_t missing = 0;
    if (column->is_float)
        missing = compute_kernels(env)->count_nans(column->reals, count);
    else if (!column->narrow)
        for (size_t row = 0; row < count; row++)
            missing += cell_is_empty(column->cells[row]);
    else if (column->has_missing)
        for (size_t row = 0; row < count; row++)
            missing += column->ints[row] == MISSING_INT;
    return missing;
}
