#include "plan/node.h"

#include <assert.h>

#include "base/hash.h"
#include "base/list.h"

bool nodes_add(Env *env, Nodes *nodes, Node *node) {
    return LIST_APPEND(env, nodes->items, nodes->count, node);
}

bool node_can_fail(const Node *node) {
    for (size_t i = 0; i < node->reads.count; i++)
        if (node->reads.items[i]->can_fail) return true;
    return false;
}

size_t plan_count_consumers(const Plan *plan, const Node *node) {
    size_t consumers = 0;
    for (size_t i = 0; i < plan->nodes.count; i++)
        consumers += plan->nodes.items[i]->input == node;
    return consumers;
}

bool results_values(Env *env, const Results *results, Exprs *values) {
    for (size_t i = 0; i < results->count; i++)
        TRY(exprs_add(env, values, results->items[i].value));
    return true;
}

static bool add_optional(Env *env, Exprs *exprs, const Expr *expr) {
    if (expr) TRY(exprs_add(env, exprs, expr));
    return true;
}

static bool list_grouping(Env *env, const Grouping *grouping, Exprs *reads) {
    TRY(exprs_add_all(env, reads, &grouping->keys));
    for (size_t i = 0; i < grouping->count; i++)
        TRY(add_optional(env, reads, grouping->aggregates[i].input));
    return true;
}

bool node_list_reads(Env *env, Node *node) {
    Exprs *reads = &node->reads;
    *reads = (Exprs){};
    if (node->kind == NODE_FILTER)
        return exprs_add(env, reads, node->filter.condition) &&
               add_optional(env, reads, node->filter.weight) &&
               add_optional(env, reads, node->filter.weight_kept);
    if (node->kind != NODE_JOIN) return list_grouping(env, &node->aggregate.grouping, reads);
    if (join_stops_unmatched(node->join)) TRY(exprs_add_all(env, reads, &node->join->left_columns));
    return exprs_add_all(env, reads, &node->join->left_keys) &&
           add_optional(env, reads, node->join->weight) && add_optional(env, reads, node->join->residual);
}

bool join_right_values(Env *env, const JoinPlan *join, Exprs *values) {
    TRY(exprs_add_all(env, values, &join->right_keys));
    for (size_t i = 0; i < join->bound_count; i++)
        TRY(exprs_add(env, values, join->bounds[i].right));
    return exprs_add_all(env, values, &join->payload);
}

static uint64_t sign(const Node *node) {
    uint64_t hash = node->kind;
    HASH_STEP(hash, node->input ? node->input->signature : 0, node->build ? node->build->signature : 0);
    for (size_t i = 0; i < node->reads.count; i++)
        HASH_STEP(hash, node->reads.items[i]->signature, i);
    bool has_grouping = node->kind == NODE_AGGREGATE || node->kind == NODE_COMBINE;
    for (size_t i = 0; has_grouping && i < node->aggregate.grouping.count; i++) {
        const AggregateFunction *function = node->aggregate.grouping.aggregates[i].function;
        HASH_STEP(hash, hash_bytes(function->name, strlen(function->name)), function->arity);
    }
    return hash;
}

Node *plan_add_node(Plan *plan, Node node) {
    Node *kept = env_alloc(plan->pool.env, sizeof *kept);
    if (!kept) return nullptr;
    *kept = node;
    kept->index = plan->nodes.count;
    kept->signature = sign(kept);
    return nodes_add(plan->pool.env, &plan->nodes, kept) ? kept : nullptr;
}

Node *plan_scan(Plan *plan, size_t table) {
    Node node = {NODE_SCAN, .scan = {.table = table}};
    const Expr *position = expr_stored(&plan->pool, table, POSITION_COLUMN, TYPE_FIELD);
    return exprs_add(plan->pool.env, &node.order, position) ? plan_add_node(plan, node) : nullptr;
}

Node *plan_filter(Plan *plan, Node *input, const Expr *condition) {
    if (!input) return nullptr;
    Node node = {NODE_FILTER, .input = input, .passes_input = true, .order = input->order,
                 .filter.condition = condition};
    return node_list_reads(plan->pool.env, &node) ? plan_add_node(plan, node) : nullptr;
}

/* A reorder node passes its order on only if it is asked to. */
static bool keep_order(Env *env, Node *node) {
    while (node->passes_input)
        node = node->input;
    for (size_t i = 0; node->kind == NODE_REORDER && i < node->order.count; i++)
        if (!exprs_contain(&node->columns, node->order.items[i]))
            TRY(exprs_add(env, &node->columns, node->order.items[i]) &&
                exprs_add(env, &node->reads, node->order.items[i]));
    return true;
}

Node *plan_with_order(Plan *plan, Node *input) {
    if (!input || !keep_order(plan->pool.env, input)) return nullptr;
    if (input->order.count) return input;
    Node node = {NODE_NUMBER, .input = input, .passes_input = true};
    if (!exprs_add(plan->pool.env, &node.columns, expr_derived(&plan->pool, TYPE_FIELD))) return nullptr;
    node.order = node.columns;
    return plan_add_node(plan, node);
}

