/* Drops rows whose value is surely not among one key of a join's right side (see plan/key_filters.c).
 *
 * Whole numbers that lie close together are a bitmap of their range, and other keys a Bloom filter. A row
 * that passes in vain does no harm, so the filter rests while it drops little.
 *
 * A field such as 7.0 always passes, and no filter is made of a right side that has one. So the join can
 * still tell that its keys agree only as numbers.
 */
#include "local/bloom.h"
#include "operators/join.h"

enum { WORD_BITS = 64, KEYS_PER_BLOOM_WORD = 4, FEWEST_WORDS = 4096, BUDGET_PARTS = 16 };
enum { TRIAL_ROWS = 8 * BATCH_ROWS, RESTING_ROWS = 32 * TRIAL_ROWS };

/* All ranks take the maximum of each. */
enum { HIGHEST, LOWEST_INVERTED, HAS_OTHER_KEYS, HAS_ODD_SPELLING, FACT_COUNT };

typedef struct KeyFilter KeyFilter;
typedef void KeyVisitor(KeyFilter *filter, size_t count);

struct KeyFilter {
    Operator base;
    bool is_text, minds_spelling;
    uint64_t facts[FACT_COUNT];
    Bloom bits; /* it has no words if there is no filter */
    int64_t low;
    uint64_t span; /* 0 unless the words are a bitmap, from `low` on */
    size_t rows_tried, rows_passed, rows_to_rest;

    KeyVisitor *visit;
    Cell keys[BATCH_ROWS + BATCH_PADDING];
    int64_t wholes[BATCH_ROWS + BATCH_PADDING]; /* negative for any other key */
    uint32_t picks[BATCH_ROWS];
    Selection selection;
};

static void find_wholes(KeyFilter *filter, const Cell *keys, size_t count) {
    keys_as_wholes(operator_env(&filter->base), filter->is_text, keys, count, filter->wholes);
}

/* Whether it may be a number that is not in its shortest form. */
static inline bool is_odd(const KeyFilter *filter, const Cell *key, int64_t whole) {
    return whole < 0 && filter->minds_spelling && !cell_is_empty(*key) && (uint8_t)*cell_data(key) <= '9';
}

/* ---- Making the filter ---- */

static bool visit_page(void *context, Page page) {
    KeyFilter *filter = context;
    size_t count = 0;
    FOR_RECORDS (record, page) {
        field_read(fields_skip(record, filter->base.node->key_filter.key), &filter->keys[count]);
        count += !cell_is_empty(filter->keys[count]);
        if (count < BATCH_ROWS) continue;
        filter->visit(filter, count);
        count = 0;
    }
    filter->visit(filter, count);
    return true;
}

static bool visit_keys(KeyFilter *filter, Spool *rows, KeyVisitor *visit) {
    filter->visit = visit;
    return spool_visit(rows, SPOOL_KEEP, visit_page, filter);
}

static void survey(KeyFilter *filter, size_t count) {
    uint64_t *facts = filter->facts;
    find_wholes(filter, filter->keys, count);
    for (size_t i = 0; i < count; i++) {
        int64_t whole = filter->wholes[i];
        facts[HIGHEST] = max_size(facts[HIGHEST], (uint64_t)whole);
        facts[LOWEST_INVERTED] = max_size(facts[LOWEST_INVERTED], ~(uint64_t)whole);
        facts[HAS_OTHER_KEYS] |= whole < 0;
        facts[HAS_ODD_SPELLING] |= is_odd(filter, &filter->keys[i], whole);
    }
}

static void add_to_bitmap(KeyFilter *filter, size_t count) {
    find_wholes(filter, filter->keys, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t place = (uint64_t)(filter->wholes[i] - filter->low);
        filter->bits.words[place / WORD_BITS] |= 1ull << place % WORD_BITS;
    }
}

static void add_to_bloom(KeyFilter *filter, size_t count) {
    for (size_t i = 0; i < count; i++)
        bloom_add(filter->bits, hash_cell(0, filter->keys[i]));
}

/* Leaves no words if the budget allows too few. */
static void choose_form(KeyFilter *filter, uint64_t rows) {
    const uint64_t *facts = filter->facts;
    size_t affordable = env_share(operator_env(&filter->base)) / BUDGET_PARTS / sizeof(uint64_t);
    uint64_t low = min_size(~facts[LOWEST_INVERTED], facts[HIGHEST]), span = facts[HIGHEST] - low + 1;
    if (!facts[HAS_OTHER_KEYS] && span / WORD_BITS < min_size(max_size(4 * rows, FEWEST_WORDS), affordable)) {
        filter->low = (int64_t)low;
        filter->span = span;
        filter->bits.count = span / WORD_BITS + 1;
    } else if (rows / KEYS_PER_BLOOM_WORD < 4 * affordable) {
        filter->bits.count = min_size(rows / KEYS_PER_BLOOM_WORD + 1, affordable);
    }
}

