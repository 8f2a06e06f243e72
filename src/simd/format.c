/* Formats a narrow column with the vector kernel if it can, and any other column value by value. */
#include "simd/format.h"

#include <assert.h>

const Cell *format_column(Env *env, Arena *arena, Column *column, size_t count, int places, Cell *text) {
    assert(count <= BATCH_ROWS && !column->is_float);
    bool is_shortest = !column->is_number || places == DECIMAL_SHORTEST || (!places && !column->scale);
    if (column->narrow && is_shortest &&
        format_kernels(env)->numbers(column->ints, count, column->scale, text))
        return text;
    return column_text(env, arena, column, count, places, text);
}
