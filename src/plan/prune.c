/* Column pruning. What is needed of each node's rows is passed from the roots down to the scans. */
#include "plan/rewrites.h"
#include "plan/sources.h"

typedef struct {
    Exprs values;
    Exprs for_order;   /* needed only by a reorder node, which does nothing if no join has shuffled */
    bool is_reordered; /* the rows go on to such a node */
    size_t consumers_left;
} Needs;

typedef enum : uint8_t { UNSEEN, SUPPLIED, SEEN } Mark;

/* Finds the sources of expressions among the values that a node's rows have. */
typedef struct {
    Env *env;
    Mark *marks;      /* by Expr.index */
    bool *has_tables; /* by table: the rows have its stored columns */
} SourceSearch;

static void mark_supplied(SourceSearch *search, const Node *node) {
    for (; node; node = node->passes_input ? node->input : nullptr) {
        if (node->kind == NODE_SCAN) search->has_tables[node->scan.table] = true;
        if (node->build) mark_supplied(search, node->build->input);
        for (size_t i = 0; node->kind != NODE_SCAN && i < node->columns.count; i++)
            search->marks[node->columns.items[i]->index] = SUPPLIED;
    }
}

static bool search_open(SourceSearch *search, const Plan *plan, const Node *node) {
    Env *env = search->env = plan->pool.env;
    search->marks = env_alloc(env, plan->pool.all.count * sizeof(Mark));
    search->has_tables = env_alloc(env, plan->table_count);
    TRY(search->marks && search->has_tables);
    mark_supplied(search, node);
    return true;
}

static void search_close(SourceSearch *search) {
    env_free(search->env, search->marks);
    env_free(search->env, search->has_tables);
}

static bool find_sources(SourceSearch *search, const Expr *expr, Exprs *found) {
    Mark mark = search->marks[expr->index];
    search->marks[expr->index] = SEEN;
    if (mark == SEEN) return true;
    if (mark == SUPPLIED || (expr->kind == EXPR_STORED && search->has_tables[expr->table]))
        return exprs_add(search->env, found, expr);
    for (size_t i = 0; i < MAX_OPERANDS && expr->operands[i]; i++)
        TRY(find_sources(search, expr->operands[i], found));
    return true;
}

/* Adds each source once, over all calls. */
static bool find_all_sources(SourceSearch *search, const Exprs *exprs, Exprs *found) {
    for (size_t i = 0; i < exprs->count; i++)
        TRY(find_sources(search, exprs->items[i], found));
    return true;
}

bool draws_on(const Plan *plan, const Expr *expr, const Node *node, bool *does) {
    SourceSearch search;
    Exprs found = {};
    TRY(search_open(&search, plan, node) && find_sources(&search, expr, &found));
    search_close(&search);
    env_free(search.env, found.items);
    *does = found.count;
    return true;
}

/* A join's keys come along anyway. But a computed key is not NULL in an outer join's absent rows as its
 * operands would make it, and a float key has lost the sign of its zero. */
static void pass_over_keys(SourceSearch *search, const Exprs *keys) {
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->kind != EXPR_CALL && !type_is_float(keys->items[i]->type))
            search->marks[keys->items[i]->index] = SEEN;
}

static bool prune_left_side(const Plan *plan, const Node *node, const Needs *needs, Needs *below) {
    JoinPlan *join = node->join;
    SourceSearch search;
    TRY(search_open(&search, plan, node->input));
    pass_over_keys(&search, &join->left_keys);
    join->carried = (Exprs){};
    join->is_reordered = needs->is_reordered;
    TRY(find_all_sources(&search, &needs->values, &join->carried));
    TRY(find_all_sources(&search, &node->reads, &join->carried));
    size_t needed = join->carried.count;
    TRY(find_all_sources(&search, &needs->for_order, &join->carried));
    join->carried_for_order = join->carried.count - needed;
    search_close(&search);
    return exprs_add_all(search.env, &below->values, &join->left_keys) &&
           exprs_add_all(search.env, &below->values, &join->carried);
}

