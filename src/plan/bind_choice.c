/* The forms that choose among values. Each becomes a chain of the calls "if", "only if" and coalesce. */
#include "plan/binder.h"

/* ---- case and if ---- */

static const Expr *bind_when(Binder *binder, Operand subject, const Syntax *when) {
    if (!subject.syntax) return bind_condition(binder, when);
    return bind_equality(binder, when, subject, bind_operand(binder, when));
}

/* `parts` are pairs of a `when` and a value, and then any else value. A subject without syntax is none. */
static const Expr *bind_branches(Binder *binder, const Syntax *whole, Operand subject, SyntaxList parts) {
    ExprPool *pool = pool_of(binder);
    size_t whens = parts.count / 2, count = parts.count - whens;
    Operand *values = operands_new(binder, count);
    Exprs conditions = {};
    for (size_t i = 0; values && i < count; i++) {
        if (i < whens && !exprs_add(pool->env, &conditions, bind_when(binder, subject, parts.items[2 * i])))
            return nullptr;
        values[i] = bind_operand(binder, parts.items[2 * i + (i < whens)]);
        if (!values[i].expr) return nullptr;
    }
    Type type;
    if (!values || !find_common_type(binder, whole, values, count, &type)) return nullptr;
    if (type == TYPE_NULL) return values[0].expr;
    if (!coerce_all(binder, values, count, type)) return nullptr;
    const Expr *rest = count > whens ? values[whens].expr : expr_constant(pool, type, (Cell){});
    for (size_t i = conditions.count; i--;)
        rest = EXPR_CALL_OF(pool, "if", conditions.items[i], values[i].expr, rest);
    return rest;
}

const Expr *bind_case(Binder *binder, const Syntax *syntax) {
    SyntaxList parts = syntax->arguments;
    if (syntax->kind != SYNTAX_CASE_OF) return bind_branches(binder, syntax, (Operand){}, parts);
    Operand subject = bind_operand(binder, parts.items[0]);
    if (!subject.expr) return nullptr;
    return bind_branches(binder, syntax, subject, (SyntaxList){parts.items + 1, parts.count - 1});
}

/* ---- Functions ---- */

const Expr *bind_coalesce(Binder *binder, const Syntax *syntax) {
    size_t count = syntax->arguments.count;
    Operand *values = bind_arguments(binder, syntax);
    Type type;
    if (!values || !find_common_type(binder, syntax, values, count, &type)) return nullptr;
    if (type == TYPE_NULL) return values[0].expr;
    for (size_t i = 0; type == TYPE_TEXT && i < count; i++)
        values[i].expr = without_missing_words(pool_of(binder), values[i].expr);
    if (!coerce_all(binder, values, count, type)) return nullptr;
    const Expr *first = values[0].expr;
    for (size_t i = 1; i < count; i++)
        first = EXPR_CALL_OF(pool_of(binder), "coalesce", first, values[i].expr);
    return first;
}

const Expr *bind_nullif(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    const Operand *pair = bind_arguments(binder, syntax);
    if (!pair) return nullptr;
    if (pair[0].expr->type == TYPE_NULL) return pair[0].expr;
    const Expr *equal = bind_equality(binder, syntax, pair[0], pair[1]);
    const Expr *yes = expr_constant(pool, TYPE_BOOLEAN, decimal_small(1, 0));
    return EXPR_CALL_OF(pool, "only if", pair[0].expr, EXPR_CALL_OF(pool, "is distinct from", equal, yes));
}

/* least and greatest, which pass over NULL. Fields are what their first rows suggest, as in min and max. */
const Expr *bind_least_or_greatest(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    size_t count = syntax->arguments.count;
    Operand *values = bind_arguments(binder, syntax);
    Type type;
    if (!values || !find_common_type(binder, syntax, values, count, &type)) return nullptr;
    if (type == TYPE_NULL) return values[0].expr;
    Binder reading = *binder;
    if (type == TYPE_FIELD) {
        reading.is_guessing = true;
        type = TYPE_NULL;
        for (size_t i = 0; i < count; i++)
            type = wider_kind(type, kind_among_fields(binder, values[i].expr));
    }
    if (!coerce_all(&reading, values, count, type == TYPE_NULL ? TYPE_NUMBER : type)) return nullptr;
    const Expr *best = values[0].expr;
    for (const Operand *next = values + 1; next < values + count; next++) {
        const Expr *wins = EXPR_CALL_OF(pool, syntax_calls(syntax, "least") ? "<" : ">", next->expr, best);
        wins = EXPR_CALL_OF(pool, "or", wins, EXPR_CALL_OF(pool, "is null", best));
        best = EXPR_CALL_OF(pool, "if", wins, next->expr, best);
    }
    return best;
}
