#include "local/jointable.h"

#include "expr/keys.h"

/* The last two are cells without their padding: the text, and its size in the last byte. */
typedef enum : uint8_t { AS_CELL, AS_FLOAT, AS_INT64, AS_INT32, AS_TEXT8, AS_TEXT12 } Storage;

static const size_t storage_sizes[] = {[AS_CELL] = sizeof(Cell), [AS_FLOAT] = 8, [AS_INT64] = 8,
                                       [AS_INT32] = 4,           [AS_TEXT8] = 8, [AS_TEXT12] = 12};

/* Where an entry has a value, and how. Only cells are aligned. */
typedef struct EntryField {
    Storage storage;
    unsigned scale, bits; /* of an integer */
    size_t offset;
} EntryField;

/* ---- Entries ---- */

static inline char *field_of(const KeyIndex *index, uint32_t id, size_t offset) {
    return (char *)index_entry(index, id) + offset;
}

ALWAYS_INLINE void store_field(KeyIndex *index, Storage storage, char *at, Cell value) {
    uint64_t word = value.low;
    uint32_t half = 0;
    switch (storage) {
    case AS_CELL: index_store(index, (Cell *)at, value); return;
    case AS_FLOAT: word = real_bits(real_of(value)); break;
    case AS_INT64: word = cell_is_empty(value) ? (uint64_t)MISSING_INT : word; break;
    case AS_INT32: half = cell_is_empty(value) ? (uint32_t)INT32_MIN : (uint32_t)word; break;
    case AS_TEXT8: word |= value.high; break;
    case AS_TEXT12: half = (uint32_t)(value.high | value.high >> 32); break;
    }
    if (storage != AS_INT32) at = mempcpy(at, &word, sizeof word);
    if (storage == AS_INT32 || storage == AS_TEXT12) memcpy(at, &half, sizeof half);
}

ALWAYS_INLINE Cell load_cell(Storage storage, const char *at) {
    if (storage == AS_CELL) return *(const Cell *)at;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    if (storage == AS_TEXT8) return (Cell){.low = word & ~CELL_TAG, .high = word & CELL_TAG};
    uint32_t half;
    memcpy(&half, at + sizeof word, sizeof half);
    return (Cell){.low = word, .high = (half & UINT32_MAX >> 8) | ((uint64_t)half << 32 & CELL_TAG)};
}

ALWAYS_INLINE int64_t load_word(Storage storage, const char *at) {
    if (storage == AS_INT32) {
        int32_t half;
        memcpy(&half, at, sizeof half);
        return half == INT32_MIN ? MISSING_INT : half;
    }
    int64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

ALWAYS_INLINE void load_cells_as(Storage storage, const KeyIndex index, size_t offset, const uint32_t *rows,
                                 size_t count, Cell *cells) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        cells[i] = load_cell(storage, field_of(&index, rows[i], offset));
    for (size_t i = 0; storage == AS_CELL && index.heap_size && i < count; i++)
        cells[i] = index_load(&index, cells[i]);
}

static void load_cells(const JoinTable *table, size_t slot, const uint32_t *rows, size_t count, Column *out) {
    const KeyIndex index = table->keys.index;
    const EntryField field = table->fields[slot];
    if (field.storage == AS_CELL)
        load_cells_as(AS_CELL, index, field.offset, rows, count, out->cells);
    else if (field.storage == AS_TEXT8)
        load_cells_as(AS_TEXT8, index, field.offset, rows, count, out->cells);
    else
        load_cells_as(AS_TEXT12, index, field.offset, rows, count, out->cells);
    /* The entry before the first stands for NO_ROW. Its payload is NULL, but its keys must equal nothing. */
    for (size_t i = 0; slot < index.key_count && i < count; i++)
        if (rows[i] == NO_ROW) out->cells[i] = (Cell){};
    column_adopt_cells(table->keys.env, out, table->values.items[slot]->type, count);
}

