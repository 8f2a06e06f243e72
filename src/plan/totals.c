/* Plain aggregates are one node. The others first need their rows brought into shape, each kind by a branch
 * of its own, which leaves plain aggregates for a last node to total:
 *
 *     distinct     aggregate by the keys and the values, so that a hot group spreads over all ranks
 *     quantile     preselect -> window that numbers each group's values -> filter for those around it
 *     string_agg   concatenate
 *
 * Several branches read the same input and meet in a union, where each is NULL in the others' columns.
 */
#include "plan/totals.h"

#include "base/hash.h"
#include "base/list.h"
#include "expr/total_functions.h"
#include "plan/sources.h"
#include "plan/window.h"

/* Some of the aggregates, and how to get their states from a node's rows. */
typedef struct {
    Node *node;
    Grouping grouping;
} Branch;

typedef struct {
    Plan *plan;
    ExprPool *pool;
    Env *env;
    const char *label;
    Branch *branches;
    size_t count;
} Planner;

static bool is_plain(const Aggregate *aggregate) {
    return !aggregate->is_distinct && aggregate->function->update;
}

static bool append_aggregate(Env *env, Grouping *grouping, Aggregate aggregate) {
    return LIST_APPEND(env, grouping->aggregates, grouping->count, aggregate);
}

/* Lets another function give the aggregate's state. Fails if `input` is NULL. */
static bool replace_aggregate(Aggregate *aggregate, const char *name, const Expr *input) {
    TRY(input);
    *aggregate = (Aggregate){aggregate_find(name, input), input, .state = aggregate->state};
    return true;
}

static Node *add_aggregate_node(Plan *plan, Node *input, TotalsPlan totals) {
    Node *node = plan_aggregate(plan, input, totals.grouping, totals.key_columns);
    if (!node) return nullptr;
    node->label = totals.label;
    node->aggregate.has_any_order = totals.has_any_order;
    if (totals.has_any_order) HASH_STEP(node->signature, 1, 0); /* its saved records differ */
    return node;
}

/* ---- Distinct values ---- */

/* Makes the value one of the keys, and replaces it by that key's column. */
static bool group_by_value(Planner *planner, TotalsPlan *totals, const Expr **value) {
    Exprs *keys = &totals->grouping.keys;
    size_t place = 0;
    while (place < keys->count && keys->items[place] != *value)
        place++;
    if (place == keys->count) {
        TRY(exprs_add(planner->env, keys, *value));
        TRY(exprs_add(planner->env, &totals->key_columns, expr_derived_from(planner->pool, *value)));
    }
    *value = totals->key_columns.items[place];
    return true;
}

static bool group_by_values(Planner *planner, TotalsPlan *totals, Aggregate *aggregate) {
    SortKeys order = {env_alloc(planner->env, aggregate->order.count * sizeof(SortKey)),
                      aggregate->order.count};
    TRY(order.items);
    for (size_t i = 0; i < order.count; i++) {
        order.items[i] = aggregate->order.items[i];
        TRY(group_by_value(planner, totals, &order.items[i].value));
    }
    aggregate->order = order;
    aggregate->is_distinct = false;
    return group_by_value(planner, totals, &aggregate->input);
}

/* Groups by the keys and by any distinct values. Plain aggregates get partial states there. */
static bool total_in_part(Planner *planner, Branch *branch) {
    Grouping *grouping = &branch->grouping;
    TotalsPlan first = {.has_any_order = true, .label = planner->label};
    for (size_t k = 0; k < grouping->keys.count; k++)
        TRY(group_by_value(planner, &first, &grouping->keys.items[k]));
    for (size_t i = 0; i < grouping->count; i++) {
        Aggregate *aggregate = &grouping->aggregates[i];
        if (aggregate->is_distinct) {
            TRY(group_by_values(planner, &first, aggregate));
            first.label = "the distinct values";
        } else {
            const Expr *state =
                grouping_add(planner->pool, &first.grouping, aggregate->function, aggregate->input);
            TRY(replace_aggregate(aggregate, aggregate->function->combiner, state));
        }
    }
    branch->node = add_aggregate_node(planner->plan, branch->node, first);
    return branch->node != nullptr;
}

/* ---- Quantiles ---- */

