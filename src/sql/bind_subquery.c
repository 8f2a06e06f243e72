/* Subqueries in expressions. Each becomes a join that supplies its value, or in `where` one that only
 * filters. */
#include "sql/binding.h"

#include "base/list.h"

static Algebra *algebra_of(const Binder *binder) {
    return binder->clause->block->around.algebra;
}

/* The order of its rows shows only through a limit. */
static bool bind_inner(Binder *binder, const Syntax *syntax, BoundTable *inner) {
    Surroundings around = binder->clause->block->around;
    around.outer = binder->clause;
    TRY(bind_query(&around, syntax->query, inner));
    if (inner->rows->kind == RELATION_SORT && !sort_is_limited(&inner->rows->sort))
        inner->rows = inner->rows->input;
    if (syntax->kind == SYNTAX_EXISTS || inner->columns.count == 1) return true;
    return refuse_at(&around, syntax->query->span, "the subquery must give one column, and not %zu",
                     inner->columns.count);
}

static bool add_subquery(Binder *binder, Subquery subquery) {
    Clause *clause = binder->clause;
    Subqueries *waiting = clause->is_on_groups ? &clause->block->on_groups : &clause->block->on_rows;
    return subquery.rows && LIST_APPEND(binder->scope.env, waiting->items, waiting->count, subquery);
}

static const Expr *total_of(Binder *binder, Relation *totals, const char *name, const Expr *input) {
    return aggregate_result(pool_of(binder), &totals->grouping, aggregate_find(name, input), input);
}

static const Expr *negation(ExprPool *pool, const Expr *condition) {
    return EXPR_CALL_OF(pool, "not", condition);
}

/* ---- One value ---- */

static const Expr *bind_scalar(Binder *binder, const Syntax *syntax) {
    Algebra *algebra = algebra_of(binder);
    BoundTable inner;
    if (!bind_inner(binder, syntax, &inner)) return nullptr;
    const Expr *value = inner.columns.items[0].value;
    Subquery subquery = {inner.rows, .how = MPJOIN_LEFT};
    mark_may_be_absent(binder->plan, value);
    if (inner.rows->kind == RELATION_VALUES && inner.rows->row_count == 1 && !inner.rows->columns.count)
        return value;
    if (!relation_is_one_total(inner.rows)) {
        Relation totals = {RELATION_AGGREGATE, .input = inner.rows, .label = "the subquery's one row"};
        const Expr *count = total_of(binder, &totals, "count", nullptr);
        if (value->type != TYPE_NULL) value = total_of(binder, &totals, "any value", value);
        const Expr *check = bind_call(binder, function_next(nullptr, "at most one"), &count, syntax);
        if (!predicates_append(algebra, &subquery.checks,
                               (Predicate){check, "the subquery has one row at most"}))
            return nullptr;
        subquery.rows = relation_new(algebra, totals);
    }
    return add_subquery(binder, subquery) ? value : nullptr;
}

/* ---- exists and in ---- */

typedef struct {
    Subquery subquery;
    const Expr *sought, *candidate; /* of `in`: its operand, and the subquery's column */
    const Expr *equality;
} Search;

static bool bind_search(Binder *binder, const Syntax *syntax, Search *search) {
    BoundTable inner;
    *search = (Search){};
    if (syntax->kind == SYNTAX_IN_QUERY)
        TRY(search->sought = bind_expression(binder, syntax->arguments.items[0]));
    TRY(bind_inner(binder, syntax, &inner));
    search->subquery.rows = inner.rows;
    if (!search->sought) return true;
    search->candidate = inner.columns.items[0].value;
    Syntax column = {SYNTAX_SUBQUERY, .span = syntax->query->span};
    search->equality = bind_equality(binder, syntax, (Operand){search->sought, syntax->arguments.items[0]},
                                     (Operand){search->candidate, &column});
    const char *text = env_print(binder->scope.env, "%s is in the subquery",
                                 span_text(binder->scope.env, syntax->arguments.items[0]->span));
    return predicates_add(algebra_of(binder), &search->subquery.on, search->equality, text);
}

