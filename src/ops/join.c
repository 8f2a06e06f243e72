#include "ops/join.h"

#include "ops/filter.h"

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

bool join_begin(Join *join) {
    join->left_rows = join->matched.size = 0;
    return !join_keeps_right(join->table->plan) ||
           extend_bits(join->table->keys.env, &join->matched, join->table->facts->rows);
}

void join_mark_matched(Join *join, uint32_t id) {
    for (; id != NO_ROW && !bit_at(&join->matched, id); id = join->table->next[id])
        set_bit(&join->matched, id);
}

static bool push_pairs(Join *join, const Frame *left, const uint32_t *picks, const uint32_t *partners,
                       size_t count) {
    Frame *frame = frame_select(&join->selection, left, picks, count);
    frame_add_origin(frame, &join->table->origin, partners);
    return operator_push(join->next, frame);
}

static void drop_incomplete(Join *join, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (jointable_lacks_required(join->table, join->ids[i])) join->ids[i] = NO_ROW;
}

/* Whether a row without a match here has none at all. */
static inline bool is_unmatched(const Join *join, size_t row) {
    return !join->in_parts || (join->last_part && !bit_at(&join->seen, join->left_rows + row));
}

bool join_stops_unmatched(const Join *join) {
    return join->table->plan->how == MPJOIN_LOOKUP && join->program->plan->unmatched == MPJOIN_UNMATCHED_STOP;
}

static bool note_misses(Join *join, Frame *frame) {
    size_t count = 0, key_count = min_size(join->table->plan->left_keys.count, KEY_CELLS_SHOWN);
    for (size_t i = 0; i < frame->count; i++) {
        join->picks[count] = (uint32_t)i;
        count += join->ids[i] == NO_ROW && is_unmatched(join, i);
    }
    TRY(add_weight(frame, join->program->weight, join->picks, count, &join->misses.rows));
    if (!join_stops_unmatched(join)) return true;
    for (size_t k = 0; k < key_count; k++)
        TRY(column_cells(frame->evaluator->env, frame->arena, join->keys[k], frame->count));
    for (size_t i = 0; i < count; i++) {
        Cell cells[KEY_CELLS_SHOWN];
        for (size_t k = 0; k < key_count; k++)
            cells[k] = join->keys[k]->cells[join->picks[i]];
        ShownKey key = shown_key(cells, key_count);
        misses_add_key(&join->misses, &key);
    }
    return true;
}

typedef struct {
    bool matched, unmatched; /* which left rows go on */
    bool once;               /* and only once, however many matches they have */
} Wanted;

static Wanted wanted_of(const Join *join) {
    mpjoin_how how = join->table->plan->how;
    bool keeps = how == MPJOIN_LOOKUP && join->program->plan->unmatched == MPJOIN_UNMATCHED_KEEP;
    return (Wanted){how != MPJOIN_ANTI,
                    keeps || how == MPJOIN_LEFT || how == MPJOIN_FULL || how == MPJOIN_ANTI,
                    how == MPJOIN_LOOKUP || how == MPJOIN_SEMI || how == MPJOIN_ANTI};
}

static bool push_single_matches(Join *join, Frame *frame, Wanted wanted) {
    size_t count = 0;
    for (size_t i = 0; i < frame->count; i++) {
        join->picks[count] = (uint32_t)i;
        join->partners[count] = join->ids[i];
        count += join->ids[i] == NO_ROW ? wanted.unmatched : wanted.matched;
    }
    return push_pairs(join, frame, count == frame->count ? nullptr : join->picks, join->partners, count);
}

static bool push_all_matches(Join *join, Frame *frame, Wanted wanted) {
    size_t count = 0;
    for (size_t i = 0; i < frame->count; i++) {
        uint32_t id = join->ids[i];
        bool again = join->in_parts && wanted.once && bit_at(&join->seen, join->left_rows + i);
        if (join->in_parts && id != NO_ROW) set_bit(&join->seen, join->left_rows + i);
        if (id == NO_ROW ? !wanted.unmatched || !is_unmatched(join, i) : !wanted.matched || again) continue;
        do {
            join->picks[count] = (uint32_t)i;
            join->partners[count++] = id;
            if (count == BATCH_ROWS) {
                TRY(push_pairs(join, frame, join->picks, join->partners, count) &&
                    env_proceed(frame->evaluator->env));
                count = 0;
            }
        } while (id != NO_ROW && !wanted.once && (id = join->table->next[id]) != NO_ROW);
    }
    join->left_rows += frame->count;
    return push_pairs(join, frame, join->picks, join->partners, count);
}

static bool all_found(const uint32_t *ids, size_t count) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= ids[i];
    return all != NO_ROW;
}

static bool join_push(Operator *self, Frame *frame) {
    Join *join = (Join *)self;
    JoinTable *table = join->table;
    TRY(frame_get_all(frame, &table->plan->left_keys, join->keys));
    TRY(keytable_find(&table->keys, frame->arena, join->keys, frame->count, join->ids));
    if (join->unpaired.is_watching) TRY(unpaired_add_left(&join->unpaired, frame, join->keys, join->ids));
    TRY(!join->in_parts || extend_bits(table->keys.env, &join->seen, join->left_rows + frame->count));
    if (table->facts->lacks_required) drop_incomplete(join, frame->count);
    for (size_t i = 0; join->matched.size && i < frame->count; i++)
        join_mark_matched(join, join->ids[i]);

    bool complete = all_found(join->ids, frame->count);
    TRY(complete || note_misses(join, frame));
    Wanted wanted = wanted_of(join);
    if (join->in_parts || (table->facts->has_duplicates && !wanted.once))
        return push_all_matches(join, frame, wanted);
    if (complete && wanted.matched) return push_pairs(join, frame, nullptr, join->ids, frame->count);
    return push_single_matches(join, frame, wanted);
}

bool join_push_right_only(Join *join, size_t first, size_t end) {
    while (first < end) {
        size_t count = 0;
        for (; first < end && count < BATCH_ROWS; first++) {
            join->partners[count] = (uint32_t)first;
            count += !bit_at(&join->matched, first);
        }
        Frame *nothing = batch_begin(join->absent, count);
        batch_adopt_cells(join->absent);
        TRY(push_pairs(join, nothing, nullptr, join->partners, count) &&
            env_proceed(nothing->evaluator->env));
    }
    return true;
}

bool join_left_values(Env *env, const JoinPlan *plan, Values *values) {
    return values_add_all(env, values, &plan->left_keys) && values_add_all(env, values, &plan->carried);
}

Join *join_new(Evaluator *evaluator, const Program *program, JoinTable *table, Operator *next) {
    Env *env = evaluator->env;
    Join *join = env_alloc(env, sizeof *join);
    Values left = {};
    if (!join || !join_left_values(env, table->plan, &left)) return nullptr;
    join->base.push = join_push;
    join->next = next;
    join->program = program;
    join->table = table;
    if (join_keeps_right(table->plan) && !(join->absent = batch_new(evaluator, &left, nullptr)))
        return nullptr;
    return (join->keys = env_alloc(env, table->plan->left_keys.count * sizeof(Column *))) ? join : nullptr;
}