/* How far a row stands before the quantile, in rows. */
static const Expr *distance_to(ExprPool *pool, const Expr *fraction, const Expr *number, const Expr *count) {
    const Expr *one = expr_whole_number(pool, 1);
    const Expr *place = EXPR_CALL_OF(pool, "*", fraction, EXPR_CALL_OF(pool, "-", count, one));
    return EXPR_CALL_OF(pool, "-", place, EXPR_CALL_OF(pool, "-", number, one));
}

/* Whether low <= value < low + width. */
static const Expr *lies_from(ExprPool *pool, const Expr *value, int64_t low, int64_t width) {
    const Expr *is_from = EXPR_CALL_OF(pool, ">=", value, expr_whole_number(pool, low));
    return EXPR_CALL_OF(pool, "and", is_from,
                        EXPR_CALL_OF(pool, "<", value, expr_whole_number(pool, low + width)));
}

static bool pick_from_row(ExprPool *pool, Aggregate *aggregate, const Expr *value, const Expr *distance) {
    const char *name = aggregate->function->name;
    if (!strcmp(name, "quantile weight")) value = distance;
    if (!strcmp(name, "quantile above"))
        distance = EXPR_CALL_OF(pool, "-", expr_whole_number(pool, 0), distance);
    return replace_aggregate(aggregate, "any value",
                             EXPR_CALL_OF(pool, "only if", value, lies_from(pool, distance, 0, 1)));
}

/* A value, its place among those of its group, from 1, and their count. */
typedef struct {
    const Expr *value, *number, *count;
} RankedValue;

/* The node reads the keys, the value and the fractions. */
static bool preselect(Planner *planner, Branch *branch, const Exprs *fractions, RankedValue *ranked) {
    Env *env = planner->env;
    Node node = {NODE_PRESELECT, .input = branch->node, .aggregate.grouping.keys = branch->grouping.keys};
    TRY(exprs_add_all(env, &node.reads, &branch->grouping.keys) &&
        exprs_add(env, &node.reads, branch->grouping.aggregates->input));
    TRY(exprs_add_derived(planner->pool, &node.columns, &node.reads) &&
        exprs_add_all(env, &node.reads, fractions));
    for (int i = 0; i < 2; i++)
        TRY(exprs_add(env, &node.columns, expr_derived(planner->pool, TYPE_NUMBER)));
    const Expr **rest = node.columns.items + branch->grouping.keys.count;
    *ranked = (RankedValue){rest[0], rest[1], rest[2]};
    branch->grouping.keys.items = node.columns.items;
    branch->node = plan_add_node(planner->plan, node);
    return branch->node != nullptr;
}

/* Sorts the rows, for those that have no place and count yet. */
static bool number_values(Planner *planner, Branch *branch, RankedValue *ranked) {
    ExprPool *pool = planner->pool;
    SortKey *order = env_alloc(planner->env, sizeof *order);
    TRY(order);
    order->value = ranked->value;
    WindowPlan window = {.order = {order, 1}, .label = "the places of the values"};
    TRY(exprs_add_all(planner->env, &window.partition, &branch->grouping.keys));
    WindowCall number = {.function = WINDOW_ROW_NUMBER};
    WindowCall count = {WINDOW_COUNT, ranked->value, .counts_rows = true, .first = INT64_MIN,
                        .last = INT64_MAX};
    ranked->number = EXPR_CALL_OF(pool, "first filled", ranked->number, window_add(pool, &window, number));
    ranked->count = EXPR_CALL_OF(pool, "first filled", ranked->count, window_add(pool, &window, count));
    TRY(ranked->number && ranked->count);
    branch->node = plan_sorted_window(planner->plan, branch->node, window);
    return branch->node != nullptr;
}

