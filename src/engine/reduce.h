/* The second half of a job that totals or ranks: shuffle, merge, and push the results in order. */
#pragma once

#include "engine/run.h"
#include "ops/top.h"

/* Local. A spooler for what a group operator drains. */
Spooler *partials_new(Run *run, const Grouping *grouping);

bool reduce_group(Run *run, Operator *group, const Grouping *grouping, Operator *next);
bool reduce_top(Run *run, Top *top, Operator *next);
