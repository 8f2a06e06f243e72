/* From syntax to typed expressions. The binder resolves every name and inserts every cast.
 *
 * A field of a text file starts as TYPE_FIELD, and gets a type where it is used: coerce() then replaces it by
 * the same column read as that type, which the scan checks in every row. Functions that return an expression
 * return NULL after an error, or if they are given NULL.
 */
#pragma once

#include "base/decimal.h"
#include "plan/node.h"
#include "plan/scope.h"
#include "plan/window.h"

typedef struct Binder {
    Plan *plan;
    Scope scope;
    const char *option;  /* being bound, for messages */
    bool merges_keys;    /* a left key shows the right one in rows that only the right table has */
    bool is_guessing;    /* a field is given the type that its first rows suggest */
    bool is_trying;      /* a call gives NULL where it would fail */
    const Expr **reread; /* within coerce(): by Expr.index, what has been read as the new type */
    const Expr *word;    /* optional: what the name `word` means */

    /* Set on totals, where aggregates are allowed and columns only as the groups' keys: */
    Grouping *grouping;
    const Exprs *key_columns;

    /* Set in a query, where `option` is NULL and `scope` has only its Env and its schemas: */
    const char *query; /* its text, in which a refusal points at the place */
    /* Sees each piece of syntax first. It takes columns, subqueries, totals and windows, and sets `is_taken`.
     */
    const Expr *(*bind_in_clause)(struct Binder *binder, const Syntax *syntax, bool *is_taken);
    struct Clause *clause;
} Binder;

/* An expression, and how it was written, for messages. */
typedef struct {
    const Expr *expr;
    const Syntax *syntax;
} Operand;

/* ---- bind.c ---- */

const Expr *bind_expression(Binder *binder, const Syntax *syntax);
/* An item of a list, in which a bare number is a position. `name` is set to what a result would call it. */
const Expr *bind_item(Binder *binder, const Item *item, const char **name);
const Expr *bind_column(Binder *binder, ColumnRef column);

static inline Operand bind_operand(Binder *binder, const Syntax *syntax) {
    return (Operand){bind_expression(binder, syntax), syntax};
}

/* Binds the syntax that bind.c hands to it, whose arguments it has counted. */
typedef const Expr *SyntaxBinder(Binder *binder, const Syntax *syntax);

/* ---- bind_call.c ---- */

SyntaxBinder bind_function, bind_concat, bind_negation;

/* `most` may be SIZE_MAX. */
bool check_argument_count(Binder *binder, const Syntax *call, size_t least, size_t most);
/* All of them, in memory that lasts as long as the plan. */
Operand *bind_arguments(Binder *binder, const Syntax *syntax);
/* Calls the row of that name which the operands fit best, after coercing them. `whole` is for messages. */
const Expr *call_best(Binder *binder, const Syntax *whole, const char *name, Operand *operands, size_t count);
/* Says that `whole` has no meaning for the operands' types. */
const Expr *refuse_operands(Binder *binder, const Syntax *whole, const Operand *operands, size_t count);

/* ---- bind_condition.c ---- */

SyntaxBinder bind_connective, bind_null_test, bind_comparison, bind_between, bind_distinction, bind_in_list;

/* In a query, a number or a text is cast to a boolean. */
const Expr *bind_condition(Binder *binder, const Syntax *syntax);
/* What a = b binds to: a call of "=" on operands of one type, or of "same key" on the fields of two tables in
 * a query. Bytes that an outer join may leave absent are compared inside an "only if". */
const Expr *bind_equality(Binder *binder, const Syntax *whole, Operand a, Operand b);

/* ---- bind_choice.c, bind_cast.c and bind_interval.c ---- */

SyntaxBinder bind_case, bind_coalesce, bind_nullif, bind_least_or_greatest, bind_cast, bind_interval,
    bind_addition;

/* Of two pieces of syntax of one kind. A type's other names are the same word. */
bool same_word(const Syntax *a, const Syntax *b);
/* Whether it is written as interval '3 days', interval 3 day or '3 days'::interval. */
bool syntax_is_interval(const Syntax *syntax);

/* ---- bind_aggregate.c ---- */

/* The names that users can call, from 0 on; NULL after the last. */
const char *total_name(size_t index);
/* Whether it calls an aggregate, without `over`. */
bool syntax_is_aggregate(const Syntax *syntax);
/* Whether it or a part of it does, outside subqueries. */
bool syntax_has_aggregate(const Syntax *syntax);
/* Binds the arguments with `on_rows`, adds to the grouping, and returns the finished value. */
const Expr *bind_aggregate(Binder *on_rows, const Syntax *syntax, Grouping *grouping);

/* ---- bind_window.c ---- */

/* Binds a call that has `over`, adds it to the window with the same keys or to a new one, and returns its
 * value. The binder must refuse other such calls within it. */
