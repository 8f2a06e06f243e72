#include "local/misses.h"

#include "expr/keys.h"
#include "simd/convert.h"
#include "spill/record.h"

static bool print_cell(Env *env, Arena *arena, Type type, Cell *cell) {
    if (type == TYPE_FIELD) return true;
    Cell cells[1 + BATCH_PADDING] = {*cell}, room[1 + BATCH_PADDING];
    int64_t ints[1 + BATCH_PADDING] = {};
    Column column = {.cells = cells, .ints = ints};
    column_adopt_cells(env, &column, type, 1);
    const Cell *text = print_column(env, arena, &column, 1, (Style){type, DECIMAL_SHORTEST, false}, room);
    TRY(text);
    *cell = *text;
    return true;
}

bool show_key(Env *env, Arena *arena, const Exprs *keys, const Cell *cells, ShownKey *shown) {
    *shown = (ShownKey){};
    size_t size = 0;
    for (size_t i = 0; i < min_size(keys->count, KEY_CELLS_SHOWN) && size < SHOWN_BYTES; i++) {
        Cell text = cells[i];
        TRY(print_cell(env, arena, keys->items[i]->type, &text));
        if (i) shown->bytes[size++] = ',';
        size_t part = min_size(cell_size(text), SHOWN_BYTES - size);
        memcpy(shown->bytes + size, cell_data(&text), part);
        size += part;
    }
    shown->size = (uint8_t)size;
    return true;
}

bool show_record_key(Env *env, const Exprs *keys, const char *record, ShownKey *shown) {
    Cell cells[KEY_CELLS_SHOWN] = {};
    for (size_t k = 0; k < min_size(keys->count, KEY_CELLS_SHOWN); k++)
        record = field_read(record, &cells[k]);
    Arena arena = {};
    TRY(show_key(env, &arena, keys, cells, shown));
    arena_free(env, &arena);
    return true;
}

Quoted quote_key(const ShownKey *key) {
    return cell_quote(cell_of(key->bytes, key->size));
}

void misses_add_key(Misses *misses, const ShownKey *key) {
    size_t at = misses->key_count;
    for (; at; at--) {
        int order =
            bytes_compare(misses->keys[at - 1].bytes, misses->keys[at - 1].size, key->bytes, key->size);
        if (!order) return;
        if (order < 0) break;
    }
    if (at == COUNT_OF(misses->keys)) return;
    misses->key_count += misses->key_count < COUNT_OF(misses->keys);
    memmove(&misses->keys[at + 1], &misses->keys[at], (misses->key_count - at - 1) * sizeof *key);
    misses->keys[at] = *key;
}

void misses_merge(Misses *misses, const Misses *other) {
    misses->rows += other->rows;
    for (size_t i = 0; i < other->key_count; i++)
        misses_add_key(misses, &other->keys[i]);
}
