#include "local/probe.h"

static bool bit_at(const Buffer *bits, size_t index) {
    return (uint8_t)bits->data[index / 8] >> index % 8 & 1;
}

static void set_bit(Buffer *bits, size_t index) {
    bits->data[index / 8] |= (char)(1 << index % 8);
}

/* In whole words, so that ranks can combine them. */
static bool extend_bits(Env *env, Buffer *bits, size_t count) {
    size_t size = (count / 64 + 1) * sizeof(uint64_t);
    if (size <= bits->size) return true;
    TRY(buffer_reserve(env, bits, size - bits->size));
    memset(bits->data + bits->size, 0, size - bits->size);
    bits->size = size;
    return true;
}

bool prober_begin(Prober *prober) {
    prober->left_rows = prober->matched.size = 0;
    key_cache_forget(prober->cache);
    if (prober->pairs) TRY(pairs_reset(prober->pairs, prober->table));
    if (!join_marks_right(prober->table->plan)) return true;
    return extend_bits(prober->table->keys.env, &prober->matched, prober->table->facts.rows);
}

static void mark_chain(Prober *prober, uint32_t id) {
    for (; id != NO_ROW && !bit_at(&prober->matched, id); id = prober->table->next[id])
        set_bit(&prober->matched, id);
}

/* Unique keys need no branch: a row without a match sets the spare bit after the last. */
static void mark_partners(Prober *prober, size_t count) {
    Buffer matched = prober->matched;
    size_t rows = prober->table->facts.rows;
    if (prober->table->facts.has_duplicates)
        for (size_t i = 0; i < count; i++)
            mark_chain(prober, prober->ids[i]);
    else
        for (size_t i = 0; i < count; i++)
            set_bit(&matched, min_size(prober->ids[i], rows));
}

static bool push_pairs(Prober *prober, const Frame *left, const uint32_t *picks, const uint32_t *partners,
                       size_t count) {
    Frame *frame = frame_select(&prober->selection, left, picks, count);
    frame_add_origin(frame, &prober->table->origin, partners);
    return consumer_push(prober->next, frame);
}

static void drop_incomplete(Prober *prober, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (jointable_lacks_required(prober->table, prober->ids[i])) prober->ids[i] = NO_ROW;
}

/* Whether a row without a match here has none at all. */
static inline bool is_unmatched(const Prober *prober, size_t row) {
    return !prober->in_parts || (prober->last_part && !bit_at(&prober->seen, prober->left_rows + row));
}

/* A message shows the keys as they stood in the input. */
static bool note_missing_keys(Prober *prober, Frame *frame, size_t count) {
    Exprs columns = prober->table->plan->left_columns;
    columns.count = min_size(columns.count, KEY_CELLS_SHOWN);
    const Cell *keys[KEY_CELLS_SHOWN];
    TRY(frame_get_cells(frame, &columns, keys));
    for (size_t i = 0; i < count; i++) {
        Cell cells[KEY_CELLS_SHOWN];
        for (size_t k = 0; k < columns.count; k++)
            cells[k] = keys[k][prober->picks[i]];
        ShownKey key;
        TRY(show_key(frame->evaluator->env, frame->arena, &columns, cells, &key));
        misses_add_key(&prober->misses, &key);
    }
    return true;
}

static bool note_misses(Prober *prober, Frame *frame) {
    const JoinPlan *plan = prober->table->plan;
    size_t count = 0;
    if (!plan->weight && !join_stops_unmatched(plan) && !prober->in_parts) { /* only their number counts */
        for (size_t i = 0; i < frame->count; i++)
            count += prober->ids[i] == NO_ROW;
        prober->misses.rows += count;
        return true;
    }
    for (size_t i = 0; i < frame->count; i++) {
        prober->picks[count] = (uint32_t)i;
        count += prober->ids[i] == NO_ROW && is_unmatched(prober, i);
    }
    TRY(frame_add_weight(frame, plan->weight, prober->picks, count, &prober->misses.rows));
    if (join_stops_unmatched(plan)) TRY(note_missing_keys(prober, frame, count));
    return true;
}

typedef struct {
    bool matched, unmatched; /* which left rows go on */
    bool once;               /* and only once, however many matches they have */
} Wanted;

static Wanted wanted_of(const Prober *prober) {
    mpjoin_how how = prober->table->plan->how;
    bool keeps = how == MPJOIN_LOOKUP && prober->table->plan->unmatched == MPJOIN_UNMATCHED_KEEP;
    return (Wanted){how != MPJOIN_ANTI,
                    keeps || how == MPJOIN_LEFT || how == MPJOIN_FULL || how == MPJOIN_ANTI,
                    !join_multiplies(prober->table->plan)};
}

