/* The rewrites of a plan. None changes a result. */
#pragma once

#include "plan/node.h"
#include "plan/strategy.h"

/* Runs them all. The plan is then ready to be cut into stages. */
bool plan_optimize(Plan *plan, JoinBudget budget);

/* Sets what each scan loads, and what each join carries along. It may be run again after another rewrite. */
bool prune_columns(Plan *plan);

/* Says for each join which strategy its estimated size suggests, and why. The columns must be pruned. */
bool estimate_joins(Plan *plan, JoinBudget budget);

/* Totals a table by its join keys before its lookups, where that gives the same result and pays. */
bool aggregate_before_joins(Plan *plan);
