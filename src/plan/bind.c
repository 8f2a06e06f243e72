/* Names, literals and calls. */
#include <strings.h>

#include "base/text.h"
#include "plan/binder.h"

/* ---- Columns ---- */

static const Expr *stored_column(Binder *binder, ColumnRef column) {
    Type type = schema_type(&binder->scope.schemas[column.table], column.column);
    return expr_stored(pool_of(binder), column.table, column.column, type);
}

static const Expr *merge_keys(Binder *binder, KeyPair pair) {
    const Expr *left = stored_column(binder, pair.left), *right = stored_column(binder, pair.right);
    if (left && right && left->type != right->type) {
        left = as_field(pool_of(binder), left);
        right = as_field(pool_of(binder), right);
    }
    return EXPR_CALL_OF(pool_of(binder), "first filled", left, right);
}

const Expr *bind_column(Binder *binder, ColumnRef column) {
    for (size_t i = 0; binder->merges_keys && i < binder->scope.pair_count; i++) {
        KeyPair pair = binder->scope.pairs[i];
        if (pair.left.table == column.table && pair.left.column == column.column)
            return merge_keys(binder, pair);
    }
    return stored_column(binder, column);
}

/* These words are constants unless a column has the name. */
static bool is_keyword(const Binder *binder, const Syntax *syntax, const char *word) {
    return syntax->kind == SYNTAX_KEYWORD && !strcmp(syntax->word, word) &&
           (binder->query || !scope_has(&binder->scope, word));
}

static const Expr *bind_name(Binder *binder, const Syntax *syntax, const char **label) {
    if (binder->word && !syntax->table && names_match(syntax->word, "word")) {
        *label = "word";
        return binder->word;
    }
    ColumnRef column;
    return scope_find(&binder->scope, syntax, &column, label) ? bind_column(binder, column) : nullptr;
}

static const Expr *bind_key(Binder *binder, const Syntax *syntax) {
    const char *label;
    const Expr *key = bind_name(binder, syntax, &label);
    for (size_t i = 0; key && i < binder->key_columns->count; i++)
        if (binder->grouping->keys.items[i] == key) return binder->key_columns->items[i];
    return refuse_syntax(binder, syntax, "must stand inside sum, count, avg, min or max");
}

static const Expr *bind_word(Binder *binder, const Syntax *syntax) {
    if (is_keyword(binder, syntax, "null")) return expr_constant(pool_of(binder), TYPE_NULL, (Cell){});
    bool is_true = is_keyword(binder, syntax, "true");
    if (is_true || is_keyword(binder, syntax, "false"))
        return expr_constant(pool_of(binder), TYPE_BOOLEAN, decimal_small(is_true, 0));
    const char *label;
    return binder->grouping ? bind_key(binder, syntax) : bind_name(binder, syntax, &label);
}

/* ---- Literals ---- */

static const Expr *bind_number(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Cell number, text = cell_of(syntax->word, strlen(syntax->word));
    NumberSyntax found = decimal_parse(pool->env, &pool->constants, text, MARK_POINT, &number);
    if (found == NUMBER_OK) return expr_constant(pool, TYPE_NUMBER, number);
    return refuse_syntax(binder, syntax,
                         number_syntax_complaint(found == NUMBER_TOO_LONG ? found : NUMBER_INVALID));
}

static const Expr *bind_string(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Cell text = cell_of(syntax->word, strlen(syntax->word));
    return text_from_bytes(pool->env, &pool->constants, &text) ? expr_constant(pool, TYPE_TEXT, text)
                                                               : nullptr;
}

/* ---- Functions and operators ---- */

/* Returns their number, or 0 after an error. */
static size_t bind_operands(Binder *binder, const Syntax *syntax, Operand operands[static 2]) {
    operands[0] = (Operand){bind_expression(binder, syntax->arguments.items[0]), syntax->arguments.items[0]};
    if (!operands[0].expr || syntax->arguments.count < 2) return operands[0].expr != nullptr;
    operands[1] = (Operand){bind_expression(binder, syntax->arguments.items[1]), syntax->arguments.items[1]};
    return operands[1].expr ? 2 : 0;
}

/* The row of that name which the operands fit best, or NULL. */
static const Function *resolve(const char *name, const Operand *operands, size_t count) {
    const Function *best = nullptr;
    unsigned least = NO_COERCION;
    for (const Function *row = nullptr; (row = function_next(row, name));) {
        unsigned cost = row->arity == count ? 0 : NO_COERCION;
        for (size_t i = 0; i < count; i++)
            cost += coercion_cost(operands[i].expr, row->operands[i]);
        if (cost >= least) continue;
        least = cost;
        best = row;
    }
    return best;
}

