#include "local/unpaired.h"

#include "base/digits.h"

enum { FEWEST_BEFORE_FILTER = 4096, KEYS_PER_FILTER_WORD = 2, FEWEST_FILTER_WORDS = 1024 };

typedef struct {
    bool can_match; /* it has a number, and no null */
    bool is_shortest;
} KeyForm;

static size_t key_count(const Unpaired *unpaired) {
    return unpaired->table->plan->left_keys.count;
}

static Cell *spelled_key(const Unpaired *unpaired) {
    return unpaired->record + key_count(unpaired) + 1;
}

static bool are_fields(const Exprs *keys) {
    for (size_t k = 0; k < keys->count; k++)
        if (!expr_is_field(expr_original(keys->items[k])) || keys->items[k]->type != TYPE_FIELD) return false;
    return keys->count;
}

bool unpaired_open(Unpaired *unpaired, Store *store, const Schema *schemas, const JoinTable *table,
                   bool has_whole_table) {
    if (!are_fields(&table->plan->left_keys) || !are_fields(&table->plan->right_keys)) return true;
    *unpaired = (Unpaired){.is_watching = true,
                           .has_whole_table = has_whole_table,
                           .schemas = schemas,
                           .table = table,
                           .records.store = store};
    size_t width = 2 * key_count(unpaired) + 1;
    TRY(unpaired->record = env_alloc(store->env, width * sizeof(Cell)));
    TRY(unpaired->fields = env_alloc(store->env, width * sizeof(Cell *)));
    for (size_t i = 0; i < width; i++)
        unpaired->fields[i] = &unpaired->record[i];
    return true;
}

bool unpaired_restore(Unpaired *unpaired, Page page) {
    if (!unpaired->is_watching) return true;
    unpaired->has_other_spelling = true; /* or so it must be assumed */
    return records_respool(&unpaired->records, page);
}

void unpaired_close(Unpaired *unpaired) {
    if (!unpaired->is_watching) return;
    unpaired->is_watching = false;
    spool_clear(&unpaired->records);
    env_free(unpaired->table->keys.env, unpaired->filter.words);
}

static bool is_plain_integer(const char *text, size_t size) {
    bool digits = size && text[0] != '0';
    for (size_t i = 0; i < size; i++)
        digits &= is_digit(text[i]);
    return digits;
}

/* Leaves a text that is no number as it is. */
static bool shorten_number(Unpaired *unpaired, const Expr *field, Cell *text, bool *is_number) {
    Env *env = unpaired->table->keys.env;
    *is_number = is_plain_integer(cell_data(text), cell_size(*text));
    if (*is_number || (uint8_t)*cell_data(text) > '9') return true;
    Cell number;
    DecimalMark mark = unpaired->schemas[field->table].notations[field->column].mark;
    TRY(decimal_parse(env, &unpaired->arena, *text, mark, &number) != NUMBER_NO_MEMORY);
    *is_number = !cell_is_empty(number);
    if (*is_number) TRY(decimal_to_text(env, &unpaired->arena, number, DECIMAL_SHORTEST, text));
    return true;
}

/* Completes the record from its spelled key. */
static bool shorten_key(Unpaired *unpaired, Side side, KeyForm *form) {
    const JoinPlan *plan = unpaired->table->plan;
    const Exprs *fields = side == SIDE_LEFT ? &plan->left_keys : &plan->right_keys;
    const Cell *spelled = spelled_key(unpaired);
    *form = (KeyForm){.is_shortest = true};
    arena_reset(unpaired->table->keys.env, &unpaired->arena);
    for (size_t k = 0; k < fields->count; k++) {
        if (cell_is_null_key(spelled[k])) {
            form->can_match = false;
            return true;
        }
        bool is_number;
        unpaired->record[k] = spelled[k];
        TRY(shorten_number(unpaired, expr_original(fields->items[k]), &unpaired->record[k], &is_number));
        form->can_match |= is_number;
        form->is_shortest &= cell_equal(unpaired->record[k], spelled[k]);
    }
    unpaired->record[fields->count] = cell_of(&(char){(char)side}, 1);
    return true;
}

