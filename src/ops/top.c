#include "ops/top.h"

#include <float.h>
#include <math.h>

#include "simd/compute.h"

/* Decimals of up to 15 digits keep their order, and their differences, as doubles. */
enum { EXACT_BITS = 49 };

#define APPROXIMATION_ERROR 1e-14

typedef struct {
    double bar;     /* the Nth best lower bound, or NaN while there are fewer */
    double *values; /* a min-heap once it is full */
    uint64_t count;
} Heap;

static void sift_down(double *values, size_t count, size_t at, double value) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && values[child + 1] < values[child];
        if (values[child] >= value) break;
        values[at] = values[child];
    }
    values[at] = value;
}

static bool heap_append(Top *top, Heap *heap, double value) {
    uint64_t limit = top->rules.ranking->count;
    if ((heap->count & (heap->count - 1)) == 0) {
        size_t capacity = min_size(max_size(2 * heap->count, 1), limit);
        double *values = arena_alloc(top->groups.env, &top->heaps, capacity * sizeof *values);
        TRY(values);
        heap->values = heap->count ? memcpy(values, heap->values, heap->count * sizeof *values) : values;
    }
    heap->values[heap->count++] = value;
    if (heap->count < limit) return true;
    for (size_t at = limit / 2; at-- > 0;)
        sift_down(heap->values, limit, at, heap->values[at]);
    heap->bar = heap->values[0];
    return true;
}

static bool heap_offer(Top *top, Heap *heap, double value) {
    if (heap->count < top->rules.ranking->count) return heap_append(top, heap, value);
    if (value <= heap->bar) return true;
    sift_down(heap->values, heap->count, 0, value);
    heap->bar = heap->values[0];
    return true;
}

/* Fills `upper` with bounds on the numbers, best highest and missing lowest, and returns the lower ones. */
static const double *bound_numbers(Top *top, const Column *numbers, size_t count) {
    double sign = top->rules.ranking->ascending ? -1 : 1;
    if (numbers->narrow)
        compute_kernels(top->groups.env)
            ->approximate(numbers->ints, sign * (double)powers_of_ten[numbers->scale], count, top->upper);
    else
        for (size_t i = 0; i < count; i++)
            top->upper[i] =
                cell_is_empty(numbers->cells[i]) ? -INFINITY : sign * decimal_approximate(numbers->cells[i]);
    if (numbers->narrow && numbers->bits <= EXACT_BITS && top->rules.ties_ascend) return top->upper;
    for (size_t i = 0; i < count; i++) {
        double margin = top->upper[i] == -INFINITY ? 0 : fabs(top->upper[i]) * APPROXIMATION_ERROR + DBL_MIN;
        top->lower[i] = top->upper[i] - margin;
        top->upper[i] += margin;
    }
    return top->lower;
}

static bool find_heaps(Top *top, Frame *frame) {
    size_t known = top->groups.index.count;
    TRY(frame_get_all(frame, &top->rules.ranking->groups, top->group_keys));
    TRY(keytable_insert(&top->groups, frame->arena, top->group_keys, frame->count, top->ids));
    for (size_t id = known; id < top->groups.index.count; id++)
        *(Heap *)keytable_payload(&top->groups, (uint32_t)id) = (Heap){.bar = NAN};
    return true;
}

static Heap *heap_of(const Top *top, size_t row) {
    return keytable_payload(&top->groups, top->ids[row]);
}

/* Of equal rows the earlier wins, so a row must be strictly above the bar that earlier frames have set. */
static size_t pick_above_bar(Top *top, size_t count) {
    const char *first = keytable_payload(&top->groups, 0);
    size_t stride = top->groups.index.stride;
    bool one_group = top->groups.index.count == 1;
    double bars[BATCH_ROWS + BATCH_PADDING];
    for (size_t i = 0; i < (one_group ? 1 : count); i++)
        bars[i] = ((const Heap *)(first + top->ids[i] * stride))->bar;
    return compute_kernels(top->groups.env)->pick_above(top->upper, bars, one_group, count, top->picks);
}

