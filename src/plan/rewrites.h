/* The rewrites of a plan. None changes a result. */
#pragma once

#include "plan/node.h"
#include "plan/strategy.h"

/* Runs them all. The plan is then ready to be cut into stages. */
bool plan_optimize(Plan *plan, JoinBudget budget);

/* Sets what each scan loads, and what each join carries along. It may be run again after another rewrite. */
bool prune_columns(Plan *plan);

/* Whether the expression is computed from any value of the node's rows. */
bool draws_on(const Plan *plan, const Expr *expr, const Node *node, bool *does);

/* Finds the comparisons in each join's residual that its table can answer by a search. */
bool find_join_bounds(Plan *plan);

/* Says for each join which strategy its estimated size suggests, and why. The columns must be pruned. */
bool estimate_joins(Plan *plan, JoinBudget budget);

/* Totals a table by its join keys before its lookups, where that gives the same result and pays. */
bool aggregate_before_joins(Plan *plan);

/* Drops rows early whose key a selective join's right side lacks. The strategies must be estimated. */
bool pass_join_keys(Plan *plan);

/* Replaces a scan by the rows that an earlier scan of its table has let through a key filter, if those will
 * do. */
bool share_scans(Plan *plan);

/* Sets the terms of each filter. */
bool split_filters(Plan *plan);
