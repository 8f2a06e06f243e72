#include "local/keytable.h"

#include "expr/keys.h"
#include "simd/decode.h"
#include "simd/select.h"

#define LARGE_INDEX (64 * MIB)

/* Small tables are kept sparse, so that hardly a key lies outside its first bucket. */
enum { FEWEST_SLOT_BITS = 8, SPARSE_UP_TO = 1 << 14, SMALL_SPAN = 1 << 17, SPAN_PER_KEY = 32 };

typedef struct KeyScratch {
    Column some; /* the keys that the shortcut did not know */
    int64_t numbers[BATCH_ROWS + BATCH_PADDING];
    uint32_t rows[BATCH_ROWS], ids[BATCH_ROWS];
    Probe probe;
    const Cell *columns[];
} KeyScratch;

unsigned keytable_slot_bits(size_t entries) {
    size_t slots = max_size(entries + entries / 2, 4 * min_size(entries, SPARSE_UP_TO));
    return (unsigned)max_size(bit_length(slots), FEWEST_SLOT_BITS);
}

size_t keytable_lead(const KeyTable *table) {
    return (table->index.stride + SLACK - 1) / SLACK * SLACK;
}

void keytable_set_lead(KeyTable *table) {
    Cell *lead = memset(index_entry(&table->index, NO_ROW), 0, table->index.stride);
    memset(lead, 0x7f, table->index.key_count * sizeof *lead); /* no cell has this tag */
}

bool keytable_open(KeyTable *table, Env *env, const Exprs *keys, size_t payload_size) {
    size_t key_count = keys->count;
    *table = (KeyTable){.env = env, .keys = *keys};
    table->index = (KeyIndex){.key_count = key_count, .stride = key_count * sizeof(Cell) + payload_size};
    TRY(table->scratch = env_alloc(env, sizeof(KeyScratch) + key_count * sizeof(Cell *)));
    table->scratch->probe.keys = table->scratch->columns;
    return column_open(env, &table->scratch->some);
}

static void read_cells(const KeyTable *table, size_t key, size_t first, size_t count, Cell *cells) {
    const KeyIndex index = table->index;
    for (size_t i = 0; i < count; i++)
        cells[i] = index_load(&index, index_entry(&index, (uint32_t)(first + i))[key]);
}

void keytable_read(const KeyTable *table, size_t first, size_t count, Column *keys) {
    for (size_t k = 0; k < table->keys.count; k++) {
        read_cells(table, k, first, count, keys[k].cells);
        column_adopt_cells(table->env, &keys[k], table->keys.items[k]->type, count);
    }
}

/* ---- The shortcut ---- */

