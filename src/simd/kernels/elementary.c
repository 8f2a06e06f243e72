/* Each function brings its operand close to zero, and there sums a Taylor series in pairs of doubles. */
#include "simd/elementary.h"

#include <float.h>

#include "simd/kernels/pairs.h"

#define SIGN_BIT ((uint64_t)1 << 63)
#define INFINITE ((double)INFINITY)

enum { FRACTION_BITS = DBL_MANT_DIG - 1, EXPONENT_BIAS = DBL_MAX_EXP - 1 };

typedef struct {
    double high, low;
} Constant;

static const Constant ln_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const Constant log2_e = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
static const Constant log10_e = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
static const Constant half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
static const double rest_of_half_pi = -0x1.f1976b7ed8fbcp-110;

/* 1 / n. For n below 2^24, both products in its remainder are exact. */
#define LEADING_BITS(n) ((double)(float)(1.0 / (n)))
#define OVER(n) {1.0 / (n), (1 - LEADING_BITS(n) * (n) - (1.0 / (n) - LEADING_BITS(n)) * (n)) / (n)}

/* clang-format off */
static const Constant over_factorials[] = {
    OVER(1), OVER(1), OVER(2), OVER(6), OVER(24), OVER(120), OVER(720), OVER(5040), OVER(40320), OVER(362880),
    OVER(3628800), OVER(39916800), OVER(479001600), OVER(6227020800.0), OVER(87178291200.0),
    OVER(1307674368000.0), OVER(20922789888000.0), OVER(355687428096000.0), OVER(6402373705728000.0),
    OVER(121645100408832000.0),
};
static const Constant over_odd_numbers[] = {
    OVER(1), OVER(3), OVER(5), OVER(7), OVER(9), OVER(11), OVER(13), OVER(15), OVER(17), OVER(19), OVER(21),
    OVER(23), OVER(25), OVER(27), OVER(29), OVER(31), OVER(33), OVER(35), OVER(37), OVER(39), OVER(41),
    OVER(43), OVER(45),
};
/* clang-format on */

ALWAYS_INLINE Pair constant(Constant value) {
    return (Pair){reals_of(value.high), reals_of(value.low)};
}

ALWAYS_INLINE RealLanes magnitude(RealLanes x) {
    return (RealLanes)((Lanes)x & ~SIGN_BIT);
}

ALWAYS_INLINE RealLanes negate_if(Lanes mask, RealLanes x) {
    return (RealLanes)((Lanes)x ^ (mask & SIGN_BIT));
}

ALWAYS_INLINE RealLanes nan_unless(Lanes mask, RealLanes x) {
    return (RealLanes)((Lanes)x | ~mask);
}

ALWAYS_INLINE Lanes is_number_lane(RealLanes x) {
    return (Lanes)(x <= INFINITE);
}

/* The polynomial that has every `stride`th of the coefficients. Only its first terms are large enough to need
 * pairs. The even and the odd ones of the others are summed apart, which halves the wait for them. */
ALWAYS_INLINE Pair series(Pair x, const Constant *coefficients, size_t stride, size_t terms) {
    enum { PRECISE_TERMS = 4 };
    RealLanes square = x.high * x.high, tails[2] = {};
#pragma GCC unroll 32
    for (size_t n = terms - 1; n >= PRECISE_TERMS; n--) {
        RealLanes coefficient = reals_of(coefficients[n * stride].high);
        tails[n % 2] = n + 2 < terms ? multiply_add(tails[n % 2], square, coefficient) : coefficient;
    }
    Pair sum = pair_of(multiply_add(tails[1], x.high, tails[0]));
#pragma GCC unroll 4
    for (size_t n = 1; n <= PRECISE_TERMS; n++)
        sum = loose_multiply_add(sum, x, constant(coefficients[(PRECISE_TERMS - n) * stride]));
    return sum;
}

ALWAYS_INLINE Pair rounded(Pair loose) {
    return ordered_sum(loose.high, loose.low);
}

/* ---- Powers and logarithms ---- */

ALWAYS_INLINE RealLanes power_of_two(RealLanes exponent) {
    return (RealLanes)((reals_to_whole(exponent) + EXPONENT_BIAS) << FRACTION_BITS);
}

