/* The combiner: totals rows by key on one rank. A table that outgrows the budget is emptied into partitions,
 * which are totalled one at a time in the end. */
#pragma once

#include "expr/aggregate.h"
#include "local/batch.h"
#include "local/keytable.h"

typedef struct Group Group;

/* When a table beyond the cache does not pay. Valid when zeroed, for never. */
typedef struct {
    Consumer *target;     /* takes keys and states instead; NULL for the table's own partitions */
    bool is_always_taken; /* the table is drained whenever it outgrows the cache */
    double
        expected_rows; /* else rows pass one by one, if there seem to be more keys than this; 0 if unknown */
} Bypass;

/* NULL on failure. */
Group *group_new(Evaluator *evaluator, Store *store, const Grouping *grouping, Bypass bypass);

/* Takes rows. */
Consumer *group_rows(Group *group);
/* Takes back keys and states that were drained. */
Consumer *group_states(Group *group);

/* A PageFn that does the same for records, whose keys are as column_keys() gives them. If they are many, they
 * go to the partitions, each of which is then totalled in the cache. */
bool group_add_page(void *context, Page page);

/* Moves all totals that wait in front of the table into it. */
bool group_settle(Group *group);
/* Of a group that is settled. NULL if some groups have spilled. */
const KeyTable *group_table(const Group *group);

/* Pushes each group's keys and states once, and empties the table. */
bool group_drain(Group *group, Consumer *next);
