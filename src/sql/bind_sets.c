/* `values`, and the set operations. */
#include <assert.h>

#include "sql/binding.h"

/* ---- values ---- */

static bool bind_cell(Clause *clause, const Syntax *syntax, Exprs *cells) {
    Binder binder = binder_in(clause);
    const Expr *value = bind_expression(&binder, syntax);
    Exprs columns = {};
    TRY(list_columns(clause->block->around.algebra, value, &columns));
    if (columns.count || clause->block->on_rows.count)
        return refuse_at(&clause->block->around, syntax->span,
                         "a column or a subquery in values is not supported: write select and union all");
    return exprs_add(binder.scope.env, cells, value);
}

/* Twice, since the last cell may change the type of the first. Returns a cell of the column's type. */
static const Expr *unify_cells(Binder *binder, const Query *query, const Exprs *cells, size_t column) {
    size_t width = query->rows[0].count;
    Operand model = {cells->items[column], query->rows[0].items[column]};
    for (int round = 0; round < 2; round++)
        for (size_t row = 0; row < query->row_count; row++) {
            Operand cell = {cells->items[row * width + column], query->rows[row].items[column]};
            if (round) model.expr = storable(binder->clause->block->around.algebra, model.expr);
            bool are_null = model.expr && model.expr->type == TYPE_NULL && cell.expr->type == TYPE_NULL;
            if (!are_null && (!model.expr || !unify_set_column(binder, cell.syntax, &model, &cell)))
                return nullptr;
            if (round) cells->items[row * width + column] = cell.expr;
        }
    return model.expr;
}

/* The constant null if the column holds nothing else, since it may yet meet any type. */
static const Expr *only_nulls(const Query *query, const Exprs *cells, size_t column) {
    for (size_t i = column; i < cells->count; i += query->rows[0].count)
        if (cells->items[i]->type != TYPE_NULL) return nullptr;
    return cells->items[column];
}

bool bind_values(const Surroundings *around, const Query *query, BoundTable *result) {
    Env *env = env_around(around);
    QueryBlock block = {.around = *around};
    Clause clause = {&block, .name = "values"};
    Binder binder = binder_in(&clause);
    Relation values = {RELATION_VALUES, .row_count = query->row_count};
    for (size_t row = 0; row < query->row_count; row++)
        for (size_t i = 0; i < query->rows[row].count; i++)
            TRY(bind_cell(&clause, query->rows[row].items[i], &values.values));
    assert(values.values.items); /* the grammar demands a cell */
    for (size_t i = 0; i < query->rows[0].count; i++) {
        const Expr *null = only_nulls(query, &values.values, i);
        const Expr *model = unify_cells(&binder, query, &values.values, i);
        NamedColumn column = {.name = env_print(env, "col%zu", i),
                              .value = expr_derived_from(pool_of(&binder), model)};
        TRY(column.name && exprs_add(env, &values.columns, column.value));
        if (null) column.value = null;
        TRY(columns_add(env, &result->columns, column));
    }
    result->rows = relation_new(around->algebra, values);
    return result->rows != nullptr;
}

/* ---- Set operations ---- */

#define SIMILAR_SIZE 3.0 /* as a ratio of rows */

typedef struct {
    Relation *rows;
    Exprs values;
} SetSide;

static bool unify_sides(const Surroundings *around, const Query *query, const BoundTable *tables,
                        SetSide *sides) {
    size_t width = tables[0].columns.count;
    if (tables[1].columns.count != width)
        return refuse_at(around, query->right->span,
                         "this query gives %zu column%s, but the one before it %zu", tables[1].columns.count,
                         tables[1].columns.count == 1 ? "" : "s", width);
    QueryBlock block = {.around = *around};
    Clause clause = {&block, .name = "a set operation"};
    Binder binder = binder_in(&clause);
    for (size_t i = 0; i < width; i++) {
        const ItemList *select = &query->right->select;
        Syntax whole = {SYNTAX_SUBQUERY, .span = select->count == width ? select->items[i].expression->span
                                                                        : query->right->span};
        Operand a = {tables[0].columns.items[i].value, &whole},
                b = {tables[1].columns.items[i].value, &whole};
        if (b.expr->type == TYPE_NULL) a.expr = storable(around->algebra, a.expr);
        TRY(a.expr && unify_set_column(&binder, &whole, &a, &b));
        TRY(exprs_add(binder.scope.env, &sides[0].values, a.expr) &&
            exprs_add(binder.scope.env, &sides[1].values, b.expr));
    }
    return true;
}

