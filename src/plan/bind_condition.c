/* Conditions: comparisons, `between`, `in`, tests for NULL, and what joins them. */
#include "plan/binder.h"

#include "base/list.h"

const Expr *bind_condition(Binder *binder, const Syntax *syntax) {
    Operand value = bind_operand(binder, syntax);
    if (!value.expr || value.expr->type == TYPE_BOOLEAN) return value.expr;
    Type type = value.expr->type;
    if (type == TYPE_NULL || (binder->query && (type_is_numeric(type) || type_is_text(type))))
        return cast(binder, value, TYPE_BOOLEAN, syntax);
    refuse_syntax(binder, syntax, "is not a condition");
    if (expr_is_field(value.expr) && !binder->query)
        env_hint(binder->scope.env, "If it holds true and false, or 1 and 0, write %.*s = true.",
                 syntax->span.length, syntax->span.text);
    return nullptr;
}

const Expr *bind_connective(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    const Expr *first = bind_condition(binder, syntax->arguments.items[0]);
    if (!first || syntax->arguments.count == 1) return EXPR_CALL_OF(pool, "not", first);
    return EXPR_CALL_OF(pool, syntax->word, first, bind_condition(binder, syntax->arguments.items[1]));
}

static const Expr *test_null(Binder *binder, Operand value) {
    bool has_type = !value.expr || value.expr->type != TYPE_NULL;
    return EXPR_CALL_OF(pool_of(binder), "is null", has_type ? value.expr : coerce(binder, value, TYPE_ANY));
}

const Expr *bind_null_test(Binder *binder, const Syntax *syntax) {
    return test_null(binder, bind_operand(binder, syntax->arguments.items[0]));
}

/* ---- Comparisons ---- */

static bool is_equality(const char *name) {
    return !strcmp(name, "=") || !strcmp(name, "<>");
}

static bool may_be_absent(const Binder *binder, const Expr *field) {
    return expr_is_field(field) && binder->scope.schemas[field->table].may_be_absent;
}

/* Whether an empty field may stand for NULL, with nothing else in its row to show that. */
static bool may_hide_null(const Binder *binder, const Expr *field) {
    const Expr *root = expr_original(field);
    for (const Expr *column = field; column; column = column->source)
        for (size_t i = 0; column->fields && i < column->fields->count; i++)
            if (may_be_absent(binder, column->fields->items[i])) return true;
    if (root->kind == EXPR_STORED) return root != field && may_be_absent(binder, root);
    if (field->kind == EXPR_CONSTANT || field->type != TYPE_FIELD) return false;
    return binder->query || (root->kind == EXPR_CALL && root->function->traits & TAKES_CONDITION);
}

static const Expr *only_if_present(Binder *binder, const Expr *value, const Expr *field) {
    if (!may_be_absent(binder, field)) return value;
    ExprPool *pool = pool_of(binder);
    const Expr *position = expr_stored(pool, field->table, POSITION_COLUMN, TYPE_FIELD);
    return EXPR_CALL_OF(pool, "only if", value,
                        EXPR_CALL_OF(pool, "<>", position, expr_constant(pool, TYPE_FIELD, (Cell){})));
}

/* Fields are compared as bytes, of which the empty ones are a value too, unless `empty_is_null`. */
static const Expr *compare(Binder *binder, const Syntax *whole, const char *name, Operand a, Operand b,
                           bool empty_is_null) {
    ExprPool *pool = pool_of(binder);
    Operand x = a, y = b;
    if (!a.expr || !b.expr || !unify_compared(binder, whole, is_equality(name), &x, &y)) return nullptr;
    if (x.expr->type != TYPE_FIELD) return EXPR_CALL_OF(pool, name, x.expr, y.expr);
    if (binder->query && is_equality(name) && are_keys(binder, a.expr, b.expr)) {
        const Expr *same = EXPR_CALL_OF(pool, "same key", x.expr, y.expr);
        return *name == '=' ? same : EXPR_CALL_OF(pool, "not", same);
    }
    if (empty_is_null || may_hide_null(binder, a.expr) || may_hide_null(binder, b.expr)) {
        const Expr *text = coerce(binder, a, TYPE_TEXT);
        return EXPR_CALL_OF(pool, name, text, coerce(binder, b, TYPE_TEXT));
    }
    const Expr *outcome = only_if_present(binder, EXPR_CALL_OF(pool, name, x.expr, y.expr), x.expr);
    return only_if_present(binder, outcome, y.expr);
}

const Expr *bind_equality(Binder *binder, const Syntax *whole, Operand a, Operand b) {
    return compare(binder, whole, "=", a, b, false);
}