void keys_as_wholes(const Env *env, bool is_text, const Cell *keys, size_t count, int64_t *numbers) {
    if (is_text) {
        decode_whole_keys(env, keys, count, numbers);
        return;
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = keys[i].high == decimal_small(0, 0).high ? (int64_t)keys[i].low : -1;
}

static void find_whole_numbers(KeyTable *table, const Cell *keys, size_t count) {
    keys_as_wholes(table->env, type_is_text(table->keys.items[0]->type), keys, count,
                   table->scratch->numbers);
}

static size_t read_numbers(KeyTable *table, size_t first) {
    size_t count = min_size(table->index.count - first, BATCH_ROWS);
    read_cells(table, 0, first, count, table->scratch->some.cells);
    find_whole_numbers(table, table->scratch->some.cells, count);
    return count;
}

/* The range of the whole numbers among the keys, if that is worth a shortcut of at most `most`. */
static KeyRange survey_keys(KeyTable *table, uint64_t most) {
    int64_t low = INT64_MAX, high = 0;
    size_t wholes = 0;
    for (size_t seen = 0; table->index.key_count == 1 && seen < table->index.count;) {
        size_t count = read_numbers(table, seen);
        for (const int64_t *number = table->scratch->numbers; number < table->scratch->numbers + count;
             number++) {
            low = (uint64_t)*number < (uint64_t)low ? *number : low;
            high = *number > high ? *number : high;
            wholes += *number >= 0;
        }
        seen += count;
        if (2 * wholes <= seen || (uint64_t)(high - low) >= most || high > INT64_MAX / 2) return (KeyRange){};
    }
    if (!wholes) return (KeyRange){};
    return (KeyRange){low, (uint64_t)(high - low) + 1};
}

static void remember(KeyTable *table, int64_t number, uint32_t id) {
    uint64_t place = (uint64_t)number - (uint64_t)table->range.low;
    if (place < table->range.span) table->shortcut[place] = id + 1;
}

static void fill_shortcut(KeyTable *table) {
    for (size_t first = 0; first < table->index.count; first += BATCH_ROWS)
        for (size_t i = 0, count = read_numbers(table, first); i < count; i++)
            remember(table, table->scratch->numbers[i], (uint32_t)(first + i));
}

static void drop_shortcut(KeyTable *table) {
    env_free(table->env, table->shortcut);
    table->shortcut = nullptr;
    table->range = (KeyRange){};
}

/* The range leaves room for the keys that arrive before the count has doubled again. */
static bool review_shortcut(KeyTable *table) {
    table->reviewed = table->index.count;
    size_t affordable = env_share(table->env) / 8 / sizeof *table->shortcut;
    KeyRange seen =
        survey_keys(table, min_size(max_size(SPAN_PER_KEY * table->reviewed, SMALL_SPAN), affordable));
    KeyRange old = table->range;
    if (seen.span && seen.low >= old.low &&
        (uint64_t)(seen.low - old.low) + seen.span + seen.span / 2 <= old.span)
        return true;
    drop_shortcut(table);
    if (!seen.span) return true;
    uint64_t below = min_size((uint64_t)seen.low, seen.span / 4);
    TRY(table->shortcut = env_alloc(table->env, (below + 2 * seen.span + 1) * sizeof *table->shortcut));
    table->range = (KeyRange){seen.low - (int64_t)below, .span = below + 2 * seen.span};
    fill_shortcut(table);
    return true;
}

/* ---- The index ---- */

static bool reserve_entries(KeyTable *table, size_t count) {
    KeyIndex *index = &table->index;
    size_t lead = keytable_lead(table);
    table->entries.size = index->entries ? lead + index->count * index->stride : 0;
    TRY(buffer_reserve(table->env, &table->entries, lead + count * index->stride));
    index->entries = table->entries.data + lead;
    keytable_set_lead(table);

    unsigned bits = keytable_slot_bits(index->count + count);
    if (bits <= index->slot_bits) return true;
    /* Out of the cache, rebuilding is slow, so the index grows fourfold and is rebuilt half as often. */
    bits += index->count > SPARSE_UP_TO &&
            sizeof *index->slots << bits < min_size(env_share(table->env) / 16, LARGE_INDEX);
    env_free(table->env, index->slots);
    TRY(index->slots = env_alloc(table->env, sizeof *index->slots << bits));
    index->slot_bits = bits;
    probe_kernels(table->env)->build(index, nullptr);
    return true;
}

static bool reserve_heap(KeyTable *table, const Probe *probe) {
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

static bool use_index(KeyTable *table, Arena *arena, Column *const *keys, size_t count, bool add,
                      uint32_t *ids) {
    const ProbeKernels *kernels = probe_kernels(table->env);
    Probe *probe = &table->scratch->probe;
    for (size_t k = 0; k < table->index.key_count; k++) {
        table->scratch->columns[k] = column_keys(table->env, arena, keys[k], count);
        TRY(table->scratch->columns[k]);
    }
    kernels->probe_first_bucket(&table->index, probe, count, ids);
    if (!probe->open_count) return true;
    if (add) TRY(reserve_entries(table, probe->open_count) && reserve_heap(table, probe));
    kernels->search(&table->index, probe, add, ids);
    return true;
}

static bool use_shortcut(KeyTable *table, Arena *arena, Column *key, size_t count, bool add, uint32_t *ids) {
    KeyScratch *scratch = table->scratch;
    bool is_whole = key->narrow && !key->scale;
    const int64_t *numbers = is_whole ? key->ints : scratch->numbers;
    if (!is_whole) {
        const Cell *cells = column_keys(table->env, arena, key, count);
        TRY(cells);
        find_whole_numbers(table, cells, count);
    }
    bool has_unknown =
        probe_kernels(table->env)
            ->shortcut(table->shortcut, table->range.low, table->range.span, numbers, count, ids);
    index_prefetch(&table->index, ids, count);
    if (!has_unknown) return true;
    size_t unknown = 0;
    for (size_t i = 0; i < count; i++) {
        scratch->rows[unknown] = (uint32_t)i;
        unknown += ids[i] == NO_ROW;
    }
    Column *some = &scratch->some;
    TRY(column_gather(table->env, arena, some, key, scratch->rows, unknown));
    TRY(use_index(table, arena, &some, unknown, add, scratch->ids));
    for (size_t i = 0; i < unknown; i++) {
        ids[scratch->rows[i]] = scratch->ids[i];
        if (add) remember(table, numbers[scratch->rows[i]], scratch->ids[i]);
    }
    return true;
}

static bool look_up(KeyTable *table, Arena *arena, Column *const *keys, size_t count, bool add,
                    uint32_t *ids) {
    return table->range.span ? use_shortcut(table, arena, keys[0], count, add, ids)
                             : use_index(table, arena, keys, count, add, ids);
}

bool keytable_find(KeyTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    return look_up(table, arena, keys, count, false, ids);
}

bool keytable_insert(KeyTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    if (!table->index.slots) TRY(reserve_entries(table, 1));
    if (!table->index.key_count) {
        table->index.count = 1;
        memset(ids, 0, count * sizeof *ids);
        return true;
    }
    TRY(look_up(table, arena, keys, count, true, ids));
    if (table->index.count > 2 * table->reviewed) TRY(review_shortcut(table));
    return true;
}

bool keytable_is_full(const KeyTable *table, size_t extra) {
    const KeyIndex *index = &table->index;
    unsigned bits = (unsigned)max_size(index->slot_bits, keytable_slot_bits(index->count + BATCH_ROWS));
    size_t size = index->count * index->stride + index->heap_size + (sizeof *index->slots << bits) +
                  table->range.span * sizeof *table->shortcut;
    return size + extra > env_share(table->env) || index->count > KEYTABLE_MAX_ENTRIES;
}

Buffer keytable_take_index(KeyTable *table) {
    KeyIndex *index = &table->index;
    Buffer memory = {(char *)index->slots, index->slots ? sizeof *index->slots << index->slot_bits : 0, 0};
    index->slots = nullptr;
    index->slot_bits = 0;
    return memory;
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
    drop_shortcut(table);
}

void keytable_shrink(KeyTable *table) {
    env_free(table->env, table->index.slots);
    buffer_free(table->env, &table->entries);
    buffer_free(table->env, &table->heap);
    table->index = (KeyIndex){.key_count = table->index.key_count, .stride = table->index.stride};
    keytable_clear(table);
}
