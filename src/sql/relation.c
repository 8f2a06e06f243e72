#include "sql/relation.h"

#include "sql/estimate.h"

/* Nested `with` tables and subqueries can double a plan at each level. */
enum { MAX_RELATIONS = 20000 };

/* ---- What a relation supplies and reads ---- */

static bool supplies_itself(const Relation *relation, const Expr *column) {
    if (column->kind == EXPR_STORED)
        return relation->kind == RELATION_SCAN && relation->table == column->table;
    for (size_t i = 0; i < relation->grouping.count; i++)
        if (relation->grouping.aggregates[i].state == column) return true;
    for (size_t i = 0; i < relation->window.count; i++)
        if (relation->window.calls[i].column == column) return true;
    return exprs_contain(&relation->columns, column);
}

bool relation_supplies(const Relation *relation, const Expr *column) {
    for (; relation; relation = relation->input) {
        if (supplies_itself(relation, column)) return true;
        if (relation->kind == RELATION_AGGREGATE || relation->kind == RELATION_UNION || relation->hides_input)
            break;
        if (relation->right && !join_only_filters(relation->how) &&
            relation_supplies(relation->right, column))
            return true;
    }
    return false;
}

bool relation_supplies_any(const Relation *relation, const Exprs *columns) {
    for (size_t i = 0; i < columns->count; i++)
        if (relation_supplies(relation, columns->items[i])) return true;
    return false;
}

bool relation_supplies_all(const Relation *relation, const Exprs *columns) {
    for (size_t i = 0; i < columns->count; i++)
        if (!relation_supplies(relation, columns->items[i])) return false;
    return true;
}

/* The places in a relation that hold an expression which it reads. */
typedef struct {
    Algebra *algebra;
    Exprs *columns;         /* if set, gets their columns */
    const Exprs *from, *to; /* else they are substituted */
} Places;

static bool visit(const Places *places, const Expr **place) {
    if (!*place) return true;
    if (places->columns) return list_columns(places->algebra, *place, places->columns);
    *place = substitute(places->algebra, *place, places->from, places->to);
    return *place != nullptr;
}

static bool visit_list(const Places *places, const Exprs *list) {
    for (size_t i = 0; i < list->count; i++)
        TRY(visit(places, &list->items[i]));
    return true;
}

static bool visit_keys(const Places *places, const SortKeys *keys) {
    for (size_t i = 0; i < keys->count; i++)
        TRY(visit(places, &keys->items[i].value));
    return true;
}

static bool visit_all(const Places *places, const Relation *relation) {
    const Grouping *grouping = &relation->grouping;
    const WindowPlan *window = &relation->window;
    for (size_t i = 0; i < relation->predicates.count; i++)
        TRY(visit(places, &relation->predicates.items[i].condition));
    for (size_t i = 0; i < grouping->count; i++)
        TRY(visit(places, &grouping->aggregates[i].input) &&
            visit_keys(places, &grouping->aggregates[i].order));
    for (size_t i = 0; i < window->count; i++)
        TRY(visit(places, &window->calls[i].input) && visit(places, &window->calls[i].fallback));
    return visit_list(places, &relation->values) && visit_list(places, &relation->right_values) &&
           visit_list(places, &grouping->keys) && visit_list(places, &window->partition) &&
           visit_keys(places, &window->order) && visit_keys(places, &relation->sort.keys);
}

bool relation_substitute(Algebra *algebra, Relation *relation, const Exprs *from, const Exprs *to) {
    return visit_all(&(Places){algebra, .from = from, .to = to}, relation);
}

static bool add_free(Algebra *algebra, Relation *relation, const Exprs *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        const Expr *column = columns->items[i];
        if (!relation_supplies(relation->input, column) && !relation_supplies(relation->right, column))
            TRY(list_columns(algebra, column, &relation->free));
    }
    return true;
}

static bool find_free_columns(Algebra *algebra, Relation *relation) {
    Exprs read = {};
    relation->free = (Exprs){};
    TRY(visit_all(&(Places){algebra, .columns = &read}, relation) && add_free(algebra, relation, &read));
    env_free(algebra->env, read.items);
    if (relation->input) TRY(add_free(algebra, relation, &relation->input->free));
    if (relation->right) TRY(add_free(algebra, relation, &relation->right->free));
    return true;
}

/* ---- Constructors ---- */

Relation *relation_new(Algebra *algebra, Relation relation) {
    if (env_failed(algebra->env)) return nullptr;
    if (++algebra->relation_count > MAX_RELATIONS) {
        env_record(algebra->env, MPJOIN_BAD_USAGE,
                   "the query is too large: its plan would have over 20,000 steps");
        return nullptr;
    }
    Relation *kept = env_alloc(algebra->env, sizeof *kept);
    if (!kept) return nullptr;
    *kept = relation;
    kept->rows = estimate_relation(algebra->plan, kept);
    return find_free_columns(algebra, kept) ? kept : nullptr;
}

Relation *relation_filter(Algebra *algebra, Relation *input, Predicates predicates) {
    if (!predicates.count) return input;
    return relation_new(algebra, (Relation){RELATION_FILTER, .input = input, .predicates = predicates});
}

Relation *relation_join(Algebra *algebra, mpjoin_how how, Relation *left, Relation *right, Predicates on) {
    return relation_new(algebra, (Relation){RELATION_JOIN, left, right, .predicates = on, .how = how});
}

Relation *relation_share(Algebra *algebra, Relation *input) {
    if (input && input->kind == RELATION_SHARED) return input;
    return relation_new(algebra, (Relation){RELATION_SHARED, .input = input});
}

Relation *relation_rename(Algebra *algebra, Relation *input, Exprs values) {
    Relation renamed = {RELATION_PROJECT, .input = input, .hides_input = true};
    ExprPool *pool = &algebra->plan->pool;
    if (!exprs_add_all(algebra->env, &renamed.values, &values)) return nullptr;
    for (size_t i = 0, reading = pool->derived + 1; i < values.count; i++)
        if (!exprs_add(algebra->env, &renamed.columns, expr_derived_in(pool, values.items[i], reading)))
            return nullptr;
    return relation_new(algebra, renamed);
}

Relation *relation_distinct(Algebra *algebra, Relation *input, Exprs values) {
    Relation groups = {RELATION_AGGREGATE, .input = input, .label = "the distinct rows"};
    if (!exprs_add_all(algebra->env, &groups.grouping.keys, &values) ||
        !exprs_add_derived(&algebra->plan->pool, &groups.columns, &values))
        return nullptr;
    return relation_new(algebra, groups);
}

Relation *relation_number(Algebra *algebra, Relation *input, Exprs partition, SortKeys order,
                          const Expr **number) {
    WindowPlan window = {.order = order, .label = "row_number()"};
    if (!exprs_add_all(algebra->env, &window.partition, &partition)) return nullptr;
    *number = window_add(&algebra->plan->pool, &window, (WindowCall){.function = WINDOW_ROW_NUMBER});
    return relation_new(algebra, (Relation){RELATION_WINDOW, .input = input, .window = window});
}
