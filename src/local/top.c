#include "local/top.h"

#include <float.h>
#include <math.h>

#define LARGEST_SHORTLIST (16 * MIB)

enum { LEAST_WINDOW = 4096, WINDOW_PER_PLACE = 16, LOOK_AHEAD = 32 };

/* A row on the shortlist. Its cells are a candidate's fields, with the number in place of its sort key. */
typedef struct {
    double upper, lower;
    uint64_t group;
    Cell cells[];
} Candidate;

static Env *env_of(const Top *top) {
    return top->thresholds.groups.env;
}

static size_t candidate_size(const Top *top) {
    return sizeof(Candidate) + top->width * sizeof(Cell);
}

static size_t candidate_count(const Top *top) {
    return top->shortlist.size / candidate_size(top);
}

static Candidate *candidate_at(const Top *top, size_t index) {
    return (Candidate *)(top->shortlist.data + index * candidate_size(top));
}

/* Fills `upper` with bounds on the values, best highest and NULL lowest, and returns the lower ones. */
static const double *bound_values(Top *top, const Column *numbers, size_t count) {
    bool is_exact = approximate_values(env_of(top), numbers, count, top->rules.plan->ascending, top->upper);
    if (is_exact && top->rules.ties_ascend) return top->upper;
    for (size_t i = 0; i < count; i++) {
        double margin = top->upper[i] == -INFINITY ? 0 : fabs(top->upper[i]) * APPROXIMATION_ERROR + DBL_MIN;
        top->lower[i] = top->upper[i] - margin;
        top->upper[i] += margin;
        /* A NULL may still win a tie against the NULLs that have set a threshold. */
        if (top->upper[i] == -INFINITY && !top->rules.missing_rows && !top->rules.ties_ascend)
            top->upper[i] = -DBL_MAX;
    }
    return top->lower;
}

/* Returns how many of the picked rows are left. */
static size_t leave_out_missing(Top *top, size_t count, size_t picked) {
    for (size_t row = 0; row < count; row++)
        *top->rules.missing_rows += top->upper[row] == -INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < picked; i++) {
        top->picks[kept] = top->picks[i];
        kept += top->upper[top->picks[i]] != -INFINITY;
    }
    return kept;
}

static bool copy_field(Top *top, char *first, size_t field, size_t count) {
    const Cell *cells = top->cells[field];
    size_t size = candidate_size(top);
    uint64_t tags = 0;
    for (size_t i = 0; i < count; i++) {
        ((Candidate *)(first + i * size))->cells[field] = cells[i];
        tags |= cells[i].high;
    }
    for (size_t i = 0; cell_is_long((Cell){0, tags}) && i < count; i++)
        TRY(cell_keep(env_of(top), &top->long_cells, &((Candidate *)(first + i * size))->cells[field]));
    return true;
}

static bool add_to_shortlist(Top *top, Frame *picked, const double *lower) {
    size_t size = candidate_size(top), count = picked->count;
    TRY(frame_get_cells(picked, &top->fields, top->cells) &&
        buffer_reserve(env_of(top), &top->shortlist, count * size));
    char *first = top->shortlist.data + top->shortlist.size;
    top->shortlist.size += count * size;
    for (size_t i = 0; i < count; i++) {
        size_t row = top->picks[i];
        *(Candidate *)(first + i * size) = (Candidate){top->upper[row], lower[row], top->ids[row]};
    }
    for (size_t field = 0; field < top->width; field++)
        TRY(copy_field(top, first, field, count));
    return true;
}

ALWAYS_INLINE void prefetch_heap(const Top *top, size_t candidate) {
    const Heap *heap = thresholds_heap(&top->thresholds, (uint32_t)candidate_at(top, candidate)->group);
    __builtin_prefetch(heap);
    __builtin_prefetch((const char *)heap + SLACK / 2);
}

/* The latest go first: on ascending input, where each row beats all before it, the rest then fail at once. */
static bool review_shortlist(Top *top) {
    size_t count = candidate_count(top), kept = 0;
    for (size_t i = count; i-- > top->reviewed;) {
        const Candidate *candidate = candidate_at(top, i);
        if (i >= LOOK_AHEAD) prefetch_heap(top, i - LOOK_AHEAD);
        top->vacancies +=
            isnan(thresholds_heap(&top->thresholds, (uint32_t)candidate->group)->threshold) != 0;
        TRY(thresholds_offer(&top->thresholds, (uint32_t)candidate->group, candidate->lower));
    }
    for (size_t i = 0; i < count; i++) {
        const Candidate *candidate = candidate_at(top, i);
        if (i + LOOK_AHEAD < count) prefetch_heap(top, i + LOOK_AHEAD);
        if (candidate->upper < thresholds_heap(&top->thresholds, (uint32_t)candidate->group)->threshold)
            continue;
        if (kept++ != i) memcpy(candidate_at(top, kept - 1), candidate, candidate_size(top));
    }
    top->shortlist.size = kept * candidate_size(top);
    top->reviewed = kept;
    size_t places = min_size(top->thresholds.limit, LARGEST_SHORTLIST) * top->thresholds.groups.index.count;
    top->window =
        max_size(kept, min_size(2 * top->window, max_size(LEAST_WINDOW, WINDOW_PER_PLACE * places)));
    return true;
}

