/* Formats numbers with the quickest kernel that takes them, and value by value if they are to be rounded. */
#include "simd/format.h"

#include <assert.h>

#include "simd/long_decimals.h"

const Cell *format_column(Env *env, Arena *arena, Column *column, size_t count, int places, Cell *text) {
    assert(count <= BATCH_ROWS && !column->is_float);
    bool is_whole = column->narrow && !column->scale;
    bool is_shortest = !column->is_number || places == DECIMAL_SHORTEST || (!places && is_whole);
    if (!is_shortest || (!column->is_number && !column->narrow))
        return column_text(env, arena, column, count, places, text);
    if (column->narrow && format_kernels(env)->numbers(column->ints, count, column->scale, text)) return text;
    assert(column->narrow || text != column->cells);
    char *room = arena_alloc(env, arena, count * SPELLED_BYTES);
    if (!room) return nullptr;
    long_decimal_kernels(env)->spell(column, count, room, text);
    for (size_t row = 0; row < count; row++)
        if (UNLIKELY(cell_is_empty(text[row])) &&
            !decimal_to_text(env, arena, column_number(column, row), DECIMAL_SHORTEST, &text[row]))
            return nullptr;
    return text;
}
