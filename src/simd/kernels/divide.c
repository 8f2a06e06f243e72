/* The kernels of simd/divide.h. */
#include "simd/divide.h"

#include "base/timestamp.h"
#include "simd/lanes.h"

/* The operands' magnitudes, and masks. */
typedef struct {
    Lanes top, bottom;
    Lanes top_is_negative, signs_differ, is_missing;
} Fraction;

ALWAYS_INLINE Lanes negate_if(Lanes mask, Lanes values) {
    return (values ^ mask) - mask;
}

ALWAYS_INLINE Fraction fraction_at(Scaled a, Scaled b, size_t i) {
    Lanes x = lanes_load(a.values + i), y = lanes_load(b.values + i);
    Lanes x_sign = lanes_less(x, lanes_of(0)), y_sign = lanes_less(y, lanes_of(0));
    Lanes is_missing = (Lanes)(x == MISSING_LANES) | (Lanes)(y == MISSING_LANES) | (Lanes)(y == 0);
    x = negate_if(x_sign, x);
    y = negate_if(y_sign, y);
    /* The mask keeps what lies past the last row from becoming a slow subnormal. */
    constexpr uint64_t mask = ((uint64_t)1 << DIVISION_BITS) - 1;
    return (Fraction){(a.factor == 1 ? x : x * (uint64_t)a.factor) & mask,
                      (b.factor == 1 ? y : y * (uint64_t)b.factor) & mask, x_sign, x_sign ^ y_sign,
                      is_missing};
}

/* ---- Whole quotients ---- */

typedef struct {
    Lanes quotient, rest;
} Division;

ALWAYS_INLINE Division divide_magnitudes(Fraction fraction) {
    RealLanes top = reals_from_whole(fraction.top), bottom = reals_from_whole(fraction.bottom);
    RealLanes quotient = reals_nearest_whole(top / bottom), rest = top - quotient * bottom;
    Lanes is_over = (Lanes)(rest < 0);
    return (Division){reals_to_whole(quotient) + is_over, reals_to_whole(rest) + (fraction.bottom & is_over)};
}

/* The mask of the magnitudes that grow by one. */
ALWAYS_INLINE Lanes rounds_away(Rounding rounding, Fraction fraction, Lanes rest) {
    switch (rounding) {
    case ROUND_DOWN: return (Lanes)(rest != 0) & fraction.signs_differ;
    case ROUND_UP: return (Lanes)(rest != 0) & ~fraction.signs_differ;
    case ROUND_HALF_AWAY: return ~lanes_less(rest + rest, fraction.bottom);
    default: return lanes_of(0);
    }
}

static void whole_quotient(Scaled a, Scaled b, Rounding rounding, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        Fraction fraction = fraction_at(a, b, i);
        Division division = divide_magnitudes(fraction);
        Lanes magnitude = division.quotient - rounds_away(rounding, fraction, division.rest);
        store_unless(fraction.is_missing, out + i, negate_if(fraction.signs_differ, magnitude));
    }
}

static void whole_remainder(Scaled a, Scaled b, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        Fraction fraction = fraction_at(a, b, i);
        store_unless(fraction.is_missing, out + i,
                     negate_if(fraction.top_is_negative, divide_magnitudes(fraction).rest));
    }
}

/* The estimate leaves out the last bits, which come to a small part of a day. */
static void split_days(const int64_t *seconds, unsigned scale, size_t count, int64_t *days,
                       int64_t *nanoseconds) {
    enum { DROPPED_BITS = 12 };
    const uint64_t day = SECONDS_PER_DAY * (uint64_t)powers_of_ten[scale],
                   unit = (uint64_t)powers_of_ten[TIMESTAMP_PLACES - scale];
    const double inverse = (1 << DROPPED_BITS) / (double)day;
    FOR_VECTORS (i, count) {
        Lanes values = lanes_load(seconds + i), is_missing = (Lanes)(values == MISSING_LANES);
        Lanes whole =
            reals_to_whole(reals_from_whole((Lanes)((SignedLanes)values >> DROPPED_BITS)) * inverse);
        Lanes rest = values - whole * day, is_over = lanes_less(rest, lanes_of(0));
        store_unless(is_missing, days + i, whole + is_over);
        lanes_store(nanoseconds + i, (rest + (is_over & day)) * unit);
    }
}

