#include "io/recast.h"

void column_fill_nulls(Column *column, size_t count, Type type) {
    memset(column->cells, 0, count * sizeof(Cell));
    column_set_cells(column, false);
    if (!type_is_text(type) && !type_is_float(type)) column_narrow(column, count);
}

bool column_print(Env *env, Arena *arena, Column *column, size_t count, Style style, Column *out) {
    Cell room[BATCH_ROWS + BATCH_PADDING];
    const Cell *text = print_column(env, arena, column, count, style, out == column ? room : out->cells);
    TRY(text);
    memmove(out->cells, text, count * sizeof(Cell));
    column_set_cells(out, false);
    return true;
}

/* An infinity makes the batch text, in which the caller finds it. */
static bool doubles_to_decimals(Env *env, Arena *arena, Column *column, size_t count) {
    double values[BATCH_ROWS + BATCH_PADDING] = {};
    memcpy(values, column->reals, count * sizeof(double));
    Undecoded infinite = {.count = 0};
    TRY(decode_doubles(env, arena, values, count, column, &infinite));
    return !infinite.count || format_reals(env, arena, values, count, &infinite, column);
}

bool column_recast(Env *env, Arena *arena, Column *column, size_t count, Type own, Type wanted) {
    if (wanted == own) return true;
    if (wanted == TYPE_NUMBER && own == TYPE_FLOAT) return doubles_to_decimals(env, arena, column, count);
    bool is_whole = own == TYPE_NUMBER && column->narrow && !column->scale && !column->has_missing;
    Style style = {.type = own, .places = DECIMAL_SHORTEST, .is_computed = own == TYPE_BOOLEAN};
    if (wanted != TYPE_FIELD || !is_whole) return column_print(env, arena, column, count, style, column);
    column->is_number = false;
    return true;
}
