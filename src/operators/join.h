/* A hash join. Its build operator spools the right side, a slice on each rank. When the left side's stage
 * begins, that is broadcast (join.c), or repartitioned with the left rows (repartition.c) or without them
 * (fetch.c). */
#pragma once

#include "local/probe.h"
#include "operators/operator.h"

typedef struct {
    Operator base;
    Spooler *rows;          /* their pages are tagged by wave, so a broadcast can keep the rows in order */
    ValueProfile *profiles; /* by value; of all ranks' rows, once it has finished */
    Buffer counts;          /* of uint64_t, by tag: this rank's rows */
    bool is_ordered, with_flushes; /* as they came */
    bool is_intact;                /* all rows are there, and its join has not taken them */
} Build;

typedef struct Fetch Fetch;

typedef struct {
    Operator base;
    const JoinPlan *plan;
    Spooler *right; /* this rank's slice */
    TableSize size; /* of the whole table */
    uint64_t bytes; /* of all ranks' slices */
    Strategy strategy;
    bool is_unique;        /* a lookup's keys are known to be */
    bool has_pushed_right; /* the right rows that go on by themselves */
    JoinTable table;
    SharedMemory shared; /* has the table, if a node's ranks have only one */
    Prober *prober;
    Spooler *left; /* if repartitioned: the rows that wait for the round's end */
    Fetch *fetch;  /* in place of that, if only their keys are shuffled */
} Join;

static inline Cluster *join_cluster(const Join *join) {
    return join->base.context->cluster;
}

/* For the tables of a repartitioned join. The stage's broadcast tables draw on the same share of the budget.
 */
static inline uint64_t join_table_room(const Join *join) {
    size_t share = env_share(operator_env(&join->base));
    return max_size(min_size(join->base.context->join_budget.room, share), share / 4);
}

/* Whether a repartitioned join may send only the left keys. The right rows have the last word. */
static inline bool join_suits_fetching(const JoinPlan *plan) {
    return plan->is_reordered && plan->left_keys.count && !plan->bound_count && !join_marks_right(plan);
}

/* For messages: the path of a side's table. */
static inline const char *join_path(const Join *join, size_t table) {
    return table == NO_TABLE ? "an earlier result" : join->base.context->schemas[table].path;
}

/* Appends a column's name, for the explanation. */
bool print_key(const Operator *self, const Expr *key, Buffer *line);

/* Fails the job if a key stands twice in a lookup, and says where it first does. This sorts a lookup that is
 * not known to be unique, so it is for when something is wrong already. */
bool join_check_keys(Join *join);

/* Counts the left rows without a match, and fails the job if a lookup does not allow any. */
bool join_check_misses(Join *join);

/* Fails the job if the join should pair rows and has found no pair, though keys agree as numbers. */
bool join_check_spelling(Join *join);

/* With the same table on all ranks: each pushes a share of the right rows that go on by themselves. */
static inline bool join_push_right_rows(Join *join) {
    Comm *comm = &join_cluster(join)->comm;
    Buffer *matched = &join->prober->matched;
    size_t rows = join->table.facts.rows, rank = (size_t)comm->rank, ranks = (size_t)comm->size;
    return comm_reduce(comm, REDUCE_OR, (uint64_t *)matched->data, matched->size / sizeof(uint64_t)) &&
           prober_push_right_rows(join->prober, rows * rank / ranks, rows * (rank + 1) / ranks);
}

/* Joins the left rows that have gathered, and pushes the result. */
bool repartition_join(Join *join, bool is_last);

/* Divides the right side among the ranks, and sets the join's `fetch` if it proves to suit. */
bool fetch_open(Join *join, const ValueProfile *profiles);
/* Local. Takes left rows. */
bool fetch_add(Fetch *fetch, Frame *frame);
/* As repartition_join(), but each rank's rows stay in order. */
bool fetch_join(Fetch *fetch, bool is_last);
/* Local. */
void fetch_close(Fetch *fetch);