/* ---- Quotients of 15 digits ---- */

typedef struct {
    RealLanes digits; /* a whole number */
    Lanes scale;
} Quotient;

/* 10^places, as a double and modulo 2^64. */
typedef struct {
    RealLanes real;
    Lanes whole, places;
} Shift;

ALWAYS_INLINE void shift_if_room(Shift *shift, RealLanes ratio, unsigned places) {
    RealLanes further = shift->real * (double)powers_of_ten[places];
    Lanes has_room = (Lanes)(ratio * further < 1e15);
    shift->real = reals_select(has_room, further, shift->real);
    shift->whole = lanes_select(has_room, shift->whole * (uint64_t)powers_of_ten[places], shift->whole);
    shift->places += has_room & places;
}

/* The estimate has up to five roundings, so it errs by less than a unit. The remainder is then small, and
 * 64 bits give it although its terms overflow. No ratio of such operands is near enough to a power of ten
 * for its shift to be misjudged, except that power itself, which comes out right either way. */
ALWAYS_INLINE Quotient round_to_fifteen_digits(Fraction fraction, RealLanes ratio) {
    Shift shift = {reals_of(1), lanes_of(1), lanes_of(0)};
#pragma GCC unroll 5
    for (unsigned places = 16; places; places /= 2)
        shift_if_room(&shift, ratio, places);
    Lanes digits = reals_to_whole(ratio * shift.real), is_odd = digits & 1;
    Lanes twice_rest = (fraction.top * shift.whole - digits * fraction.bottom) << 1;
    digits -= lanes_less(fraction.bottom, twice_rest + is_odd);
    digits += lanes_less(twice_rest - is_odd, -fraction.bottom);
    return (Quotient){reals_from_whole(digits), shift.places};
}

/* Short quotients then fit one narrow column, whatever their sizes. */
ALWAYS_INLINE void drop_zeros(Quotient *quotient, unsigned zeros) {
    double power = (double)powers_of_ten[zeros];
    RealLanes shorter = reals_nearest_whole(quotient->digits * (1 / power));
    Lanes drops =
        (Lanes)(shorter * power == quotient->digits) & ~lanes_less(quotient->scale, lanes_of(zeros));
    quotient->digits = reals_select(drops, shorter, quotient->digits);
    quotient->scale -= drops & zeros;
}

/* In three passes, since one long chain of steps would keep the next vector waiting. */
static void divide(Scaled a, Scaled b, unsigned places, size_t count, Cell *out) {
    alignas(SLACK) Real reals[BATCH_ROWS];
    alignas(SLACK) uint64_t scales[BATCH_ROWS];
    FOR_VECTORS (i, count) {
        Fraction fraction = fraction_at(a, b, i);
        lanes_store(reals + i, (Lanes)(reals_from_whole(fraction.top) / reals_from_whole(fraction.bottom)));
    }
    FOR_VECTORS (i, count) {
        Fraction fraction = fraction_at(a, b, i);
        Quotient quotient = round_to_fifteen_digits(fraction, reals_at(reals, i));
        lanes_store(reals + i, (Lanes)quotient.digits);
        lanes_store(scales + i, (quotient.scale + places) & (Lanes)(fraction.top != 0));
    }
    FOR_VECTORS (i, count) {
        Fraction fraction = fraction_at(a, b, i);
        Quotient quotient = {reals_at(reals, i), lanes_load(scales + i)};
#pragma GCC unroll 4
        for (unsigned zeros = 8; zeros; zeros /= 2)
            drop_zeros(&quotient, zeros);
        Lanes low = negate_if(fraction.signs_differ, reals_to_whole(quotient.digits));
        Lanes high = quotient.scale | decimal_small(0, 0).high;
        lanes_store_cells(out + i, (CellLanes){low & ~fraction.is_missing, high & ~fraction.is_missing});
    }
}

const DivideKernels KERNEL_TABLE(divide_kernels) = {divide, whole_quotient, whole_remainder, split_days};
