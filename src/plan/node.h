/* The logical plan: a tree of nodes over numbered columns. It is the same on all ranks.
 *
 * A node may read any expression over the columns that reach it, so there is no node for projections. A node
 * with several consumers is computed once. The rewrites know most nodes only by `reads` and `columns`.
 */
#pragma once

#include "expr/aggregate.h"
#include "plan/schema.h"
#include "simd/convert.h"

#define NO_TABLE SIZE_MAX

/* Checkpoints store hashes of these, so new ones go to the end. */
typedef enum {
    NODE_SCAN,
    NODE_FILTER,
    NODE_BUILD, /* the right side of a join */
    NODE_JOIN,
    NODE_EXPLODE,
    NODE_NUMBER,  /* gives sorted rows a serial number, as their order */
    NODE_REORDER, /* puts rows back in their order, if a shuffle has disturbed it */
    NODE_COMBINE, /* partial totals on each rank; a key may come more than once */
    NODE_AGGREGATE,
    NODE_TOP,
    NODE_MAP,
    NODE_REDUCE,
    NODE_WRITE,
    NODE_COLLECT, /* keeps a few rows on rank 0 */
    NODE_VALUES,
    NODE_PROJECT,
    NODE_KEEP, /* holds rows for any number of later stages */
    NODE_REREAD,
    NODE_UNION,
    NODE_SORT,
    NODE_WINDOW,
    NODE_KEY_FILTER, /* drops rows whose key a later join's right side surely lacks */
    NODE_CONCATENATE,
    NODE_PRESELECT, /* drops values that are surely not next to a quantile */
    NODE_MAPPER,    /* these three run a shell command: see commands.h */
    NODE_COMBINER,
    NODE_REDUCER,
} NodeKind;

/* How expressions use stored columns. The lists may have columns that no node reads. */
typedef struct {
    Exprs computed; /* as numbers or times, so their missing values are counted */
    Exprs demanded; /* fields whose use gives their type, and not only their first rows */
    Exprs checked;  /* these must be valid in every row, even if no node reads them */
} FieldUses;

typedef struct {
    size_t table;
    Exprs required;   /* a missing value is a bad row */
    const Expr *text; /* optional: a row is bad if this cannot be split into words */
    const mpjoin_words *words;
    uint64_t block_bytes; /* optional: cuts the files alike on any number of ranks */
} ScanPlan;

typedef struct {
    const Expr *condition;
    Exprs terms;             /* all are true where the condition is; set by split_filters() */
    const Expr *weight;      /* the input rows that a row stands for; NULL for one */
    const Expr *weight_kept; /* those of them that a row which passes has kept */
} FilterPlan;

/* A comparison in a join's residual, between a value of the right side and one of the left. */
typedef struct {
    const Expr *right, *left;
    int sign; /* 1 if the right value must be the greater, -1 if the lesser */
    bool is_strict;
} JoinBound;

enum { MAX_BOUNDS = 2 };

typedef struct {
    mpjoin_how how;
    mpjoin_unmatched unmatched;
    Exprs left_columns, right_columns; /* the keys as they were named */
    Exprs left_keys, right_keys;       /* the same, on common types */
    size_t left_table, right_table; /* for messages; each may be NO_TABLE. A lookup's right side is a scan. */
    Exprs required;                 /* a right row in which one of these is missing matches nothing */
    const Expr *weight;             /* as in a filter */
    bool is_totalled;               /* the joined rows go into an aggregate */
    bool right_is_larger;
    double unordered_left_rows; /* estimated, where the joined rows' order cannot show; else 0 */
    const Expr *residual;       /* optional: rows with equal keys are a pair only if this is true */
    /* With MPJOIN_LEFT: a left row goes on once, with any one of its partners. */
    bool takes_one_partner;
    /* With MPJOIN_SEMI or MPJOIN_ANTI: the rows that go on are those of the right side, and not the left. */
    bool filters_right;

    /* The residual, as find_join_bounds() divides it: */
    JoinBound bounds[MAX_BOUNDS]; /* the table finds the rows that are within these */
    size_t bound_count;
    const Expr *pair_test; /* optional: the rest */

    /* Set by prune_columns(): */
    Exprs carried;            /* the left values that are needed later, besides the keys */
    size_t carried_for_order; /* the last of them, which are needed only if the rows are shuffled */
    Exprs payload;            /* the right values that are needed later */
    Exprs order_payload;      /* further right ones, which are needed only if the rows are shuffled */
    bool is_reordered;        /* they would then be sorted back */
    /* Set by estimate_joins(): */
    bool expects_repartition;
    const char *reason;
} JoinPlan;

/* A key filter reads one value, and looks for it among the values of one key of a build node. */
typedef struct {
    const struct Node *build;
    size_t key;
} KeyFilterPlan;

typedef struct {
    Grouping grouping;
    Exprs key_texts;    /* by key: the bytes by which groups are sorted */
    bool has_any_order; /* no result depends on the order of the groups, or on which rank has which */
} AggregatePlan;

typedef struct {
    uint64_t count; /* in each group */
    Exprs groups;   /* texts */
    const Expr *order;
    bool ascending;
    bool drops_nulls; /* and counts them; else they rank last */
    Exprs ties;
} TopPlan;

typedef struct {
    const char *name;
    const Expr *value;
    int places;       /* see decimal_to_text() */
    size_t table;     /* if it is a column of a joined table: that one, whose name can set it apart */
    size_t namesakes; /* the last number that was put after its name for a later result */
} Result;

typedef struct {
    Result *items;
    size_t count;
} Results;