/* In an option, an unknown name on the right is most often a text that has lost its quotes to the shell. */
static Operand bind_compared(Binder *binder, const Syntax *syntax) {
    Operand value = bind_operand(binder, syntax);
    if (!value.expr && !binder->query && syntax->kind == SYNTAX_COLUMN && !syntax->table &&
        !scope_has(&binder->scope, syntax->word))
        env_hint(binder->scope.env, "If it is text, put it in single quotes: '%s'.", syntax->word);
    return value;
}

const Expr *bind_comparison(Binder *binder, const Syntax *syntax) {
    Operand a = bind_operand(binder, syntax->arguments.items[0]);
    if (!a.expr) return nullptr;
    Operand b = bind_compared(binder, syntax->arguments.items[1]);
    if (binder->query || !b.expr || b.expr->type != TYPE_NULL)
        return compare(binder, syntax, syntax->word, a, b, false);
    refuse_syntax(binder, b.syntax, "equals nothing, not even null");
    env_hint(binder->scope.env, "To find missing values, write: is null, or is not null.");
    return nullptr;
}

const Expr *bind_between(Binder *binder, const Syntax *syntax) {
    const Operand *operands = bind_arguments(binder, syntax);
    const Expr *above = operands ? compare(binder, syntax, ">=", operands[0], operands[1], false) : nullptr;
    if (!above) return nullptr;
    return EXPR_CALL_OF(pool_of(binder), "and", above,
                        compare(binder, syntax, "<=", operands[0], operands[2], false));
}

const Expr *bind_distinction(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Operand *pair = bind_arguments(binder, syntax);
    if (!pair) return nullptr;
    for (size_t i = 0; i < 2; i++)
        if (pair[i].expr->type == TYPE_NULL) return EXPR_CALL_OF(pool, "not", test_null(binder, pair[1 - i]));
    if (!unify_compared(binder, syntax, true, &pair[0], &pair[1])) return nullptr;
    return EXPR_CALL_OF(pool, syntax->word, pair[0].expr, pair[1].expr);
}

/* ---- in ---- */

/* The constants that are compared with one reading of the subject: in x in (1, 'a'), a field has two. */
typedef struct {
    const Expr *subject;
    Exprs constants;
} Members;

typedef struct {
    Members *sets;
    size_t set_count;
    Exprs others; /* the comparisons with all other items */
} InList;

static bool add_member(Env *env, InList *list, const Expr *subject, const Expr *constant) {
    size_t set = 0;
    while (set < list->set_count && list->sets[set].subject != subject)
        set++;
    if (set == list->set_count)
        TRY(LIST_APPEND(env, list->sets, list->set_count, (Members){.subject = subject}));
    return exprs_add(env, &list->sets[set].constants, constant);
}

static bool add_item(Binder *binder, const Syntax *whole, InList *list, Operand subject, Operand item) {
    Env *env = binder->scope.env;
    TRY(item.expr);
    if (item.expr->type == TYPE_NULL)
        return exprs_add(env, &list->others, coerce(binder, item, TYPE_BOOLEAN));
    if (item.expr->kind == EXPR_CONSTANT) {
        Operand x = subject, y = item;
        TRY(unify_compared(binder, whole, true, &x, &y));
        if (y.expr->kind == EXPR_CONSTANT && (y.expr->type == TYPE_FIELD || !cell_is_empty(y.expr->constant)))
            return add_member(env, list, x.expr, y.expr);
    }
    return exprs_add(env, &list->others, compare(binder, whole, "=", subject, item, true));
}

/* A balanced tree, so that a long list makes no deep one. */
static const Expr *any_of(ExprPool *pool, const Expr *const *conditions, size_t count) {
    if (count == 1) return conditions[0];
    const Expr *first = any_of(pool, conditions, count / 2);
    return EXPR_CALL_OF(pool, "or", first, any_of(pool, conditions + count / 2, count - count / 2));
}

const Expr *bind_in_list(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Operand subject = bind_operand(binder, syntax->arguments.items[0]);
    if (!subject.expr) return nullptr;
    InList list = {};
    for (size_t i = 1; i < syntax->arguments.count; i++)
        if (!add_item(binder, syntax, &list, subject, bind_compared(binder, syntax->arguments.items[i])))
            return nullptr;
    Exprs tests = {};
    for (size_t i = 0; i < list.set_count; i++)
        if (!exprs_add(pool->env, &tests, expr_in_set(pool, list.sets[i].subject, &list.sets[i].constants)))
            return nullptr;
    if (!exprs_add_all(pool->env, &tests, &list.others)) return nullptr;
    assert(tests.count);
    return any_of(pool, tests.items, tests.count);
}
