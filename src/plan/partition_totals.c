/* A window that only totals whole partitions needs no sort. Any other goes to window.c. */
#include "plan/sources.h"
#include "plan/totals.h"
#include "plan/window.h"

/* Whether each call is one total for a whole partition. */
static bool totals_partitions(const WindowPlan *window) {
    for (const WindowCall *call = window->calls; call < window->calls + window->count; call++) {
        bool is_whole = !call->counts_rows || (call->first == INT64_MIN && call->last == INT64_MAX);
        if (!is_whole || !window_call_aggregate(call)) return false;
    }
    return !window->order.count;
}

/* The totals by partition, a projection that names them and their keys, and the join. */
typedef struct {
    TotalsPlan totals;
    Exprs values, columns;
    JoinPlan join;
} PartitionTotals;

static bool list_totals(ExprPool *pool, const WindowPlan *window, PartitionTotals *all) {
    for (const WindowCall *call = window->calls; call < window->calls + window->count; call++) {
        const Expr *total =
            aggregate_result(pool, &all->totals.grouping, window_call_aggregate(call), call->input);
        TRY(exprs_add(pool->env, &all->values, total) && exprs_add(pool->env, &all->columns, call->column));
    }
    return true;
}

/* NULL is a partition like any other, so it must match itself. */
static bool list_keys(ExprPool *pool, const Exprs *partition, PartitionTotals *all) {
    Env *env = pool->env;
    TRY(exprs_add_all(env, &all->totals.grouping.keys, partition) &&
        exprs_add_derived(pool, &all->totals.key_columns, partition));
    for (size_t i = 0; i < partition->count; i++) {
        const Expr *right = expr_derived(pool, TYPE_FIELD);
        TRY(exprs_add(env, &all->values,
                      EXPR_CALL_OF(pool, "nonnull key", all->totals.key_columns.items[i])) &&
            exprs_add(env, &all->columns, right) && exprs_add(env, &all->join.right_keys, right) &&
            exprs_add(env, &all->join.left_keys, EXPR_CALL_OF(pool, "nonnull key", partition->items[i])));
    }
    all->join.left_columns = all->join.left_keys;
    all->join.right_columns = all->join.right_keys;
    return true;
}

/* The rows wait where they are, and are then joined to their partitions' totals. */
static Node *join_to_totals(Plan *plan, Node *input, const WindowPlan *window) {
    bool has_keys = window->partition.count;
    PartitionTotals all = {
        .totals = {.has_any_order = true, .label = window->label},
        .join = {
            .how = MPJOIN_LEFT, .left_table = NO_TABLE, .right_table = NO_TABLE, .takes_one_partner = true}};
    if (!list_totals(&plan->pool, window, &all) || !list_keys(&plan->pool, &window->partition, &all))
        return nullptr;
    Node *kept = plan_keep(plan, input);
    Node *totals = plan_project(plan, plan_totals(plan, plan_reread(plan, kept), all.totals), all.values,
                                all.columns, true);
    if (!totals) return nullptr;
    totals->estimated_rows = has_keys ? sqrt(input->estimated_rows) : 1;
    return plan_join(plan, plan_reread(plan, kept), totals, all.join);
}

Node *plan_window(Plan *plan, Node *input, WindowPlan window) {
    if (totals_partitions(&window)) return join_to_totals(plan, input, &window);
    return plan_sorted_window(plan, input, window);
}
