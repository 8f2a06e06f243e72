/* The combiner: totals rows by key on one rank. A table that outgrows the budget is emptied into partitions,
 * which are totalled one at a time in the end. */
#pragma once

#include "ops/batch.h"
#include "plan/program.h"

/* The operator that takes rows. If a `bypass` is given, it drains itself into that whenever it outgrows the
 * cache. */
Operator *group_new(Evaluator *evaluator, Store *store, const Grouping *grouping, Operator *bypass);

/* The keys and then the states: the fields of a grouping's records. */
bool grouping_values(Env *env, const Grouping *grouping, Values *values);

/* Pushes every group's keys and states, and empties the operator. A key may come more than once. */
bool group_drain(Operator *self, Operator *next);

/* A PageFn that takes back records of what was drained. */
bool group_absorb(void *group, Page page);
