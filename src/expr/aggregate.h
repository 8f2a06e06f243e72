/* Aggregate functions. Each is a row in the table of aggregates.c: update, read, merge and finish.
 *
 * In a hash table a group's state is a few words of its entry. What does not fit there goes to the group's
 * overflow, a cell of any size. Reading a state merges the two into one value, which is how states travel
 * between ranks, to disk and into checkpoints.
 */
#pragma once

#include "expr/function.h"
#include "simd/totals.h"

/* One aggregate's states, for every group of a table. */
typedef struct States {
    Env *env;
    const struct AggregateFunction *function;
    char *first; /* the owner sets these three whenever the table has changed */
    size_t stride, count;

    size_t begun;     /* the groups whose state is initialized */
    size_t nulls;     /* no more states than this are NULL */
    int scale;        /* common to all states: decimal places, or for floats a biased exponent */
    double bound;     /* on the magnitude of any sum */
    size_t slow_rows; /* that the scale has not suited */
    Buffer overflow;  /* of Cell, by group, as far as any is needed */
    Arena long_cells;
} States;

/* A batch of rows, and the group of each. New groups are among them, numbered in the order of the rows. */
typedef struct {
    Arena *arena;
    Column *input; /* NULL for count(*) */
    const uint32_t *groups;
    size_t count;
    States *row_counts; /* see COUNTS_ALONG */
    Addends *addends;   /* where sums and counts wait for their neighbours; empty at first */
} Update;

/* Makes the additions that are waiting. It is due after a batch's last update. */
void update_finish(Env *env, const Update *update);

/* Traits, beside those of a Function. */
enum {
    COUNTS_ALONG = 1 << 16,  /* `update` also counts the rows into the states just before its own */
    ZERO_IF_EMPTY = 1 << 17, /* its state for no rows is 0, and not NULL */
    /* These have no kernels, since they need a group's rows in order. See plan/totals.c. */
    IS_QUANTILE = 1 << 18,
    CONCATENATES = 1 << 19,
};

typedef struct AggregateFunction {
    const char *name;
    size_t arity; /* 0 or 1 */
    Type input;
    Type state;        /* as it is read; TYPE_ANY for the input's type */
    size_t state_size; /* in the table; a multiple of 8 */
    bool (*update)(States *states, const Update *update);
    bool (*read)(const States *states, Arena *arena, size_t first, size_t count, Column *out);
    /* Of two states as they are read. Either may be NULL. */
    bool (*merge)(Env *env, Arena *arena, Cell *state, Cell other);
    const char *combiner; /* the aggregate that totals such states, in the same layout; NULL for itself */
    const char *finish;   /* the function that makes a result of a state, or NULL */
    unsigned traits;      /* also those of a Function */
} AggregateFunction;

/* The first row of this name that takes this input, which may be NULL, as it is. NULL if there is none. */
const AggregateFunction *aggregate_find(const char *name, const Expr *input);

/* The caller's combine function, on values and states of `value_size` bytes. It has no `merge`. */
const AggregateFunction *aggregate_of_combiner(Env *env, const mpjoin_steps *steps);

/* Rows whose input is NULL are passed over. */
typedef struct {
    const AggregateFunction *function;
    const Expr *input, *state;
    /* plan_totals() takes these apart, so no operator sees them: */
    bool is_distinct;      /* rows count once that agree in the input and in the values of `order` */
    SortKeys order;        /* in which it concatenates */
    const Expr *parameter; /* a constant: the quantile's fraction, or the separator */
} Aggregate;

typedef struct {
    Exprs keys;
    Aggregate *aggregates;
    size_t count;
    HashIndex by_input; /* of the aggregates, as they were added */
} Grouping;

/* The state of such an aggregate, which is added unless the grouping has it. NULL after an error. */
const Expr *grouping_add(ExprPool *pool, Grouping *grouping, const AggregateFunction *function,
                         const Expr *input);
/* The same, for one that has all its fields but `state`. */
const Expr *grouping_add_aggregate(ExprPool *pool, Grouping *grouping, Aggregate aggregate);
/* As grouping_add(), but it returns the finished value. */
const Expr *aggregate_result(ExprPool *pool, Grouping *grouping, const AggregateFunction *function,
                             const Expr *input);
bool grouping_list_states(Env *env, const Grouping *grouping, Exprs *states);

static inline void *state_at(const States *states, size_t group) {
    return states->first + group * states->stride;
}

/* Merges a value into a group's overflow. */
bool states_overflow(States *states, Arena *arena, size_t group, Cell value);
/* Merges the overflow of `count` groups into their states. */
bool states_merge_overflow(const States *states, Arena *arena, size_t first, size_t count, Cell *cells);
size_t states_overflow_bytes(const States *states);
void states_clear(States *states);
