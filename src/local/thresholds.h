/* The threshold that a row must clear to be among its group's best N: the least of a heap of N doubles. */
#pragma once

#include "local/keytable.h"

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

bool thresholds_admit(Thresholds *thresholds, Heap *heap, double value);

static inline bool thresholds_offer(Thresholds *thresholds, uint32_t id, double value) {
    Heap *heap = thresholds_heap(thresholds, id);
    return value <= heap->threshold || thresholds_admit(thresholds, heap, value);
}

/* Forgets all groups, and gives their memory back. */
void thresholds_forget(Thresholds *thresholds);
