/* The digits of one number per lane. Vector units cannot divide integers, so each division by a constant is a
 * multiplication by its scaled reciprocal and a shift. A lane is split into halves and then into quarters, so
 * one multiplication divides several parts at once. */
#pragma once

#include "base/digits.h"
#include "simd/lanes.h"

/* Turns each 16-bit value below 100 into its two digits. In that range, x * 103 >> 10 equals x / 10. */
ALWAYS_INLINE Lanes spread_pairs(Lanes lanes) {
    typedef uint16_t Pairs __attribute__((vector_size(sizeof(Lanes))));
    Pairs pairs = (Pairs)lanes, tens = pairs * 103 >> 10;
    return (Lanes)(tens | (pairs - tens * 10) << 8) | EACH_BYTE('0');
}

/* The eight digits of values below 10^8. The two multiplications divide by 10,000 and by 100. */
ALWAYS_INLINE Lanes eight_digits(Lanes values) {
    typedef uint32_t Fours __attribute__((vector_size(sizeof(Lanes))));
    Lanes upper = times(values, 109951163) >> 40;
    Fours fours = (Fours)(upper | (values - times(upper, 10000)) << 32), hundreds = fours * 10486 >> 20;
    return spread_pairs((Lanes)(hundreds | (fours - hundreds * 100) << 16));
}

/* Compares with each power of ten. A true comparison is -1, so subtracting it counts without a branch. */
ALWAYS_INLINE Lanes digit_count(Lanes values, uint64_t most) {
    Lanes count = lanes_of(1);
#pragma GCC unroll 9
    for (uint64_t power = 10; power <= most; power *= 10)
        count -= lanes_less(lanes_of(power - 1), values);
    return count;
}
