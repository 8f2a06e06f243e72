/* The bar that a row must clear to be among its group's best N: the least of a heap of N doubles. */
#pragma once

#include "ops/keytable.h"

typedef struct {
    double bar; /* NaN while there are fewer than N values */
    uint64_t count;
    double values[]; /* a min-heap once it is full; for a large N, a pointer to one */
} Heap;

typedef struct {
    KeyTable groups;
    uint64_t limit;
    Arena arena;
} Bars;

bool bars_open(Bars *bars, Env *env, size_t key_count, uint64_t limit);
/* The id of each row's group. */
bool bars_find(Bars *bars, Arena *arena, Column *const *keys, size_t count, uint32_t *ids);

static inline Heap *bars_heap(const Bars *bars, uint32_t id) {
    return keytable_payload(&bars->groups, id);
}

bool bars_admit(Bars *bars, Heap *heap, double value);

static inline bool bars_offer(Bars *bars, uint32_t id, double value) {
    Heap *heap = bars_heap(bars, id);
    return value <= heap->bar || bars_admit(bars, heap, value);
}

/* Forgets all groups, and gives their memory back. */
void bars_forget(Bars *bars);
