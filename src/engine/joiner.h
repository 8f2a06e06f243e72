/* One join of a run: its right table, read by all ranks, and then either broadcast or repartitioned. */
#pragma once

#include "engine/run.h"
#include "ops/join.h"

typedef struct {
    const JoinPlan *plan;
    Spooler *right; /* this rank's slice of the table */
    TableSize size; /* of the whole table */
    uint64_t bytes; /* of all ranks' slices */
    bool repartition;
    bool is_unique; /* a lookup's keys are known to be */
    JoinTable table;
    Join *join;
    Spooler *left; /* if repartitioned: the rows that wait for the shuffle */
} Joiner;

/* Reads every right table, and broadcasts those that are planned so and fit. */
bool joiners_open(Run *run, Joiner **joiners);

/* Local. The operator that takes the join's left rows. */
Operator *joiner_connect(Run *run, Joiner *joiner, Operator *next);

/* Fails the job if a key stands twice in a lookup, and says where it first does. This sorts the lookups that
 * are not known to be unique, so it is for when something is wrong already. */
bool joiners_check_keys(Run *run, Joiner *joiners);

/* Counts the left rows without a match, and fails the job if a lookup does not allow any. */
bool joiners_check_misses(Run *run, const Joiner *joiners);

/* Fails the job if the join should pair rows and has found no pair, though keys agree as numbers. */
bool joiner_check_spelling(Run *run, const Joiner *joiner);

/* Joins the left rows that have gathered, and pushes the result. */
bool repartition_join(Run *run, Joiner *joiners, Joiner *joiner, bool is_last);

/* Of a broadcast join: pushes this rank's share of the rows that only the right table has. */
bool broadcast_right_only(Run *run, Joiner *joiner);
