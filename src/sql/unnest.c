/* There are two ways, after Neumann and Kemper, "Unnesting Arbitrary Queries".
 *
 * Most subqueries depend on the outer row only in filters, which are pulled up to become the join's
 * condition. An aggregate, a window or a limit on the way is then taken per value of the inner side of each
 * equality.
 *
 * Any other is computed once for its domain, the distinct values of the outer columns that it reads. The
 * domain is pushed down to where nothing depends on them, each relation above reads the domain's columns in
 * their place, and the result is joined back by those.
 */
#include "sql/unnest.h"

#include <assert.h>

typedef struct {
    const Relation *shared;
    Relation *rows;
    Exprs domain;
} PushedShare;

typedef struct {
    Algebra *algebra;
    const Relation *outer;
    bool is_stuck;       /* a filter cannot be pulled up */
    Exprs outer_columns; /* that the subquery reads */
    Relation *domain;    /* shared; its input's columns stand for those */
    Buffer pushed;       /* of PushedShare */
} Unnesting;

static bool depends(const Unnesting *work, const Relation *relation) {
    return relation_supplies_any(work->outer, &relation->free);
}

/* ---- Taking a relation per value of some keys ---- */

/* Adds the keys to an aggregate, and sets `columns` to those that stand for them. */
static bool group_by_keys(Algebra *algebra, Relation *aggregate, const Exprs *keys, Exprs *columns) {
    Exprs all_keys = {}, all_columns = {};
    *columns = (Exprs){};
    TRY(exprs_add_derived(&algebra->plan->pool, columns, keys));
    TRY(exprs_add_all(algebra->env, &all_keys, &aggregate->grouping.keys) &&
        exprs_add_all(algebra->env, &all_keys, keys));
    TRY(exprs_add_all(algebra->env, &all_columns, &aggregate->columns) &&
        exprs_add_all(algebra->env, &all_columns, columns));
    aggregate->grouping.keys = all_keys;
    aggregate->columns = all_columns;
    return true;
}

static Relation *limit_per_key(Algebra *algebra, const Relation *sort, const Exprs *keys) {
    ExprPool *pool = &algebra->plan->pool;
    const SortPlan *plan = &sort->sort;
    if (!sort_is_limited(plan)) return sort->input;
    const Expr *number = nullptr;
    Relation *numbered = relation_number(algebra, sort->input, *keys, plan->keys, &number);
    Predicates range = {};
    if (plan->offset)
        predicates_add(algebra, &range,
                       EXPR_CALL_OF(pool, ">", number, expr_whole_number(pool, (int64_t)plan->offset)),
                       "the offset is passed");
    if (plan->limit != UINT64_MAX)
        predicates_add(
            algebra, &range,
            EXPR_CALL_OF(pool, "<=", number, expr_whole_number(pool, (int64_t)(plan->offset + plan->limit))),
            "the limit is not reached");
    return env_failed(algebra->env) ? nullptr : relation_filter(algebra, numbered, range);
}

/* Of an aggregate, a window or a sort. `keys` become the values that stand for them afterwards. */
static Relation *take_per_key(Algebra *algebra, Relation relation, Exprs *keys) {
    if (relation.kind == RELATION_SORT) return limit_per_key(algebra, &relation, keys);
    Exprs given = *keys, partition = {};
    if (relation.kind == RELATION_AGGREGATE)
        return group_by_keys(algebra, &relation, &given, keys) ? relation_new(algebra, relation) : nullptr;
    if (!exprs_add_all(algebra->env, &partition, &relation.window.partition) ||
        !exprs_add_all(algebra->env, &partition, keys))
        return nullptr;
    relation.window.partition = partition;
    return relation_new(algebra, relation);
}

/* Joins totals that had no keys, and now have some. A row without a group gets the totals of no rows: NULL,
 * or a count of 0. */