const Expr *bind_window(Binder *binder, const Syntax *call, Windows *windows);
/* Whether the name is that of a function which has no meaning without `over`. */
bool needs_over(const char *name);

/* ---- coerce.c ---- */

/* Refuses the expression: "OPTION: TEXT COMPLAINT". In a query, the hint points at the place. */
const Expr *refuse_syntax(Binder *binder, const Syntax *syntax, const char *complaint);

/* Adds advice to a refusal, if a cast would give the operand a more useful type. */
void hint_at_cast(Binder *binder, Operand operand);

/* The type of the values: for a field or a string, what it seems to hold. Never TYPE_FIELD. */
Type apparent_type(const Binder *binder, const Expr *expr);

/* The same for a value that stands among fields, where a string is one of them, and so may be a number. It is
 * TYPE_NULL if all first rows are missing. */
Type kind_among_fields(const Binder *binder, const Expr *expr);
/* What a column seems to hold that has values of both kinds. */
Type wider_kind(Type a, Type b);

#define NO_COERCION 1000u
/* How far-fetched it is to use the expression as this type; NO_COERCION if it cannot be. */
unsigned coercion_cost(const Expr *expr, Type type);
/* The implicit conversion. */
const Expr *coerce(Binder *binder, Operand operand, Type type);
/* Reads what was written, in a file or in the query, as another type. */
const Expr *reread(Binder *binder, Operand operand, Type type);
bool coerce_all(Binder *binder, Operand *operands, size_t count, Type type);
/* For a use that does not say: gives a field or a string its apparent type. */
const Expr *coerce_to_apparent_type(Binder *binder, Operand operand);
/* The same, to a type that the caller has made of apparent ones. */
const Expr *coerce_to_guess(Binder *binder, Operand operand, Type type);
/* A call whose operands fit. If it can fail, `whole` is quoted in the message. */
const Expr *bind_call(Binder *binder, const Function *function, const Expr *const *operands,
                      const Syntax *whole);
/* The explicit conversion. It fails only in rows that reach it. */
const Expr *cast(Binder *binder, Operand operand, Type type, const Syntax *whole);
/* Any value as it prints. */
const Expr *as_field(ExprPool *pool, const Expr *expr);

/* A field that is empty in place of each missing word. Any other value stays as it is. */
const Expr *without_missing_words(ExprPool *pool, const Expr *expr);

/* ---- unify.c ---- */

/* Each of these brings two operands to one type, by the rules of its place. */
bool unify_compared(Binder *binder, const Syntax *whole, bool is_equality, Operand *a, Operand *b);
bool unify_alternatives(Binder *binder, const Syntax *whole, Operand *a, Operand *b);
/* Of a column of union, intersect, except or values. Two nulls stay TYPE_NULL. */
bool unify_set_column(Binder *binder, const Syntax *whole, Operand *a, Operand *b);
/* Of a join. A text that is no value of the other key's type matches nothing. */
bool unify_keys(Binder *binder, const Syntax *whole, Operand *a, Operand *b);

/* Whether they are columns of two tables, so that = compares them as a join's keys. */
bool are_keys(const Binder *binder, const Expr *a, const Expr *b);
/* The type for the alternatives of a choice such as coalesce. It is TYPE_NULL if all are null. */
bool find_common_type(Binder *binder, const Syntax *whole, const Operand *values, size_t count, Type *type);

/* ---- Shared by those files ---- */

/* TYPE_DATE or TYPE_TIMESTAMP if a string is written as one, else TYPE_TEXT. '20170801' may well be an id. */
Type string_type(Cell text);
/* Whether it is three numbers, of which the year is the one at `year`, whether or not there is such a day. */
bool has_date_shape(Cell text, size_t year);
/* The column or constant whose values the expression has first. */
const Expr *origin_of(const Expr *expr);
/* The digits and places of a cast to decimal(p, s); nothing for any other value. */
Declared declared_by_cast(const Expr *value);
/* How the column that an expression comes from writes its numbers and dates. */
Notation notation_of(const Binder *binder, const Expr *expr);

static inline ExprPool *pool_of(const Binder *binder) {
    return &binder->plan->pool;
}

static inline Operand *operands_new(Binder *binder, size_t count) {
    return arena_alloc(binder->scope.env, &pool_of(binder)->constants, count * sizeof(Operand));
}

static inline Operand number_operand(Binder *binder, int64_t number, const Syntax *syntax) {
    return (Operand){expr_whole_number(pool_of(binder), number), syntax};
}

static inline bool is_year(const Expr *expr) {
    return expr_calls(expr_original(expr), "year");
}

static inline bool is_string(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && type_is_text(expr->type) && !cell_is_empty(expr->constant);
}