static bool make_filter(KeyFilter *filter, Spool *right) {
    Comm *comm = &filter->base.context->cluster->comm;
    uint64_t rows = right->pieces;
    TRY(visit_keys(filter, right, survey));
    TRY(comm_reduce(comm, REDUCE_MAX, filter->facts, FACT_COUNT) && comm_reduce(comm, REDUCE_SUM, &rows, 1));
    if (!filter->facts[HAS_ODD_SPELLING]) choose_form(filter, rows);
    if (!filter->bits.count) return true;
    TRY(filter->bits.words = env_alloc(comm->env, filter->bits.count * sizeof(uint64_t)));
    return visit_keys(filter, right, filter->span ? add_to_bitmap : add_to_bloom) &&
           comm_reduce(comm, REDUCE_OR, filter->bits.words, filter->bits.count);
}

static bool begin(Operator *self, Flow *) {
    KeyFilter *filter = (KeyFilter *)self;
    const KeyFilterPlan *plan = &self->node->key_filter;
    Build *build = (Build *)self->context->operators[plan->build->index];
    const Expr *key = plan->build->join->right_keys.items[plan->key];
    filter->is_text = type_is_text(key->type);
    filter->minds_spelling = key->type == TYPE_FIELD && expr_is_field(expr_original(key));
    if (build->is_intact) TRY(make_filter(filter, &build->rows->rows));
    return true;
}

/* ---- Filtering ---- */

static inline bool is_in_bitmap(const KeyFilter *filter, int64_t whole) {
    uint64_t place = min_size((uint64_t)whole - (uint64_t)filter->low, filter->span); /* that bit is clear */
    return filter->bits.words[place / WORD_BITS] >> place % WORD_BITS & 1;
}

static size_t pick_numbers(KeyFilter *filter, const int64_t *wholes, size_t count) {
    size_t picked = 0;
    for (uint32_t row = 0; row < count; row++) {
        filter->picks[picked] = row;
        picked += is_in_bitmap(filter, wholes[row]);
    }
    return picked;
}

static size_t pick_cells(KeyFilter *filter, const Cell *keys, size_t count) {
    int64_t signs = 0;
    find_wholes(filter, keys, count);
    for (size_t row = 0; row < count; row++)
        signs |= filter->wholes[row];
    if (filter->span && signs >= 0) return pick_numbers(filter, filter->wholes, count);
    size_t picked = 0;
    for (uint32_t row = 0; row < count; row++) {
        bool may_match = filter->span ? is_in_bitmap(filter, filter->wholes[row])
                                      : bloom_may_have(filter->bits, hash_cell(0, keys[row]));
        filter->picks[picked] = row;
        picked += may_match | is_odd(filter, &keys[row], filter->wholes[row]);
    }
    return picked;
}

static bool pick_rows(KeyFilter *filter, Frame *frame, size_t *picked) {
    Column *column = frame_get(frame, filter->base.node->reads.items[0]);
    TRY(column);
    if (filter->span && column->is_number && column->narrow && !column->scale) {
        *picked = pick_numbers(filter, column->ints, frame->count);
        return true;
    }
    const Cell *keys = column_keys(frame->evaluator->env, frame->arena, column, frame->count);
    TRY(keys);
    *picked = pick_cells(filter, keys, frame->count);
    return true;
}

static void review(KeyFilter *filter, size_t tried, size_t passed) {
    filter->rows_tried += tried;
    filter->rows_passed += passed;
    if (filter->rows_tried < TRIAL_ROWS) return;
    if (4 * filter->rows_passed > 3 * filter->rows_tried) filter->rows_to_rest = RESTING_ROWS;
    filter->rows_tried = filter->rows_passed = 0;
}

static bool push(Consumer *self, Frame *frame) {
    KeyFilter *filter = (KeyFilter *)self;
    if (!filter->bits.words || filter->rows_to_rest) {
        filter->rows_to_rest -= min_size(filter->rows_to_rest, frame->count);
        return consumer_push(filter->base.next, frame);
    }
    size_t count;
    TRY(pick_rows(filter, frame, &count));
    review(filter, frame->count, count);
    if (count < frame->count) frame = frame_select(&filter->selection, frame, filter->picks, count);
    return consumer_push(filter->base.next, frame);
}

static void close_filter(Operator *self) {
    env_free(operator_env(self), ((KeyFilter *)self)->bits.words);
}

static bool explain(const Operator *self, bool, Buffer *line) {
    const KeyFilterPlan *plan = &self->node->key_filter;
    Env *env = operator_env(self);
    return buffer_print(env, line, "drop rows early whose ") &&
           print_key(self, self->node->reads.items[0], line) &&
           buffer_print(env, line, " is not among the joined ") &&
           print_key(self, plan->build->join->right_keys.items[plan->key], line);
}

const OperatorClass key_filter_class = {sizeof(KeyFilter), .push = push, .explain = explain,
                                        .close = close_filter, .begin = begin};