const Expr *refuse_operands(Binder *binder, const Syntax *syntax, const Operand *operands, size_t count) {
    Env *env = binder->scope.env;
    const char *first = type_name(operands[0].expr->type);
    const char *types =
        count == 1 ? first : env_print(env, "%s and %s", first, type_name(operands[1].expr->type));
    if (!types) return nullptr;
    refuse_syntax(binder, syntax, env_print(env, "has no meaning for %s", types));
    for (size_t i = 0; i < count; i++)
        hint_at_cast(binder, operands[i]);
    return nullptr;
}

const Expr *call_best(Binder *binder, const Syntax *syntax, const char *name, Operand *operands,
                      size_t count) {
    const Function *function = resolve(name, operands, count);
    if (!function) return refuse_operands(binder, syntax, operands, count);
    const Expr *typed[MAX_OPERANDS] = {};
    for (size_t i = 0; i < count; i++) {
        typed[i] = coerce(binder, operands[i], function->operands[i]);
        if (!typed[i]) return nullptr;
    }
    return bind_call(binder, function, typed, syntax);
}

static const Expr *bind_function(Binder *binder, const Syntax *syntax) {
    Operand operands[2] = {};
    size_t count = bind_operands(binder, syntax, operands);
    if (!count) return nullptr;
    const Function *function = function_next(nullptr, syntax->word);
    bool adds = syntax_calls(syntax, "+") || syntax_calls(syntax, "-");
    for (Operand *operand = operands; operand < operands + count; operand++) {
        if (adds && type_is_time(apparent_type(binder, operand->expr)))
            operand->expr = coerce_to_apparent_type(binder, *operand);
        else if (operand->expr->type == TYPE_TIMESTAMP && function->operands[0] == TYPE_DATE)
            operand->expr = cast(binder, *operand, TYPE_DATE, syntax);
        if (!operand->expr) return nullptr;
    }
    const Expr *call = call_best(binder, syntax, syntax->word, operands, count);
    return call && syntax_calls(syntax, "date") ? call->operands[0] : call;
}

static const Expr *bind_negation(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Cell minus_one = decimal_small(-1, 0), negated;
    Operand operands[] = {{bind_expression(binder, syntax->arguments.items[0]), syntax->arguments.items[0]},
                          {expr_constant(pool, TYPE_NUMBER, minus_one), syntax}};
    const Expr *value = operands[0].expr;
    if (!value || !operands[1].expr) return nullptr;
    if (!resolve("*", operands, 2)) return refuse_operands(binder, syntax, operands, 1);
    if (value->kind != EXPR_CONSTANT || value->type != TYPE_NUMBER)
        return call_best(binder, syntax, "*", operands, 2);
    if (!decimal_apply(pool->env, &pool->constants, DECIMAL_MULTIPLY, value->constant, minus_one, &negated))
        return nullptr;
    return expr_constant(pool, TYPE_NUMBER, negated);
}

/* An unknown name on the right is most often a text that has lost its quotes to the shell. */
static const Expr *bind_compared(Binder *binder, const Syntax *syntax) {
    if (binder->query) return bind_expression(binder, syntax);
    if (is_keyword(binder, syntax, "null")) {
        refuse_syntax(binder, syntax, "equals nothing, not even null");
        env_hint(binder->scope.env, "To find missing values, write: is null, or is not null.");
        return nullptr;
    }
    const Expr *value = bind_expression(binder, syntax);
    if (!value && syntax->kind == SYNTAX_COLUMN && !syntax->table && !scope_has(&binder->scope, syntax->word))
        env_hint(binder->scope.env, "If it is text, put it in single quotes: '%s'.", syntax->word);
    return value;
}

static const Expr *bind_comparison(Binder *binder, const Syntax *syntax) {
    Operand a = {bind_expression(binder, syntax->arguments.items[0]), syntax->arguments.items[0]};
    Operand b = {a.expr ? bind_compared(binder, syntax->arguments.items[1]) : nullptr,
                 syntax->arguments.items[1]};
    if (!b.expr || !unify_compared(binder, syntax, &a, &b)) return nullptr;
    return EXPR_CALL_OF(pool_of(binder), syntax->word, a.expr, b.expr);
}

static const Expr *bind_coalesce(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    Operand operands[2] = {};
    if (bind_operands(binder, syntax, operands) != 2 ||
        !unify_alternatives(binder, syntax, operands, operands + 1))
        return nullptr;
    return EXPR_CALL_OF(pool, "coalesce", operands[0].expr, operands[1].expr);
}

const Expr *bind_condition(Binder *binder, const Syntax *syntax) {
    const Expr *value = bind_expression(binder, syntax);
    if (value && value->type == TYPE_NULL) return coerce(binder, (Operand){value, syntax}, TYPE_BOOLEAN);
    if (!value || value->type == TYPE_BOOLEAN) return value;
    refuse_syntax(binder, syntax, "is not a condition");
    if (expr_is_field(value))
        env_hint(binder->scope.env, "If it holds true and false, or 1 and 0, write %.*s = true.",
                 syntax->span.length, syntax->span.text);
    return nullptr;
}