/* The filter leaves a row even of a group without values, whose first row is at most 1 after the quantile. */
static bool find_quantiles(Planner *planner, Branch *branch) {
    ExprPool *pool = planner->pool;
    Aggregate *begin = branch->grouping.aggregates, *end = begin + branch->grouping.count;
    Exprs fractions = {};
    for (const Aggregate *aggregate = begin; aggregate < end; aggregate++)
        if (!exprs_contain(&fractions, aggregate->parameter))
            TRY(exprs_add(planner->env, &fractions, aggregate->parameter));
    RankedValue ranked;
    TRY(preselect(planner, branch, &fractions, &ranked) && number_values(planner, branch, &ranked));
    for (Aggregate *aggregate = begin; aggregate < end; aggregate++)
        TRY(pick_from_row(pool, aggregate, ranked.value,
                          distance_to(pool, aggregate->parameter, ranked.number, ranked.count)));
    const Expr *is_near = nullptr;
    for (size_t i = 0; i < fractions.count; i++) {
        const Expr *is_near_this =
            lies_from(pool, distance_to(pool, fractions.items[i], ranked.number, ranked.count), -1, 2);
        is_near = i ? EXPR_CALL_OF(pool, "or", is_near, is_near_this) : is_near_this;
    }
    branch->node = is_near ? plan_filter(planner->plan, branch->node, is_near) : nullptr;
    TRY(branch->node);
    branch->node->label = "the value is next to a quantile";
    return true;
}

/* ---- Concatenation ---- */

/* Rows that the order does not place keep that of the input, or if they are distinct are sorted as text. */
static bool concatenate(Planner *planner, Branch *branch, bool is_distinct) {
    Env *env = planner->env;
    Aggregate *aggregate = branch->grouping.aggregates;
    Node node = {NODE_CONCATENATE,
                 .input = is_distinct ? branch->node : plan_with_order(planner->plan, branch->node),
                 .aggregate.grouping.keys = branch->grouping.keys};
    TRY(node.input && append_aggregate(env, &node.aggregate.grouping, *aggregate));
    TRY(exprs_add_all(env, &node.reads, &branch->grouping.keys));
    for (size_t i = 0; i < aggregate->order.count; i++)
        TRY(exprs_add(env, &node.reads, expr_order_bytes(planner->pool, aggregate->order.items[i])));
    TRY(exprs_add_all(env, &node.reads, &node.input->order) && exprs_add(env, &node.reads, aggregate->input));

    Exprs keys = {};
    const Expr *text = expr_derived(planner->pool, TYPE_TEXT);
    TRY(exprs_add_derived(planner->pool, &keys, &branch->grouping.keys));
    TRY(exprs_add_all(env, &node.columns, &keys) && exprs_add(env, &node.columns, text));
    branch->grouping.keys = keys;
    branch->node = plan_add_node(planner->plan, node);
    TRY(branch->node);
    HASH_STEP(branch->node->signature, aggregate->parameter->signature, 0);
    return replace_aggregate(aggregate, "any value", text);
}

/* ---- Branches ---- */

/* Whether `aggregate` can use the branch that `first` has begun. Plain ones come last. */
static bool can_share(const Aggregate *first, const Aggregate *aggregate) {
    if (is_plain(aggregate)) return first->function->update;
    unsigned ways = IS_QUANTILE | CONCATENATES, way = aggregate->function->traits & ways;
    if (way == CONCATENATES || way != (first->function->traits & ways) ||
        first->is_distinct != aggregate->is_distinct)
        return false;
    /* With an order, the inputs of distinct aggregates are computed from its values. */
    return sort_keys_equal(&first->order, &aggregate->order) &&
           (first->order.count || first->input == aggregate->input);
}

static bool assign_branch(Planner *planner, Node *input, const Exprs *keys, const Aggregate *aggregate) {
    size_t place = 0;
    while (place < planner->count && !can_share(planner->branches[place].grouping.aggregates, aggregate))
        place++;
    Branch *branch = &planner->branches[place];
    if (place == planner->count) {
        planner->count++;
        branch->node = input;
        TRY(exprs_add_all(planner->env, &branch->grouping.keys, keys));
    }
    return append_aggregate(planner->env, &branch->grouping, *aggregate);
}

static bool cut_into_branches(Planner *planner, Node *input, const Grouping *grouping) {
    TRY(planner->branches = env_alloc(planner->env, grouping->count * sizeof(Branch)));
    for (int takes_plain = 0; takes_plain < 2; takes_plain++)
        for (size_t i = 0; i < grouping->count; i++)
            if (is_plain(&grouping->aggregates[i]) == takes_plain)
                TRY(assign_branch(planner, input, &grouping->keys, &grouping->aggregates[i]));
    return true;
}