/* All enter their heaps before any is copied, and the last first: on ascending input, where every row beats
 * all before it, no more than N a frame get through. */
static bool compete(Top *top, const double *lower, size_t *picked) {
    bool keeps_missing = !top->rules.missing_rows;
    uint64_t vacancies = 0;
    for (size_t i = *picked; i-- > 0;) {
        size_t row = top->picks[i];
        if (!keeps_missing && top->upper[row] == -INFINITY) continue;
        vacancies += isnan(heap_of(top, row)->bar) != 0;
        TRY(heap_offer(top, heap_of(top, row), lower[row]));
    }
    size_t kept = 0;
    for (size_t i = 0; i < *picked; i++) {
        size_t row = top->picks[i];
        top->picks[kept] = (uint32_t)row;
        kept +=
            !(top->upper[row] < heap_of(top, row)->bar) && (keeps_missing || top->upper[row] != -INFINITY);
    }
    top->displaced += kept - min_size(kept, vacancies);
    *picked = kept;
    return true;
}

static bool spool_candidates(Top *top, Frame *frame) {
    const TopRules *rules = &top->rules;
    const Column *numbers = frame_get(frame, rules->ranking->order);
    TRY(numbers);
    for (size_t i = 0; i < frame->count; i++)
        TRY(decimal_sort_key(top->groups.env, frame->arena, column_number(numbers, i),
                             !rules->ranking->ascending, &top->sort_keys.cells[i]));
    size_t groups = rules->ranking->groups.count;
    top->cells[groups] = top->sort_keys.cells;
    return frame_get_cells(frame, &rules->ranking->groups, top->cells) &&
           frame_get_cells(frame, &rules->ties, top->cells + groups + 1) &&
           frame_get_cells(frame, &rules->row, top->cells + top->keys) &&
           records_append(&top->candidates, top->cells, top->width, frame->count);
}

static bool top_push(Operator *self, Frame *frame) {
    Top *top = (Top *)self;
    const Column *numbers = frame_get(frame, top->rules.ranking->order);
    TRY(numbers);
    const double *lower = bound_numbers(top, numbers, frame->count);
    if (top->rules.missing_rows && (!numbers->narrow || numbers->has_missing))
        for (size_t i = 0; i < frame->count; i++)
            *top->rules.missing_rows += top->upper[i] == -INFINITY;
    TRY(find_heaps(top, frame));
    size_t picked = pick_above_bar(top, frame->count);
    TRY(compete(top, lower, &picked));
    TRY(!picked || spool_candidates(top, frame_select(&top->selection, frame, top->picks, picked)));
    if (keytable_is_full(&top->groups, top->heaps.size)) top_forget(top);
    bool wasteful = 2 * top->displaced > top->candidates.pieces && spool_page_count(&top->candidates) > 1;
    return !wasteful || top_prune(top);
}

void top_forget(Top *top) {
    keytable_shrink(&top->groups);
    arena_free(top->groups.env, &top->heaps);
}

bool top_read(Top *top, Sorter *sorter, Records *records) {
    size_t groups = top->rules.ranking->groups.count, kept = 0;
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
            kept += top->taken <= top->rules.ranking->count;
        }
        top->last_group.size = 0;
        TRY(buffer_append(top->groups.env, &top->last_group, previous,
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

Top *top_new(Evaluator *evaluator, Store *store, TopRules rules) {
    Env *env = evaluator->env;
    Top *top = env_alloc(env, sizeof *top);
    size_t groups = rules.ranking->groups.count;
    if (!top || !keytable_open(&top->groups, env, groups, sizeof(Heap))) return NULL;
    top->base.push = top_push;
    top->rules = rules;
    top->candidates.store = store;
    top->keys = groups + 1 + rules.ties.count;
    top->width = top->keys + rules.row.count;
    top->group_keys = env_alloc(env, groups * sizeof(Column *));
    top->cells = env_alloc(env, top->width * sizeof(Cell *));
    return top->group_keys && top->cells ? top : NULL;
}
