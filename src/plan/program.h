/* What the engine runs: a plan with every name bound. Read-only once built, and the same on all ranks.
 *
 *     input -> [partial] -> joins -> where -> words -> grouping or map -> top -> results
 */
#pragma once

#include "plan/request.h"
#include "plan/schema.h"
#include "plan/value.h"

typedef enum {
    ACCUMULATE_COUNT,
    ACCUMULATE_COUNTS, /* a sum of counts, which is 0 and not missing if there are none */
    ACCUMULATE_SUM,
    ACCUMULATE_MIN,
    ACCUMULATE_MAX,
} Accumulation;

/* Missing inputs are passed over. In a finished program a count has no input, and counts rows. */
typedef struct {
    Accumulation kind;
    const Value *input, *state;
} Accumulator;

typedef struct {
    Values keys; /* texts */
    Accumulator *accumulators;
    size_t count;
    HashIndex by_input; /* as they were added */
} Grouping;

typedef struct {
    mpjoin_how how;
    size_t table;
    Values left_keys, right_keys;
    Values payload;        /* the right table's values that are needed later, besides its keys */
    Values carried;        /* likewise, the values from before the join */
    const Value *position; /* of the right table's rows */
    Values required;       /* a row of the table in which one of these is missing matches nothing */
    bool repartition;      /* as planned; a table that proves too large is repartitioned anyway */
    const char *reason;
} JoinPlan;

typedef struct {
    const char *name;
    const Value *value; /* text, or a computed number */
    int places;
} Result;

typedef struct {
    Result *items;
    size_t count;
    HashIndex by_name; /* of every name that was given, since a result may be renamed */
    size_t *named;     /* which result got each of those */
} Results;

typedef struct {
    uint64_t count; /* 0: there is no ranking */
    Values groups;  /* texts */
    const Value *order;
    bool ascending;
    size_t ranked; /* the result that shows the order, or NO_COLUMN */
} Ranking;

typedef struct {
    const mpjoin_plan *plan;
    ValuePool pool;
    Schema *schemas;
    size_t table_count;
    Values required; /* fields of the input in which a missing value is a bad row */

    bool combines_first; /* the input is totalled by `partial` before the joins */
    Grouping partial;
    const Value *weight;      /* the input rows that a row stands for; NULL for one */
    const Value *weight_kept; /* those of them that pass the filter's part on the input */

    JoinPlan *joins;
    size_t join_count;
    const Value *where;
    const Value *text, *word; /* a row is made for each `word` of `text` */

    bool totals; /* by `grouping`, or by the caller's steps */
    Grouping grouping;
    Results fields;      /* for the caller's map function */
    Values ties;         /* texts that sort rows into input order */
    const Value *serial; /* text that sorts the rows of a total into key order */

    Ranking top, preview;
    Grouping grand_total; /* of the first aggregate over all groups, for the outcome; may be empty */
    Results results;
} Program;

/* The machine, for choosing strategies. */
typedef struct {
    int ranks;
    uint64_t table_memory; /* the most that broadcast tables may take on a node */
} Capacity;

bool program_build(Env *env, const Request *request, Schema *schemas, Capacity capacity, Program *program);

/* The state of such an accumulator, which is added unless the grouping has it. NULL after an error. */
const Value *grouping_accumulate(ValuePool *pool, Grouping *grouping, Accumulation kind, const Value *input);

bool results_values(Env *env, const Results *results, Values *values);

/* One line per stage. */
bool program_explain(Env *env, const Program *program, Names *lines);
