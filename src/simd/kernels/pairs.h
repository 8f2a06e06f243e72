/* Double-double arithmetic: a value is the sum of two doubles, and so has about 106 bits. The sums are
 * Knuth's and Dekker's, which need each operation rounded by itself: see -ffp-contract in the build. */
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

ALWAYS_INLINE Pair exact_product(RealLanes a, RealLanes b) {
    RealLanes product = a * b;
    return (Pair){product, multiply_add(a, b, -product)};
}

ALWAYS_INLINE Pair pair_add(Pair a, Pair b) {
    Pair sum = exact_sum(a.high, b.high);
    return ordered_sum(sum.high, sum.low + (a.low + b.low));
}

ALWAYS_INLINE Pair pair_subtract(Pair a, Pair b) {
    return pair_add(a, pair_scale(b, -1));
}

/* `low`, and what the low parts add to the product. */
ALWAYS_INLINE RealLanes add_cross_terms(Pair a, Pair b, RealLanes low) {
    return multiply_add(a.low, b.high, multiply_add(a.high, b.low, low));
}

ALWAYS_INLINE Pair pair_multiply(Pair a, Pair b) {
    Pair product = exact_product(a.high, b.high);
    return ordered_sum(product.high, add_cross_terms(a, b, product.low));
}

/* These two leave a low part of a few last places, so the high part is not yet the rounded result. In return
 * the next step need not wait for the low part. */
ALWAYS_INLINE Pair loose_product(Pair a, Pair b) {
    Pair product = exact_product(a.high, b.high);
    return (Pair){product.high, add_cross_terms(a, b, product.low)};
}

/* a * b + c, if that is 0.5 to 2 times `c`, so that their difference is exact. */
ALWAYS_INLINE Pair loose_multiply_add(Pair a, Pair b, Pair c) {
    RealLanes sum = multiply_add(a.high, b.high, c.high);
    return (Pair){sum, add_cross_terms(a, b, multiply_add(a.high, b.high, c.high - sum) + c.low)};
}

ALWAYS_INLINE Pair pair_divide(Pair a, Pair b) {
    RealLanes quotient = a.high / b.high;
    Pair rest = pair_subtract(a, pair_multiply(pair_of(quotient), b));
    return ordered_sum(quotient, rest.high / b.high);
}
