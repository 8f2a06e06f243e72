#include "local/pairs.h"

#include "simd/compute.h"

static bool must_test_all(const JoinPlan *plan) {
    return plan->pair_test && plan->pair_test->can_fail;
}

bool pairs_reset(Pairs *pairs, JoinTable *table) {
    pairs->table = table;
    pairs->shortcuts.size = 0;
    if (!table->plan->filters_right || must_test_all(table->plan)) return true;
    size_t rows = table->facts.rows;
    TRY(buffer_reserve(table->keys.env, &pairs->shortcuts, rows * sizeof(uint32_t)));
    pairs->shortcuts.size = rows * sizeof(uint32_t);
    for (uint32_t id = 0; id < rows; id++)
        ((uint32_t *)pairs->shortcuts.data)[id] = id;
    return true;
}

/* A row's shortcut leads to itself until it retires. */
void pairs_retire(Pairs *pairs, uint32_t id) {
    uint32_t *shortcuts = (uint32_t *)pairs->shortcuts.data;
    if (pairs->shortcuts.size && shortcuts[id] == id) shortcuts[id] = pairs->table->next[id];
}

/* Halves the path on its way, as a union-find does. */
static uint32_t skip_retired(const Pairs *pairs, uint32_t id) {
    uint32_t *shortcuts = (uint32_t *)pairs->shortcuts.data;
    while (id != NO_ROW && shortcuts[id] != id) {
        if (shortcuts[id] != NO_ROW) shortcuts[id] = shortcuts[shortcuts[id]];
        id = shortcuts[id];
    }
    return id;
}

static const Cell *get_limits(Frame *frame, const JoinBound *bound) {
    Column *column = frame_get(frame, bound->left);
    return column ? column_cells(frame->evaluator->env, frame->arena, column, frame->count) : nullptr;
}

bool pairs_begin(Pairs *pairs, Frame *left, uint32_t *ids) {
    const JoinPlan *plan = pairs->table->plan;
    pairs->left = left;
    for (size_t row = 0; row < left->count; row++) {
        pairs->cursors[row] = ids[row];
        ids[row] = NO_ROW;
    }
    for (size_t bound = 0; bound < plan->bound_count; bound++) {
        const Cell *limits = get_limits(left, &plan->bounds[bound]);
        TRY(limits);
        if (bound == 0)
            ranges_seek(&pairs->table->ranges, limits, left->count, pairs->cursors);
        else
            memcpy(pairs->limits, limits, left->count * sizeof *limits);
    }
    size_t open_count = 0;
    for (uint32_t row = 0; row < left->count; row++) {
        pairs->open_rows[open_count] = row;
        open_count += pairs->cursors[row] != NO_ROW;
    }
    pairs->open_count = open_count;
    pairs->finished = 0;
    return true;
}

static uint32_t skip_to_candidate(const Pairs *pairs, size_t row, uint32_t id) {
    for (uint32_t before = NO_ROW; id != before && id != NO_ROW;) {
        if (pairs->table->plan->bound_count > 1)
            id = ranges_skip(&pairs->table->ranges, id, pairs->limits[row]);
        before = id;
        if (pairs->shortcuts.size) id = skip_retired(pairs, id);
    }
    return id;
}

/* The batch must have room for `most` more. */
static inline void add_candidates(Pairs *pairs, size_t row, size_t most) {
    const uint32_t *next = pairs->table->next;
    bool skips = pairs->table->plan->bound_count > 1 || pairs->shortcuts.size;
    size_t count = pairs->count, end = count + most;
    uint32_t id = pairs->cursors[row];
    for (; id != NO_ROW && count < end; id = next[id]) {
        if (skips) id = skip_to_candidate(pairs, row, id);
        if (id == NO_ROW) break;
        pairs->picks[count] = (uint32_t)row;
        pairs->partners[count++] = id;
    }
    pairs->cursors[row] = id;
    pairs->count = count;
}

/* Keeps those that pass. */
static bool test_candidates(Pairs *pairs) {
    const Expr *test = pairs->table->plan->pair_test;
    Env *env = pairs->left->evaluator->env;
    if (pairs->count == BATCH_ROWS) TRY(env_proceed(env));
    if (!test || !pairs->count) return true;
    Frame *frame = frame_select(&pairs->selection, pairs->left, pairs->picks, pairs->count);
    frame_add_origin(frame, &pairs->table->origin, pairs->partners);
    const Column *truths = frame_get(frame, test);
    TRY(truths);
    uint32_t passed[BATCH_ROWS];
    pairs->count = compute_kernels(env)->pick_true(truths->ints, frame->count, passed);
    for (size_t i = 0; i < pairs->count; i++) {
        pairs->picks[i] = pairs->picks[passed[i]];
        pairs->partners[i] = pairs->partners[passed[i]];
    }
    return true;
}

bool pairs_next(Pairs *pairs) {
    for (pairs->count = 0; !pairs_are_done(pairs) && pairs->count < BATCH_ROWS;) {
        uint32_t row = pairs->open_rows[pairs->finished];
        add_candidates(pairs, row, BATCH_ROWS - pairs->count);
        pairs->finished += pairs->cursors[row] == NO_ROW;
    }
    return test_candidates(pairs);
}

static bool note_partners(Pairs *pairs, uint32_t *ids) {
    TRY(test_candidates(pairs));
    for (size_t i = 0; i < pairs->count; i++)
        ids[pairs->picks[i]] = pairs->partners[i];
    pairs->count = 0;
    return true;
}

/* In each round a row that has no partner yet tries twice as many candidates. */
bool pairs_find_one_each(Pairs *pairs, uint32_t *ids) {
    bool tests_all = must_test_all(pairs->table->plan);
    uint32_t *open_rows = pairs->open_rows;
    size_t open_count = pairs->open_count;
    pairs->count = 0;
    for (size_t most = 1; open_count; most = min_size(2 * most, BATCH_ROWS)) {
        for (size_t i = 0; i < open_count; i++) {
            if (pairs->count + most > BATCH_ROWS) TRY(note_partners(pairs, ids));
            add_candidates(pairs, open_rows[i], most);
        }
        TRY(note_partners(pairs, ids));
        size_t still_open = 0;
        for (size_t i = 0; i < open_count; i++) {
            uint32_t row = open_rows[still_open] = open_rows[i];
            still_open += pairs->cursors[row] != NO_ROW && (tests_all || ids[row] == NO_ROW);
        }
        open_count = still_open;
    }
    return true;
}
