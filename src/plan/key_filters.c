/* Sideways information passing: a join's right side is read first, so its keys can spare other rows their
 * way.
 *
 * They go in two directions. Rows that are bound for an inner or semi join are dropped ahead of costly nodes,
 * if its right side lacks their key. And once rows have passed such a join, a later join on the same key
 * needs no right rows that it lacks either.
 *
 * A filter moves only past nodes that cannot fail and that nothing else reads.
 */
#include "expr/function.h"
#include "plan/rewrites.h"

/* Of its table's rows, the most that a right side may have kept. */
#define SELECTIVE 0.5

/* A place for a filter: the input of `consumer`, in whose rows the key is `value`. */
typedef struct {
    Node *consumer;
    const Expr *value;
} Place;

static bool drops_unmatched(const Node *node) {
    return node->kind == NODE_JOIN && (node->join->how == MPJOIN_INNER || node->join->how == MPJOIN_SEMI);
}

static bool can_fail(const Node *node) {
    return node_can_fail(node) || (node->build && node_can_fail(node->build));
}

/* The share of rows that should pass. */
static double selectivity(const Plan *plan, KeyFilterPlan filter) {
    assert(filter.build);
    const Expr *key = expr_original(filter.build->join->right_keys.items[filter.key]);
    double rows = filter.build->input->estimated_rows;
    if (!key->first_stored || !(rows > 0)) return 1;
    return rows / (double)max_size(plan->schemas[key->first_stored->table].estimated_rows, 1);
}

/* ---- Moving down ---- */

/* The value behind one of a node's columns, or NULL. */
static const Expr *behind_column(const Node *node, const Exprs *by_column, const Expr *column) {
    for (size_t i = 0; i < by_column->count; i++)
        if (node->columns.items[i] == column) return by_column->items[i];
    return nullptr;
}

/* Whether the value can be computed from one side of a join alone. */
static bool is_of_side(const Plan *plan, const Expr *value, const Node *other_side, bool *is_of) {
    bool draws_on_other;
    TRY(draws_on(plan, value, other_side, &draws_on_other));
    *is_of = !draws_on_other;
    return true;
}

/* A side that the join may leave absent keeps its rows, or their partners would go on without them. */
static bool step_into_join(const Plan *plan, Node *node, Place *place) {
    const JoinPlan *join = node->join;
    bool is_left, is_right;
    TRY(is_of_side(plan, place->value, node->build->input, &is_left) &&
        is_of_side(plan, place->value, node->input, &is_right));
    if (is_left && !join_marks_right(join) && join->how != MPJOIN_LOOKUP)
        place->consumer = node;
    else if (is_right && (join->how == MPJOIN_INNER || join->how == MPJOIN_RIGHT || join->filters_right))
        place->consumer = node->build;
    else
        place->consumer = nullptr;
    return true;
}

/* Moves to the other side of the place's input. If it cannot, `consumer` or `value` becomes NULL. */
static bool step_down(const Plan *plan, Place *place) {
    assert(place->consumer);
    Node *node = place->consumer->input;
    place->consumer = nullptr;
    if (can_fail(node) || plan_count_consumers(plan, node) > 1) return true;
    switch (node->kind) {
    case NODE_JOIN: return step_into_join(plan, node, place);
    case NODE_AGGREGATE:
    case NODE_COMBINE:
        place->value = behind_column(node, &node->aggregate.grouping.keys, place->value);
        break;
    case NODE_PROJECT:
        if (place->value->kind == EXPR_CALL) return true;
        if (exprs_contain(&node->columns, place->value))
            place->value = behind_column(node, &node->projected, place->value);
        break;
    case NODE_FILTER:
    case NODE_KEY_FILTER:
    case NODE_NUMBER:
    case NODE_REORDER: break;
    default: return true;
    }
    place->consumer = node;
    return true;
}

/* A broadcast join that drops more rows than the filter is the better filter. */
static bool is_costly(const Node *node, double selectivity) {
    if (node->kind != NODE_JOIN)
        return node->kind == NODE_BUILD || node->kind == NODE_AGGREGATE || node->kind == NODE_COMBINE;
    return node->join->expects_repartition || node->join->filters_right ||
           node->estimated_rows > selectivity * node->input->estimated_rows;
}

