#include "local/thresholds.h"

#include <math.h>

#include "simd/compute.h"
#include "spill/record.h"

enum { INLINE_VALUES = 6 };

/* Decimals of up to 15 digits keep their order, and their differences, as doubles. */
enum { EXACT_BITS = 49 };

/* Never infinite. For a text, its first six bytes stand in. */
static double approximate(const Column *values, size_t row) {
    enum { PREFIX_SHIFT = 16 };
    Cell value = values->cells[row];
    if (values->is_number) return decimal_approximate(value);
    return (double)(bytes_prefix(cell_data(&values->cells[row]), cell_size(value)) >> PREFIX_SHIFT);
}

bool approximate_values(const Env *env, const Column *values, size_t count, bool ascending, double *out) {
    double sign = ascending ? -1 : 1;
    if (values->is_float) return compute_kernels(env)->orient_reals(values->reals, sign, count, out);
    if (values->narrow && values->is_number) {
        compute_kernels(env)->approximate(values->ints, sign * (double)powers_of_ten[values->scale], count,
                                          out);
        return values->bits <= EXACT_BITS;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = cell_is_empty(values->cells[i]) ? -INFINITY : sign * approximate(values, i);
    return false;
}

bool thresholds_open(Thresholds *thresholds, Env *env, const Exprs *groups, uint64_t limit) {
    thresholds->limit = limit;
    return keytable_open(&thresholds->groups, env, groups,
                         sizeof(Heap) + (limit <= INLINE_VALUES ? limit : 1) * sizeof(double));
}

bool thresholds_find(Thresholds *thresholds, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    size_t known = thresholds->groups.index.count;
    TRY(keytable_insert(&thresholds->groups, arena, keys, count, ids));
    for (size_t id = known; id < thresholds->groups.index.count; id++)
        *thresholds_heap(thresholds, (uint32_t)id) = (Heap){.threshold = NAN};
    return true;
}

size_t thresholds_pick(const Thresholds *thresholds, const double *values, const uint32_t *ids, size_t count,
                       uint32_t *picks) {
    const char *first = (const char *)thresholds_heap(thresholds, 0);
    size_t stride = thresholds->groups.index.stride;
    bool one_group = thresholds->groups.index.count == 1;
    double by_row[BATCH_ROWS + BATCH_PADDING];
    for (size_t i = 0; i < (one_group ? 1 : count); i++)
        by_row[i] = ((const Heap *)(first + ids[i] * stride))->threshold;
    return compute_kernels(thresholds->groups.env)->pick_above(values, by_row, one_group, count, picks);
}

static void sift_down(double *values, size_t count, size_t at, double value) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && values[child + 1] < values[child];
        if (values[child] >= value) break;
        values[at] = values[child];
    }
    values[at] = value;
}

/* With room for one more value, unless it is full. NULL on failure. */
static double *values_of(Thresholds *thresholds, Heap *heap) {
    if (thresholds->limit <= INLINE_VALUES) return heap->values;
    double *values;
    memcpy(&values, heap->values, sizeof values);
    if (heap->count == thresholds->limit || heap->count & (heap->count - 1)) return values;
    double *more = arena_alloc(thresholds->groups.env, &thresholds->arena,
                               min_size(max_size(2 * heap->count, 1), thresholds->limit) * sizeof *more);
    if (more && heap->count) memcpy(more, values, heap->count * sizeof *more);
    memcpy(heap->values, &more, sizeof more);
    return more;
}

bool thresholds_admit(Thresholds *thresholds, Heap *heap, double value) {
    double *values = values_of(thresholds, heap);
    TRY(values);
    if (heap->count == thresholds->limit) {
        sift_down(values, heap->count, 0, value);
    } else {
        values[heap->count++] = value;
        if (heap->count < thresholds->limit) return true;
        for (size_t at = heap->count / 2; at-- > 0;)
            sift_down(values, heap->count, at, values[at]);
    }
    heap->threshold = values[0];
    return true;
}

void thresholds_forget(Thresholds *thresholds) {
    keytable_shrink(&thresholds->groups);
    arena_free(thresholds->groups.env, &thresholds->arena);
}
