/* The functions of numbers, and the operators % and //. Those that need no approximation keep exact numbers
 * exact. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "expr/kernels.h"
#include "expr/operands.h"
#include "simd/divide.h"
#include "simd/elementary.h"
#include "simd/reals.h"
#include "simd/totals.h"

/* ---- Signs ---- */

static bool exact_magnitude(const Call *call) {
    const Column *in = call->in[0];
    Column *out = call->out;
    if (in->narrow) {
        for (size_t i = 0, count = call->count; i < count; i++) /* MISSING_INT is its own negation */
            out->ints[i] = (int64_t)(in->ints[i] < 0 ? -(uint64_t)in->ints[i] : (uint64_t)in->ints[i]);
        column_set_ints(out, in->scale, in->bits, in->has_missing);
        return true;
    }
    for (size_t i = 0; i < call->count; i++) {
        Cell number = out->cells[i] = in->cells[i];
        if (!cell_is_empty(number) && decimal_sign(number) < 0)
            TRY(decimal_apply(call->env, call->arena, DECIMAL_SUBTRACT, decimal_small(0, 0), number,
                              &out->cells[i]));
    }
    column_narrow(out, call->count);
    return true;
}

static bool float_magnitude(const Call *call) {
    real_kernels(call->env)->magnitudes(call->in[0]->reals, call->count, call->out->reals);
    column_set_floats(call->out);
    return true;
}

static int64_t sign_at(const Column *in, size_t row) {
    Cell value = column_number(in, row);
    if (cell_is_empty(value)) return MISSING_INT;
    return in->is_float ? (in->reals[row] > 0) - (in->reals[row] < 0) : decimal_sign(value);
}

static bool take_sign(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->out->ints[i] = sign_at(call->in[0], i);
    column_measure(call->out, call->count, 0);
    return true;
}

/* ---- Rounding ---- */

static const int64_t no_places[BATCH_ROWS] = {};

static const int64_t *places_of(const Call *call) {
    return call->expr->function->arity == 1 ? no_places : whole_numbers(call, call->in[1]);
}

/* For places that are the same in all rows. False if the column does not suit the vector kernel. */
static bool round_narrow(const Call *call, int64_t places) {
    const Column *in = call->in[0];
    if (in->narrow && places == in->scale) return copy_operand(call);
    if (!in->narrow || in->bits > DIVISION_BITS || places < 0 || places > in->scale) return false;
    int64_t unit = powers_of_ten[in->scale - places], *out = call->out->ints;
    if (bit_length((uint64_t)unit) > DIVISION_BITS) return false;
    for (size_t i = 0; i < call->count; i++)
        out[i] = unit;
    divide_kernels(call->env)->whole_quotient((Scaled){in->ints, 1}, (Scaled){out, 1},
                                              call->expr->function->variant, call->count, out);
    column_set_ints(call->out, (unsigned)places, in->bits, in->has_missing);
    return true;
}

static bool round_exactly(const Call *call) {
    const Function *function = call->expr->function;
    const int64_t *places = places_of(call);
    TRY(places);
    bool are_alike = function->arity == 1 || call->expr->operands[1]->kind == EXPR_CONSTANT;
    if (are_alike && round_narrow(call, places[0])) return true;
    for (size_t i = 0; i < call->count; i++) {
        call->out->cells[i] = (Cell){};
        if (places[i] != MISSING_INT)
            TRY(decimal_round(call->env, call->arena, column_number(call->in[0], i), places[i],
                              function->variant, &call->out->cells[i]));
    }
    column_narrow(call->out, call->count);
    return true;
}

static double round_to_whole(double value, Rounding rounding) {
    switch (rounding) {
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    case ROUND_HALF_AWAY: return round(value);
    default: return trunc(value);
    }
}

static double power_of_ten(int64_t exponent) {
    if (exponent <= DECIMAL_INT_DIGITS) return (double)powers_of_ten[exponent];
    char text[32];
    snprintf(text, sizeof text, "1e%" PRId64, exponent);
    return strtod(text, nullptr); /* which rounds correctly, unlike pow() */
}

