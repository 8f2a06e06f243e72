#include "local/keytable.h"

#include "expr/keys.h"
#include "local/keytable_parts.h"

bool keytable_open(KeyTable *table, Env *env, const Exprs *keys, size_t payload_size) {
    size_t key_count = keys->count;
    *table = (KeyTable){.env = env, .keys = *keys, .payload_size = payload_size};
    table->index = (KeyIndex){.key_count = key_count, .stride = keytable_full_stride(table)};
    TRY(table->scratch = env_alloc(env, sizeof(KeyScratch) + key_count * sizeof(Cell *)));
    table->scratch->probe.keys = table->scratch->columns;
    return column_open(env, &table->scratch->some);
}

Cell keytable_key(const KeyTable *table, uint32_t id, size_t key) {
    if (keytable_is_paired(table)) return pair_key(table, id, key);
    return keytable_is_dense(table) ? wholes_key(table, id)
                                    : index_load(&table->index, index_entry(&table->index, id)[key]);
}

void keytable_read(const KeyTable *table, size_t first, size_t count, Column *keys) {
    if (keytable_is_dense(table)) {
        wholes_read(table, first, count, keys);
        return;
    }
    if (keytable_is_paired(table)) pair_read_cells(table, first, count, keys[0].cells, keys[1].cells);
    for (size_t k = 0; k < table->keys.count; k++) {
        if (!keytable_is_paired(table)) keytable_read_cells(table, k, first, count, keys[k].cells);
        column_adopt_cells(table->env, &keys[k], table->keys.items[k]->type, count);
    }
}

static bool look_up(KeyTable *table, Arena *arena, Column *const *keys, size_t count, bool add,
                    uint32_t *ids) {
    if (!count) return true;
    if (table->range.span) return wholes_use_shortcut(table, arena, keys[0], count, add, ids);
    if (keytable_is_ascending(table)) return wholes_use_order(table, arena, keys[0], count, add, ids);
    if (keytable_is_paired(table)) return pair_use_index(table, arena, keys, count, add, ids);
    return keytable_use_index(table, arena, keys, count, add, ids);
}

bool keytable_find(KeyTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    if (table->index.count) return look_up(table, arena, keys, count, false, ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = NO_ROW;
    return true;
}

bool keytable_insert(KeyTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    if (!table->index.count && table->keys.count == 2) keytable_set_key_count(table, 1);
    if (!table->index.slots && !keytable_is_dense(table))
        TRY(keytable_reserve_entries(table, 1) && keytable_reserve_slots(table, 1));
    if (!table->keys.count) {
        table->index.count = 1;
        memset(ids, 0, count * sizeof *ids);
        return true;
    }
    TRY(look_up(table, arena, keys, count, true, ids));
    if (!keytable_is_dense(table) && table->index.count > 2 * table->reviewed) TRY(wholes_review(table));
    return true;
}

bool keytable_is_full(const KeyTable *table, size_t extra) {
    const KeyIndex *index = &table->index;
    /* A dense table needs all this as soon as one key strays. */
    unsigned bits = (unsigned)max_size(index->slot_bits, keytable_slot_bits(index->count + BATCH_ROWS));
    size_t size = index->count * keytable_full_stride(table) + index->heap_size +
                  (sizeof *index->slots << bits) + table->range.span * sizeof *table->shortcut;
    return size + extra > env_share(table->env) || index->count > KEYTABLE_MAX_ENTRIES;
}

Buffer keytable_take_entries(KeyTable *table) {
    Buffer memory = {table->entries.data, keytable_lead(table) + table->index.count * table->index.stride, 0};
    table->entries = (Buffer){};
    return memory;
}

void keytable_clear(KeyTable *table) {
    KeyIndex *index = &table->index;
    if (index->slots) memset(index->slots, 0, sizeof *index->slots << index->slot_bits);
    index->count = index->heap_size = table->reviewed = 0;
    keytable_set_key_count(table, table->keys.count);
    buffer_free(table->env, &table->numbers);
    wholes_drop_shortcut(table);
}

void keytable_shrink(KeyTable *table) {
    env_free(table->env, table->index.slots);
    buffer_free(table->env, &table->entries);
    buffer_free(table->env, &table->heap);
    table->index = (KeyIndex){};
    keytable_clear(table);
}
