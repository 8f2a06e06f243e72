#include "local/value_lists.h"

enum { LIST_LENGTH = 32, MOST_GROUPS = 1 << 16, PASSED_PER_GROUP = 32 };

typedef struct {
    uint32_t length;
    bool has_record;
} OpenList;

static_assert(sizeof(OpenList) == sizeof(uint64_t), "a table's payload has whole words");

static OpenList *open_list(const ValueLists *lists, size_t id) {
    return keytable_payload(&lists->table, (uint32_t)id);
}

static uint64_t *words_of(const ValueLists *lists, size_t id) {
    return (uint64_t *)lists->words.data + id * LIST_LENGTH;
}

/* An empty list gives a NULL. */
static bool write_list(ValueLists *lists, size_t id) {
    const KeyTable *table = &lists->table;
    const uint64_t *words = words_of(lists, id);
    size_t length = open_list(lists, id)->length,
           size = RECORD_HEADER + length * sizeof *words + sizeof(Cell);
    Cell values[2] = {};
    if (length) {
        values[0] = (Cell){words[0], lists->high};
        cell_store(&values[1], (const char *)(words + 1), (length - 1) * sizeof *words);
    }
    for (size_t k = 0; k < table->keys.count; k++)
        size += LONG_FIELD_HEADER + cell_size(keytable_key(table, (uint32_t)id, k));
    char *begin = spool_reserve(&lists->records, size);
    TRY(begin);
    prefetch_room(begin + READ_AHEAD / 2, min_size(size, 2 * WRITE_AHEAD));
    char *at = begin + RECORD_HEADER;
    for (size_t k = 0; k < table->keys.count; k++) {
        Cell key = keytable_key(table, (uint32_t)id, k);
        at = field_write(at, &key);
    }
    spool_commit(&lists->records, record_close(begin, field_write(field_write(at, &values[0]), &values[1])));
    *open_list(lists, id) = (OpenList){.has_record = true};
    return true;
}

static bool empty_table(ValueLists *lists) {
    for (size_t id = 0; id < lists->table.index.count; id++)
        if (open_list(lists, id)->length || !open_list(lists, id)->has_record) TRY(write_list(lists, id));
    keytable_clear(&lists->table);
    key_cache_forget(lists->cache);
    lists->words.size = lists->rows = 0;
    return true;
}

bool value_lists_flush(ValueLists *lists) {
    TRY(empty_table(lists));
    keytable_shrink(&lists->table);
    buffer_free(lists->table.env, &lists->words);
    return true;
}

static bool find_lists(void *context, Frame *frame, uint32_t *ids) {
    ValueLists *lists = context;
    KeyTable *table = &lists->table;
    size_t known = table->index.count;
    TRY(frame_get_all(frame, &table->keys, lists->keys) &&
        keytable_insert(table, frame->arena, lists->keys, frame->count, ids));
    for (size_t id = known; id < table->index.count; id++)
        *open_list(lists, id) = (OpenList){};
    size_t size = (table->index.count - known) * LIST_LENGTH * sizeof(uint64_t);
    TRY(buffer_reserve(table->env, &lists->words, size));
    lists->words.size += size;
    return true;
}

static bool peek_at_lists(void *context, Frame *frame, uint32_t *ids) {
    ValueLists *lists = context;
    return frame_get_all(frame, &lists->table.keys, lists->keys) &&
           keytable_find(&lists->table, frame->arena, lists->keys, frame->count, ids);
}

bool value_lists_open(ValueLists *lists, Store *store, const Exprs *row) {
    Exprs keys = {row->items, row->count - 1};
    *lists = (ValueLists){.row = *row, .records = {.store = store}};
    lists->keys = env_alloc(store->env, keys.count * sizeof(Column *));
    lists->fields = env_alloc(store->env, (row->count + 1) * sizeof(Cell *));
    lists->cache = key_cache_new(store->env, &keys, find_lists, peek_at_lists, lists);
    return lists->keys && lists->fields && lists->cache &&
           keytable_open(&lists->table, store->env, &keys, sizeof(OpenList));
}

static bool add_to_lists(ValueLists *lists, const Column *values, const uint32_t *ids, size_t count) {
    char *const payloads = (char *)open_list(lists, 0);
    uint64_t *const words = words_of(lists, 0);
    const size_t stride = lists->table.index.stride;
    const bool is_float = values->is_float;
    for (size_t i = 0; i < count; i++) {
        if (is_float ? isnan(values->reals[i]) : values->ints[i] == MISSING_INT) continue;
        OpenList *list = (OpenList *)(payloads + ids[i] * stride);
        uint64_t *word = &words[(size_t)ids[i] * LIST_LENGTH + list->length];
        *word = (uint64_t)values->ints[i];
        if (UNLIKELY(++list->length == LIST_LENGTH)) TRY(write_list(lists, ids[i]));
    }
    lists->rows += count;
    return true;
}

static bool pass_rows(ValueLists *lists, Frame *frame) {
    static const Cell no_more[BATCH_ROWS] = {};
    size_t width = lists->row.count;
    lists->fields[width] = no_more;
    lists->rows_to_pass -= min_size(lists->rows_to_pass, frame->count);
    return frame_get_fields(frame, &lists->row, width - 1, lists->fields) &&
           records_append(&lists->records, lists->fields, width + 1, frame->count);
}

/* A table whose keys have hardly repeated rests for a while. */
static bool end_table(ValueLists *lists) {
    size_t groups = lists->table.index.count;
    if (lists->rows < 2 * groups) lists->rows_to_pass = PASSED_PER_GROUP * groups;
    return empty_table(lists);
}

bool value_lists_add(ValueLists *lists, Frame *frame) {
    const Expr *value = lists->row.items[lists->row.count - 1];
    const Column *values = frame_get(frame, value);
    TRY(values);
    bool has_words = values->is_float || (values->narrow && values->is_number);
    if (!has_words || lists->rows_to_pass) return pass_rows(lists, frame);

    uint64_t high = values->is_float ? real_cell(0).high : decimal_small(0, values->scale).high;
    if (high != lists->high) TRY(end_table(lists));
    lists->high = high;
    uint32_t ids[BATCH_ROWS + CODE_PADDING];
    TRY(key_cache_find(lists->cache, frame, ids));
    /* Finding the keys may have taken the room of the values. */
    TRY((values = frame_get(frame, value)) && add_to_lists(lists, values, ids, frame->count));
    if (lists->table.index.count > MOST_GROUPS || keytable_is_full(&lists->table, 2 * lists->words.size))
        TRY(end_table(lists));
    return true;
}
