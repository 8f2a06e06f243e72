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
    if (!join_keeps_right(prober->table->plan)) return true;
    return extend_bits(prober->table->keys.env, &prober->matched, prober->table->facts->rows);
}

void prober_mark_matched(Prober *prober, uint32_t id) {
    for (; id != NO_ROW && !bit_at(&prober->matched, id); id = prober->table->next[id])
        set_bit(&prober->matched, id);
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
                    how == MPJOIN_LOOKUP || how == MPJOIN_SEMI || how == MPJOIN_ANTI};
}

static bool push_single_matches(Prober *prober, Frame *frame, Wanted wanted) {
    size_t count = 0;
    for (size_t i = 0; i < frame->count; i++) {
        prober->picks[count] = (uint32_t)i;
        prober->partners[count] = prober->ids[i];
        count += prober->ids[i] == NO_ROW ? wanted.unmatched : wanted.matched;
    }
    return push_pairs(prober, frame, count == frame->count ? nullptr : prober->picks, prober->partners,
                      count);
}

static bool push_all_matches(Prober *prober, Frame *frame, Wanted wanted) {
    size_t count = 0;
    for (size_t i = 0; i < frame->count; i++) {
        uint32_t id = prober->ids[i];
        bool again = prober->in_parts && wanted.once && bit_at(&prober->seen, prober->left_rows + i);
        if (prober->in_parts && id != NO_ROW) set_bit(&prober->seen, prober->left_rows + i);
        if (id == NO_ROW ? !wanted.unmatched || !is_unmatched(prober, i) : !wanted.matched || again) continue;
        do {
            prober->picks[count] = (uint32_t)i;
            prober->partners[count++] = id;
            if (count == BATCH_ROWS) {
                TRY(push_pairs(prober, frame, prober->picks, prober->partners, count) &&
                    env_proceed(frame->evaluator->env));
                count = 0;
            }
        } while (id != NO_ROW && !wanted.once && (id = prober->table->next[id]) != NO_ROW);
    }
    prober->left_rows += frame->count;
    return push_pairs(prober, frame, prober->picks, prober->partners, count);
}

static bool all_found(const uint32_t *ids, size_t count) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= ids[i];
    return all != NO_ROW;
}

static bool prober_push(Consumer *self, Frame *frame) {
    Prober *prober = (Prober *)self;
    JoinTable *table = prober->table;
    TRY(frame_get_all(frame, &table->plan->left_keys, prober->keys));
    TRY(keytable_find(&table->keys, frame->arena, prober->keys, frame->count, prober->ids));
    if (prober->unpaired.is_watching)
        TRY(unpaired_add_left(&prober->unpaired, frame, prober->keys, prober->ids));
    if (prober->in_parts) TRY(extend_bits(table->keys.env, &prober->seen, prober->left_rows + frame->count));
    if (table->facts->lacks_required) drop_incomplete(prober, frame->count);
    for (size_t i = 0; prober->matched.size && i < frame->count; i++)
        prober_mark_matched(prober, prober->ids[i]);

    bool complete = all_found(prober->ids, frame->count);
    if (!complete) TRY(note_misses(prober, frame));
    Wanted wanted = wanted_of(prober);
    if (prober->in_parts || (table->facts->has_duplicates && !wanted.once))
        return push_all_matches(prober, frame, wanted);
    if (complete && wanted.matched) return push_pairs(prober, frame, nullptr, prober->ids, frame->count);
    return push_single_matches(prober, frame, wanted);
}

bool prober_push_right_only(Prober *prober, size_t first, size_t end) {
    while (first < end) {
        size_t count = 0;
        for (; first < end && count < BATCH_ROWS; first++) {
            prober->partners[count] = (uint32_t)first;
            count += !bit_at(&prober->matched, first);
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

Prober *prober_new(Evaluator *evaluator, JoinTable *table, Consumer *next) {
    Env *env = evaluator->env;
    Prober *prober = env_alloc(env, sizeof *prober);
    Exprs left = {};
    if (!prober || !join_left_values(env, table->plan, &left)) return nullptr;
    prober->base.push = prober_push;
    prober->next = next;
    prober->table = table;
    if (join_keeps_right(table->plan) && !(prober->absent = batch_new(evaluator, &left, nullptr)))
        return nullptr;
    return (prober->keys = env_alloc(env, table->plan->left_keys.count * sizeof(Column *))) ? prober
                                                                                            : nullptr;
}
