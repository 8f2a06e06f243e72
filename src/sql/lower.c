/* An order costs: totals must be sorted, and a join may not swap its sides. So a first pass finds the
 * relations whose order can show in the result. */
#include "sql/lower.h"

#include "plan/sources.h"
#include "plan/totals.h"

/* The right side of an outer, semi or anti join is probed, and not built, if it has so many times the left
 * side's rows. */
#define SWAP_RATIO 2.0

/* Joining a table to itself doubles the columns of its order. Past so many, a sort makes them one. */
enum { LONGEST_KEPT_ORDER = 8 };

/* ---- Where the order matters ---- */

static bool totals_need_order(const Grouping *grouping) {
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->aggregates[i].function->traits & CONCATENATES) return true;
    return false;
}

/* The groups that a sort gets, or NULL. Their keys can break its ties, in place of their order. */
static const Relation *sorted_groups(const Relation *sort) {
    const Relation *input = sort->input;
    while (input->kind == RELATION_FILTER || relation_adds_one_total(input))
        input = input->input;
    return sort->sort.keys.count && input->kind == RELATION_AGGREGATE ? input : nullptr;
}

static bool input_needs_order(const Relation *relation) {
    switch (relation->kind) {
    case RELATION_AGGREGATE: return totals_need_order(&relation->grouping);
    case RELATION_WINDOW: return true;
    case RELATION_SORT:
        return (relation->needs_order || sort_is_limited(&relation->sort)) && !sorted_groups(relation);
    default: return relation->needs_order;
    }
}

static bool right_needs_order(const Relation *relation) {
    return relation->needs_order && !join_only_filters(relation->how) && !relation->takes_one_partner;
}

static void require_order(Relation *relation) {
    if (relation->needs_order) return;
    relation->needs_order = true;
    if (relation->input && input_needs_order(relation)) require_order(relation->input);
    if (relation->right && right_needs_order(relation)) require_order(relation->right);
}

static void survey(Relation *relation) {
    if (relation->readers++ || !relation->input) return;
    if (input_needs_order(relation)) require_order(relation->input);
    survey(relation->input);
    if (relation->right) survey(relation->right);
}

/* ---- Filters and joins ---- */

static Node *lower(Algebra *algebra, Relation *relation);

static Node *add_filter(Algebra *algebra, Node *input, const Predicates *predicates, double rows) {
    if (!predicates->count) return input;
    const Expr *condition = predicates_condition(algebra, predicates);
    Node *node = condition ? plan_filter(algebra->plan, input, condition) : nullptr;
    if (!node) return nullptr;
    node->label = predicates_text(algebra, predicates);
    if (!node->label) node->label = "the subquery's condition holds";
    node->estimated_rows = rows;
    return node;
}

static bool is_cheap(const void *, const Expr *condition, const Exprs *) {
    return condition_is_cheap(condition);
}

/* The cheap predicates come first, so that the others see fewer rows. */
static Node *lower_filter(Algebra *algebra, const Relation *filter) {
    Predicates cheap = {}, others = filter->predicates;
    if (!predicates_take(algebra, &others, is_cheap, nullptr, &cheap)) return nullptr;
    Node *node =
        add_filter(algebra, lower(algebra, filter->input), &cheap, sqrt(filter->rows * filter->input->rows));
    return add_filter(algebra, node, &others, filter->rows);
}

static bool find_keys(Algebra *algebra, const Predicates *on, const Relation *right, JoinPlan *join) {
    ExprPool *pool = &algebra->plan->pool;
    Predicates others = {};
    for (size_t i = 0; i < on->count; i++) {
        Equality key;
        TRY(as_join_key(algebra, on->items[i].condition, right, &key));
        if (!key.left) {
            TRY(predicates_append(algebra, &others, on->items[i]));
            continue;
        }
        TRY(exprs_add(algebra->env, &join->left_keys,
                      key.matches_nulls ? EXPR_CALL_OF(pool, "nonnull key", key.left) : key.left));
        TRY(exprs_add(algebra->env, &join->right_keys,
                      key.matches_nulls ? EXPR_CALL_OF(pool, "nonnull key", key.right) : key.right));
    }
    if (others.count) TRY(join->residual = predicates_condition(algebra, &others));
    return true;
}

static size_t table_of(const Relation *relation) {
    while (relation->kind == RELATION_FILTER)
        relation = relation->input;
    return relation->kind == RELATION_SCAN ? relation->table : NO_TABLE;
}