static bool empty_shortlist(Top *top) {
    size_t count = candidate_count(top), order = top->rules.plan->groups.count;
    for (size_t i = 0; i < count; i++) {
        Cell *cells = candidate_at(top, i)->cells;
        TRY(sort_key(env_of(top), &top->long_cells, top->rules.plan->order->type, cells[order],
                     !top->rules.plan->ascending, &cells[order]));
        for (size_t field = 0; field < top->width; field++)
            top->cells[field] = &cells[field];
        TRY(record_append(&top->candidates, top->cells, top->width, 0));
    }
    top->displaced += count - min_size(count, top->vacancies);
    top->shortlist.size = top->reviewed = top->vacancies = 0;
    arena_free(env_of(top), &top->long_cells);
    return true;
}

bool top_settle(Top *top) {
    TRY(review_shortlist(top) && empty_shortlist(top));
    buffer_free(env_of(top), &top->shortlist);
    thresholds_forget(&top->thresholds);
    return true;
}

bool top_is_wasteful(const Top *top) {
    return 2 * top->displaced > top->candidates.pieces;
}

static bool stay_in_bounds(Top *top) {
    size_t room = min_size(LARGEST_SHORTLIST, env_share(env_of(top)) / 4);
    if (keytable_is_full(&top->thresholds.groups, top->thresholds.arena.size + room)) return top_settle(top);
    if (candidate_count(top) - top->reviewed < top->window &&
        top->shortlist.size + top->long_cells.size < room)
        return true;
    TRY(review_shortlist(top));
    if (top->shortlist.size + top->long_cells.size < room / 2) return true;
    TRY(empty_shortlist(top));
    if (top_is_wasteful(top)) TRY(top_prune(top));
    return true;
}

bool top_add(Top *top, Frame *frame) {
    const Column *numbers = frame_get(frame, top->rules.plan->order);
    TRY(numbers && frame_get_all(frame, &top->rules.plan->groups, top->group_keys));
    TRY(thresholds_find(&top->thresholds, frame->arena, top->group_keys, frame->count, top->ids));
    const double *lower = bound_values(top, numbers, frame->count);
    /* Of equal rows the earlier wins, so a row must be strictly above what earlier frames have set. */
    size_t picked = thresholds_pick(&top->thresholds, top->upper, top->ids, frame->count, top->picks);
    if (top->rules.missing_rows && (!numbers->narrow || numbers->has_missing))
        picked = leave_out_missing(top, frame->count, picked);
    if (picked && picked < frame->count) frame = frame_select(&top->selection, frame, top->picks, picked);
    if (picked) TRY(add_to_shortlist(top, frame, lower));
    return stay_in_bounds(top);
}

bool top_read(Top *top, Sorter *sorter, Records *records) {
    size_t groups = top->rules.plan->groups.count, kept = 0;
    while (!kept) {
        TRY(sorter_read(sorter, records));
        if (!records->count) {
            top->taken = 0;
            return true;
        }
        const char *previous = top->last_group.data;
        for (size_t i = 0; i < records->count; i++) {
            const char *record = records->items[i];
            top->taken = top->taken && !records_compare(previous, record, groups) ? top->taken + 1 : 1;
            records->items[kept] = previous = record;
            kept += top->taken <= top->rules.plan->count;
        }
        top->last_group.size = 0;
        TRY(buffer_append(env_of(top), &top->last_group, previous,
                          (size_t)(fields_skip(previous, groups) - previous)));
    }
    records->count = kept;
    return true;
}

bool top_prune(Top *top) {
    Sorter sorter = {.store = top->candidates.store, .keys = top->keys};
    TRY(spool_visit(&top->candidates, SPOOL_CONSUME, sorter_add, &sorter) && sorter_finish(&sorter));
    top->displaced = 0;
    Records records;
    do
        TRY(top_read(top, &sorter, &records) && records_spool(&top->candidates, &records));
    while (records.count);
    return true;
}

static bool open_top(Top *top, Env *env) {
    const TopPlan *ranking = top->rules.plan;
    TRY(exprs_add_all(env, &top->fields, &ranking->groups) && exprs_add(env, &top->fields, ranking->order) &&
        exprs_add_all(env, &top->fields, &ranking->ties));
    top->keys = top->fields.count;
    TRY(exprs_add_all(env, &top->fields, &top->rules.row));
    top->width = top->fields.count;
    return thresholds_open(&top->thresholds, env, &ranking->groups, ranking->count) &&
           (top->group_keys = env_alloc(env, ranking->groups.count * sizeof(Column *))) &&
           (top->cells = env_alloc(env, top->width * sizeof(Cell *)));
}

Top *top_new(Evaluator *evaluator, Store *store, TopRules rules) {
    Top *top = env_alloc(evaluator->env, sizeof *top);
    if (!top) return nullptr;
    top->rules = rules;
    top->candidates.store = store;
    top->window = BATCH_ROWS;
    return open_top(top, evaluator->env) ? top : nullptr;
}