static Relation *join_totals(Algebra *algebra, Relation *left, Relation totals, Predicates on) {
    ExprPool *pool = &algebra->plan->pool;
    Relation counts = {.kind = RELATION_PROJECT};
    for (Aggregate *total = totals.grouping.aggregates;
         total < totals.grouping.aggregates + totals.grouping.count; total++) {
        if (!(total->function->traits & ZERO_IF_EMPTY)) continue;
        if (!exprs_add(algebra->env, &counts.columns, total->state)) return nullptr;
        total->state = expr_derived(pool, total->state->type);
        if (!exprs_add(algebra->env, &counts.values,
                       EXPR_CALL_OF(pool, "coalesce", total->state, expr_whole_number(pool, 0))))
            return nullptr;
    }
    counts.input = relation_join(algebra, MPJOIN_LEFT, left, relation_new(algebra, totals), on);
    return counts.columns.count ? relation_new(algebra, counts) : counts.input;
}

/* ---- Pulling filters up. The relations stay as they are, in case it gets stuck. ---- */

static Relation *pull_up(Unnesting *work, Relation *relation, Predicates *pulled);

static Relation *get_stuck(Unnesting *work, Relation *relation) {
    work->is_stuck = true;
    return relation;
}

static bool is_correlated(const void *outer, const Expr *, const Exprs *columns) {
    return relation_supplies_any(outer, columns);
}

static bool pull_predicates(Unnesting *work, Predicates *own, Predicates *pulled) {
    return predicates_take(work->algebra, own, is_correlated, work->outer, pulled);
}

/* The inner sides of the predicates, which must all be equalities, or be about the outer row alone. */
static bool list_inner_keys(Unnesting *work, const Relation *inner, const Predicates *predicates,
                            Exprs *keys) {
    for (size_t i = 0; i < predicates->count; i++) {
        Equality key;
        Exprs columns = {};
        TRY(as_join_key(work->algebra, predicates->items[i].condition, inner, &key));
        TRY(key.right ? exprs_add(work->algebra->env, keys, key.right)
                      : list_columns(work->algebra, predicates->items[i].condition, &columns));
        work->is_stuck |= relation_supplies_any(inner, &columns);
    }
    work->is_stuck |= !keys->count;
    return true;
}

static Relation *pull_through_groups(Unnesting *work, Relation relation, Predicates *pulled) {
    Algebra *algebra = work->algebra;
    Predicates below = {};
    Exprs keys = {};
    relation.input = pull_up(work, relation.input, &below);
    if (!relation.input || !list_inner_keys(work, relation.input, &below, &keys)) return nullptr;
    if (work->is_stuck) return relation.input;
    Exprs columns = keys;
    Relation *result = take_per_key(algebra, relation, &columns);
    for (size_t i = 0; result && i < below.count; i++) {
        Predicate predicate = {substitute(algebra, below.items[i].condition, &keys, &columns),
                               below.items[i].text};
        if (!predicates_append(algebra, pulled, predicate)) return nullptr;
    }
    return result;
}

static Relation *pull_through_join(Unnesting *work, Relation join, Predicates *pulled) {
    join.input = pull_up(work, join.input, pulled);
    if (join.how == MPJOIN_INNER) {
        join.right = pull_up(work, join.right, pulled);
        if (!pull_predicates(work, &join.predicates, pulled)) return nullptr;
    }
    return relation_new(work->algebra, join);
}

/* The result may still depend on the outer row. */
static Relation *pull_up(Unnesting *work, Relation *relation, Predicates *pulled) {
    if (!depends(work, relation)) return relation;
    Relation copy = *relation;
    switch (copy.kind) {
    case RELATION_FILTER:
        copy.input = pull_up(work, copy.input, pulled);
        return pull_predicates(work, &copy.predicates, pulled)
                   ? relation_filter(work->algebra, copy.input, copy.predicates)
                   : nullptr;
    case RELATION_PROJECT:
        if (copy.hides_input) return get_stuck(work, relation);
        copy.input = pull_up(work, copy.input, pulled);
        return relation_new(work->algebra, copy);
    case RELATION_JOIN:
        return copy.how == MPJOIN_FULL ? get_stuck(work, relation) : pull_through_join(work, copy, pulled);
    case RELATION_AGGREGATE:
    case RELATION_WINDOW:
    case RELATION_SORT:
        return relation_is_one_total(relation) ? get_stuck(work, relation)
                                               : pull_through_groups(work, copy, pulled);
    default: return get_stuck(work, relation);
    }
}

