/* A stack of cells, of which all but the top may spill. */
#pragma once

#include "base/cell_set.h"
#include "spill/spool.h"

/* A cell on a stack, with a number of its owner's. */
typedef struct {
    Cell cell;
    int64_t mark;
} StackItem;

/* Valid when zeroed but for the spool's store. Once it has been popped, it must be emptied before a push. */
typedef struct {
    Spool lower;
    size_t lower_pages;
    Buffer upper; /* empty only if the stack is; a long cell's bytes stand before its item */
} CellStack;

bool stack_push_slowly(CellStack *stack, StackItem item);
bool stack_refill(CellStack *stack);
void stack_clear(CellStack *stack);
void stack_free(CellStack *stack);

static inline bool stack_is_empty(const CellStack *stack) {
    return !stack->upper.size;
}

static inline bool stack_push(CellStack *stack, StackItem item) {
    Buffer *upper = &stack->upper;
    if (cell_is_long(item.cell) || upper->capacity - upper->size < sizeof item)
        return stack_push_slowly(stack, item);
    memcpy(upper->data + upper->size, &item, sizeof item);
    upper->size += sizeof item;
    return true;
}

/* Valid until the stack changes. */
static inline StackItem stack_top(const CellStack *stack) {
    assert(!stack_is_empty(stack));
    StackItem item;
    const char *at = stack->upper.data + stack->upper.size - sizeof item;
    memcpy(&item, at, sizeof item);
    if (cell_is_long(item.cell))
        cell_set(&item.cell, cell_long(at - cell_size(item.cell), cell_size(item.cell)));
    return item;
}

static inline bool stack_pop(CellStack *stack) {
    Cell top = stack_top(stack).cell;
    stack->upper.size -= sizeof(StackItem) + (cell_is_long(top) ? cell_size(top) : 0);
    return stack->upper.size || stack_refill(stack);
}
