/* The constructors of sources.h. */
#include "plan/sources.h"

#include <assert.h>

#include "base/hash.h"
#include "expr/keys.h"

Node *plan_values(Plan *plan, ValuesPlan values, Exprs columns) {
    assert(values.cells.count == values.rows * columns.count);
    ValuesPlan *kept = env_alloc(plan->pool.env, sizeof *kept);
    if (!kept) return nullptr;
    *kept = values;
    return plan_add_node(plan,
                         (Node){NODE_VALUES, .reads = values.cells, .columns = columns, .values = kept});
}

/* Adds one more column, which is the last part of the node's order. */
static bool extend_order(Plan *plan, Node *node) {
    const Expr *column = expr_derived(&plan->pool, TYPE_FIELD);
    return exprs_add(plan->pool.env, &node->columns, column) &&
           exprs_add(plan->pool.env, &node->order, column);
}

static bool rename_order(Plan *plan, Node *node) {
    const Exprs *order = &node->input->order;
    if (order->count) TRY(plan_with_order(plan, node->input));
    for (size_t i = 0; i < order->count; i++)
        TRY(extend_order(plan, node));
    return exprs_add_all(plan->pool.env, &node->projected, order);
}

Node *plan_project(Plan *plan, Node *input, Exprs values, Exprs columns, bool hides_input) {
    assert(values.count == columns.count);
    Env *env = plan->pool.env;
    if (!input) return nullptr;
    Node node = {NODE_PROJECT, .input = input, .reads = values, .passes_input = !hides_input,
                 .estimated_rows = input->estimated_rows};
    if (!exprs_add_all(env, &node.projected, &values) || !exprs_add_all(env, &node.columns, &columns))
        return nullptr;
    if (!hides_input)
        node.order = input->order;
    else if (!rename_order(plan, &node))
        return nullptr;
    return plan_add_node(plan, node);
}

/* A node with all of its input's rows and values, and its order. */
static Node passing_node(NodeKind kind, Node *input) {
    return (Node){kind, .input = input, .passes_input = true, .order = input->order,
                  .estimated_rows = input->estimated_rows};
}

Node *plan_keep(Plan *plan, Node *input) {
    if (!input) return nullptr;
    Node node = passing_node(NODE_KEEP, input);
    node.stores_input = true;
    return plan_add_node(plan, node);
}

Node *plan_reread(Plan *plan, Node *kept) {
    if (!kept) return nullptr;
    assert(kept->kind == NODE_KEEP);
    Node node = passing_node(NODE_REREAD, kept);
    return nodes_add(plan->pool.env, &node.kept, kept) ? plan_add_node(plan, node) : nullptr;
}

Node *plan_restore_order(Plan *plan, Node *input) {
    if (!input || !input->order.count) return input;
    if (!plan_with_order(plan, input)) return nullptr;
    Node node = passing_node(NODE_REORDER, input);
    node.stores_input = true;
    return plan_add_node(plan, node);
}

/* ---- Unions ----
 *
 * Each branch ends in a keep node, which has a value for each column of the union. The last columns are the
 * order: the branch's number, and then its own order, padded to the longest.
 */

static bool pad_branches(Plan *plan, const Node *all) {
    const Expr *padding = expr_constant(&plan->pool, TYPE_FIELD, (Cell){});
    for (size_t i = 0; i < all->kept.count; i++)
        while (all->kept.items[i]->projected.count < all->columns.count)
            TRY(exprs_add(plan->pool.env, &all->kept.items[i]->projected, padding));
    return true;
}

static bool add_branch(Plan *plan, Node *all, Node *input, Exprs values) {
    Env *env = plan->pool.env;
    input = plan_with_order(plan, input);
    TRY(input);
    Node node = {NODE_KEEP, .input = input, .reads = values, .estimated_rows = input->estimated_rows};
    const Expr *number = expr_constant(&plan->pool, TYPE_FIELD, ordinal_cell(all->kept.count));
    TRY(exprs_add_all(env, &node.projected, &values) && exprs_add(env, &node.projected, number) &&
        exprs_add_all(env, &node.projected, &input->order));
    while (all->columns.count < node.projected.count)
        TRY(extend_order(plan, all));
    Node *branch = plan_add_node(plan, node);
    TRY(branch && nodes_add(env, &all->kept, branch));
    HASH_STEP(all->signature, branch->signature, all->kept.count);
    return pad_branches(plan, all);
}

static bool is_whole_union(const Node *node, const Exprs *values) {
    if (node->kind != NODE_UNION || node->columns.count != values->count + node->order.count) return false;
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] != node->columns.items[i]) return false;
    return true;
}

/* A chain of unions is one node, so each row is stored once. */
Node *plan_union(Plan *plan, Node *first, Exprs first_values, Node *second, Exprs second_values,
                 Exprs columns) {
    assert(first_values.count == columns.count && second_values.count == columns.count);
    if (!first || !second) return nullptr;
    Node *all = first;
    if (is_whole_union(first, &first_values)) {
        for (size_t i = 0; i < columns.count; i++)
            all->columns.items[i] = columns.items[i];
    } else {
        all = plan_add_node(plan, (Node){.kind = NODE_UNION});
        if (!all || !exprs_add_all(plan->pool.env, &all->columns, &columns) ||
            !add_branch(plan, all, first, first_values))
            return nullptr;
    }
    all->estimated_rows = first->estimated_rows + second->estimated_rows;
    return add_branch(plan, all, second, second_values) ? all : nullptr;
}