/* The lowest place that is just ahead of a costly node. It is `best`, if there is no other. */
static bool find_place(const Plan *plan, Place place, double selectivity, Place *best) {
    for (;;) {
        TRY(step_down(plan, &place));
        if (!place.consumer || !place.value || place.value->can_fail) return true;
        if (is_costly(place.consumer, selectivity)) *best = place;
    }
}

/* ---- Inserting ---- */

static bool depends_on(const Node *node, const Node *other, bool *seen) {
    if (node == other) return true;
    if (!node || seen[node->index]) return false;
    seen[node->index] = true;
    for (size_t i = 0; i < node->kept.count; i++)
        if (depends_on(node->kept.items[i], other, seen)) return true;
    return depends_on(node->input, other, seen) || depends_on(node_awaits(node), other, seen);
}

static bool insert_filter(Plan *plan, Place place, KeyFilterPlan filter) {
    Env *env = plan->pool.env;
    Node *input = place.consumer->input;
    bool *seen = env_alloc(env, plan->nodes.count);
    TRY(seen);
    bool is_circular = depends_on(filter.build, input, seen);
    env_free(env, seen);
    if (is_circular || input->estimated_rows < filter.build->input->estimated_rows) return true;
    Node node = {NODE_KEY_FILTER,
                 .input = input,
                 .passes_input = true,
                 .order = input->order,
                 .estimated_rows = input->estimated_rows * selectivity(plan, filter),
                 .key_filter = filter};
    TRY(exprs_add(env, &node.reads, place.value));
    place.consumer->input = plan_add_node(plan, node);
    return place.consumer->input != nullptr;
}

static bool pass_keys(Plan *plan, KeyFilterPlan filter, Place start, bool pays_at_start) {
    double share = selectivity(plan, filter);
    if (share > SELECTIVE || start.value->kind == EXPR_CONSTANT) return true;
    Place best = pays_at_start ? start : (Place){};
    TRY(find_place(plan, start, share, &best));
    if (best.consumer) TRY(insert_filter(plan, best, filter));
    return true;
}

/* ---- The two directions ---- */

static bool filter_left_side(Plan *plan, Node *node) {
    const JoinPlan *join = node->join;
    for (size_t key = 0; key < join->left_keys.count; key++)
        TRY(pass_keys(plan, (KeyFilterPlan){node->build, key}, (Place){node, join->left_keys.items[key]},
                      join->expects_repartition));
    return true;
}

/* The most selective of the joins before `node`, in its stage, that have left only rows with their key. */
static KeyFilterPlan find_earlier_keys(const Plan *plan, const Node *node, const Expr *value) {
    KeyFilterPlan best = {};
    for (node = node->input; node->passes_input && !node->stores_input && !node->kept.count;
         node = node->input) {
        if (node->kind == NODE_JOIN && join_keeps_right(node->join)) break;
        for (size_t key = 0; drops_unmatched(node) && key < node->join->left_keys.count; key++) {
            KeyFilterPlan filter = {node->build, key};
            bool is_key =
                node->join->left_keys.items[key] == value || node->join->right_keys.items[key] == value;
            if (is_key && (!best.build || selectivity(plan, filter) < selectivity(plan, best))) best = filter;
        }
    }
    return best;
}

static bool filter_right_side(Plan *plan, Node *node) {
    const JoinPlan *join = node->join;
    for (size_t key = 0; key < join->left_keys.count; key++) {
        const Expr *left = join->left_keys.items[key], *right = join->right_keys.items[key];
        if (expr_calls(left, "nonnull key") && expr_calls(right, "nonnull key")) {
            left = left->operands[0];
            right = right->operands[0];
        }
        KeyFilterPlan filter = find_earlier_keys(plan, node, left);
        if (filter.build) TRY(pass_keys(plan, filter, (Place){node->build, right}, true));
    }
    return true;
}

bool pass_join_keys(Plan *plan) {
    for (size_t i = 0; i < plan->nodes.count; i++) {
        Node *node = plan->nodes.items[i];
        if (node->kind != NODE_JOIN || can_fail(node)) continue;
        const JoinPlan *join = node->join;
        bool needs_unmatched_right =
            join_keeps_right(join) || (join->filters_right && join->how == MPJOIN_ANTI);
        if (drops_unmatched(node) || join->how == MPJOIN_RIGHT || join->filters_right)
            TRY(filter_left_side(plan, node));
        if (!needs_unmatched_right && join->how != MPJOIN_LOOKUP) TRY(filter_right_side(plan, node));
    }
    return true;
}
