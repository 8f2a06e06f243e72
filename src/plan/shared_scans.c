/* Reads a table once for two subqueries that want the rows of the same few keys.
 *
 *     scan -> key filter -> ... -> join -> ... -> build          scan -> key filter -> ...
 *     scan -> key filter, by that build -> ...          become                      -> keep
 *                                                                reread -> key filter -> ...
 *
 * The later build has its keys from the join's right side, by which the first scan is filtered. So that
 * filter leaves all rows that the second one needs.
 */
#include "plan/rewrites.h"

#define FEW_ROWS 0.1 /* of a table, so that keeping them is cheaper than reading it again */

static const Expr *sought_key(const Node *filter) {
    return filter->key_filter.build->join->right_keys.items[filter->key_filter.key];
}

/* Whether it is a column as its file stores it, which no scan checks. */
static bool is_typed_column(const Plan *plan, const Expr *value) {
    if (!expr_is_field(value)) return false;
    const Schema *schema = &plan->schemas[value->table];
    return !schema->is_void && !schema_path_column(schema, value->column) && value->type != TYPE_FIELD &&
           value->type == schema_type(schema, value->column);
}

static bool are_same_column(const Plan *plan, const Expr *a, const Expr *b) {
    return is_typed_column(plan, a) && is_typed_column(plan, b) && a->column == b->column &&
           plan->schemas[a->table].files == plan->schemas[b->table].files;
}

/* The key filter just after the scan on which this one's build rests, if it leaves enough. Else NULL. */
static Node *find_wider_filter(const Plan *plan, const Node *filter) {
    Node *top = filter->key_filter.build->input, *first = top;
    while (first->input && first->input->input)
        first = first->input;
    if (!first->input || first->kind != NODE_KEY_FILTER || first->input->kind != NODE_SCAN ||
        first->estimated_rows > FEW_ROWS * first->input->estimated_rows)
        return nullptr;
    if (sought_key(first) != sought_key(filter) || sought_key(filter)->kind == EXPR_CALL ||
        !are_same_column(plan, first->reads.items[0], filter->reads.items[0]))
        return nullptr;
    for (const Node *node = top; node != first; node = node->input)
        if (node->build == first->key_filter.build) return first;
    return nullptr;
}

/* The scan whose rows all pass the filter, if it loads nothing that it must check. Else NULL. */
static Node *find_plain_scan(const Plan *plan, const Node *filter) {
    Node *node = filter->input;
    while ((node->kind == NODE_FILTER || node->kind == NODE_KEY_FILTER) &&
           plan_count_consumers(plan, node) == 1)
        node = node->input;
    if (node->kind != NODE_SCAN || plan_count_consumers(plan, node) != 1) return nullptr;
    for (const Expr **column = node->columns.items; column < node->columns.items + node->columns.count;
         column++)
        if (expr_is_field(*column) && !is_typed_column(plan, *column)) return nullptr;
    return node;
}

/* The scan becomes a union of one branch, which gives its columns. */
static bool replace_scan(Plan *plan, Node *scan, Node *filter) {
    Env *env = plan->pool.env;
    Node keep = {.kind = NODE_KEEP, .input = filter, .estimated_rows = filter->estimated_rows};
    for (size_t i = 0; i < scan->columns.count; i++) {
        const Expr *column = scan->columns.items[i];
        Expr twin = {.kind = EXPR_STORED,
                     .type = column->type,
                     .table = filter->input->scan.table,
                     .column = column->column,
                     .detail = column->detail};
        TRY(exprs_add(env, &keep.projected, expr_intern(&plan->pool, twin)));
    }
    keep.reads = keep.projected;
    Node *kept = plan_add_node(plan, keep);
    scan->kind = NODE_UNION;
    scan->estimated_rows = keep.estimated_rows;
    return kept && nodes_add(env, &scan->kept, kept);
}

/* A message about a row needs the scan of its table. */
static bool may_fail(const Plan *plan) {
    for (size_t i = 0; i < plan->nodes.count; i++)
        if (node_can_fail(plan->nodes.items[i])) return true;
    return false;
}

bool share_scans(Plan *plan) {
    if (may_fail(plan)) return true;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const Node *filter = plan->nodes.items[i];
        if (filter->kind != NODE_KEY_FILTER) continue;
        Node *wider = find_wider_filter(plan, filter),
             *scan = wider ? find_plain_scan(plan, filter) : nullptr;
        if (scan) TRY(replace_scan(plan, scan, wider));
    }
    return true;
}