/* As DuckDB does it: the value is shifted as a float, so round(2.675, 2) is 2.68. */
static double round_to_places(double value, int64_t places, Rounding rounding) {
    if (places == MISSING_INT) return (double)NAN;
    if (!places || !isfinite(value)) return round_to_whole(value, rounding);
    double unit = power_of_ten(places < 0 ? -places : places);
    double rounded = places < 0 ? round_to_whole(value / unit, rounding) * unit
                                : round_to_whole(value * unit, rounding) / unit;
    return isfinite(rounded) ? rounded : places < 0 ? 0 : value;
}

static bool round_floats_to_whole(const Call *call) {
    real_kernels(call->env)->round(call->in[0]->reals, call->expr->function->variant, call->count,
                                   call->out->reals);
    column_set_floats(call->out);
    return true;
}

static bool round_floats(const Call *call) {
    if (call->expr->function->arity == 1) return round_floats_to_whole(call);
    const int64_t *places = places_of(call);
    TRY(places);
    Rounding rounding = call->expr->function->variant;
    for (size_t i = 0; i < call->count; i++) /* adding 0 turns -0 into 0 */
        call->out->reals[i] = round_to_places(call->in[0]->reals[i], places[i], rounding) + 0.0;
    column_set_floats(call->out);
    return true;
}

/* ---- Whole quotients and remainders ---- */

enum { QUOTIENT, REMAINDER };

static bool divide_exactly(const Call *call) {
    const DivideKernels *kernels = divide_kernels(call->env);
    unsigned wanted = call->expr->function->variant;
    Column *out = call->out;
    Alignment both;
    if (align_operands(call, &both) && both.bits <= DIVISION_BITS) {
        if (wanted == QUOTIENT)
            kernels->whole_quotient(both.a, both.b, ROUND_TOWARD_ZERO, call->count, out->ints);
        else
            kernels->remainder(both.a, both.b, call->count, out->ints);
        column_measure(out, call->count, wanted == QUOTIENT ? 0 : both.scale);
        return true;
    }
    for (size_t i = 0; i < call->count; i++) {
        Cell results[2];
        TRY(decimal_divide_whole(call->env, call->arena, column_number(call->in[0], i),
                                 column_number(call->in[1], i), &results[QUOTIENT], &results[REMAINDER]));
        out->cells[i] = results[wanted];
    }
    column_narrow(out, call->count);
    return true;
}

static bool divide_floats(const Call *call) {
    bool wants_quotient = call->expr->function->variant == QUOTIENT;
    for (size_t i = 0; i < call->count; i++) {
        double a = call->in[0]->reals[i], b = call->in[1]->reals[i];
        call->out->reals[i] = b == 0 ? (double)NAN : (wants_quotient ? trunc(a / b) : fmod(a, b)) + 0.0;
    }
    column_set_floats(call->out);
    return true;
}

/* ---- Functions of floats ---- */

static bool square_root(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        double value = call->in[0]->reals[i];
        if (value < 0) call_fail(call, i, "a negative number has no square root");
        call->out->reals[i] = sqrt(value);
    }
    column_set_floats(call->out);
    return true;
}

static bool elementary(const Call *call) {
    const Function *function = call->expr->function;
    elementary_kernels(call->env)->apply(function->variant, call->in[0]->reals,
                                         call->in[function->arity - 1]->reals, call->count, call->out->reals);
    column_set_floats(call->out);
    return true;
}

static bool logarithm(const Call *call) {
    TRY(elementary(call));
    if (total_kernels(call->env)->greatest_real(call->in[0]->reals, -1, call->count) < 0) return true;
    for (size_t i = 0; i < call->count; i++) {
        double value = call->in[0]->reals[i];
        if (isnan(value) || value > 0) continue;
        call_fail(call, i, "%s has no logarithm", value < 0 ? "a negative number" : "0");
        call->out->reals[i] = (double)NAN;
    }
    return true;
}

static bool give_pi(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->out->reals[i] = M_PI;
    column_set_floats(call->out);
    return true;
}

