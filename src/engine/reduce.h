/* The second half of a job that totals or ranks: shuffle, merge, and push the results in order. */
#pragma once

#include "engine/run.h"
#include "ops/top.h"

/* One rank's totals, part in a group operator and part as records. */
typedef struct {
    const Grouping *grouping;
    Operator *group;
    Spooler *drained;
} Combiner;

/* Local. `of_totals` says that its rows are totals by other keys, which seldom leaves many to combine. */
bool combiner_open(Combiner *combiner, Run *run, const Grouping *grouping, bool of_totals);

bool reduce_group(Run *run, const Combiner *combiner, Operator *next);
bool reduce_top(Run *run, Top *top, Operator *next);