/* ---- Pushing the domain down. It changes the relations' lists in place. ---- */

/* `domain` is set to the columns of the result that stand for the outer ones. */
static Relation *push_domain(Unnesting *work, Relation *relation, Exprs *domain);

static Relation *read_domain(Unnesting *work, Exprs *domain) {
    Relation *reading = relation_rename(work->algebra, work->domain, work->domain->input->columns);
    if (reading) *domain = reading->columns;
    return reading;
}

static bool use_domain(Unnesting *work, Relation *relation, const Exprs *domain) {
    return !env_failed(work->algebra->env) &&
           relation_substitute(work->algebra, relation, &work->outer_columns, domain);
}

/* A full join's rows have the domain on either side. */
static Relation *merge_domains(Algebra *algebra, Relation *join, Exprs *left, const Exprs *right) {
    Relation merged = {RELATION_PROJECT, .input = join};
    for (size_t i = 0; i < left->count; i++)
        if (!exprs_add(algebra->env, &merged.values,
                       EXPR_CALL_OF(&algebra->plan->pool, "first filled", left->items[i], right->items[i])))
            return nullptr;
    if (!exprs_add_derived(&algebra->plan->pool, &merged.columns, &merged.values)) return nullptr;
    *left = merged.columns;
    return relation_new(algebra, merged);
}

static Relation *push_into_join(Unnesting *work, Relation join, Exprs *domain) {
    bool goes_right = join.how == MPJOIN_FULL || depends(work, join.right);
    bool goes_left = join.how != MPJOIN_INNER || !goes_right || depends(work, join.input);
    Exprs right = {};
    if (goes_left) join.input = push_domain(work, join.input, domain);
    if (goes_right) join.right = push_domain(work, join.right, goes_left ? &right : domain);
    if (!use_domain(work, &join, domain)) return nullptr;
    if (right.count && !predicates_add_not_distinct(work->algebra, &join.predicates, domain, &right))
        return nullptr;
    Relation *joined = relation_new(work->algebra, join);
    return join.how == MPJOIN_FULL ? merge_domains(work->algebra, joined, domain, &right) : joined;
}

/* Makes a union, or a projection that hides its input, pass the domain on. */
static bool add_domain_columns(Algebra *algebra, Relation *relation, Exprs *domain) {
    Exprs columns = {};
    TRY(exprs_add_all(algebra->env, &relation->values, domain) &&
        exprs_add_derived(&algebra->plan->pool, &columns, domain));
    *domain = columns;
    return exprs_add_all(algebra->env, &relation->columns, domain);
}

static Relation *push_into_union(Unnesting *work, Relation both, Exprs *domain) {
    Exprs right = {};
    both.input = push_domain(work, both.input, domain);
    both.right = push_domain(work, both.right, &right);
    bool is_pushed = use_domain(work, &(Relation){.values = both.values}, domain) &&
                     use_domain(work, &(Relation){.values = both.right_values}, &right) &&
                     exprs_add_all(work->algebra->env, &both.right_values, &right) &&
                     add_domain_columns(work->algebra, &both, domain);
    return is_pushed ? relation_new(work->algebra, both) : nullptr;
}

/* It gets the domain once. At most one of its readers passes its columns on, so they cannot meet themselves.
 */
static Relation *push_into_shared(Unnesting *work, const Relation *shared, Exprs *domain) {
    for (size_t i = 0; i < work->pushed.size / sizeof(PushedShare); i++) {
        const PushedShare *known = (const PushedShare *)work->pushed.data + i;
        if (known->shared != shared) continue;
        *domain = known->domain;
        return known->rows;
    }
    Relation *rows = relation_share(work->algebra, push_domain(work, shared->input, domain));
    PushedShare pushed = {shared, rows, *domain};
    return buffer_append(work->algebra->env, &work->pushed, &pushed, sizeof pushed) ? rows : nullptr;
}

