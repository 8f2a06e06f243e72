/* The division kernels against decimal.h, and the elementary functions against the C library's long doubles,
 * with each kernel set. */
#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "simd/divide.h"
#include "simd/elementary.h"

enum { ROUNDS = 40 };

static Env env;
static Arena arena;
static ColumnRoom rooms[4];
static Column a = COLUMN_IN(rooms[0]), b = COLUMN_IN(rooms[1]), out = COLUMN_IN(rooms[2]),
              first = COLUMN_IN(rooms[3]);

static uint64_t below(uint64_t bound) {
    return ((uint64_t)lrand48() << 31 | (uint64_t)lrand48()) % bound;
}

/* Steps through the kernel sets that this processor has. Start with -1. */
static bool use_next_kernel_set(int *isa) {
    while (++*isa < ISA_COUNT)
        if (isa_is_available(env.isa = (Isa)*isa)) return true;
    return false;
}

/* ---- Division ---- */

/* Powers of two give quotients that end in a half, and powers of ten those on the edge of 15 digits. */
static int64_t draw_magnitude(void) {
    switch (below(5)) {
    case 0: return (int64_t)1 << below(DIVISION_BITS);
    case 1: return powers_of_ten[below(15)] + (int64_t)below(3) - 1;
    case 2: return (int64_t)below((uint64_t)1 << DIVISION_BITS);
    default: return (int64_t)below((uint64_t)2 << below(DIVISION_BITS));
    }
}

static void draw_wholes(Column *column) {
    for (size_t row = 0; row < BATCH_ROWS; row++)
        column->ints[row] = !below(50) ? MISSING_INT : below(2) ? draw_magnitude() : -draw_magnitude();
    column_measure(column, BATCH_ROWS, 0);
}

static void assert_same_number(Cell found, Cell expected) {
    assert_int_equal(cell_is_empty(found), cell_is_empty(expected));
    assert_true(cell_is_empty(found) || !decimal_compare(found, expected));
}

static void check_quotients(void) {
    a.scale = (unsigned)below(DECIMAL_INT_DIGITS);
    divide_kernels(&env)->divide((Scaled){a.ints, 1}, (Scaled){b.ints, 1}, a.scale, BATCH_ROWS, out.cells);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        Cell expected;
        assert_true(decimal_apply(&env, &arena, DECIMAL_DIVIDE, column_number(&a, row),
                                  column_number(&b, row), &expected));
        assert_same_number(out.cells[row], expected);
    }
    a.scale = 0;
}

static void check_remainders(void) {
    Scaled top = {a.ints, 1}, bottom = {b.ints, 1};
    divide_kernels(&env)->whole_quotient(top, bottom, ROUND_TOWARD_ZERO, BATCH_ROWS, first.ints);
    divide_kernels(&env)->remainder(top, bottom, BATCH_ROWS, out.ints);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        int64_t x = a.ints[row], y = b.ints[row];
        bool is_missing = x == MISSING_INT || y == MISSING_INT || !y;
        assert_int_equal(first.ints[row], is_missing ? MISSING_INT : x / y);
        assert_int_equal(out.ints[row], is_missing ? MISSING_INT : x % y);
    }
}

static void check_rounding(Rounding rounding) {
    a.scale = (unsigned)below(15);
    for (size_t row = 0; row < BATCH_ROWS; row++)
        first.ints[row] = powers_of_ten[a.scale];
    divide_kernels(&env)->whole_quotient((Scaled){a.ints, 1}, (Scaled){first.ints, 1}, rounding, BATCH_ROWS,
                                         out.ints);
    column_measure(&out, BATCH_ROWS, 0);
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        Cell expected;
        assert_true(decimal_round(&env, &arena, column_number(&a, row), 0, rounding, &expected));
        assert_same_number(column_number(&out, row), expected);
    }
    a.scale = 0;
}

static void division(void **) {
    for (int round = 0; round < 5 * ROUNDS; round++) {
        draw_wholes(&a);
        draw_wholes(&b);
        for (int isa = -1; use_next_kernel_set(&isa);) {
            check_quotients();
            check_remainders();
            check_rounding((Rounding)(round % 4));
        }
    }
}