/* A lookup's rows end with their position, so that a message can say where a key stands twice. */
static bool prune_right_side(const Plan *plan, const Node *node, const Needs *needs) {
    JoinPlan *join = node->join;
    Node *build = node->build;
    SourceSearch search;
    TRY(search_open(&search, plan, build->input));
    pass_over_keys(&search, &join->right_keys);
    join->payload = join->order_payload = build->reads = (Exprs){};
    TRY(find_all_sources(&search, &needs->values, &join->payload));
    TRY(find_all_sources(&search, &join->required, &join->payload));
    if (join->pair_test) TRY(find_sources(&search, join->pair_test, &join->payload));
    TRY(find_all_sources(&search, &needs->for_order, &join->order_payload));
    search_close(&search);
    TRY(join_right_values(search.env, join, &build->reads));
    TRY(exprs_add_all(search.env, &build->reads, &join->order_payload));
    if (join->how == MPJOIN_LOOKUP) TRY(exprs_add(search.env, &build->reads, build->input->order.items[0]));
    return true;
}

/* In the order of the pool, so that of a row's bad fields the one that was named first is reported. */
static bool prune_scan(const Plan *plan, Node *node, const Needs *needs) {
    SourceSearch search;
    Exprs found = {};
    TRY(search_open(&search, plan, node));
    TRY(find_all_sources(&search, &needs->values, &found) &&
        find_all_sources(&search, &needs->for_order, &found) &&
        find_all_sources(&search, &plan->uses.checked, &found));
    node->columns = (Exprs){};
    for (size_t i = 0; i < plan->pool.all.count; i++) {
        const Expr *expr = plan->pool.all.items[i];
        if (search.marks[i] == SEEN && expr->kind == EXPR_STORED && expr->table == node->scan.table)
            TRY(exprs_add(search.env, &node->columns, expr));
    }
    search_close(&search);
    return true;
}

static bool prune_stored(const Plan *plan, Node *node, const Needs *needs, Needs *below) {
    SourceSearch search;
    TRY(search_open(&search, plan, node->input));
    node->carried = (Exprs){};
    TRY(find_all_sources(&search, &needs->values, &node->carried));
    TRY(find_all_sources(&search, &needs->for_order, &node->carried));
    search_close(&search);
    return exprs_add_all(search.env, &below->values, &node->carried) &&
           exprs_add_all(search.env, &below->values, &node->reads);
}

/* Only the order's own values are for the sort. If there is no shuffle, it does not run. */
static bool prune_reorder(const Plan *plan, Node *node, const Needs *needs, Needs *below) {
    SourceSearch search;
    TRY(search_open(&search, plan, node->input));
    node->carried = (Exprs){};
    TRY(find_all_sources(&search, &needs->values, &node->carried));
    TRY(exprs_add_all(search.env, &below->values, &node->carried));
    TRY(find_all_sources(&search, &needs->for_order, &node->carried));
    search_close(&search);
    return exprs_add_all(search.env, &below->for_order, &needs->for_order) &&
           exprs_add_all(search.env, &below->for_order, &node->order);
}

/* Adds those of `by_column` to `chosen` whose column of the node is needed for `exprs`. */
static bool choose_columns(const Plan *plan, const Node *node, const Exprs *exprs, const Exprs *by_column,
                           Exprs *chosen) {
    SourceSearch search;
    Exprs found = {};
    TRY(search_open(&search, plan, node) && find_all_sources(&search, exprs, &found));
    for (size_t i = 0; i < node->columns.count; i++)
        if (search.marks[node->columns.items[i]->index] == SEEN)
            TRY(exprs_add(search.env, chosen, by_column->items[i]));
    search_close(&search);
    return true;
}

