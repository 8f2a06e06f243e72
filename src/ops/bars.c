#include "ops/bars.h"

#include <math.h>

enum { INLINE_VALUES = 6 };

bool bars_open(Bars *bars, Env *env, size_t key_count, uint64_t limit) {
    bars->limit = limit;
    return keytable_open(&bars->groups, env, key_count,
                         sizeof(Heap) + (limit <= INLINE_VALUES ? limit : 1) * sizeof(double));
}

bool bars_find(Bars *bars, Arena *arena, Column *const *keys, size_t count, uint32_t *ids) {
    size_t known = bars->groups.index.count;
    TRY(keytable_insert(&bars->groups, arena, keys, count, ids));
    for (size_t id = known; id < bars->groups.index.count; id++)
        *bars_heap(bars, (uint32_t)id) = (Heap){.bar = NAN};
    return true;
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
static double *values_of(Bars *bars, Heap *heap) {
    if (bars->limit <= INLINE_VALUES) return heap->values;
    double *values;
    memcpy(&values, heap->values, sizeof values);
    if (heap->count == bars->limit || heap->count & (heap->count - 1)) return values;
    double *more = arena_alloc(bars->groups.env, &bars->arena,
                               min_size(max_size(2 * heap->count, 1), bars->limit) * sizeof *more);
    if (more && heap->count) memcpy(more, values, heap->count * sizeof *more);
    memcpy(heap->values, &more, sizeof more);
    return more;
}

bool bars_admit(Bars *bars, Heap *heap, double value) {
    double *values = values_of(bars, heap);
    TRY(values);
    if (heap->count == bars->limit) {
        sift_down(values, heap->count, 0, value);
    } else {
        values[heap->count++] = value;
        if (heap->count < bars->limit) return true;
        for (size_t at = heap->count / 2; at-- > 0;)
            sift_down(values, heap->count, at, values[at]);
    }
    heap->bar = values[0];
    return true;
}

void bars_forget(Bars *bars) {
    keytable_shrink(&bars->groups);
    arena_free(bars->groups.env, &bars->arena);
}