static bool push_single_matches(Prober *prober, Frame *frame, Wanted wanted) {
    const size_t steps[] = {wanted.matched, wanted.unmatched};
    size_t count = 0;
    for (size_t i = 0; i < frame->count; i++) {
        prober->picks[count] = (uint32_t)i;
        prober->partners[count] = prober->ids[i];
        count += steps[prober->ids[i] == NO_ROW];
    }
    return push_pairs(prober, frame, count == frame->count ? nullptr : prober->picks, prober->partners,
                      count);
}

static bool push_waiting(Prober *prober, Frame *frame) {
    size_t count = prober->waiting;
    prober->waiting = 0;
    return push_pairs(prober, frame, prober->picks, prober->partners, count);
}

static inline bool add_pair(Prober *prober, Frame *frame, size_t row, uint32_t partner) {
    size_t place = prober->waiting++;
    prober->picks[place] = (uint32_t)row;
    prober->partners[place] = partner;
    if (LIKELY(place + 1 < BATCH_ROWS)) return true;
    return push_waiting(prober, frame) && env_proceed(frame->evaluator->env);
}

static bool push_all_matches(Prober *prober, Frame *frame, Wanted wanted) {
    const uint32_t *next = prober->table->next;
    for (size_t i = 0; i < frame->count; i++) {
        uint32_t id = prober->ids[i];
        bool again = prober->in_parts && wanted.once && bit_at(&prober->seen, prober->left_rows + i);
        if (id == NO_ROW ? !wanted.unmatched || !is_unmatched(prober, i) : !wanted.matched || again) continue;
        do
            TRY(add_pair(prober, frame, i, id));
        while (id != NO_ROW && !wanted.once && (id = next[id]) != NO_ROW);
    }
    return push_waiting(prober, frame);
}

static bool all_found(const uint32_t *ids, size_t count) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= ids[i];
    return all != NO_ROW;
}

/* Each id is a row's chain of partners or, if the join does not multiply rows, any one of them. */
static bool push_matches(Prober *prober, Frame *frame) {
    bool complete = all_found(prober->ids, frame->count);
    if (!complete) TRY(note_misses(prober, frame));
    Wanted wanted = wanted_of(prober);
    if (prober->in_parts || (prober->table->facts.has_duplicates && !wanted.once))
        return push_all_matches(prober, frame, wanted);
    if (wanted.matched && (complete || wanted.unmatched))
        return push_pairs(prober, frame, nullptr, prober->ids, frame->count);
    return push_single_matches(prober, frame, wanted);
}

/* ---- With a residual ---- */

/* Of the left rows from `*row` to `end`, whose pairs are all known. */
static bool add_unmatched(Prober *prober, Frame *frame, size_t *row, size_t end) {
    for (; *row < end; ++*row)
        if (prober->ids[*row] == NO_ROW && is_unmatched(prober, *row))
            TRY(add_pair(prober, frame, *row, NO_ROW));
    return true;
}

static bool push_passing_pairs(Prober *prober, Frame *frame) {
    Pairs *pairs = prober->pairs;
    size_t settled = wanted_of(prober).unmatched ? 0 : frame->count;
    while (!pairs_are_done(pairs)) {
        TRY(pairs_next(pairs));
        for (size_t i = 0; i < pairs->count; i++) {
            uint32_t row = pairs->picks[i], partner = pairs->partners[i];
            prober->ids[row] = partner;
            if (prober->matched.size) set_bit(&prober->matched, partner);
            TRY(add_unmatched(prober, frame, &settled, row) && add_pair(prober, frame, row, partner));
        }
    }
    return add_unmatched(prober, frame, &settled, frame->count) && push_waiting(prober, frame) &&
           note_misses(prober, frame);
}

static bool mark_passing_pairs(Prober *prober) {
    Pairs *pairs = prober->pairs;
    while (!pairs_are_done(pairs)) {
        TRY(pairs_next(pairs));
        for (size_t i = 0; i < pairs->count; i++) {
            set_bit(&prober->matched, pairs->partners[i]);
            pairs_retire(pairs, pairs->partners[i]);
        }
    }
    return true;
}

