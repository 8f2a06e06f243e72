/* The combiner: totals rows by key on one rank. A table that outgrows the budget is emptied into partitions,
 * which are totalled one at a time in the end. */
#pragma once

#include "expr/aggregate.h"
#include "local/batch.h"

typedef struct Group Group;

/* If a `bypass` is given, the table is drained into that whenever it outgrows the cache. NULL on failure. */
Group *group_new(Evaluator *evaluator, Store *store, const Grouping *grouping, Consumer *bypass);

/* Takes rows. */
Consumer *group_rows(Group *group);
/* Takes back keys and states that were drained. */
Consumer *group_states(Group *group);

/* Pushes every group's keys and states, and empties the table. A key may come more than once. */
bool group_drain(Group *group, Consumer *next);