ALWAYS_INLINE bool load_words_as(Storage storage, const KeyIndex index, size_t offset, const uint32_t *rows,
                                 size_t count, int64_t *words) {
    bool has_missing = false;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        words[i] = load_word(storage, field_of(&index, rows[i], offset));
        has_missing |= words[i] == MISSING_INT;
    }
    return has_missing;
}

/* Dense keys that are in place need not be read. */
static bool compute_keys(int64_t low, const uint32_t *rows, size_t count, int64_t *keys) {
    bool has_missing = false;
    for (size_t i = 0; i < count; i++) {
        keys[i] = rows[i] == NO_ROW ? MISSING_INT : low + rows[i];
        has_missing |= rows[i] == NO_ROW;
    }
    return has_missing;
}

static void load_numbers(const JoinTable *table, size_t slot, const uint32_t *rows, size_t count,
                         Column *out) {
    const KeyIndex index = table->keys.index;
    const EntryField field = table->fields[slot];
    bool has_missing;
    if (slot == 0 && table->direct_key && !table->direct.heads && !table->direct.keys.words)
        has_missing = compute_keys(table->direct.keys.low, rows, count, out->ints);
    else if (field.storage == AS_INT32)
        has_missing = load_words_as(AS_INT32, index, field.offset, rows, count, out->ints);
    else
        has_missing = load_words_as(AS_INT64, index, field.offset, rows, count, out->ints);
    if (field.storage == AS_FLOAT)
        column_set_floats(out);
    else
        column_set_ints(out, field.scale, field.bits, has_missing);
}

/* A text key in a direct index is stored as the number that it spells. */
static bool spell_keys(Env *env, Arena *arena, Column *keys, size_t count) {
    const Cell *texts = column_text(env, arena, keys, count, DECIMAL_SHORTEST, keys->cells);
    column_set_cells(keys, false);
    return texts != nullptr;
}

bool jointable_load(const JoinTable *table, Arena *arena, size_t slot, const uint32_t *rows, size_t count,
                    Column *out) {
    Storage storage = table->fields[slot].storage;
    if (storage == AS_CELL || storage == AS_TEXT8 || storage == AS_TEXT12) {
        load_cells(table, slot, rows, count, out);
        return true;
    }
    load_numbers(table, slot, rows, count, out);
    if (type_is_text(table->values.items[slot]->type)) TRY(spell_keys(table->keys.env, arena, out, count));
    return true;
}

static Column *load(Origin *origin, size_t slot, const Frame *frame, const uint32_t *rows, Column *out) {
    return jointable_load((JoinTable *)origin, frame->arena, slot, rows, frame->count, out) ? out : nullptr;
}

/* ---- Laying out ---- */

static EntryField integer_field(uint64_t scale, uint64_t bits) {
    return (EntryField){
        .storage = bits < 32 ? AS_INT32 : AS_INT64, .scale = (unsigned)scale, .bits = (unsigned)bits};
}

static EntryField text_field(uint64_t longest) {
    if (longest < storage_sizes[AS_TEXT8]) return (EntryField){.storage = AS_TEXT8};
    return (EntryField){.storage = longest < storage_sizes[AS_TEXT12] ? AS_TEXT12 : AS_CELL};
}

static EntryField choose_storage(const JoinTable *table, size_t slot, const ValueProfile *profile) {
    const JoinPlan *plan = table->plan;
    const Expr *value = table->values.items[slot];
    const EntryField cell = {.storage = AS_CELL};
    if (slot == 0 && table->direct_key) return integer_field(0, bit_length(profile->highest));
    if (slot < plan->right_keys.count + plan->bound_count || exprs_contain(&plan->required, value))
        return cell;
    if (type_is_text(value->type)) return text_field(profile->longest);
    if (type_is_float(value->type)) return (EntryField){.storage = AS_FLOAT};
    return profile_is_narrow(profile) ? integer_field(profile->most_scale, profile->bits) : cell;
}