/* Whether a row of the subquery is found. */
static const Expr *add_mark(Binder *binder, Subquery subquery) {
    ExprPool *pool = pool_of(binder);
    Relation marked = {RELATION_PROJECT, .input = subquery.rows};
    if (!exprs_add(pool->env, &marked.values, expr_whole_number(pool, 1)) ||
        !exprs_add(pool->env, &marked.columns, expr_derived(pool, TYPE_NUMBER)))
        return nullptr;
    subquery.rows = relation_new(algebra_of(binder), marked);
    subquery.how = MPJOIN_LEFT;
    subquery.takes_one_partner = true;
    return add_subquery(binder, subquery)
               ? negation(pool, EXPR_CALL_OF(pool, "is null", marked.columns.items[0]))
               : nullptr;
}

/* Whether the value makes the search's equality unknown. */
static const Expr *is_unknown(Binder *binder, const Search *search, const Expr *value) {
    assert(value && search->equality); /* the search is that of `in` */
    bool is_key = value->type == TYPE_FIELD && expr_calls(search->equality, "same key");
    value = is_key ? EXPR_CALL_OF(pool_of(binder), "same key", value, value)
                   : storable(algebra_of(binder), value);
    return EXPR_CALL_OF(pool_of(binder), "is null", value);
}

/* Whether a value that is not found might have been: the subquery has a NULL, or has rows and the value is
 * NULL. */
static const Expr *add_doubt(Binder *binder, const Search *search) {
    ExprPool *pool = pool_of(binder);
    Relation totals = {RELATION_AGGREGATE, .input = search->subquery.rows,
                       .label = "whether the subquery has a NULL"};
    const Expr *unknown = is_unknown(binder, search, search->candidate);
    const Expr *has_null =
        unknown ? total_of(binder, &totals, "max", unknown) : nullptr; /* NULL for no rows */
    if (!add_subquery(binder, (Subquery){relation_new(algebra_of(binder), totals), .how = MPJOIN_LEFT}))
        return nullptr;
    return EXPR_CALL_OF(pool, "and", negation(pool, EXPR_CALL_OF(pool, "is null", has_null)),
                        EXPR_CALL_OF(pool, "or", has_null, is_unknown(binder, search, search->sought)));
}

/* For the value and for the doubt. A subquery that is correlated is bound again, since unnesting changes it.
 */
static bool bind_search_twice(Binder *binder, const Syntax *syntax, Search *search, Search *again) {
    TRY(bind_search(binder, syntax, search));
    if (search->subquery.rows->free.count) return bind_search(binder, syntax, again);
    search->subquery.rows = relation_share(algebra_of(binder), search->subquery.rows);
    *again = *search;
    return true;
}

/* As a filter it is an anti join, and the condition that there is no doubt. */
static const Expr *bind_not_in(Binder *binder, const Syntax *syntax) {
    Search search, again;
    if (!bind_search_twice(binder, syntax, &search, &again)) return nullptr;
    search.subquery.how = MPJOIN_ANTI;
    return add_subquery(binder, search.subquery) ? negation(pool_of(binder), add_doubt(binder, &again))
                                                 : nullptr;
}

static const Expr *bind_in(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Search search, again;
    if (!bind_search_twice(binder, syntax, &search, &again)) return nullptr;
    const Expr *is_found = add_mark(binder, search.subquery);
    const Expr *doubt = is_found ? add_doubt(binder, &again) : nullptr;
    return EXPR_CALL_OF(pool, "or", is_found,
                        EXPR_CALL_OF(pool, "and", doubt, expr_constant(pool, TYPE_BOOLEAN, (Cell){})));
}

const Expr *bind_subquery(Binder *binder, const Syntax *syntax) {
    if (syntax->kind == SYNTAX_SUBQUERY) return bind_scalar(binder, syntax);
    if (syntax->kind == SYNTAX_IN_QUERY) return bind_in(binder, syntax);
    Search search;
    return bind_search(binder, syntax, &search) ? add_mark(binder, search.subquery) : nullptr;
}

/* ---- Joining them ---- */

