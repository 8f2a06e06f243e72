/* Probes a join table with the left side's rows, for every kind of join. */
#pragma once

#include "ops/batch.h"
#include "ops/jointable.h"
#include "ops/misses.h"
#include "ops/unpaired.h"

typedef struct {
    Operator base, *next;
    const Program *program;
    JoinTable *table;
    Misses misses;
    Unpaired unpaired;
    Buffer matched; /* a bit for each row of the table, if right-only rows are wanted */

    /* When the right side comes in several tables, and the left side passes each of them: */
    bool in_parts, last_part;
    Buffer seen; /* a bit for each left row that has matched */
    size_t left_rows;

    Batch *absent; /* the left side of right-only rows */
    Column **keys;
    uint32_t ids[BATCH_ROWS], picks[BATCH_ROWS + 1], partners[BATCH_ROWS + 1];
    Selection selection;
} Join;

/* The fields of the left side's records. */
bool join_left_values(Env *env, const JoinPlan *plan, Values *values);

Join *join_new(Evaluator *evaluator, const Program *program, JoinTable *table, Operator *next);

static inline bool join_keeps_right(const JoinPlan *plan) {
    return plan->how == MPJOIN_RIGHT || plan->how == MPJOIN_FULL;
}

/* An anti join asks for the rows without a pair, and for a lookup --unmatched decides. */
static inline bool join_should_pair(const JoinPlan *plan) {
    return plan->how != MPJOIN_ANTI && plan->how != MPJOIN_LOOKUP;
}

/* Call it whenever the table has been built anew. */
bool join_begin(Join *join);
void join_mark_matched(Join *join, uint32_t id);
/* Pushes the table's rows in [first, end) that have not matched. */
bool join_push_right_only(Join *join, size_t first, size_t end);

/* Whether a left row without a match ends the job. Every kind of join counts such rows. */
bool join_stops_unmatched(const Join *join);