/* Cells come first, so they are aligned. Returns the entry's size. */
static size_t arrange_fields(JoinTable *table, const ValueProfile *profiles) {
    size_t size = 0, alignment = 1;
    for (size_t slot = 0; slot < table->values.count; slot++)
        table->fields[slot] = choose_storage(table, slot, &profiles[slot]);
    for (size_t storage = 0; storage < COUNT_OF(storage_sizes); storage++)
        for (EntryField *field = table->fields; field < table->fields + table->values.count; field++) {
            if (field->storage != storage) continue;
            field->offset = size;
            size += storage_sizes[storage];
            if (storage == AS_CELL) alignment = alignof(Cell);
        }
    return divide_up(size, alignment) * alignment;
}

static bool open_keys(JoinTable *table, Env *env, size_t entry_size) {
    Exprs keys = table->plan->right_keys;
    if (keys.count && table->fields[0].storage != AS_CELL) keys.count = 0;
    bool *is_field = env_alloc(env, keys.count);
    TRY(is_field && keytable_open(&table->keys, env, &keys, entry_size - keys.count * sizeof(Cell)));
    for (size_t k = 0; k < keys.count; k++)
        is_field[k] = keys.items[k]->type == TYPE_FIELD;
    table->keys.index.is_field = is_field;
    return true;
}

/* Ranges find their chains in the hash index, and a required value is a cell. */
static bool suits_direct_index(TableContents contents) {
    const JoinPlan *plan = contents.plan;
    return contents.expected_rows && plan->right_keys.count == 1 && !plan->bound_count &&
           !exprs_contain(&plan->required, plan->right_keys.items[0]) &&
           direct_index_suits(profile_key_span(&contents.profiles[0]), contents.expected_rows);
}

bool jointable_open(JoinTable *table, Evaluator *evaluator, TableContents contents) {
    Env *env = evaluator->env;
    const JoinPlan *plan = contents.plan;
    *table = (JoinTable){.origin.load = load, .plan = plan};
    if (suits_direct_index(contents)) table->direct_key = &contents.profiles[0];
    TRY(join_right_values(env, plan, &table->values));
    if (contents.with_order) TRY(exprs_add_all(env, &table->values, &plan->order_payload));
    TRY(origin_open(&table->origin, evaluator, &table->values));
    origin_hide_calls(&table->origin, &table->values, plan->right_keys.count + plan->bound_count);
    TRY(table->fields = env_alloc(env, table->values.count * sizeof(EntryField)));
    return open_keys(table, env, arrange_fields(table, contents.profiles));
}

/* Offsets in the table's memory. */
typedef struct {
    size_t entries, index, next, ranges, heap, end;
} TableLayout;

static size_t after(size_t offset, size_t size) {
    return (offset + size + SLACK - 1) / SLACK * SLACK;
}

static size_t index_bytes(const JoinTable *table, size_t rows) {
    if (table->direct_key) return direct_index_bytes(profile_key_span(table->direct_key), rows);
    return sizeof(uint32_t) << keytable_slot_bits(rows);
}

static TableLayout lay_out(const JoinTable *table, TableSize size) {
    TableLayout at;
    at.entries = keytable_lead(&table->keys);
    at.index = after(at.entries, size.rows * table->keys.index.stride);
    at.next = after(at.index, index_bytes(table, size.rows));
    at.ranges = after(at.next, size.rows * sizeof(uint32_t));
    at.heap = after(at.ranges, table->plan->bound_count ? ranges_bytes(size.rows) : 0);
    at.end = at.heap + size.long_bytes;
    return at;
}

uint64_t jointable_bytes(const JoinTable *table, TableSize size) {
    return size.rows > KEYTABLE_MAX_ENTRIES * 4ull ? UINT64_MAX : lay_out(table, size).end;
}

