/* Double-double arithmetic: a value is the sum of two doubles, and so has about 106 bits. The sums and
 * products are Knuth's and Dekker's, which need each operation rounded by itself: see -ffp-contract in the
 * build. */
#pragma once

#include "simd/lanes.h"

typedef struct {
    RealLanes high, low;
} Pair;

ALWAYS_INLINE Pair pair_of(RealLanes value) {
    return (Pair){value, reals_of(0)};
}

ALWAYS_INLINE Pair pair_select(Lanes mask, Pair if_set, Pair otherwise) {
    return (Pair){reals_select(mask, if_set.high, otherwise.high),
                  reals_select(mask, if_set.low, otherwise.low)};
}

/* The factor is a power of two, of either sign. */
ALWAYS_INLINE Pair pair_scale(Pair a, double factor) {
    return (Pair){a.high * factor, a.low * factor};
}

ALWAYS_INLINE Pair exact_sum(RealLanes a, RealLanes b) {
    RealLanes sum = a + b, from_b = sum - a;
    return (Pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* The same, if `small` is not the larger. */
ALWAYS_INLINE Pair ordered_sum(RealLanes large, RealLanes small) {
    RealLanes sum = large + small;
    return (Pair){sum, small - (sum - large)};
}

/* Two parts of 26 bits, whose products are exact. */
ALWAYS_INLINE Pair split_in_halves(RealLanes value) {
    RealLanes shifted = value * (0x1p27 + 1), high = shifted - (shifted - value);
    return (Pair){high, value - high};
}

ALWAYS_INLINE Pair exact_product(RealLanes a, RealLanes b) {
    Pair x = split_in_halves(a), y = split_in_halves(b);
    RealLanes product = a * b;
    return (Pair){product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

ALWAYS_INLINE Pair pair_add(Pair a, Pair b) {
    Pair sum = exact_sum(a.high, b.high);
    return ordered_sum(sum.high, sum.low + (a.low + b.low));
}

ALWAYS_INLINE Pair pair_subtract(Pair a, Pair b) {
    return pair_add(a, pair_scale(b, -1));
}

ALWAYS_INLINE Pair pair_multiply(Pair a, Pair b) {
    Pair product = exact_product(a.high, b.high);
    return ordered_sum(product.high, product.low + (a.high * b.low + a.low * b.high));
}

ALWAYS_INLINE Pair pair_divide(Pair a, Pair b) {
    RealLanes quotient = a.high / b.high;
    Pair rest = pair_subtract(a, pair_multiply(pair_of(quotient), b));
    return ordered_sum(quotient, rest.high / b.high);
}