typedef struct {
    const mpjoin_steps *steps;
    Results fields;
    const Expr *position; /* optional: tells each row's file */
    Exprs ties;
} MapPlan;

/* The targets of write nodes. */
enum { OUTPUT_RESULT, OUTPUT_TOP_ROWS };

enum { MOST_COLLECTED = 100 }; /* rows, by a collect node */

typedef struct {
    size_t target; /* which of the run's outputs, or of its collections */
    Results results;
    size_t ranked; /* the result that the rows are ranked by, or NO_COLUMN */
} WritePlan;

typedef struct {
    struct Node **items;
    size_t count;
} Nodes;

typedef struct Node {
    NodeKind kind;
    size_t index; /* in its plan */
    struct Node *input;
    struct Node *build; /* of a join */
    Nodes kept;         /* of a reread or a union: the keep nodes whose rows it gives */
    const char *label;  /* what it does in the user's words, for the explanation; may be NULL */

    Exprs reads;           /* all that it evaluates on its input */
    Exprs columns;         /* the values that it supplies */
    bool passes_input;     /* its input's columns stay available */
    bool gives_text;       /* its rows are pieces of text, with their own line ends */
    Exprs order;           /* bytes that sort its rows; none if they leave it sorted, rank after rank */
    uint64_t signature;    /* a hash of what it computes, which rewrites leave alone */
    double estimated_rows; /* that it gives; 0 if there is no estimate */

    /* A sink that passes its input on must store it. prune_columns() sets which of its values. */
    bool stores_input;
    Exprs carried;

    union {
        ScanPlan scan;
        FilterPlan filter;
        JoinPlan *join; /* shared with its build node */
        KeyFilterPlan key_filter;
        const mpjoin_words *words;
        AggregatePlan aggregate; /* also of a combine node */
        TopPlan top;
        MapPlan map; /* also of a reduce node */
        WritePlan write;
        const mpjoin_commands *commands; /* with their defaults filled in */
        Exprs projected; /* by column of a project node, or of the union that a keep node is a branch of */
        const struct ValuesPlan *values; /* see sources.h */
        const struct SortPlan *sort;     /* see sort.h */
        const struct WindowPlan *window; /* see window.h */
    };
} Node;

typedef struct {
    ExprPool pool;
    Schema *schemas;
    size_t table_count;
    FieldUses uses;
    Nodes nodes;
    Nodes roots; /* the nodes that write or collect, in the order in which they run */
} Plan;

bool nodes_add(Env *env, Nodes *nodes, Node *node);

/* These add a node. They return NULL after an error, or if an input is NULL. */

/* For the constructors. Its `reads` must be complete. */
Node *plan_add_node(Plan *plan, Node node);
/* The same rows, with an `order`. */
Node *plan_with_order(Plan *plan, Node *input);

Node *plan_scan(Plan *plan, size_t table);
Node *plan_filter(Plan *plan, Node *input, const Expr *condition);
Node *plan_join(Plan *plan, Node *left, Node *right, JoinPlan join);
Node *plan_explode(Plan *plan, Node *input, const Expr *text, const Expr *word, const mpjoin_words *words);
/* Only the values in `row` come out of these two. */
Node *plan_reorder(Plan *plan, Node *input, Exprs row);
Node *plan_top(Plan *plan, Node *input, TopPlan top, Exprs row);
/* It supplies the grouping's own keys and states. */
Node *plan_combine(Plan *plan, Node *input, Grouping grouping);
/* It supplies the states, and `key_columns` for the keys. Groups are sorted by their keys as they print. */
Node *plan_aggregate(Plan *plan, Node *input, Grouping grouping, Exprs key_columns);
/* The caller's map, combine and reduce. `columns` stand for what the last one emits. */
Node *plan_steps(Plan *plan, Node *input, MapPlan map, Exprs columns);
/* A root. `kind` is NODE_WRITE or NODE_COLLECT. Rows that come from a join need plan_reorder() first. */
Node *plan_output(Plan *plan, NodeKind kind, Node *input, WritePlan write);

/* Sets `reads` anew, after a rewrite has changed a filter, a join or an aggregate. */
bool node_list_reads(Env *env, Node *node);

/* The first fields of the right side's records: its keys, its bounded values and its payload. */
bool join_right_values(Env *env, const JoinPlan *join, Exprs *values);

/* The build node whose stage must have ended before the node's own begins, or NULL. */
static inline const Node *node_awaits(const Node *node) {
    return node->kind == NODE_KEY_FILTER ? node->key_filter.build : node->build;
}

/* Whether something that it reads can fail on a row. */
bool node_can_fail(const Node *node);
size_t plan_count_consumers(const Plan *plan, const Node *node);

bool results_values(Env *env, const Results *results, Exprs *values);

static inline Style result_style(const Result *result) {
    return (Style){result->value->type, result->places, !result->value->is_copy};
}

static inline bool join_keeps_right(const JoinPlan *join) {
    return join->how == MPJOIN_RIGHT || join->how == MPJOIN_FULL;
}

/* Whether rows of the right side go on by themselves, once all left rows have been seen. */
static inline bool join_marks_right(const JoinPlan *join) {
    return join_keeps_right(join) || join->filters_right;
}

/* Whether a left row goes on once for each of its partners. */
static inline bool join_multiplies(const JoinPlan *join) {
    return join->how != MPJOIN_LOOKUP && join->how != MPJOIN_SEMI && join->how != MPJOIN_ANTI &&
           !join->takes_one_partner;
}

/* Whether a left row without a match ends the job. */
static inline bool join_stops_unmatched(const JoinPlan *join) {
    return join->how == MPJOIN_LOOKUP && join->unmatched == MPJOIN_UNMATCHED_STOP;
}