static bool join_with_residual(Prober *prober, Frame *frame) {
    const JoinPlan *plan = prober->table->plan;
    TRY(pairs_begin(prober->pairs, frame, prober->ids));
    if (plan->filters_right) return mark_passing_pairs(prober);
    if (join_multiplies(plan)) return push_passing_pairs(prober, frame);
    return pairs_find_one_each(prober->pairs, prober->ids) && push_matches(prober, frame);
}

/* ---- A frame ---- */

static bool join_by_keys(Prober *prober, Frame *frame) {
    if (prober->table->facts.lacks_required) drop_incomplete(prober, frame->count);
    if (prober->matched.size) mark_partners(prober, frame->count);
    if (!prober->table->plan->filters_right) TRY(push_matches(prober, frame));
    return true;
}

static bool look_up_keys(void *context, Frame *frame, uint32_t *ids) {
    Prober *prober = context;
    return frame_get_all(frame, &prober->table->plan->left_keys, prober->keys) &&
           jointable_find(prober->table, frame->arena, prober->keys, frame->count, ids);
}

/* Without keys the table is one chain. */
static bool find_keys(Prober *prober, Frame *frame) {
    JoinTable *table = prober->table;
    if (!table->plan->left_keys.count) {
        uint32_t first = table->facts.rows ? 0 : NO_ROW;
        for (size_t i = 0; i < frame->count; i++)
            prober->ids[i] = first;
        return true;
    }
    if (!prober->unpaired.is_watching) return key_cache_find(prober->cache, frame, prober->ids);
    return look_up_keys(prober, frame, prober->ids) &&
           unpaired_add_left(&prober->unpaired, frame, prober->keys, prober->ids);
}

static bool prober_push(Consumer *self, Frame *frame) {
    Prober *prober = (Prober *)self;
    size_t count = frame->count;
    if (prober->in_parts) TRY(extend_bits(frame->evaluator->env, &prober->seen, prober->left_rows + count));
    TRY(find_keys(prober, frame));
    TRY(prober->pairs ? join_with_residual(prober, frame) : join_by_keys(prober, frame));
    for (size_t i = 0; prober->in_parts && i < count; i++)
        if (prober->ids[i] != NO_ROW) set_bit(&prober->seen, prober->left_rows + i);
    prober->left_rows += count;
    return true;
}

bool prober_push_right_rows(Prober *prober, size_t first, size_t end) {
    bool wants_matched = prober->table->plan->how == MPJOIN_SEMI;
    while (first < end) {
        size_t count = 0;
        for (; first < end && count < BATCH_ROWS; first++) {
            prober->partners[count] = (uint32_t)first;
            count += bit_at(&prober->matched, first) == wants_matched;
        }
        Frame *nothing = batch_begin(prober->absent, count);
        batch_adopt_cells(prober->absent);
        TRY(push_pairs(prober, nothing, nullptr, prober->partners, count) &&
            env_proceed(nothing->evaluator->env));
    }
    return true;
}

bool join_left_values(Env *env, const JoinPlan *plan, Exprs *values) {
    return exprs_add_all(env, values, &plan->left_keys) && exprs_add_all(env, values, &plan->carried);
}

static bool open_absent_side(Prober *prober, Evaluator *evaluator) {
    const JoinPlan *plan = prober->table->plan;
    Exprs left = {};
    if (!plan->filters_right) TRY(join_left_values(evaluator->env, plan, &left));
    prober->absent = batch_new(evaluator, &left, nullptr);
    TRY(prober->absent);
    origin_hide_calls(&prober->absent->origin, &left, min_size(plan->left_keys.count, left.count));
    return true;
}

Prober *prober_new(Evaluator *evaluator, JoinTable *table, Consumer *next) {
    Env *env = evaluator->env;
    Prober *prober = env_alloc(env, sizeof *prober);
    if (!prober) return nullptr;
    prober->base.push = prober_push;
    prober->next = next;
    prober->table = table;
    prober->keys = env_alloc(env, table->plan->left_keys.count * sizeof(Column *));
    if (table->plan->residual && !(prober->pairs = env_alloc(env, sizeof(Pairs)))) return nullptr;
    if (join_marks_right(table->plan) && !open_absent_side(prober, evaluator)) return nullptr;
    prober->cache = key_cache_new(env, &table->plan->left_keys, look_up_keys, look_up_keys, prober);
    return prober->keys && prober->cache ? prober : nullptr;
}

void prober_close(Prober *prober) {
    Env *env = prober->table->keys.env;
    buffer_free(env, &prober->matched);
    buffer_free(env, &prober->seen);
    if (prober->pairs) buffer_free(env, &prober->pairs->shortcuts);
}