/* clang-format off */
static const Function functions[] = {
    {"%", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, divide_exactly, REMAINDER, 0},
    {"%", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, divide_floats, REMAINDER, 0},
    {"//", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, divide_exactly, QUOTIENT, 0},
    {"//", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, divide_floats, QUOTIENT, 0},
    {"mod", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, divide_exactly, REMAINDER, IS_PUBLIC},
    {"mod", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, divide_floats, REMAINDER, IS_PUBLIC},
    {"abs", 1, {TYPE_NUMBER}, TYPE_NUMBER, exact_magnitude, 0, IS_PUBLIC},
    {"abs", 1, {TYPE_FLOAT}, TYPE_FLOAT, float_magnitude, 0, IS_PUBLIC},
    {"sign", 1, {TYPE_NUMBER}, TYPE_NUMBER, take_sign, 0, IS_PUBLIC},
    {"sign", 1, {TYPE_FLOAT}, TYPE_NUMBER, take_sign, 0, IS_PUBLIC},

    {"round", 1, {TYPE_NUMBER}, TYPE_NUMBER, round_exactly, ROUND_HALF_AWAY, IS_PUBLIC},
    {"round", 1, {TYPE_FLOAT}, TYPE_FLOAT, round_floats, ROUND_HALF_AWAY, IS_PUBLIC},
    {"round", 2, {TYPE_NUMBER, TYPE_NUMBER}, TYPE_NUMBER, round_exactly, ROUND_HALF_AWAY, IS_PUBLIC},
    {"round", 2, {TYPE_FLOAT, TYPE_NUMBER}, TYPE_FLOAT, round_floats, ROUND_HALF_AWAY, IS_PUBLIC},
    {"trunc", 1, {TYPE_NUMBER}, TYPE_NUMBER, round_exactly, ROUND_TOWARD_ZERO, IS_PUBLIC},
    {"trunc", 1, {TYPE_FLOAT}, TYPE_FLOAT, round_floats, ROUND_TOWARD_ZERO, IS_PUBLIC},
    {"floor", 1, {TYPE_NUMBER}, TYPE_NUMBER, round_exactly, ROUND_DOWN, IS_PUBLIC},
    {"floor", 1, {TYPE_FLOAT}, TYPE_FLOAT, round_floats, ROUND_DOWN, IS_PUBLIC},
    {"ceil", 1, {TYPE_NUMBER}, TYPE_NUMBER, round_exactly, ROUND_UP, IS_PUBLIC},
    {"ceil", 1, {TYPE_FLOAT}, TYPE_FLOAT, round_floats, ROUND_UP, IS_PUBLIC},
    {"ceiling", 1, {TYPE_NUMBER}, TYPE_NUMBER, round_exactly, ROUND_UP, IS_PUBLIC},
    {"ceiling", 1, {TYPE_FLOAT}, TYPE_FLOAT, round_floats, ROUND_UP, IS_PUBLIC},

    {"sqrt", 1, {TYPE_FLOAT}, TYPE_FLOAT, square_root, 0, IS_PUBLIC | CAN_FAIL},
    {"pow", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_POW, IS_PUBLIC},
    {"power", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_POW, IS_PUBLIC},
    {"exp", 1, {TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_EXP, IS_PUBLIC},
    {"ln", 1, {TYPE_FLOAT}, TYPE_FLOAT, logarithm, ELEMENTARY_LN, IS_PUBLIC | CAN_FAIL},
    {"log2", 1, {TYPE_FLOAT}, TYPE_FLOAT, logarithm, ELEMENTARY_LOG2, IS_PUBLIC | CAN_FAIL},
    {"log10", 1, {TYPE_FLOAT}, TYPE_FLOAT, logarithm, ELEMENTARY_LOG10, IS_PUBLIC | CAN_FAIL},
    {"log", 1, {TYPE_FLOAT}, TYPE_FLOAT, logarithm, ELEMENTARY_LOG10, IS_PUBLIC | CAN_FAIL},
    {"sin", 1, {TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_SIN, IS_PUBLIC},
    {"cos", 1, {TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_COS, IS_PUBLIC},
    {"tan", 1, {TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_TAN, IS_PUBLIC},
    {"atan2", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, elementary, ELEMENTARY_ATAN2, IS_PUBLIC},
    {"pi", 0, {}, TYPE_FLOAT, give_pi, 0, IS_PUBLIC},
};
/* clang-format on */

const FunctionTable number_functions = {functions, COUNT_OF(functions)};
