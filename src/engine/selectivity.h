/* Trying a query's conditions on a sample of a table, for the planner's estimates. */
#pragma once

#include "engine/run.h"
#include "sql/sample.h"

/* Collective. The conditions cannot fail, and read only that table. Leaves `sample` empty if the table or a
 * condition does not allow one. */
bool sample_conditions(Run *run, size_t table, const Exprs *conditions, const Exprs *columns,
                       ConditionSample *sample);