static bool unite(Algebra *algebra, SetSide *left, const SetSide *right) {
    Relation both = {RELATION_UNION, left->rows, right->rows, .values = left->values,
                     .right_values = right->values};
    for (size_t i = 0; i < left->values.count; i++)
        TRY(exprs_add(
            algebra->env, &both.columns,
            expr_derived_from_both(&algebra->plan->pool, left->values.items[i], right->values.items[i])));
    *left = (SetSide){relation_new(algebra, both), both.columns};
    return left->rows != nullptr;
}

/* Groups the rows of both sides together, and keeps the groups that have rows of the wanted sides. All ranks
 * share that work, but a join could drop most of a far larger side as soon as it is read. */
static bool group_sides(Algebra *algebra, bool intersects, SetSide *sides) {
    Env *env = algebra->env;
    ExprPool *pool = &algebra->plan->pool;
    const Expr *left_tag = expr_whole_number(pool, 0), *right_tag = expr_whole_number(pool, 1),
               *tag = expr_derived(pool, TYPE_NUMBER);
    Relation both = {RELATION_UNION, sides[0].rows, sides[1].rows, .values = sides[0].values,
                     .right_values = sides[1].values};
    Relation groups = {RELATION_AGGREGATE, .label = "the rows of both sides"};
    TRY(exprs_add_derived(pool, &both.columns, &both.values) &&
        exprs_add_all(env, &groups.grouping.keys, &both.columns) &&
        exprs_add_derived(pool, &groups.columns, &both.columns));
    TRY(exprs_add(env, &both.values, left_tag) && exprs_add(env, &both.right_values, right_tag) &&
        exprs_add(env, &both.columns, tag) && (groups.input = relation_new(algebra, both)));
    const Expr *last = aggregate_result(pool, &groups.grouping, aggregate_find("max", tag), tag);
    const Expr *condition =
        intersects
            ? EXPR_CALL_OF(pool, "<",
                           aggregate_result(pool, &groups.grouping, aggregate_find("min", tag), tag), last)
            : EXPR_CALL_OF(pool, "<", last, right_tag);
    Predicates wanted = {};
    TRY(condition &&
        predicates_add(algebra, &wanted, condition,
                       intersects ? "both sides have the row" : "only the first side has the row"));
    sides[0] = (SetSide){relation_filter(algebra, relation_new(algebra, groups), wanted), groups.columns};
    return sides[0].rows != nullptr;
}

/* With `all`, the nth copy of a row meets only the nth on the other side. */
static bool compare_sets(Algebra *algebra, const Query *query, SetSide *sides) {
    double ratio = sides[0].rows->rows / sides[1].rows->rows;
    if (query->is_distinct && ratio < SIMILAR_SIZE && ratio > 1 / SIMILAR_SIZE)
        return group_sides(algebra, query->kind == QUERY_INTERSECT, sides);
    Exprs keys[2] = {};
    Predicates on = {};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        TRY(exprs_add_all(algebra->env, &keys[i], &sides[i].values));
        if (query->is_distinct) continue;
        const Expr *number = nullptr;
        TRY(sides[i].rows = relation_number(algebra, sides[i].rows, keys[i], (SortKeys){}, &number));
        TRY(exprs_add(algebra->env, &keys[i], number));
    }
    TRY(predicates_add_not_distinct(algebra, &on, &keys[0], &keys[1]));
    on.items[0].text = "the rows agree";
    sides[0].rows = relation_join(algebra, query->kind == QUERY_INTERSECT ? MPJOIN_SEMI : MPJOIN_ANTI,
                                  sides[0].rows, sides[1].rows, on);
    return sides[0].rows != nullptr;
}

bool bind_set_operation(const Surroundings *around, const Query *query, BoundTable *result) {
    Algebra *algebra = around->algebra;
    BoundTable tables[2];
    TRY(bind_query(around, query->left, &tables[0]) && bind_query(around, query->right, &tables[1]));
    SetSide sides[] = {{.rows = tables[0].rows}, {.rows = tables[1].rows}};
    TRY(unify_sides(around, query, tables, sides));
    TRY(query->kind == QUERY_UNION ? unite(algebra, &sides[0], &sides[1])
                                   : compare_sets(algebra, query, sides));
    if (query->is_distinct) {
        TRY(sides[0].rows = relation_distinct(algebra, sides[0].rows, sides[0].values));
        sides[0].values = sides[0].rows->columns;
    }
    *result = (BoundTable){sides[0].rows, tables[0].columns};
    for (size_t i = 0; i < sides[0].values.count; i++) {
        NamedColumn *column = &result->columns.items[i];
        const NamedColumn *second = &tables[1].columns.items[i];
        /* A column of nulls alone may yet meet any type. */
        if (column->value->type != TYPE_NULL || second->value->type != TYPE_NULL)
            column->value = sides[0].values.items[i];
        column->is_count &= second->is_count;
    }
    return true;
}
