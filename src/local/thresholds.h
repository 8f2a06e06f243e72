/* The threshold that a row must clear to be among its group's best N: the least of a heap of N doubles. */
#pragma once

#include "local/keytable.h"

#define APPROXIMATION_ERROR 1e-14 /* relative */

/* Doubles that are highest for the best values, and minus infinity for NULL alone. Returns whether they
 * differ wherever the values do. Text must have its cells. */
bool approximate_values(const Env *env, const Column *values, size_t count, bool ascending, double *out);

typedef struct {
    double threshold; /* NaN while there are fewer than N values */
    uint64_t count;
    double values[]; /* a min-heap once it is full; for a large N, a pointer to one */
} Heap;

typedef struct {
    KeyTable groups;
    uint64_t limit;
    Arena arena;
} Thresholds;

bool thresholds_open(Thresholds *thresholds, Env *env, const Exprs *groups, uint64_t limit);
/* The id of each row's group. */
bool thresholds_find(Thresholds *thresholds, Arena *arena, Column *const *keys, size_t count, uint32_t *ids);

static inline Heap *thresholds_heap(const Thresholds *thresholds, uint32_t id) {
    return keytable_payload(&thresholds->groups, id);
}

/* The rows whose value is above their group's threshold, or whose group has none; returns how many. */
size_t thresholds_pick(const Thresholds *thresholds, const double *values, const uint32_t *ids, size_t count,
                       uint32_t *picks);

bool thresholds_admit(Thresholds *thresholds, Heap *heap, double value);

static inline bool thresholds_offer(Thresholds *thresholds, uint32_t id, double value) {
    Heap *heap = thresholds_heap(thresholds, id);
    return value <= heap->threshold || thresholds_admit(thresholds, heap, value);
}

/* Forgets all groups, and gives their memory back. */
void thresholds_forget(Thresholds *thresholds);