/* e^x = 2^k e^r, where r is at most half of ln 2. */
ALWAYS_INLINE RealLanes exponential(Pair x) {
    constexpr double out_of_range = 800;
    x = pair_select((Lanes)(x.high > out_of_range), pair_of(reals_of(out_of_range)), x);
    x = pair_select((Lanes)(x.high < -out_of_range), pair_of(reals_of(-out_of_range)), x);
    RealLanes k = reals_nearest_whole(x.high * log2_e.high), half_k = reals_nearest_whole(k * 0.5);
    Pair r = pair_subtract(x, pair_multiply(pair_of(k), constant(ln_2)));
    return rounded(series(r, over_factorials, 1, 16)).high * power_of_two(half_k) * power_of_two(k - half_k);
}

/* ln(2^k m) = k ln 2 + 2 artanh((m - 1) / (m + 1)), where m is near 1. For x above 0 and finite. */
ALWAYS_INLINE Pair logarithm(RealLanes x) {
    Lanes is_subnormal = (Lanes)(x < DBL_MIN);
    Lanes bits = (Lanes)reals_select(is_subnormal, x * 0x1p64, x);
    Lanes exponent = (bits + (real_bits(1) - real_bits(M_SQRT1_2))) >> FRACTION_BITS;
    RealLanes m = (RealLanes)(bits - ((exponent - EXPONENT_BIAS) << FRACTION_BITS));
    RealLanes k = reals_from_whole(exponent - EXPONENT_BIAS - (is_subnormal & 64));
    RealLanes f = m - 1, inverse = 1 / (m + 1), quotient = f * inverse;
    Pair s = {quotient, multiply_add(-quotient, f, f - 2 * quotient) * inverse}; /* m + 1 is f + 2 */
    Pair ln_m = loose_product(pair_scale(s, 2), series(loose_product(s, s), over_odd_numbers, 1, 14));
    Pair ln_power = exact_product(k, reals_of(ln_2.high)), sum = ordered_sum(ln_power.high, ln_m.high);
    return ordered_sum(sum.high, sum.low + ln_m.low + multiply_add(k, reals_of(ln_2.low), ln_power.low));
}

/* Gives the logarithms of 0 and infinity, and NaN below 0. */
ALWAYS_INLINE RealLanes with_limits(RealLanes x, RealLanes logarithms) {
    logarithms = reals_select((Lanes)(x == 0), reals_of(-INFINITE), logarithms);
    return nan_unless((Lanes)(x >= 0), reals_select((Lanes)(x == INFINITE), x, logarithms));
}

ALWAYS_INLINE RealLanes logarithm_times(RealLanes x, Constant factor) {
    return with_limits(x, pair_multiply(logarithm(x), constant(factor)).high);
}

ALWAYS_INLINE Lanes is_whole(RealLanes positive) {
    return (Lanes)(positive >= 0x1p52) | (Lanes)(positive + 0x1p52 - 0x1p52 == positive);
}

/* With the special cases of C's pow(), except that any NaN gives NaN. */
static RealLanes power(RealLanes x, RealLanes y) {
    Lanes is_square = (Lanes)(y == 2);
    if (!lanes_or(~is_square)) return x * x;
    RealLanes base = magnitude(x);
    Pair ln = logarithm(base);
    RealLanes rough = with_limits(base, ln.high) * y;
    Pair product =
        pair_select((Lanes)(magnitude(rough) < 1000), pair_multiply(ln, pair_of(y)), pair_of(rough));
    RealLanes result = reals_select((Lanes)(base == 1) | (Lanes)(y == 0), reals_of(1), exponential(product));
    Lanes y_is_whole = is_whole(magnitude(y)), y_is_odd = y_is_whole & ~is_whole(magnitude(y) * 0.5);
    Lanes is_real = y_is_whole | (Lanes)(x >= 0) | (Lanes)(base == INFINITE);
    result = reals_select(is_square, x * x, negate_if(y_is_odd & (Lanes)x, result));
    return nan_unless(is_real & is_number_lane(x) & is_number_lane(y), result);
}

/* ---- Circular functions ---- */

/* So many right angles, and a rest of about half of one at most. */
typedef struct {
    Lanes quadrant;
    Pair rest;
} Angle;

static Angle reduce_angle(RealLanes x) {
    Pair rest = pair_of(x);
    Lanes is_huge = (Lanes)(magnitude(x) > 0x1p40) & (Lanes)(magnitude(x) < INFINITE);
    for (int lane = 0; UNLIKELY(lanes_or(is_huge)) && lane < LANES; lane++) {
        double high = x[lane], low = 0;
        if (is_huge[lane]) angle_within_turn(x[lane], &high, &low);
        rest.high[lane] = high;
        rest.low[lane] = low;
    }
    RealLanes k = reals_nearest_whole(rest.high * M_2_PI);
    rest = pair_subtract(rest, exact_product(k, reals_of(half_pi.high)));
    rest = pair_subtract(rest, exact_product(k, reals_of(half_pi.low)));
    return (Angle){reals_to_whole(k), pair_subtract(rest, pair_of(k * rest_of_half_pi))};
}

