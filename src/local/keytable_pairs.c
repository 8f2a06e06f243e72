/* Tables of two keys that share a cell, so that entries are smaller and a probe has one key. A table starts
 * so, and parts the keys for good when one is too wide.
 */
#include "local/keytable_parts.h"

static Cell key_in_pair(Cell pair, size_t key) {
    uint64_t word = key ? pair.high : pair.low;
    return (Cell){.low = word & ~CELL_TAG, .high = word & CELL_TAG};
}

Cell pair_key(const KeyTable *table, uint32_t id, size_t key) {
    return key_in_pair(*index_entry(&table->index, id), key);
}

void pair_read_cells(const KeyTable *table, size_t first, size_t count, Cell *firsts, Cell *seconds) {
    keytable_read_cells(table, 0, first, count, firsts);
    for (size_t i = 0; i < count; i++) {
        seconds[i] = key_in_pair(firsts[i], 1);
        firsts[i] = key_in_pair(firsts[i], 0);
    }
}

static bool part_keys(KeyTable *table) {
    KeyIndex old;
    TRY(keytable_widen_entries(table, &old));
    for (uint32_t id = (uint32_t)old.count; id-- > 0;) {
        Cell pair = *index_entry(&old, id), *keys = index_entry(&table->index, id);
        memmove(keys + 2, index_entry(&old, id) + 1, table->payload_size);
        keys[0] = key_in_pair(pair, 0);
        keys[1] = key_in_pair(pair, 1);
    }
    return keytable_rebuild_index(table, old.slot_bits);
}

bool pair_use_index(KeyTable *table, Arena *arena, Column *const *keys, size_t count, bool add,
                    uint32_t *ids) {
    const Cell **columns = table->scratch->columns;
    Cell *pairs = table->scratch->some.cells;
    TRY(keytable_take_keys(table, arena, keys, count));
    if (probe_kernels(table->env)->pair(columns[0], columns[1], count, pairs) || !add)
        columns[0] = pairs;
    else
        TRY(part_keys(table));
    return keytable_probe(table, count, add, ids);
}
