/* A query as relational algebra: the form in which subqueries are unnested, filters pushed down and joins
 * ordered.
 *
 * As in a tree of nodes, a relation may read any expression over the columns that reach it. A subquery's
 * relations may also read columns of the query around it, which are their `free` columns. Functions that
 * return a pointer return NULL after an error, or if they are given NULL.
 */
#pragma once

#include "expr/function.h"
#include "plan/sort.h"
#include "plan/window.h"

/* One operand of a chain of `and`. */
typedef struct {
    const Expr *condition;
    const char *text; /* that it came from, for the explanation; may be NULL */
} Predicate;

typedef struct {
    Predicate *items;
    size_t count;
} Predicates;

typedef enum {
    RELATION_SCAN,
    RELATION_VALUES,
    RELATION_FILTER,
    RELATION_PROJECT,
    RELATION_JOIN, /* inner, left, full, semi or anti */
    RELATION_AGGREGATE,
    RELATION_WINDOW,
    RELATION_SORT,
    RELATION_UNION,
    RELATION_SHARED, /* the only kind that may have several readers */
} RelationKind;

typedef struct Relation {
    RelationKind kind;
    struct Relation *input, *right;
    Exprs columns; /* the derived columns that it supplies; of an aggregate, those of its keys */
    const char *label;

    size_t table;       /* of a scan */
    size_t row_count;   /* of values */
    Exprs values;       /* for `columns`: of a projection, of a union's input, or of values, row after row */
    Exprs right_values; /* of a union */
    bool hides_input;   /* of a projection */
    Predicates predicates; /* of a filter or a join */
    double measured_share; /* of a filter: the share of a sample's rows that pass; 0 if there is none */
    mpjoin_how how;
    bool takes_one_partner; /* see JoinPlan */
    Grouping grouping;
    WindowPlan window;
    SortPlan sort;

    /* Set by relation_new(): */
    Exprs free;
    double rows; /* estimated */

    /* For the passes that follow: */
    struct Relation *optimized;
    size_t readers;
    bool needs_order; /* the result depends on the order of its rows */
    Node *kept;
} Relation;

typedef struct {
    uint64_t walk;
    const Expr *replacement;
} Visit;

/* What all passes over one query share. */
typedef struct {
    Env *env;
    Plan *plan;
    struct Catalog *catalog;
    size_t relation_count;
    Buffer visits; /* of Visit, by Expr.index, since expressions share their operands */
    uint64_t walks;
} Algebra;

/* ---- relation.c ---- */

Relation *relation_new(Algebra *algebra, Relation relation);
/* Without predicates, it is the input. */
Relation *relation_filter(Algebra *algebra, Relation *input, Predicates predicates);
Relation *relation_join(Algebra *algebra, mpjoin_how how, Relation *left, Relation *right, Predicates on);
Relation *relation_share(Algebra *algebra, Relation *input);
/* These give each value a new column, in the relation's `columns`. */
Relation *relation_rename(Algebra *algebra, Relation *input, Exprs values);
Relation *relation_distinct(Algebra *algebra, Relation *input, Exprs values);
/* Numbers the rows of each partition, in the column `*number`. */
Relation *relation_number(Algebra *algebra, Relation *input, Exprs partition, SortKeys order,
                          const Expr **number);

/* Whether its rows have this stored or derived column. */
bool relation_supplies(const Relation *relation, const Expr *column);
bool relation_supplies_any(const Relation *relation, const Exprs *columns);
bool relation_supplies_all(const Relation *relation, const Exprs *columns);

/* Replaces each of `from` in all that the relation itself reads. */
bool relation_substitute(Algebra *algebra, Relation *relation, const Exprs *from, const Exprs *to);

static inline bool join_only_filters(mpjoin_how how) {
    return how == MPJOIN_SEMI || how == MPJOIN_ANTI;
}

static inline bool relation_is_one_total(const Relation *relation) {
    return relation->kind == RELATION_AGGREGATE && !relation->grouping.keys.count;
}

/* Whether it gives each row of its input the same totals, as an uncorrelated subquery does. */
static inline bool relation_adds_one_total(const Relation *relation) {
    return relation->kind == RELATION_JOIN && relation->how == MPJOIN_LEFT &&
           relation_is_one_total(relation->right);
}

static inline bool sort_is_limited(const SortPlan *sort) {
    return sort->offset || sort->limit != UINT64_MAX;
}

/* ---- expressions.c ---- */

/* Adds the stored and derived columns that it reads, unless the list has them. */
bool list_columns(Algebra *algebra, const Expr *expr, Exprs *columns);
/* The first stored column that a value comes from, through any operators; NULL if there is none. */
const Expr *stored_column_behind(const Expr *value);
const Expr *substitute(Algebra *algebra, const Expr *expr, const Exprs *from, const Exprs *to);

/* ---- predicates.c ---- */

/* Splits the condition at each `and`, also at one that all branches of an `or` share. */
bool predicates_add(Algebra *algebra, Predicates *predicates, const Expr *condition, const char *text);
bool predicates_append(Algebra *algebra, Predicates *predicates, Predicate predicate);
bool predicates_append_all(Algebra *algebra, Predicates *predicates, const Predicates *more);
/* Gets a condition, and the stored and derived columns that it reads. */
typedef bool ConditionTest(const void *context, const Expr *condition, const Exprs *columns);
/* Appends to `taken` the predicates that pass the test. The list becomes a new one, of the others. */
bool predicates_take(Algebra *algebra, Predicates *predicates, ConditionTest *test, const void *context,
                     Predicates *taken);
/* A ConditionTest: whether it cannot fail, and reads no columns but the relation's. */
bool condition_is_safe_on(const void *relation, const Expr *condition, const Exprs *columns);
/* That the values agree one by one, where NULL agrees with NULL. */
bool predicates_add_not_distinct(Algebra *algebra, Predicates *predicates, const Exprs *a, const Exprs *b);
/* Whether it compares numbers or times that are at hand. */
bool condition_is_cheap(const Expr *condition);
/* There is at least one. */
const Expr *predicates_condition(Algebra *algebra, const Predicates *predicates);
const char *predicates_text(Algebra *algebra, const Predicates *predicates);

/* What an `or` implies about one relation, as (a.x = 1 and b.y = 2) or (a.x = 3 and b.y = 4) does about each
 * table. It adds nothing if that is nothing. */
bool predicates_add_implied(Algebra *algebra, Predicates *predicates, Predicate whole,
                            const Relation *relation);

/* An equality that a hash join can test. */
typedef struct {
    const Expr *left, *right; /* both NULL if the condition is none */
    bool matches_nulls;
} Equality;

Equality as_equality(const Expr *condition);
/* The same, if `right` reads only columns of that relation, and `left` only others. Both read some. */
bool as_join_key(Algebra *algebra, const Expr *condition, const Relation *right, Equality *key);
