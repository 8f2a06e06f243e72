/* Window functions: values that a row gets from the other rows of its partition. */
#pragma once

#include "plan/node.h"

typedef enum {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_NTILE,
    /* These have a frame: */
    WINDOW_COUNT, /* of its input's values, or of rows if it has none */
    WINDOW_SUM,
    WINDOW_MIN,
    WINDOW_MAX,
    WINDOW_FIRST_VALUE, /* gives the fallback for an empty frame */
    WINDOW_LAST_VALUE,
} WindowFunction;

static inline bool window_function_ranks(WindowFunction function) {
    return function < WINDOW_COUNT;
}

typedef struct {
    WindowFunction function;
    const Expr *input, *fallback; /* optional; it reads no other expressions */
    bool counts_rows; /* if not, its frame runs from the partition's start to the row's last peer */
    /* Else these rows, relative to the current one; INT64_MIN and INT64_MAX are unbounded. */
    int64_t first, last;
    int64_t tiles;
    const Expr *column; /* that it supplies */
} WindowCall;

/* The calls that share a partitioning and an order. */
typedef struct WindowPlan {
    Exprs partition;
    SortKeys order;
    WindowCall *calls;
    size_t count;
    /* If not 0, its only call is a row number or a rank, and rows in which that is larger are left out. */
    uint64_t most_rank;
    const char *label;

    /* Set by plan_window(): */
    Exprs ties;          /* the order that the rows had before any window */
    bool follows_window; /* so they arrive in another */
} WindowPlan;

typedef struct {
    WindowPlan *items;
    size_t count;
} Windows;

/* Adds the call unless the window has it, and returns its column. NULL after an error. */
const Expr *window_add(ExprPool *pool, WindowPlan *window, WindowCall call);

/* The aggregate whose state the call gives, or NULL. */
const AggregateFunction *window_call_aggregate(const WindowCall *call);

/* It passes all of its input's values. The rows come sorted by the window's keys, or keep their `order`. */
Node *plan_window(Plan *plan, Node *input, WindowPlan window);
/* The same, and always by sorting the rows. */
Node *plan_sorted_window(Plan *plan, Node *input, WindowPlan window);