Node *plan_explode(Plan *plan, Node *input, const Expr *text, const Expr *word, const mpjoin_words *words) {
    Env *env = plan->pool.env;
    input = plan_with_order(plan, input);
    const Expr *serial = expr_derived(&plan->pool, TYPE_FIELD);
    Node node = {NODE_EXPLODE, .input = input, .passes_input = true, .words = words};
    bool is_listed = input && exprs_add(env, &node.reads, text) && exprs_add(env, &node.columns, word) &&
                     exprs_add(env, &node.columns, serial) &&
                     exprs_add_all(env, &node.order, &input->order) && exprs_add(env, &node.order, serial);
    return is_listed ? plan_add_node(plan, node) : nullptr;
}

Node *plan_reorder(Plan *plan, Node *input, Exprs row) {
    input = plan_with_order(plan, input);
    if (!input) return nullptr;
    Node node = {NODE_REORDER, .input = input, .order = input->order};
    bool is_listed = exprs_add_all(plan->pool.env, &node.reads, &row) &&
                     exprs_add_all(plan->pool.env, &node.columns, &row);
    return is_listed ? plan_add_node(plan, node) : nullptr;
}

Node *plan_top(Plan *plan, Node *input, TopPlan top, Exprs row) {
    Env *env = plan->pool.env;
    input = plan_with_order(plan, input);
    if (!input) return nullptr;
    top.ties = input->order;
    Node node = {NODE_TOP, .input = input, .columns = row, .top = top};
    bool is_listed = exprs_add_all(env, &node.reads, &top.groups) && exprs_add(env, &node.reads, top.order) &&
                     exprs_add_all(env, &node.reads, &top.ties) && exprs_add_all(env, &node.reads, &row);
    return is_listed ? plan_add_node(plan, node) : nullptr;
}

static Node *add_grouping(Plan *plan, Node node, const Exprs *key_columns) {
    Env *env = plan->pool.env;
    bool is_listed = node.input && node_list_reads(env, &node) &&
                     exprs_add_all(env, &node.columns, key_columns) &&
                     grouping_list_states(env, &node.aggregate.grouping, &node.columns);
    return is_listed ? plan_add_node(plan, node) : nullptr;
}

Node *plan_combine(Plan *plan, Node *input, Grouping grouping) {
    return add_grouping(plan, (Node){NODE_COMBINE, .input = input, .aggregate.grouping = grouping},
                        &grouping.keys);
}

Node *plan_aggregate(Plan *plan, Node *input, Grouping grouping, Exprs key_columns) {
    assert(key_columns.count == grouping.keys.count);
    Node node = {NODE_AGGREGATE, .input = input, .aggregate.grouping = grouping};
    for (size_t i = 0; i < grouping.keys.count; i++) {
        const Expr *key = grouping.keys.items[i];
        if (!type_is_text(key->type)) key = EXPR_CALL_OF(&plan->pool, "key text", key);
        if (!exprs_add(plan->pool.env, &node.aggregate.key_texts, key)) return nullptr;
    }
    return add_grouping(plan, node, &key_columns);
}

/* It supplies a key, a value and, unless there is a combiner, what sorts the values into input order. */
static Node *add_map(Plan *plan, Node *input, MapPlan map) {
    Env *env = plan->pool.env;
    if (!map.steps->combine) map.ties = input->order;
    Node node = {NODE_MAP, .input = input, .map = map};
    if (!results_values(env, &map.fields, &node.reads) || !exprs_add_all(env, &node.reads, &map.ties) ||
        !add_optional(env, &node.reads, map.position))
        return nullptr;
    for (size_t i = 0; i < (map.steps->combine ? 2 : 3 + map.ties.count); i++)
        if (!exprs_add(env, &node.columns, expr_derived(&plan->pool, TYPE_FIELD))) return nullptr;
    return plan_add_node(plan, node);
}

static Node *add_users_combiner(Plan *plan, Node *map) {
    const AggregateFunction *function = aggregate_of_combiner(plan->pool.env, map->map.steps);
    Grouping grouping = {};
    if (!function || !exprs_add(plan->pool.env, &grouping.keys, map->columns.items[0]) ||
        !grouping_add(&plan->pool, &grouping, function, map->columns.items[1]))
        return nullptr;
    return plan_combine(plan, map, grouping);
}

Node *plan_steps(Plan *plan, Node *input, MapPlan map, Exprs columns) {
    Env *env = plan->pool.env;
    input = plan_with_order(plan, input);
    Node *pairs = input ? add_map(plan, input, map) : nullptr;
    if (pairs && map.steps->combine) pairs = add_users_combiner(plan, pairs);
    if (!pairs) return nullptr;
    Node node = {NODE_REDUCE, .input = pairs, .columns = columns, .map = map};
    Exprs order = exprs_from(&pairs->columns, 2);
    bool is_listed = exprs_add(env, &node.reads, pairs->columns.items[0]) &&
                     exprs_add_all(env, &node.reads, &order) &&
                     exprs_add(env, &node.reads, pairs->columns.items[1]);
    return is_listed ? plan_add_node(plan, node) : nullptr;
}

Node *plan_output(Plan *plan, NodeKind kind, Node *input, WritePlan write) {
    Node node = {kind, .input = input, .write = write};
    if (!input || !results_values(plan->pool.env, &write.results, &node.reads)) return nullptr;
    Node *root = plan_add_node(plan, node);
    return root && nodes_add(plan->pool.env, &plan->roots, root) ? root : nullptr;
}