static bool swaps_sides(const Relation *join) {
    return join->how != MPJOIN_INNER && !join->needs_order && !join->takes_one_partner &&
           join->right->rows > SWAP_RATIO * join->input->rows;
}

static Node *lower_join(Algebra *algebra, const Relation *relation) {
    bool swaps = swaps_sides(relation);
    Relation *left = swaps ? relation->right : relation->input,
             *right = swaps ? relation->input : relation->right;
    JoinPlan join = {.how = swaps && relation->how == MPJOIN_LEFT ? MPJOIN_RIGHT : relation->how,
                     .left_table = table_of(left),
                     .right_table = table_of(right),
                     .right_is_larger = right->rows > left->rows,
                     .unordered_left_rows = relation->needs_order ? 0 : left->rows,
                     .takes_one_partner = relation->takes_one_partner,
                     .filters_right = swaps && join_only_filters(relation->how)};
    if (!find_keys(algebra, &relation->predicates, right, &join)) return nullptr;
    Node *probed = lower(algebra, left), *built = lower(algebra, right);
    if (right_needs_order(relation)) built = plan_restore_order(algebra->plan, built);
    join.left_columns = join.left_keys;
    join.right_columns = join.right_keys;
    if (built) built->estimated_rows = right->rows;
    Node *node = plan_join(algebra->plan, probed, built, join);
    if (node) node->label = predicates_text(algebra, &relation->predicates);
    return node;
}

/* ---- The others ---- */

static Node *lower_sort(Algebra *algebra, const Relation *relation) {
    Node *input = lower(algebra, relation->input);
    if (!relation->needs_order && !sort_is_limited(&relation->sort)) return input;
    const Relation *groups = sorted_groups(relation);
    SortPlan sort = relation->sort;
    Buffer keys = {};
    if (!buffer_append(algebra->env, &keys, sort.keys.items, sort.keys.count * sizeof(SortKey)))
        return nullptr;
    for (size_t i = 0; groups && i < groups->columns.count; i++)
        if (!buffer_append(algebra->env, &keys, &(SortKey){.value = groups->columns.items[i]},
                           sizeof(SortKey)))
            return nullptr;
    sort.keys = (SortKeys){(SortKey *)keys.data, keys.size / sizeof(SortKey)};
    return plan_sort(algebra->plan, input, sort, relation->label);
}

static Node *lower_shared(Algebra *algebra, Relation *shared) {
    if (shared->readers == 1) return lower(algebra, shared->input);
    if (!shared->kept) {
        Node *rows = lower(algebra, shared->input);
        if (rows && rows->order.count > LONGEST_KEPT_ORDER)
            rows = plan_sort(algebra->plan, rows, (SortPlan){.limit = UINT64_MAX}, nullptr);
        shared->kept = plan_keep(algebra->plan, rows);
    }
    return plan_reread(algebra->plan, shared->kept);
}

static Node *lower_union(Algebra *algebra, const Relation *both) {
    Node *first = lower(algebra, both->input), *second = lower(algebra, both->right);
    return plan_union(algebra->plan, first, both->values, second, both->right_values, both->columns);
}

static Node *lower_kind(Algebra *algebra, Relation *relation) {
    Plan *plan = algebra->plan;
    switch (relation->kind) {
    case RELATION_SCAN: return plan_scan(plan, relation->table);
    case RELATION_VALUES:
        return plan_values(plan, (ValuesPlan){relation->values, relation->row_count}, relation->columns);
    case RELATION_FILTER: return lower_filter(algebra, relation);
    case RELATION_PROJECT:
        return plan_project(plan, lower(algebra, relation->input), relation->values, relation->columns,
                            relation->hides_input);
    case RELATION_JOIN: return lower_join(algebra, relation);
    case RELATION_AGGREGATE:
        return plan_totals(
            plan, lower(algebra, relation->input),
            (TotalsPlan){relation->grouping, relation->columns, !relation->needs_order, relation->label});
    case RELATION_WINDOW: return plan_window(plan, lower(algebra, relation->input), relation->window);
    case RELATION_SORT: return lower_sort(algebra, relation);
    case RELATION_UNION: return lower_union(algebra, relation);
    case RELATION_SHARED: break;
    }
    return lower_shared(algebra, relation);
}

static Node *lower(Algebra *algebra, Relation *relation) {
    Node *node = lower_kind(algebra, relation);
    if (!node || env_failed(algebra->env)) return nullptr;
    node->estimated_rows = relation->rows;
    return node;
}

Node *lower_relation(Algebra *algebra, Relation *root) {
    require_order(root);
    survey(root);
    return plan_restore_order(algebra->plan, lower(algebra, root));
}