static bool reads_any(Algebra *algebra, const Subquery *subquery, const Exprs *columns, bool *reads) {
    Exprs read = {};
    TRY(subquery_list_columns(algebra, subquery, &read));
    for (size_t i = 0; i < read.count; i++)
        *reads |= exprs_contain(columns, read.items[i]);
    return true;
}

/* Once one must wait, so must the later ones, which may read its value. */
Relation *join_subqueries(Algebra *algebra, Relation *rows, Subqueries *subqueries, const Exprs *later) {
    Subqueries all = *subqueries;
    bool must_wait = false;
    subqueries->count = 0;
    for (size_t i = 0; rows && i < all.count; i++) {
        if (later && !reads_any(algebra, &all.items[i], later, &must_wait)) return nullptr;
        if (must_wait)
            subqueries->items[subqueries->count++] = all.items[i];
        else
            rows = join_subquery(algebra, rows, all.items[i]);
    }
    if (!subqueries->count) subqueries->items = nullptr;
    return rows;
}

/* ---- where ---- */

/* One operand of its chain of `and`. */
typedef struct {
    Subqueries subqueries;
    Predicates predicates;
} Term;

static bool bind_term(Clause *clause, const Syntax *syntax, Term *term) {
    Binder binder = binder_in(clause);
    Env *env = binder.scope.env;
    bool is_negated = syntax_calls(syntax, "not");
    const Syntax *inner = is_negated ? syntax->arguments.items[0] : syntax;
    Search search;
    if (inner->kind == SYNTAX_EXISTS || syntax->kind == SYNTAX_IN_QUERY) {
        TRY(bind_search(&binder, inner, &search));
        search.subquery.how = is_negated ? MPJOIN_ANTI : MPJOIN_SEMI;
        TRY(add_subquery(&binder, search.subquery));
    } else {
        const char *text =
            env_print(env, syntax_calls(syntax, "or") ? "(%s)" : "%s", span_text(env, syntax->span));
        const Expr *condition =
            inner->kind == SYNTAX_IN_QUERY ? bind_not_in(&binder, inner) : bind_condition(&binder, syntax);
        TRY(predicates_add(algebra_of(&binder), &term->predicates, condition, text));
    }
    term->subqueries = clause->block->on_rows;
    clause->block->on_rows = (Subqueries){};
    return true;
}

static bool bind_terms(Clause *clause, const Syntax *syntax, Buffer *terms) {
    if (syntax_calls(syntax, "and"))
        return bind_terms(clause, syntax->arguments.items[0], terms) &&
               bind_terms(clause, syntax->arguments.items[1], terms);
    Term term = {};
    return bind_term(clause, syntax, &term) &&
           buffer_append(env_around(&clause->block->around), terms, &term, sizeof term);
}

/* Moves to `early` the predicates that can come before all subqueries. Unnesting may compute the rows so far
 * on their own, and they must not be a product then. */
static bool take_early(Algebra *algebra, const Relation *rows, Term *term, bool follows_subquery,
                       Predicates *early) {
    if (follows_subquery)
        return predicates_take(algebra, &term->predicates, condition_is_safe_on, rows, early);
    TRY(predicates_append_all(algebra, early, &term->predicates));
    term->predicates = (Predicates){};
    return true;
}

bool bind_where(Clause *clause, const Syntax *condition) {
    Algebra *algebra = clause->block->around.algebra;
    Relation **rows = &clause->block->from.rows;
    Buffer list = {};
    TRY(bind_terms(clause, condition, &list));
    Term *terms = (Term *)list.data, *end = terms + list.size / sizeof(Term);
    Predicates early = {};
    bool follows_subquery = false;
    for (Term *term = terms; term < end; term++) {
        follows_subquery |= term->subqueries.count != 0;
        TRY(take_early(algebra, *rows, term, follows_subquery, &early));
    }
    *rows = relation_filter(algebra, *rows, early);
    for (Term *term = terms; term < end; term++)
        *rows = relation_filter(algebra, join_subqueries(algebra, *rows, &term->subqueries, nullptr),
                                term->predicates);
    return *rows != nullptr;
}
