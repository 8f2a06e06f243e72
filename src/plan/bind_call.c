/* Calls of the rows in the tables of functions: finding the row, and fitting the operands to it. */
#include "plan/binder.h"

/* ---- Choosing the row ---- */

enum { COST_OF_A_CAST = 8 };

/* A named function also takes a timestamp's date, a time that is written in a text, and the digits of a typed
 * column, as it would a field's. An operator does not, or lower(x) + 1 would be a date. */
static bool takes_by_cast(const Function *row, size_t index, const Expr *expr) {
    Type type = row->operands[index];
    if (type == TYPE_TEXT) return expr_is_field(expr_original(expr));
    if (!(row->traits & IS_PUBLIC)) return false;
    return type_is_time(type) && (expr->type == TYPE_TEXT || expr->type == TYPE_TIMESTAMP);
}

static unsigned operand_cost(const Function *row, size_t index, const Expr *expr) {
    if (row->traits & NEEDS_CONSTANT_PATTERN && index == 1 && expr->kind != EXPR_CONSTANT) return NO_COERCION;
    unsigned cost = coercion_cost(expr, row->operands[index]);
    return cost == NO_COERCION && takes_by_cast(row, index, expr) ? COST_OF_A_CAST : cost;
}

/* The row of that name which the operands fit best, or NULL. */
static const Function *resolve(const char *name, const Operand *operands, size_t count) {
    const Function *best = nullptr;
    unsigned least = NO_COERCION;
    for (const Function *row = nullptr; (row = function_next(row, name));) {
        if (row->arity != count) continue;
        unsigned cost = 0;
        for (size_t i = 0; i < count; i++)
            cost += operand_cost(row, i, operands[i].expr);
        if (cost >= least) continue;
        least = cost;
        best = row;
    }
    return best;
}

const Expr *refuse_operands(Binder *binder, const Syntax *whole, const Operand *operands, size_t count) {
    Env *env = binder->scope.env;
    Buffer complaint = {};
    for (size_t i = 0; i < count; i++) {
        const char *before = !i ? "has no meaning for " : i + 1 < count ? ", " : " and ";
        if (!buffer_print(env, &complaint, "%s%s", before, type_name(operands[i].expr->type))) return nullptr;
    }
    refuse_syntax(binder, whole, complaint.data);
    for (size_t i = 0; i < count; i++)
        hint_at_cast(binder, operands[i]);
    return nullptr;
}

/* ---- Calling it ---- */

static bool check_constants(Binder *binder, const Function *function, const Expr *const *operands,
                            const Syntax *whole) {
    Expr call = {.kind = EXPR_CALL, .type = function->result, .function = function};
    for (size_t i = 0; i < function->arity; i++)
        call.operands[i] = operands[i];
    refuse_syntax(binder, whole, call_check_constants(binder->scope.env, &call));
    return !env_failed(binder->scope.env);
}

/* A column of text that is used as a time is read as a field would be, so what does not fit is a bad row. */
static const Expr *fit_operand(Binder *binder, Operand operand, Type type, const Syntax *whole) {
    if (coercion_cost(operand.expr, type) != NO_COERCION) return coerce(binder, operand, type);
    bool is_stored_text = operand.expr->type == TYPE_TEXT && expr_is_field(expr_original(operand.expr));
    return is_stored_text ? reread(binder, operand, type) : cast(binder, operand, type, whole);
}

const Expr *call_best(Binder *binder, const Syntax *whole, const char *name, Operand *operands,
                      size_t count) {
    assert(count < MAX_OPERANDS);
    for (size_t i = 0; i < count; i++)
        if (!operands[i].expr) return nullptr;
    const Function *function = resolve(name, operands, count);
    if (!function) return refuse_operands(binder, whole, operands, count);
    const Expr *typed[MAX_OPERANDS] = {};
    for (size_t i = 0; i < count; i++) {
        typed[i] = fit_operand(binder, operands[i], function->operands[i], whole);
        if (!typed[i]) return nullptr;
    }
    if (function->traits & CHECKS_CONSTANTS && !check_constants(binder, function, typed, whole))
        return nullptr;
    return bind_call(binder, function, typed, whole);
}

/* ---- As they are written ---- */

bool check_argument_count(Binder *binder, const Syntax *call, size_t least, size_t most) {
    if (call->arguments.count >= least && call->arguments.count <= most) return true;
    Env *env = binder->scope.env;
    const char *wanted = least == most       ? env_print(env, "%zu", least)
                         : most == SIZE_MAX  ? env_print(env, "at least %zu", least)
                         : most == least + 1 ? env_print(env, "%zu or %zu", least, most)
                                             : env_print(env, "%zu to %zu", least, most);
    TRY(wanted);
    size_t count = call->arguments.count;
    refuse_syntax(binder, call,
                  env_print(env, "has %zu argument%s, but %s takes %s", count, count == 1 ? "" : "s",
                            call->word, wanted));
    return false;
}

Operand *bind_arguments(Binder *binder, const Syntax *syntax) {
    SyntaxList arguments = syntax->arguments;
    Operand *operands = operands_new(binder, arguments.count);
    for (size_t i = 0; operands && i < arguments.count; i++) {
        operands[i] = bind_operand(binder, arguments.items[i]);
        if (!operands[i].expr) return nullptr;
    }
    return operands;
}

const Expr *bind_function(Binder *binder, const Syntax *syntax) {
    size_t least = SIZE_MAX, most = 0;
    for (const Function *row = nullptr; (row = function_next(row, syntax->word));) {
        least = min_size(least, row->arity);
        most = max_size(most, row->arity);
    }
    if (!check_argument_count(binder, syntax, least, most)) return nullptr;
    Operand *operands = bind_arguments(binder, syntax);
    return operands ? call_best(binder, syntax, syntax->word, operands, syntax->arguments.count) : nullptr;
}

/* Of || and concat, which take any values as they print. */
const Expr *bind_concat(Binder *binder, const Syntax *syntax) {
    const Operand *operands = bind_arguments(binder, syntax);
    if (!operands) return nullptr;
    Operand pair[] = {{coerce(binder, operands[0], TYPE_TEXT), syntax}, {.syntax = syntax}};
    for (size_t i = 1; pair[0].expr && i < max_size(syntax->arguments.count, 2); i++) {
        pair[1].expr = i < syntax->arguments.count ? coerce(binder, operands[i], TYPE_TEXT)
                                                   : expr_constant(pool_of(binder), TYPE_TEXT, (Cell){});
        pair[0].expr = call_best(binder, syntax, syntax->word, pair, 2);
    }
    return pair[0].expr;
}

const Expr *bind_negation(Binder *binder, const Syntax *syntax) {
    Operand operands[] = {bind_operand(binder, syntax->arguments.items[0]),
                          number_operand(binder, -1, syntax)};
    if (!operands[0].expr || !operands[1].expr) return nullptr;
    if (!resolve("*", operands, 2)) return refuse_operands(binder, syntax, operands, 1);
    return call_best(binder, syntax, "*", operands, 2);
}