bool jointable_place(JoinTable *table, void *memory, TableSize size) {
    TableLayout at = lay_out(table, size);
    if (!memory && table->own_memory.capacity < at.end) {
        buffer_free(table->keys.env, &table->own_memory);
        TRY(buffer_reserve(table->keys.env, &table->own_memory, at.end + at.end / 16));
    }
    char *base = memory ? memory : table->own_memory.data;
    KeyIndex *index = &table->keys.index;
    const ValueProfile *key = table->direct_key;
    table->size = size;
    index->entries = base + at.entries;
    index->heap = base + at.heap;
    index->count = index->heap_size = 0;
    if (key)
        table->direct =
            direct_index_place(base + at.index, profile_lowest_key(key), profile_key_span(key), size.rows);
    else
        index->slots = (uint32_t *)(base + at.index);
    table->next = (uint32_t *)(base + at.next);
    if (table->plan->bound_count)
        ranges_place(&table->ranges, table->plan, index, base + at.ranges, size.rows);
    return true;
}

/* ---- Building ---- */

/* Takes the next field of each record. */
static void read_column(const JoinTable *table, size_t slot, const char **fields, size_t count, Cell *cells) {
    Type type = table->values.items[slot]->type;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++)
        fields[i] = field_read(fields[i], &cells[i]);
    cells_unpack(table->keys.env, cells, type, count);
    if (slot || !table->direct_key || !type_is_text(type)) return;
    int64_t wholes[BATCH_ROWS + BATCH_PADDING];
    keys_as_wholes(table->keys.env, true, cells, count, wholes);
    for (size_t i = 0; i < count; i++)
        cells[i].low = (uint64_t)wholes[i];
}

ALWAYS_INLINE void store_column_as(Storage storage, KeyIndex *index, char *at, const Cell *cells,
                                   size_t count) {
    KeyIndex own = *index;
    for (size_t i = 0; i < count; i++, at += own.stride)
        store_field(&own, storage, at, cells[i]);
    index->heap_size = own.heap_size;
}

static void store_column(KeyIndex *index, EntryField field, const Cell *cells, size_t count) {
    char *at = field_of(index, (uint32_t)index->count, field.offset);
    switch (field.storage) {
    case AS_CELL: store_column_as(AS_CELL, index, at, cells, count); break;
    case AS_FLOAT: store_column_as(AS_FLOAT, index, at, cells, count); break;
    case AS_INT64: store_column_as(AS_INT64, index, at, cells, count); break;
    case AS_INT32: store_column_as(AS_INT32, index, at, cells, count); break;
    case AS_TEXT8: store_column_as(AS_TEXT8, index, at, cells, count); break;
    case AS_TEXT12: store_column_as(AS_TEXT12, index, at, cells, count); break;
    }
}

static bool add_records(void *context, const Records *records) {
    JoinTable *table = context;
    KeyIndex *index = &table->keys.index;
    const char *fields[BATCH_ROWS];
    alignas(SLACK) Cell cells[BATCH_ROWS + BATCH_PADDING];
    memcpy(fields, records->items, records->count * sizeof *fields);
    for (size_t slot = 0; slot < table->values.count; slot++) {
        read_column(table, slot, fields, records->count, cells);
        store_column(index, table->fields[slot], cells, records->count);
    }
    index->count += records->count;
    assert(index->count <= table->size.rows && index->heap_size <= table->size.long_bytes);
    return true;
}

bool jointable_add(void *context, Page page) {
    enum { ROWS_IN_CACHE = 128 }; /* with their entries, while they are passed once for each field */
    return records_visit_page(page, ROWS_IN_CACHE, add_records, context);
}

void jointable_seek(JoinTable *table, TableSize added) {
    table->keys.index.count = added.rows;
    table->keys.index.heap_size = added.long_bytes;
}

bool jointable_has_null_key(const JoinTable *table, const char *record) {
    for (size_t k = 0; k < table->plan->right_keys.count; k++) {
        Cell key;
        record = field_read(record, &key);
        if (table->plan->right_keys.items[k]->type == TYPE_FIELD ? cell_is_null_key(key) : cell_is_empty(key))
            return true;
    }
    return false;
}

static size_t required_offset(const JoinTable *table, size_t i) {
    return table->fields[table->origin.slots[table->plan->required.items[i]->index] - 1].offset;
}