static bool prune_project(const Plan *plan, Node *node, const Needs *needs, Needs *below) {
    node->reads = (Exprs){};
    return choose_columns(plan, node, &needs->values, &node->projected, &node->reads) &&
           choose_columns(plan, node, &needs->for_order, &node->projected, &below->for_order);
}

/* Of a source that makes only those of its columns that are needed. */
static bool choose_carried(const Plan *plan, Node *node, const Needs *needs) {
    Exprs all = {};
    node->carried = (Exprs){};
    return exprs_add_all(plan->pool.env, &all, &needs->values) &&
           exprs_add_all(plan->pool.env, &all, &needs->for_order) &&
           choose_columns(plan, node, &all, &node->columns, &node->carried);
}

/* It reads the cells of those columns, column after column. */
static bool prune_values(const Plan *plan, Node *node, const Needs *needs) {
    const Exprs *cells = &node->values->cells;
    TRY(choose_carried(plan, node, needs));
    node->reads = (Exprs){};
    for (size_t i = 0, chosen = 0; chosen < node->carried.count; i++) {
        if (node->columns.items[i] != node->carried.items[chosen]) continue;
        chosen++;
        for (size_t cell = i; cell < cells->count; cell += node->columns.count)
            TRY(exprs_add(plan->pool.env, &node->reads, cells->items[cell]));
    }
    return true;
}

static bool prune_from(const Plan *plan, Node *node, Needs *all);

static bool prune_union(const Plan *plan, Node *node, Needs *all) {
    TRY(choose_carried(plan, node, &all[node->index]));
    for (size_t i = 0; i < node->kept.count; i++) {
        Node *branch = node->kept.items[i];
        branch->carried = (Exprs){};
        TRY(choose_columns(plan, node, &node->carried, &branch->projected, &branch->carried));
        branch->reads = branch->carried;
        TRY(prune_from(plan, branch, all));
    }
    return true;
}

static bool pass_down(const Plan *plan, Node *node, const Needs *needs, Needs *below) {
    Env *env = plan->pool.env;
    below->is_reordered |=
        node->kind == NODE_REORDER || (needs->is_reordered && node->passes_input && !node->stores_input);
    if (node->kind == NODE_JOIN)
        return prune_left_side(plan, node, needs, below) && prune_right_side(plan, node, needs);
    if (node->kind == NODE_REORDER && node->stores_input) return prune_reorder(plan, node, needs, below);
    if (node->stores_input) return prune_stored(plan, node, needs, below);
    if (node->kind == NODE_PROJECT) TRY(prune_project(plan, node, needs, below));
    if (node->kind == NODE_REORDER) TRY(exprs_add_all(env, &below->for_order, &node->order));
    if (node->passes_input)
        TRY(exprs_add_all(env, &below->values, &needs->values) &&
            exprs_add_all(env, &below->for_order, &needs->for_order));
    return exprs_add_all(env, &below->values, &node->reads);
}

/* All of the node's consumers have said what they need. */
static bool prune_from(const Plan *plan, Node *node, Needs *all) {
    if (node->kind == NODE_SCAN) return prune_scan(plan, node, &all[node->index]);
    if (node->kind == NODE_VALUES) return prune_values(plan, node, &all[node->index]);
    if (node->kind == NODE_UNION) return prune_union(plan, node, all);
    Needs *below = &all[node->input->index];
    TRY(pass_down(plan, node, &all[node->index], below));
    if (node->build) TRY(prune_from(plan, node->build, all));
    if (--below->consumers_left) return true;
    return prune_from(plan, node->input, all);
}

bool prune_columns(Plan *plan) {
    Needs *all = env_alloc(plan->pool.env, plan->nodes.count * sizeof *all);
    TRY(all);
    for (size_t i = 0; i < plan->nodes.count; i++)
        if (plan->nodes.items[i]->input) all[plan->nodes.items[i]->input->index].consumers_left++;
    for (size_t i = 0; i < plan->roots.count; i++)
        TRY(prune_from(plan, plan->roots.items[i], all));
    return true;
}
