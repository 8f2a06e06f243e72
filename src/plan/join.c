/* The constructor of a join, which also says what orders its rows. */
#include <assert.h>

#include "expr/keys.h"
#include "plan/sources.h"

/* Rows that only the right side has come last. A lookup adds no rows, so it needs no order of its own. */
static bool order_joined_rows(Plan *plan, const Node *left, const Node *right, Node *node) {
    ExprPool *pool = &plan->pool;
    if (node->join->filters_right) return exprs_add_all(pool->env, &node->order, &right->order);
    TRY(exprs_add_all(pool->env, &node->order, &left->order));
    if (join_keeps_right(node->join)) {
        /* Above any position, and above that of an earlier such join, whose order was shorter. */
        const Expr *last =
            expr_constant(pool, TYPE_FIELD, ordinal_cell((uint64_t)1 << 63 | left->order.count));
        node->order.items[0] = EXPR_CALL_OF(pool, "first filled", node->order.items[0], last);
        TRY(node->order.items[0]);
    }
    if (join_multiplies(node->join)) TRY(exprs_add_all(pool->env, &node->order, &right->order));
    return true;
}

/* The order that an earlier such join has computed must be NULL in the absent rows of this one. */
static Node *with_order_as_column(Plan *plan, Node *input) {
    if (!input || input->order.items[0]->kind != EXPR_CALL) return input;
    Exprs order = {}, later = exprs_from(&input->order, 1);
    if (!exprs_add(plan->pool.env, &order, expr_derived(&plan->pool, TYPE_FIELD))) return nullptr;
    Node *node = plan_project(plan, input, (Exprs){input->order.items, 1}, order, false);
    if (!node || !exprs_add_all(plan->pool.env, &order, &later)) return nullptr;
    node->order = order;
    return node;
}

Node *plan_join(Plan *plan, Node *left, Node *right, JoinPlan join) {
    Env *env = plan->pool.env;
    JoinPlan *shared = env_alloc(env, sizeof *shared);
    left = plan_with_order(plan, left);
    if (join_keeps_right(&join)) left = with_order_as_column(plan, left);
    right = plan_with_order(plan, right);
    if (!shared || !left || !right) return nullptr;
    assert(join.how != MPJOIN_LOOKUP || join.right_table != NO_TABLE);
    assert(!join.takes_one_partner || join.how == MPJOIN_LEFT);
    assert(!join.filters_right || join.how == MPJOIN_SEMI || join.how == MPJOIN_ANTI);
    *shared = join;
    shared->pair_test = join.residual;
    Node *build =
        plan_add_node(plan, (Node){NODE_BUILD, .input = right, .reads = join.right_keys, .join = shared});
    Node node = {NODE_JOIN, .input = left, .build = build, .passes_input = true, .join = shared};
    if (!build || !node_list_reads(env, &node) || !order_joined_rows(plan, left, right, &node))
        return nullptr;
    return plan_add_node(plan, node);
}