static const Expr *bind_connective(Binder *binder, const Syntax *syntax) {
    ExprPool *pool = pool_of(binder);
    const Expr *first = bind_condition(binder, syntax->arguments.items[0]);
    if (!first || syntax->arguments.count < 2) return EXPR_CALL_OF(pool, "not", first);
    return EXPR_CALL_OF(pool, syntax->word, first, bind_condition(binder, syntax->arguments.items[1]));
}

static const Expr *bind_null_test(Binder *binder, const Syntax *syntax) {
    const Expr *value = bind_expression(binder, syntax->arguments.items[0]);
    if (value && value->type == TYPE_NULL)
        value = coerce(binder, (Operand){value, syntax->arguments.items[0]}, TYPE_ANY);
    return EXPR_CALL_OF(pool_of(binder), "is null", value);
}

static const Expr *bind_cast(Binder *binder, const Syntax *syntax) {
    static const struct {
        const char *name;
        Type type;
    } types[] = {{"text", TYPE_TEXT},      {"varchar", TYPE_TEXT},       {"decimal", TYPE_NUMBER},
                 {"numeric", TYPE_NUMBER}, {"double", TYPE_FLOAT},       {"boolean", TYPE_BOOLEAN},
                 {"date", TYPE_DATE},      {"timestamp", TYPE_TIMESTAMP}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!strcasecmp(syntax->word, types[i].name))
            return cast(
                binder,
                (Operand){bind_expression(binder, syntax->arguments.items[0]), syntax->arguments.items[0]},
                types[i].type, syntax);
    refuse_syntax(binder, syntax, "names no type");
    env_hint(binder->scope.env, "The types are text, decimal, double, boolean, date and timestamp.");
    return nullptr;
}

/* ---- The whole ---- */

static const Expr *bind_total(Binder *binder, const Syntax *syntax) {
    if (!binder->grouping) return refuse_syntax(binder, syntax, "is an aggregate, which cannot stand here");
    Binder on_rows = *binder;
    on_rows.grouping = nullptr;
    return bind_aggregate(&on_rows, syntax, binder->grouping);
}

static const Expr *bind_call_syntax(Binder *binder, const Syntax *syntax) {
    if (syntax->over)
        return refuse_syntax(binder, syntax, "is a window function, which can stand only in a query");
    if (needs_over(syntax->word))
        return refuse_syntax(binder, syntax, "is a window function, which needs over (...) in a query");
    if (syntax_is_aggregate(syntax)) return bind_total(binder, syntax);
    if (syntax_calls(syntax, "negate")) return bind_negation(binder, syntax);
    const Function *function = function_next(nullptr, syntax->word);
    if (!function) return refuse_syntax(binder, syntax, "calls no known function");
    if (syntax->arguments.count != function->arity)
        return refuse_syntax(binder, syntax, "has a wrong number of arguments");
    if (strchr("<=>", *syntax->word)) return bind_comparison(binder, syntax);
    if (syntax_calls(syntax, "and") || syntax_calls(syntax, "or") || syntax_calls(syntax, "not"))
        return bind_connective(binder, syntax);
    if (syntax_calls(syntax, "coalesce")) return bind_coalesce(binder, syntax);
    if (syntax_calls(syntax, "is null")) return bind_null_test(binder, syntax);
    return bind_function(binder, syntax);
}

const Expr *bind_expression(Binder *binder, const Syntax *syntax) {
    if (binder->bind_in_clause) {
        bool is_taken = false;
        const Expr *value = binder->bind_in_clause(binder, syntax, &is_taken);
        if (is_taken) return value;
    }
    Syntax column;
    if (!binder->query) syntax = scope_read_dashes(&binder->scope, syntax, &column);
    if (!syntax) return nullptr;
    switch (syntax->kind) {
    case SYNTAX_KEYWORD:
    case SYNTAX_COLUMN: return bind_word(binder, syntax);
    case SYNTAX_NUMBER: return bind_number(binder, syntax);
    case SYNTAX_STRING: return bind_string(binder, syntax);
    case SYNTAX_CAST: return bind_cast(binder, syntax);
    case SYNTAX_CALL: return bind_call_syntax(binder, syntax);
    default: return refuse_syntax(binder, syntax, "is not supported");
    }
}

const Expr *bind_item(Binder *binder, const Item *item, const char **name) {
    Syntax column;
    const Syntax *syntax = scope_read_dashes(&binder->scope, item->expression, &column);
    if (!syntax) return nullptr;
    *name = item->text;
    bool is_constant = is_keyword(binder, syntax, "null") || is_keyword(binder, syntax, "true") ||
                       is_keyword(binder, syntax, "false");
    bool is_column = !binder->grouping && !is_constant && (syntax_is_name(syntax) || syntax_position(syntax));
    const Expr *value = is_column ? bind_name(binder, syntax, name) : bind_expression(binder, syntax);
    if (item->alias) *name = item->alias;
    return value && value->type == TYPE_NULL ? coerce(binder, (Operand){value, syntax}, TYPE_ANY) : value;
}