bool jointable_lacks_required(const JoinTable *table, uint32_t id) {
    for (size_t i = 0; i < table->plan->required.count; i++)
        if (cell_is_empty(*(Cell *)field_of(&table->keys.index, id, required_offset(table, i)))) return true;
    return false;
}

static bool lacks_required(const JoinTable *table, Builder builder) {
    const KeyIndex index = table->keys.index;
    size_t first = builder_first(builder, index.count), end = builder_end(builder, index.count);
    bool lacks = false;
    for (size_t i = 0; i < table->plan->required.count; i++) {
        size_t offset = required_offset(table, i);
        for (size_t id = first; id < end; id++)
            lacks |= cell_is_empty(*(Cell *)field_of(&index, (uint32_t)id, offset));
    }
    return lacks;
}

typedef struct {
    const JoinTable *table;
    ColumnRoom room;
} KeyReading;

static const int64_t *read_whole_keys(void *context, size_t first, size_t count) {
    KeyReading *reading = context;
    Column keys = COLUMN_IN(reading->room);
    uint32_t rows[BATCH_ROWS];
    for (size_t i = 0; i < BATCH_ROWS; i++)
        rows[i] = (uint32_t)(first + i);
    load_numbers(reading->table, 0, rows, count, &keys);
    return keys.ints;
}

static KeyPattern index_keys(JoinTable *table, Builder builder) {
    KeyIndex *index = &table->keys.index;
    Env *env = table->keys.env;
    if (table->direct_key)
        return direct_index_build(env, &table->direct, builder,
                                  (KeySource){read_whole_keys, &(KeyReading){.table = table}, index->count},
                                  table->next);
    index->slot_bits = keytable_slot_bits(index->count);
    if (builder.count == 1) memset(index->slots, 0, sizeof *index->slots << index->slot_bits);
    return probe_kernels(env)->build(index, builder, table->next) ? KEYS_REPEAT : KEYS_ARE_UNIQUE;
}

static void set_absent_row(JoinTable *table) {
    KeyIndex *index = &table->keys.index;
    keytable_set_lead(&table->keys);
    for (const EntryField *field = table->fields + index->key_count;
         field < table->fields + table->values.count; field++)
        store_field(index, field->storage, field_of(index, NO_ROW, field->offset), (Cell){});
}

void jointable_prepare(JoinTable *table) {
    set_absent_row(table);
    if (table->direct_key)
        direct_index_prepare(&table->direct, (KeySource){read_whole_keys, &(KeyReading){.table = table},
                                                         table->keys.index.count});
}

TableFacts jointable_index(JoinTable *table, Builder builder) {
    KeyPattern pattern = index_keys(table, builder);
    return (TableFacts){.rows = table->keys.index.count,
                        .has_duplicates = pattern == KEYS_REPEAT,
                        .is_in_place = pattern == KEYS_ARE_IN_PLACE,
                        .lacks_required = lacks_required(table, builder)};
}

void jointable_complete(JoinTable *table, TableFacts facts, bool sorts) {
    assert(facts.rows == table->keys.index.count);
    table->facts = facts;
    table->keys.index.slot_bits = keytable_slot_bits(facts.rows);
    if (facts.is_in_place) direct_index_drop_heads(&table->direct, facts.rows);
    if (sorts && table->plan->bound_count) ranges_build(&table->ranges, table->next);
}

void jointable_build(JoinTable *table) {
    jointable_prepare(table);
    jointable_complete(table, jointable_index(table, SOLE_BUILDER), true);
}

/* ---- Finding ---- */

bool jointable_find(JoinTable *table, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    if (!table->direct_key) return keytable_find(&table->keys, arena, keys, count, ids);
    int64_t room[BATCH_ROWS + BATCH_PADDING];
    const int64_t *wholes = column_as_wholes(table->keys.env, arena, keys[0], count, room);
    TRY(wholes);
    direct_index_find(table->keys.env, &table->direct, wholes, count, ids);
    if (table->plan->payload.count) index_prefetch(&table->keys.index, ids, count);
    return true;
}
