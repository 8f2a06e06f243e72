/* The total of a queue of values, for any associative merge: values join at the back, and leave at the front.
 *
 * This is the method of two stacks. New values go on the back stack, and into one running total. When the
 * front stack is empty, the back one is poured into it, and each value becomes the total of itself and all
 * that came after it. So a value is merged twice and never subtracted, and both stacks can spill.
 */
#pragma once

#include "expr/aggregate_kernels.h"
#include "spill/cell_stack.h"

/* A cell that owns its bytes. */
typedef struct {
    Cell cell;
    Buffer bytes;
} HeldCell;

/* Makes the cell own its bytes again, after it was set. */
bool cell_hold_long(Env *env, HeldCell *held);

static inline bool cell_hold(Env *env, HeldCell *held) {
    return !cell_is_long(held->cell) || cell_hold_long(env, held);
}

typedef struct {
    Env *env;
    MergeFn *merge;
    bool slides; /* if not, values leave only all at once, and the stacks are not used */
    bool has_back;
    HeldCell back_total;
    CellStack back, front;
    Arena scratch;
} Sliding;

void sliding_open(Sliding *sliding, Store *store, MergeFn *merge, bool slides);
void sliding_free(Sliding *sliding);

/* Drops the values whose positions are lower. */
bool sliding_drop_before(Sliding *sliding, int64_t position);

static inline void sliding_clear(Sliding *sliding) {
    sliding->has_back = false;
    if (!sliding->slides) return;
    stack_clear(&sliding->back);
    stack_clear(&sliding->front);
}

/* Keeps the result of a merge in `back_total`. */
static inline bool sliding_hold_total(Sliding *sliding) {
    if (LIKELY(!cell_is_long(sliding->back_total.cell))) return true;
    TRY(cell_hold_long(sliding->env, &sliding->back_total));
    arena_reset(sliding->env, &sliding->scratch);
    return true;
}

/* Positions ascend. */
static inline bool sliding_add(Sliding *sliding, int64_t position, Cell value) {
    if (sliding->has_back)
        TRY(sliding->merge(sliding->env, &sliding->scratch, &sliding->back_total.cell, value));
    else
        sliding->back_total.cell = value;
    sliding->has_back = true;
    if (sliding->slides) TRY(stack_push(&sliding->back, (StackItem){value, position}));
    return sliding_hold_total(sliding);
}

/* The queue must not be empty. A long total borrows from the arena. */
static inline bool sliding_total(Sliding *sliding, Arena *arena, Cell *total) {
    if (stack_is_empty(&sliding->front)) {
        assert(sliding->has_back);
        *total = sliding->back_total.cell;
    } else {
        *total = stack_top(&sliding->front).cell;
        if (sliding->has_back) TRY(sliding->merge(sliding->env, arena, total, sliding->back_total.cell));
    }
    return !cell_is_long(*total) || cell_keep(sliding->env, arena, total);
}
