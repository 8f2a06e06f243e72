/* The table of functions. docs/expressions.md lists those that are public, and a test compares the two. */
#include <assert.h>
#include <strings.h>

#include "expr/kernels.h"
#include "expr/total_functions.h"

/* Where several rows suit the operands equally well, the first is taken. */
/* clang-format off */
static const Function functions[] = {
    {"+", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, calculate_exactly, DECIMAL_ADD, 0},
    {"-", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, calculate_exactly, DECIMAL_SUBTRACT, 0},
    {"*", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, calculate_exactly, DECIMAL_MULTIPLY, 0},
    {"/", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, calculate_exactly, DECIMAL_DIVIDE, 0},
    {"+", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, calculate_floats, DECIMAL_ADD, 0},
    {"-", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, calculate_floats, DECIMAL_SUBTRACT, 0},
    {"*", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, calculate_floats, DECIMAL_MULTIPLY, 0},
    {"/", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, calculate_floats, DECIMAL_DIVIDE, 0},

    {"+", 2, {TYPE_DATE, TYPE_NUMBER}, TYPE_DATE, add_days, DECIMAL_ADD, CAN_FAIL},
    {"+", 2, {TYPE_NUMBER, TYPE_DATE}, TYPE_DATE, add_days, DECIMAL_ADD, CAN_FAIL},
    {"-", 2, {TYPE_DATE, TYPE_NUMBER}, TYPE_DATE, add_days, DECIMAL_SUBTRACT, CAN_FAIL},
    {"-", 2, {TYPE_DATE, TYPE_DATE}, TYPE_NUMBER, subtract_dates, 0, 0},
    {"-", 2, {TYPE_TIMESTAMP, TYPE_TIMESTAMP}, TYPE_INTERVAL, calculate_exactly, DECIMAL_SUBTRACT, 0},
    {"+", 2, {TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, shift_timestamp, DECIMAL_ADD, CAN_FAIL},
    {"+", 2, {TYPE_INTERVAL, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, shift_timestamp, DECIMAL_ADD, CAN_FAIL},
    {"-", 2, {TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, shift_timestamp, DECIMAL_SUBTRACT, CAN_FAIL},
    {"add months", 2, {TYPE_TIMESTAMP, TYPE_NUMBER}, TYPE_TIMESTAMP, add_months, 0, CAN_FAIL},
    {"+", 2, {TYPE_INTERVAL, TYPE_INTERVAL}, TYPE_INTERVAL, calculate_interval, DECIMAL_ADD, CAN_FAIL},
    {"-", 2, {TYPE_INTERVAL, TYPE_INTERVAL}, TYPE_INTERVAL, calculate_interval, DECIMAL_SUBTRACT, CAN_FAIL},
    {"*", 2, {TYPE_INTERVAL, TYPE_NUMBER}, TYPE_INTERVAL, calculate_interval, DECIMAL_MULTIPLY, CAN_FAIL},
    {"*", 2, {TYPE_NUMBER, TYPE_INTERVAL}, TYPE_INTERVAL, calculate_interval, DECIMAL_MULTIPLY, CAN_FAIL},
    {"/", 2, {TYPE_INTERVAL, TYPE_NUMBER}, TYPE_INTERVAL, calculate_interval, DECIMAL_DIVIDE, CAN_FAIL},
    {"year", 1, {TYPE_DATE}, TYPE_NUMBER, extract_from_date, 2, IS_PUBLIC},
    {"year_month", 1, {TYPE_DATE}, TYPE_MONTH, extract_from_date, 1, IS_PUBLIC},
    {"date", 1, {TYPE_DATE}, TYPE_DATE, copy_operand, 0, IS_PUBLIC | IS_IDENTITY},

    {"=", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, compare_values, IF_EQUAL, 0},
    {"<>", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, compare_values, IF_LESS | IF_GREATER, 0},
    {"<", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, compare_values, IF_LESS, 0},
    {"<=", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, compare_values, IF_LESS | IF_EQUAL, 0},
    {">", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, compare_values, IF_GREATER, 0},
    {">=", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, compare_values, IF_GREATER | IF_EQUAL, 0},
    {"is distinct from", 2, {TYPE_ANY, TYPE_ANY}, TYPE_BOOLEAN, tell_apart, IF_LESS | IF_GREATER, 0},
    {"same key", 2, {TYPE_FIELD, TYPE_FIELD}, TYPE_BOOLEAN, compare_keys, IF_EQUAL, 0},
    {"and", 2, {TYPE_BOOLEAN, TYPE_BOOLEAN}, TYPE_BOOLEAN, connect_conditions, 0, IS_LAZY},
    {"or", 2, {TYPE_BOOLEAN, TYPE_BOOLEAN}, TYPE_BOOLEAN, connect_conditions, 1, IS_LAZY},
    {"not", 1, {TYPE_BOOLEAN}, TYPE_BOOLEAN, negate_condition, 0, 0},
    {"is null", 1, {TYPE_ANY}, TYPE_BOOLEAN, test_for_null, 0, 0},
    {"coalesce", 2, {TYPE_ANY, TYPE_ANY}, TYPE_ANY, coalesce_values, 0, PICKS_OPERAND | IS_LAZY},
    {"if", 3, {TYPE_BOOLEAN, TYPE_ANY, TYPE_ANY}, TYPE_ANY, choose_values, 0,
     PICKS_OPERAND | IS_LAZY | TAKES_CONDITION},

    {"cast", 1, {TYPE_BOOLEAN}, TYPE_NUMBER, copy_operand, 0, IS_IMPLICIT},
    {"cast", 1, {TYPE_BOOLEAN}, TYPE_FLOAT, number_to_float, 0, IS_IMPLICIT},
    {"cast", 1, {TYPE_NUMBER}, TYPE_FLOAT, number_to_float, 0, IS_IMPLICIT},
    {"cast", 1, {TYPE_SINGLE}, TYPE_FLOAT, copy_operand, 0, IS_IMPLICIT},
    {"cast", 1, {TYPE_HALF}, TYPE_FLOAT, copy_operand, 0, IS_IMPLICIT},
    {"cast", 1, {TYPE_DATE}, TYPE_TIMESTAMP, midnight_of_date, 0, IS_IMPLICIT},
    {"cast", 1, {TYPE_FLOAT}, TYPE_NUMBER, float_to_number, DIGITS_OF_DOUBLE, CAN_FAIL},
    {"cast", 1, {TYPE_SINGLE}, TYPE_NUMBER, float_to_number, DIGITS_OF_SINGLE, CAN_FAIL},
    {"cast", 1, {TYPE_HALF}, TYPE_NUMBER, float_to_number, DIGITS_OF_HALF, CAN_FAIL},
    {"cast", 1, {TYPE_FLOAT}, TYPE_SINGLE, round_to_single, 0, 0},
    {"cast", 1, {TYPE_INTERVAL}, TYPE_NUMBER, copy_operand, 0, 0},
    {"cast", 1, {TYPE_INTERVAL}, TYPE_FLOAT, number_to_float, 0, 0},
    {"cast", 1, {TYPE_TIMESTAMP}, TYPE_DATE, date_of_timestamp, 0, 0},
    {"cast", 1, {TYPE_FIELD}, TYPE_BOOLEAN, parse_fields, 0, CAN_FAIL},
    {"cast", 1, {TYPE_FIELD}, TYPE_NUMBER, parse_fields, 0, CAN_FAIL},
    {"cast", 1, {TYPE_FIELD}, TYPE_FLOAT, parse_fields, 0, CAN_FAIL},
    {"cast", 1, {TYPE_FIELD}, TYPE_DATE, parse_fields, 0, CAN_FAIL},
    {"cast", 1, {TYPE_FIELD}, TYPE_TIMESTAMP, parse_fields, 0, CAN_FAIL},
    {"cast", 1, {TYPE_FIELD}, TYPE_TEXT, field_to_text, 0, 0},
    {"cast", 1, {TYPE_ANY}, TYPE_TEXT, print_value, 0, 0},
    {"cast", 1, {TYPE_ANY}, TYPE_FIELD, print_value, 0, 0},
    {"round to even", 1, {TYPE_FLOAT}, TYPE_FLOAT, round_to_even, 0, 0},
    {"within bounds", 3, {TYPE_NUMBER, TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, check_bounds, 0, CAN_FAIL},

    /* For the planner. A blank in the name keeps it from users. */
    {"try cast", 1, {TYPE_FIELD}, TYPE_ANY, parse_fields, 0, 0}, /* the planner sets the type */
    {"key text", 1, {TYPE_ANY}, TYPE_FIELD, print_value, 1, 0}, /* with all of a float's digits */
    {"first filled", 2, {TYPE_ANY, TYPE_ANY}, TYPE_ANY, first_filled, 0, PICKS_OPERAND},
    {"only if", 2, {TYPE_ANY, TYPE_BOOLEAN}, TYPE_ANY, keep_only_if, 0, PICKS_OPERAND | TAKES_CONDITION},
    {"round sum", 1, {TYPE_FIELD}, TYPE_FLOAT, round_float_sum, 0, 0},
};
/* clang-format on */

static const FunctionTable core_functions = {functions, COUNT_OF(functions)};

static const FunctionTable *const tables[] = {
    &core_functions,        &total_functions,    &key_functions,   &number_functions,
    &text_functions,        &like_functions,     &regex_functions, &time_functions,
    &time_format_functions, &subquery_functions, &set_functions,
};

const Function *function_next(const Function *previous, const char *name) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Function *row = tables[i]->rows; row < tables[i]->rows + tables[i]->count; row++) {
            if (!previous && (!name || !strcasecmp(row->name, name))) return row;
            if (row == previous) previous = nullptr;
        }
    return nullptr;
}

const Function *function_cast(Type from, Type to) {
    for (const Function *row = nullptr; (row = function_next(row, "cast"));)
        if (row->result == to && (row->operands[0] == from || row->operands[0] == TYPE_ANY)) return row;
    return nullptr;
}

const Expr *expr_call(ExprPool *pool, const Function *function, const Expr *const *operands) {
    assert(!(function->traits & CAN_FAIL));
    Expr call = {.kind = EXPR_CALL, .type = function->result, .function = function};
    for (size_t i = 0; i < function->arity; i++) {
        if (!operands[i]) return nullptr;
        call.operands[i] = operands[i];
        if (function->result == TYPE_ANY && function->operands[i] == TYPE_ANY) call.type = operands[i]->type;
    }
    return expr_fold(pool, expr_intern(pool, call));
}

static bool fits(const Function *function, const Expr *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (function->operands[i] != TYPE_ANY && function->operands[i] != operands[i]->type) return false;
    return function->arity == count;
}

const Expr *expr_call_named(ExprPool *pool, const char *name, const Expr *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!operands[i]) return nullptr;
    for (const Function *row = nullptr; (row = function_next(row, name));)
        if (fits(row, operands, count)) return expr_call(pool, row, operands);
    env_record(pool->env, MPJOIN_FAILED, "internal error: %s does not take these operands", name);
    return nullptr;
}

bool chain_extend(ExprPool *pool, const Expr **chain, const char *name, const Expr *term) {
    *chain = *chain ? EXPR_CALL_OF(pool, name, *chain, term) : term;
    return *chain != nullptr;
}

/* Calls share their operands, so a short query can have a vast chain. */
static bool list_terms(Env *env, const Expr *chain, const char *name, bool *seen, Exprs *terms) {
    enum { MOST_TERMS = 2000 };
    if (seen[chain->index]) return true;
    seen[chain->index] = true;
    if (!expr_calls(chain, name) || terms->count > MOST_TERMS) return exprs_add(env, terms, chain);
    return list_terms(env, chain->operands[0], name, seen, terms) &&
           list_terms(env, chain->operands[1], name, seen, terms);
}

bool chain_list_terms(Env *env, const Expr *chain, const char *name, Exprs *terms) {
    bool *seen = env_alloc(env, chain->index + 1);
    TRY(seen && list_terms(env, chain, name, seen, terms));
    env_free(env, seen);
    return true;
}
