/* A table's entries and its hash index: their memory, and probing. */
#include "base/huge_pages.h"
#include "base/read_ahead.h"
#include "expr/keys.h"
#include "local/keytable_parts.h"

#define LARGE_INDEX (64 * MIB)

/* Small tables are kept sparse, so that hardly a key lies outside its first bucket. */
enum { FEWEST_SLOT_BITS = 8, SPARSE_UP_TO = 1 << 14, MOST_INDEX_BYTES_PER_KEY = 12 };

/* ---- Entries ---- */

size_t keytable_full_stride(const KeyTable *table) {
    return table->keys.count * sizeof(Cell) + table->payload_size;
}

size_t keytable_lead(const KeyTable *table) {
    return (keytable_full_stride(table) + SLACK - 1) / SLACK * SLACK;
}

void keytable_set_lead(KeyTable *table) {
    Cell *lead = memset(index_entry(&table->index, NO_ROW), 0, table->index.stride);
    memset(lead, 0x7f, table->index.key_count * sizeof *lead); /* no cell has this tag */
}

void keytable_set_key_count(KeyTable *table, size_t count) {
    table->index.key_count = count;
    table->index.stride = count * sizeof(Cell) + table->payload_size;
}

bool keytable_reserve_entries(KeyTable *table, size_t count) {
    KeyIndex *index = &table->index;
    size_t lead = keytable_lead(table);
    table->entries.size = index->entries ? lead + index->count * index->stride : 0;
    size_t capacity = table->entries.capacity;
    TRY(buffer_reserve(table->env, &table->entries, lead + count * index->stride));
    if (table->entries.capacity != capacity && !keytable_is_ascending(table))
        huge_pages_insist(table->entries.data);
    index->entries = table->entries.data + lead;
    keytable_set_lead(table);
    return true;
}

bool keytable_widen_entries(KeyTable *table, KeyIndex *old) {
    KeyIndex *index = &table->index;
    TRY(keytable_reserve_entries(table, 0) &&
        buffer_reserve(table->env, &table->entries, index->count * sizeof(Cell)));
    index->entries = table->entries.data + keytable_lead(table);
    *old = *index;
    keytable_set_key_count(table, table->keys.count);
    keytable_set_lead(table);
    return true;
}

void keytable_read_cells(const KeyTable *table, size_t key, size_t first, size_t count, Cell *cells) {
    const KeyIndex index = table->index;
    const char *at = (const char *)(index_entry(&index, (uint32_t)first) + key);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, at += index.stride) {
        prefetch_at(at, -(BATCH_ROWS * index.stride)); /* tables are drained from their end */
        cells[i] = *(const Cell *)at;
    }
    for (size_t i = 0; index.heap_size && i < count; i++)
        cells[i] = index_load(&index, cells[i]);
}

/* ---- The index ---- */

unsigned keytable_slot_bits(size_t entries) {
    size_t slots = max_size(entries + entries / 2, 4 * min_size(entries, SPARSE_UP_TO));
    return (unsigned)max_size(bit_length(slots), FEWEST_SLOT_BITS);
}

bool keytable_rebuild_index(KeyTable *table, unsigned bits) {
    KeyIndex *index = &table->index;
    env_free(table->env, index->slots);
    TRY(index->slots = env_alloc(table->env, sizeof *index->slots << bits));
    huge_pages_insist(index->slots);
    index->slot_bits = bits;
    probe_kernels(table->env)->build(index, SOLE_BUILDER, nullptr);
    return true;
}

bool keytable_reserve_slots(KeyTable *table, size_t count) {
    const KeyIndex *index = &table->index;
    unsigned bits = keytable_slot_bits(index->count + count);
    if (bits <= index->slot_bits) return true;
    /* Out of the cache, rebuilding is slow, so the index grows fourfold and is rebuilt half as often. */
    bits += index->count > SPARSE_UP_TO &&
            sizeof *index->slots << bits < min_size(env_share(table->env) / 16, LARGE_INDEX);
    return keytable_rebuild_index(table, bits);
}

bool keytable_expect(KeyTable *table, size_t count) {
    size_t affordable =
        min_size(env_share(table->env) / 2 / (keytable_full_stride(table) + MOST_INDEX_BYTES_PER_KEY),
                 KEYTABLE_MAX_ENTRIES);
    unsigned bits = keytable_slot_bits(min_size(count, affordable));
    if (table->range.span || keytable_is_dense(table) || bits <= table->index.slot_bits) return true;
    return keytable_rebuild_index(table, bits);
}

Buffer keytable_take_index(KeyTable *table) {
    KeyIndex *index = &table->index;
    Buffer memory = {(char *)index->slots, index->slots ? sizeof *index->slots << index->slot_bits : 0, 0};
    index->slots = nullptr;
    index->slot_bits = 0;
    return memory;
}

static bool reserve_heap(KeyTable *table, const Probe *probe) {
    if (!probe->may_have_long_keys) return true;
    size_t size = 0;
    for (size_t k = 0; k < table->index.key_count; k++)
        for (size_t i = 0; i < probe->open_count; i++) {
            Cell key = probe->keys[k][probe->open_rows[i]];
            size += cell_is_long(key) ? cell_size(key) : 0;
        }
    table->heap.size = table->index.heap_size;
    TRY(buffer_reserve(table->env, &table->heap, size));
    table->index.heap = table->heap.data;
    return true;
}

bool keytable_take_keys(KeyTable *table, Arena *arena, Column *const *keys, size_t count) {
    for (size_t k = 0; k < table->keys.count; k++) {
        table->scratch->columns[k] = column_keys(table->env, arena, keys[k], count);
        TRY(table->scratch->columns[k]);
    }
    return true;
}

bool keytable_probe(KeyTable *table, size_t count, bool add, uint32_t *ids) {
    const ProbeKernels *kernels = probe_kernels(table->env);
    Probe *probe = &table->scratch->probe;
    kernels->probe_first_bucket(&table->index, probe, count, ids);
    if (!probe->open_count) return true;
    if (add)
        TRY(keytable_reserve_entries(table, probe->open_count) &&
            keytable_reserve_slots(table, probe->open_count) && reserve_heap(table, probe));
    kernels->search(&table->index, probe, add, ids);
    return true;
}