/* ---- Elementary functions ---- */

static double draw_real(void) {
    static const double special[] = {0,
                                     1,
                                     2,
                                     0.5,
                                     3,
                                     10,
                                     1000,
                                     1e22,
                                     M_PI,
                                     M_PI_2,
                                     709.7,
                                     745,
                                     DBL_MIN,
                                     DBL_TRUE_MIN,
                                     DBL_MAX,
                                     0x1p53,
                                     (double)INFINITY,
                                     (double)NAN};
    double sign = below(3) ? 1 : -1;
    switch (below(6)) {
    case 0: return sign * special[below(COUNT_OF(special))];
    case 1: return sign * (double)below(40);
    case 2: return sign * ldexp(drand48(), (int)below(2090) - 1066);
    case 3: return 1 + sign * ldexp(drand48(), -(int)below(53));
    default: return sign * ldexp(drand48(), (int)below(12) - 2);
    }
}

static long double precisely(Elementary function, long double x, long double y) {
    switch (function) {
    case ELEMENTARY_EXP: return expl(x);
    case ELEMENTARY_LN: return logl(x);
    case ELEMENTARY_LOG2: return log2l(x);
    case ELEMENTARY_LOG10: return log10l(x);
    case ELEMENTARY_SIN: return sinl(x);
    case ELEMENTARY_COS: return cosl(x);
    case ELEMENTARY_TAN: return tanl(x);
    case ELEMENTARY_POW: return isnan(x) || isnan(y) ? x + y : powl(x, y);
    default: return atan2l(x, y);
    }
}

/* A subnormal result is rounded twice. */
static bool is_close(double found, long double expected) {
    double nearest = (double)expected;
    if (found == nearest || !isfinite(nearest)) return found == nearest || (isnan(found) && isnan(nearest));
    if (fabs(nearest) < 0x1p-960) return fabs(found - nearest) <= DBL_TRUE_MIN + fabs(nearest) * DBL_EPSILON;
    return fabsl(found - expected) <= 0.51L * fabs(found - nearest) && nextafter(nearest, found) == found;
}

static void check_elementary(Elementary function) {
    elementary_kernels_scalar.apply(function, a.reals, b.reals, BATCH_ROWS, first.reals);
    for (size_t row = 0; row < BATCH_ROWS; row++)
        if (!is_close(first.reals[row], precisely(function, a.reals[row], b.reals[row])))
            fail_msg("function %d of %a and %a is not %a", function, a.reals[row], b.reals[row],
                     first.reals[row]);
    for (int isa = -1; use_next_kernel_set(&isa);) {
        elementary_kernels(&env)->apply(function, a.reals, b.reals, BATCH_ROWS, out.reals);
        for (size_t row = 0; row < BATCH_ROWS; row++)
            assert_true(cell_equal(real_cell(out.reals[row]), real_cell(first.reals[row])));
    }
}

static void elementary_functions(void **) {
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t row = 0; row < BATCH_ROWS; row++) {
            a.reals[row] = draw_real();
            b.reals[row] = draw_real();
        }
        for (Elementary function = 0; function <= ELEMENTARY_ATAN2; function++)
            check_elementary(function);
    }
}

/* ---- Sort keys ---- */

/* Checkpoints store them, and a number with more zeros takes the general way. */
static void short_numbers_have_the_sort_keys_of_long_ones(void **) {
    for (int round = 0; round < 20000; round++) {
        int64_t mantissa = draw_magnitude() % powers_of_ten[1 + below(8)] * (below(2) ? 1 : -1);
        unsigned scale = (unsigned)below(12);
        Cell key, expected;
        assert_true(decimal_sort_key(&env, &arena, decimal_small(mantissa, scale), round % 2, &key));
        assert_true(decimal_sort_key(&env, &arena, decimal_small(mantissa * powers_of_ten[9], scale + 9),
                                     round % 2, &expected));
        assert_true(cell_equal(key, expected));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(division), cmocka_unit_test(elementary_functions),
                                       cmocka_unit_test(short_numbers_have_the_sort_keys_of_long_ones)};
    srand48(1);
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    env_close(&env);
    return failures;
}
