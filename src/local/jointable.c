#include "local/jointable.h"

#include "expr/keys.h"

enum { SHORTCUT_PER_ROW = 2, SHORTCUT_EXTRA = 1024 };

/* Offsets in the table's memory, which begins with its facts. */
typedef struct {
    size_t entries, slots, next, ranges, shortcut, heap, end;
} TableLayout;

static size_t after(size_t offset, size_t size) {
    return (offset + size + SLACK - 1) / SLACK * SLACK;
}

static size_t widest_range(TableSize size) {
    return SHORTCUT_PER_ROW * size.rows + SHORTCUT_EXTRA;
}

static TableLayout lay_out(const JoinTable *table, TableSize size) {
    TableLayout at;
    at.entries = after(0, sizeof(TableFacts)) + keytable_lead(&table->keys);
    at.slots = after(at.entries, size.rows * table->keys.index.stride);
    at.next = after(at.slots, sizeof(uint32_t) << keytable_slot_bits(size.rows));
    at.ranges = after(at.next, size.rows * sizeof(uint32_t));
    at.shortcut = after(at.ranges, table->plan->bound_count ? ranges_bytes(size.rows) : 0);
    at.heap = after(at.shortcut, (widest_range(size) + 1) * sizeof(uint32_t));
    at.end = at.heap + size.long_bytes;
    return at;
}

uint64_t jointable_bytes(const JoinTable *table, TableSize size) {
    return size.rows > KEYTABLE_MAX_ENTRIES * 4ull ? UINT64_MAX : lay_out(table, size).end;
}

static Column *load(Origin *origin, size_t slot, const Frame *frame, const uint32_t *rows, Column *out) {
    const JoinTable *table = (JoinTable *)origin;
    const KeyIndex index = table->keys.index;
    size_t count = frame->count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        out->cells[i] = index_entry(&index, rows[i])[slot];
    for (size_t i = 0; index.heap_size && i < count; i++)
        out->cells[i] = index_load(&index, out->cells[i]);
    /* The entry before the first stands for NO_ROW. Its payload is NULL, but its keys must equal nothing. */
    for (size_t i = 0; slot < index.key_count && i < count; i++)
        if (rows[i] == NO_ROW) out->cells[i] = (Cell){};
    column_adopt_cells(table->keys.env, out, table->values.items[slot]->type, count);
    return out;
}

static bool open_keys(JoinTable *table, Env *env) {
    const Exprs *keys = &table->plan->right_keys;
    bool *is_field = env_alloc(env, keys->count);
    TRY(is_field &&
        keytable_open(&table->keys, env, keys, (table->values.count - keys->count) * sizeof(Cell)));
    for (size_t k = 0; k < keys->count; k++)
        is_field[k] = keys->items[k]->type == TYPE_FIELD;
    table->keys.index.is_field = is_field;
    return true;
}

bool jointable_open(JoinTable *table, Evaluator *evaluator, const JoinPlan *plan, bool with_order) {
    Env *env = evaluator->env;
    *table = (JoinTable){.origin.load = load, .plan = plan};
    TRY(join_right_values(env, plan, &table->values));
    if (with_order) TRY(exprs_add_all(env, &table->values, &plan->order_payload));
    TRY(origin_open(&table->origin, evaluator, &table->values));
    origin_hide_calls(&table->origin, &table->values, plan->right_keys.count + plan->bound_count);
    return open_keys(table, env);
}

bool jointable_place(JoinTable *table, void *memory, TableSize size) {
    TableLayout at = lay_out(table, size);
    if (!memory && table->own_memory.capacity < at.end) {
        buffer_free(table->keys.env, &table->own_memory);
        TRY(buffer_reserve(table->keys.env, &table->own_memory, at.end + at.end / 16));
    }
    char *base = memory ? memory : table->own_memory.data;
    KeyIndex *index = &table->keys.index;
    table->size = size;
    table->facts = (TableFacts *)base;
    index->entries = base + at.entries;
    index->slots = (uint32_t *)(base + at.slots);
    index->heap = base + at.heap;
    index->count = index->heap_size = 0;
    table->next = (uint32_t *)(base + at.next);
    if (table->plan->bound_count)
        ranges_place(&table->ranges, table->plan, index, base + at.ranges, size.rows);
    table->keys.shortcut = (uint32_t *)(base + at.shortcut);
    return true;
}

bool jointable_add(void *context, Page page) {
    JoinTable *table = context;
    KeyIndex index = table->keys.index;
    size_t width = table->values.count;
    FOR_RECORDS (record, page) {
        const char *at = record;
        Cell *entry = index_entry(&index, (uint32_t)index.count++);
        for (size_t i = 0; i < width; i++) {
            Cell cell;
            at = field_read(at, &cell);
            index_store(&index, &entry[i], cell);
        }
    }
    assert(index.count <= table->size.rows && index.heap_size <= table->size.long_bytes);
    table->keys.index = index;
    return true;
}

bool jointable_has_null_key(const JoinTable *table, const char *record) {
    for (size_t k = 0; k < table->keys.index.key_count; k++) {
        Cell key;
        record = field_read(record, &key);
        if (index_is_null_key(&table->keys.index, k, key)) return true;
    }
    return false;
}

bool jointable_lacks_required(const JoinTable *table, uint32_t id) {
    const Exprs *required = &table->plan->required;
    for (size_t i = 0; i < required->count; i++) {
        size_t slot = table->origin.slots[required->items[i]->index] - 1;
        if (cell_is_empty(index_entry(&table->keys.index, id)[slot])) return true;
    }
    return false;
}

static bool lacks_required(const JoinTable *table) {
    for (uint32_t id = 0; table->plan->required.count && id < table->keys.index.count; id++)
        if (jointable_lacks_required(table, id)) return true;
    return false;
}

/* Returns whether a key stands twice. */
static bool index_keys(JoinTable *table) {
    KeyTable *keys = &table->keys;
    KeyIndex *index = &keys->index;
    keys->range = keytable_survey(keys, widest_range(table->size));
    memset(keys->shortcut, 0, (keys->range.span + 1) * sizeof *keys->shortcut);
    if (keys->range.has_all && !table->plan->bound_count) return keytable_fill_shortcut(keys, table->next);
    keytable_fill_shortcut(keys, nullptr);
    memset(index->slots, 0, sizeof *index->slots << index->slot_bits);
    return probe_kernels(keys->env)->build(index, table->next);
}

void jointable_build(JoinTable *table) {
    KeyTable *keys = &table->keys;
    KeyIndex *index = &keys->index;
    keytable_set_lead(keys);
    index->slot_bits = keytable_slot_bits(index->count);
    bool has_duplicates = index_keys(table);
    if (table->plan->bound_count) ranges_build(&table->ranges, table->next);
    *table->facts = (TableFacts){index->count, index->slot_bits, index->heap_size,
                                 keys->range,  has_duplicates,   lacks_required(table)};
}

void jointable_adopt(JoinTable *table) {
    table->keys.index.count = table->facts->rows;
    table->keys.index.slot_bits = table->facts->slot_bits;
    table->keys.index.heap_size = table->facts->heap_size;
    table->keys.range = table->facts->range;
}
