/* Pushes predicates through totals, windows, sorts and unions, as far as the rows that they drop change no
 * others. */
#include "sql/optimize.h"

/* A ConditionTest. Totals without keys have their row whatever is dropped, so not even a constant passes. */
static bool reads_only(const void *context, const Expr *, const Exprs *columns) {
    const Exprs *allowed = context;
    for (size_t i = 0; i < columns->count; i++)
        if (!exprs_contain(allowed, columns->items[i])) return false;
    return allowed->count;
}

/* Optimizes an input whose `values` the predicates know as `columns`. A value that can fail must not be
 * moved. */
static Relation *optimize_renamed(Algebra *algebra, Relation *input, const Predicates *predicates,
                                  const Exprs *columns, const Exprs *values) {
    Predicates below = {}, failing = {};
    for (size_t i = 0; i < predicates->count; i++) {
        const Expr *condition = substitute(algebra, predicates->items[i].condition, columns, values);
        if (!condition || !predicates_add(algebra, condition->can_fail ? &failing : &below, condition,
                                          predicates->items[i].text))
            return nullptr;
    }
    return relation_filter(algebra, optimize(algebra, input, below), failing);
}

/* The largest whole number that passes a test such as rank <= 3; 0 if the predicate sets no such bound. */
static uint64_t bound_on(const Expr *column, const Expr *condition) {
    if (condition->kind != EXPR_CALL ||
        (condition->operands[0] != column && condition->operands[1] != column))
        return 0;
    bool is_first = condition->operands[0] == column;
    const Expr *bound = condition->operands[is_first];
    bool is_strict = expr_calls(condition, is_first ? "<" : ">");
    if (!is_strict && !expr_calls(condition, is_first ? "<=" : ">=") && !expr_calls(condition, "=")) return 0;
    return expr_is_whole_number(bound) && (int64_t)bound->constant.low > 0 ? bound->constant.low - is_strict
                                                                           : 0;
}

static void limit_ranks(WindowPlan *window, const Predicates *predicates) {
    WindowFunction function = window->calls[0].function;
    if (window->count != 1 || (function != WINDOW_ROW_NUMBER && function != WINDOW_RANK)) return;
    for (size_t i = 0; i < predicates->count && !window->most_rank; i++)
        window->most_rank = bound_on(window->calls[0].column, predicates->items[i].condition);
}

static Relation *optimize_shared(Algebra *algebra, Relation *shared) {
    if (!shared->optimized)
        shared->optimized = relation_share(algebra, optimize(algebra, shared->input, (Predicates){}));
    return shared->optimized;
}

/* `predicates` keeps those that stay above it. */
static Relation *optimize_inputs(Algebra *algebra, Relation relation, Predicates *predicates) {
    Predicates below = {};
    switch (relation.kind) {
    case RELATION_AGGREGATE:
        if (!predicates_take(algebra, predicates, reads_only, &relation.columns, &below)) return nullptr;
        relation.input =
            optimize_renamed(algebra, relation.input, &below, &relation.columns, &relation.grouping.keys);
        return number_wide_keys(algebra, relation_new(algebra, relation));
    case RELATION_UNION:
        if (!predicates_take(algebra, predicates, reads_only, &relation.columns, &below)) return nullptr;
        relation.input =
            optimize_renamed(algebra, relation.input, &below, &relation.columns, &relation.values);
        relation.right =
            optimize_renamed(algebra, relation.right, &below, &relation.columns, &relation.right_values);
        return relation_new(algebra, relation);
    case RELATION_WINDOW:
        limit_ranks(&relation.window, predicates);
        if (!predicates_take(algebra, predicates, reads_only, &relation.window.partition, &below))
            return nullptr;
        break;
    case RELATION_SORT:
        if (sort_is_limited(&relation.sort)) break;
        below = *predicates;
        *predicates = (Predicates){};
        break;
    default: break;
    }
    relation.input = optimize(algebra, relation.input, below);
    if (relation.right) relation.right = optimize(algebra, relation.right, (Predicates){});
    return relation_new(algebra, relation);
}

Relation *optimize(Algebra *algebra, Relation *relation, Predicates predicates) {
    if (env_failed(algebra->env)) return nullptr;
    if (is_join_tree(relation)) return order_joins(algebra, relation, predicates);
    if (relation->kind == RELATION_SCAN) return filter_scan(algebra, relation, predicates);
    if (relation->kind == RELATION_SHARED)
        relation = optimize_shared(algebra, relation);
    else if (relation->input)
        relation = optimize_inputs(algebra, *relation, &predicates);
    return relation_filter(algebra, relation, predicates);
}