/* Totals without keys have a row for each value of the domain, even if no row is totalled. */
static Relation *push_into_one_total(Unnesting *work, Relation totals, Exprs *domain) {
    Exprs keys = *domain, columns;
    Predicates on = {};
    Relation *values = read_domain(work, domain);
    if (!values || !group_by_keys(work->algebra, &totals, &keys, &columns) ||
        !predicates_add_not_distinct(work->algebra, &on, domain, &columns))
        return nullptr;
    return join_totals(work->algebra, values, totals, on);
}

static Relation *push_domain(Unnesting *work, Relation *relation, Exprs *domain) {
    Algebra *algebra = work->algebra;
    if (!depends(work, relation))
        return relation_join(algebra, MPJOIN_INNER, relation, read_domain(work, domain), (Predicates){});
    Relation copy = *relation;
    assert(copy.input); /* the binder keeps columns out of `values` */
    if (copy.kind == RELATION_JOIN) return push_into_join(work, copy, domain);
    if (copy.kind == RELATION_UNION) return push_into_union(work, copy, domain);
    if (copy.kind == RELATION_SHARED) return push_into_shared(work, relation, domain);
    copy.input = push_domain(work, copy.input, domain);
    if (!use_domain(work, &copy, domain)) return nullptr;
    if (relation_is_one_total(&copy)) return push_into_one_total(work, copy, domain);
    if (copy.kind != RELATION_FILTER && copy.kind != RELATION_PROJECT)
        return take_per_key(algebra, copy, domain);
    if (copy.hides_input && !add_domain_columns(algebra, &copy, domain)) return nullptr;
    return relation_new(algebra, copy);
}

/* ---- The whole ---- */

static Relation *join_plainly(Algebra *algebra, Relation *outer, const Subquery *subquery, Relation *rows,
                              Predicates on) {
    if (!predicates_append_all(algebra, &on, &subquery->on)) return nullptr;
    return relation_new(algebra,
                        (Relation){RELATION_JOIN, outer, rows, .predicates = on, .how = subquery->how,
                                   .takes_one_partner = subquery->takes_one_partner});
}

static Relation *join_by_domain(Unnesting *work, Relation *outer, const Subquery *subquery) {
    Algebra *algebra = work->algebra;
    const Exprs *free = &subquery->rows->free;
    for (size_t i = 0; i < free->count; i++)
        if (relation_supplies(outer, free->items[i]) &&
            !exprs_add(algebra->env, &work->outer_columns, free->items[i]))
            return nullptr;
    outer = relation_share(algebra, outer);
    work->domain = relation_share(algebra, relation_distinct(algebra, outer, work->outer_columns));
    Exprs domain = {};
    Predicates on = {};
    Relation *rows = work->domain ? push_domain(work, subquery->rows, &domain) : nullptr;
    if (!rows || !predicates_add_not_distinct(algebra, &on, &work->outer_columns, &domain)) return nullptr;
    return join_plainly(algebra, outer, subquery, rows, on);
}

static Relation *unnest(Algebra *algebra, Relation *outer, const Subquery *subquery) {
    Unnesting work = {algebra, .outer = outer};
    Predicates pulled = {};
    bool is_total = depends(&work, subquery->rows) && relation_is_one_total(subquery->rows) &&
                    subquery->how == MPJOIN_LEFT && !subquery->on.count;
    Relation *rows = is_total ? pull_through_groups(&work, *subquery->rows, &pulled)
                              : pull_up(&work, subquery->rows, &pulled);
    if (!rows) return nullptr;
    if (work.is_stuck || depends(&work, rows)) return join_by_domain(&work, outer, subquery);
    return is_total ? join_totals(algebra, outer, *rows, pulled)
                    : join_plainly(algebra, outer, subquery, rows, pulled);
}

bool subquery_list_columns(Algebra *algebra, const Subquery *subquery, Exprs *columns) {
    TRY(exprs_add_all(algebra->env, columns, &subquery->rows->free));
    for (size_t i = 0; i < subquery->on.count; i++)
        TRY(list_columns(algebra, subquery->on.items[i].condition, columns));
    return true;
}

Relation *join_subquery(Algebra *algebra, Relation *outer, Subquery subquery) {
    if (!outer || !subquery.rows) return nullptr;
    return relation_filter(algebra, unnest(algebra, outer, &subquery), subquery.checks);
}