static bool plan_branch(Planner *planner, Branch *branch) {
    const Aggregate first = *branch->grouping.aggregates;
    if (first.is_distinct || is_plain(&first)) TRY(total_in_part(planner, branch));
    if (first.function->traits & IS_QUANTILE) TRY(find_quantiles(planner, branch));
    if (first.function->traits & CONCATENATES) TRY(concatenate(planner, branch, first.is_distinct));
    return true;
}

/* Adds the columns of `owner`'s aggregates to the union. */
static bool unite_inputs(Planner *planner, const Grouping *owner, Exprs *own, Exprs *others,
                         Grouping *united) {
    for (size_t i = 0; i < owner->count; i++) {
        Aggregate aggregate = owner->aggregates[i];
        TRY(exprs_add(planner->env, own, aggregate.input));
        TRY(exprs_add(planner->env, others, expr_constant(planner->pool, aggregate.input->type, (Cell){})));
        aggregate.input = expr_derived_from(planner->pool, aggregate.input);
        TRY(aggregate.input && append_aggregate(planner->env, united, aggregate));
    }
    return true;
}

/* Leaves both branches in the first. */
static bool unite(Planner *planner, Branch *first, const Branch *second) {
    Env *env = planner->env;
    Exprs first_values = {}, second_values = {}, columns = {};
    Grouping united = {};
    TRY(exprs_add_all(env, &first_values, &first->grouping.keys) &&
        exprs_add_all(env, &second_values, &second->grouping.keys));
    TRY(exprs_add_derived(planner->pool, &united.keys, &first_values) &&
        exprs_add_all(env, &columns, &united.keys));
    TRY(unite_inputs(planner, &first->grouping, &first_values, &second_values, &united));
    TRY(unite_inputs(planner, &second->grouping, &second_values, &first_values, &united));
    for (size_t i = 0; i < united.count; i++)
        TRY(exprs_add(env, &columns, united.aggregates[i].input));
    *first = (Branch){
        plan_union(planner->plan, first->node, first_values, second->node, second_values, columns), united};
    return first->node != nullptr;
}

static bool plan_branches(Planner *planner, Node *input, const Grouping *grouping) {
    TRY(cut_into_branches(planner, input, grouping));
    for (size_t i = 0; i < planner->count; i++) {
        TRY(plan_branch(planner, &planner->branches[i]));
        if (i) TRY(unite(planner, planner->branches, &planner->branches[i]));
    }
    return true;
}

/* ---- The whole ---- */

/* The field whose values the aggregate counts, or NULL. See without_missing_words(). */
static const Expr *counted_field(const Aggregate *aggregate) {
    const Expr *input = aggregate->input;
    if (aggregate->is_distinct || strcmp(aggregate->function->name, "count") != 0) return nullptr;
    if (!input || input->type != TYPE_FIELD || !expr_calls(input, "coalesce")) return nullptr;
    return expr_is_field(input->operands[0]) ? input->operands[0] : nullptr;
}

/* A field that is decoded for another aggregate anyway tells more quickly whether it is missing. */
static void count_decoded_fields(Grouping *grouping) {
    for (size_t i = 0; i < grouping->count; i++) {
        const Expr *field = counted_field(&grouping->aggregates[i]);
        for (size_t k = 0; field && k < grouping->count; k++) {
            const Expr *other = grouping->aggregates[k].input;
            if (other && expr_is_field(other) && !type_is_text(other->type) && other->table == field->table &&
                other->column == field->column)
                grouping->aggregates[i].input = other;
        }
    }
}

Node *plan_totals(Plan *plan, Node *input, TotalsPlan totals) {
    if (!input) return nullptr;
    count_decoded_fields(&totals.grouping);
    bool are_plain = true;
    for (size_t i = 0; i < totals.grouping.count; i++)
        are_plain &= is_plain(&totals.grouping.aggregates[i]);
    if (are_plain) return add_aggregate_node(plan, input, totals);
    Planner planner = {plan, &plan->pool, plan->pool.env, .label = totals.label};
    if (!plan_branches(&planner, input, &totals.grouping)) return nullptr;
    totals.grouping = planner.branches->grouping;
    return add_aggregate_node(plan, planner.branches->node, totals);
}