static bool read_right_key(Unpaired *unpaired, size_t row, KeyForm *form) {
    SmallRoom room;
    Column key = COLUMN_IN(room);
    for (size_t k = 0; k < key_count(unpaired); k++) { /* no cell borrows from the arena */
        TRY(jointable_load(unpaired->table, &unpaired->arena, k, &(uint32_t){(uint32_t)row}, 1, &key));
        spelled_key(unpaired)[k] = key.cells[0];
    }
    if (row % BATCH_ROWS == 0) TRY(env_proceed(unpaired->table->keys.env));
    return shorten_key(unpaired, SIDE_RIGHT, form);
}

static bool keep_record(Unpaired *unpaired, KeyForm form) {
    unpaired->has_other_spelling |= !form.is_shortest;
    return record_append(&unpaired->records, unpaired->fields, 2 * key_count(unpaired) + 1, 0);
}

static uint64_t hash_key(const Unpaired *unpaired) {
    uint64_t hash = 0;
    for (size_t k = 0; k < key_count(unpaired); k++)
        hash = hash_cell(hash, unpaired->record[k]);
    return hash;
}

static bool build_filter(Unpaired *unpaired) {
    Env *env = unpaired->table->keys.env;
    size_t rows = unpaired->table->keys.index.count, affordable = env_share(env) / 8 / sizeof(uint64_t);
    unpaired->filter.count = max_size(min_size(rows / KEYS_PER_FILTER_WORD, affordable), FEWEST_FILTER_WORDS);
    TRY(unpaired->filter.words = env_alloc(env, unpaired->filter.count * sizeof(uint64_t)));
    unpaired->table_is_shortest = true;
    for (size_t row = 0; row < rows; row++) {
        KeyForm form;
        TRY(read_right_key(unpaired, row, &form));
        if (!form.can_match) continue;
        bloom_add(unpaired->filter, hash_key(unpaired));
        unpaired->table_is_shortest &= form.is_shortest;
    }
    return true;
}

/* Building it then costs no more than the keys that have been kept. */
static bool filter_pays(const Unpaired *unpaired) {
    size_t rows = unpaired->table->keys.index.count;
    return unpaired->has_whole_table && unpaired->records.pieces >= max_size(rows, FEWEST_BEFORE_FILTER);
}

static bool may_be_in_table(const Unpaired *unpaired, KeyForm form) {
    if (!form.can_match || (form.is_shortest && unpaired->table_is_shortest)) return false;
    return !unpaired->filter.words || bloom_may_have(unpaired->filter, hash_key(unpaired));
}

bool unpaired_add_left(Unpaired *unpaired, Frame *frame, Column *const *keys, const uint32_t *ids) {
    for (size_t row = 0; row < frame->count; row++)
        if (ids[row] != NO_ROW) {
            unpaired_close(unpaired);
            return true;
        }
    if (!unpaired->filter.words && filter_pays(unpaired)) TRY(build_filter(unpaired));
    for (size_t k = 0; k < key_count(unpaired); k++)
        TRY(column_cells(frame->evaluator->env, frame->arena, keys[k], frame->count));
    for (size_t row = 0; row < frame->count; row++) {
        for (size_t k = 0; k < key_count(unpaired); k++)
            spelled_key(unpaired)[k] = keys[k]->cells[row];
        KeyForm form;
        TRY(shorten_key(unpaired, SIDE_LEFT, &form));
        if (may_be_in_table(unpaired, form)) TRY(keep_record(unpaired, form));
    }
    return true;
}

bool unpaired_add_right(Unpaired *unpaired, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        KeyForm form;
        TRY(read_right_key(unpaired, row, &form));
        if (form.can_match) TRY(keep_record(unpaired, form));
    }
    return true;
}
