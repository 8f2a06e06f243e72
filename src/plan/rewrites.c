#include "plan/rewrites.h"

bool plan_optimize(Plan *plan, JoinBudget budget) {
    return find_join_bounds(plan) && prune_columns(plan) && estimate_joins(plan, budget) &&
           aggregate_before_joins(plan) && pass_join_keys(plan) && share_scans(plan) && prune_columns(plan) &&
           split_filters(plan);
}