typedef struct {
    Pair sine, cosine;
} Point;

static Point point_on_circle(RealLanes x) {
    Angle angle = reduce_angle(x);
    Pair minus_square = pair_scale(pair_multiply(angle.rest, angle.rest), -1);
    Pair sine = pair_multiply(angle.rest, series(minus_square, over_factorials + 1, 2, 10));
    Pair cosine = rounded(series(minus_square, over_factorials, 2, 10));
    Lanes by_one = (Lanes)((angle.quadrant & 1) != 0), by_two = (Lanes)((angle.quadrant & 2) != 0);
    Point turned = {pair_select(by_one, cosine, sine), pair_select(by_one, pair_scale(sine, -1), cosine)};
    return (Point){pair_select(by_two, pair_scale(turned.sine, -1), turned.sine),
                   pair_select(by_two, pair_scale(turned.cosine, -1), turned.cosine)};
}

static RealLanes tangent(RealLanes x) {
    Point point = point_on_circle(x);
    return pair_divide(point.sine, point.cosine).high;
}

/* The smaller magnitude over the larger. Both are first moved away from the ends of the doubles' range. */
static Pair slope(RealLanes smaller, RealLanes larger) {
    RealLanes factor = reals_select((Lanes)(larger > 0x1p400), reals_of(0x1p-400), reals_of(1));
    factor = reals_select((Lanes)(larger < 1), reals_of(0x1p400), factor);
    Pair ratio = pair_divide(pair_of(smaller * factor), pair_of(larger * factor));
    RealLanes limit = reals_select((Lanes)(smaller == INFINITE), reals_of(1), reals_of(0));
    return pair_select((Lanes)(larger == 0) | (Lanes)(larger == INFINITE), pair_of(limit), ratio);
}

/* For t from 0 to 1. Above tan(pi / 8) it is pi / 4 + arctan((t - 1) / (t + 1)). */
static Pair arctangent(Pair t) {
    Pair one = pair_of(reals_of(1));
    Lanes is_steep = (Lanes)(t.high > M_SQRT2 - 1);
    t = pair_select(is_steep, pair_divide(pair_subtract(t, one), pair_add(t, one)), t);
    Pair minus_square = pair_scale(pair_multiply(t, t), -1);
    Pair angle = pair_multiply(t, series(minus_square, over_odd_numbers, 1, COUNT_OF(over_odd_numbers)));
    return pair_select(is_steep, pair_add(pair_scale(constant(half_pi), 0.5), angle), angle);
}

static RealLanes direction(RealLanes y, RealLanes x) {
    RealLanes up = magnitude(y), across = magnitude(x);
    Lanes is_steep = (Lanes)(up > across), is_left = lanes_less((Lanes)x, lanes_of(0));
    Pair angle = arctangent(slope(reals_select(is_steep, across, up), reals_select(is_steep, up, across)));
    angle = pair_select(is_steep, pair_subtract(constant(half_pi), angle), angle);
    angle = pair_select(is_left, pair_subtract(pair_scale(constant(half_pi), 2), angle), angle);
    return nan_unless(is_number_lane(x) & is_number_lane(y), negate_if((Lanes)y, angle.high));
}

ALWAYS_INLINE RealLanes apply_to_lanes(Elementary function, RealLanes a, RealLanes b) {
    switch (function) {
    case ELEMENTARY_EXP: return exponential(pair_of(a));
    case ELEMENTARY_LN: return with_limits(a, logarithm(a).high);
    case ELEMENTARY_LOG2: return logarithm_times(a, log2_e);
    case ELEMENTARY_LOG10: return logarithm_times(a, log10_e);
    case ELEMENTARY_SIN: return point_on_circle(a).sine.high;
    case ELEMENTARY_COS: return point_on_circle(a).cosine.high;
    case ELEMENTARY_TAN: return tangent(a);
    case ELEMENTARY_POW: return power(a, b);
    default: return direction(a, b);
    }
}

static void apply(Elementary function, const Real *a, const Real *b, size_t count, Real *out) {
    FOR_VECTORS (i, count)
        lanes_store(out + i, (Lanes)apply_to_lanes(function, reals_at(a, i), reals_at(b, i)));
}

const ElementaryKernels KERNEL_TABLE(elementary_kernels) = {apply};
