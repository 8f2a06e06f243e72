/* Formats one number per lane. Vector units cannot divide integers, so each division by a constant is a
 * multiplication by its scaled reciprocal and a shift. A lane is split into halves and then into quarters, so
 * one multiplication divides several parts at once. */
#include "simd/format.h"

#include <assert.h>

#include "base/digits.h"
#include "simd/lanes.h"

ALWAYS_INLINE Lanes times(Lanes values, uint32_t factor) {
    return lanes_multiply_32(values, lanes_of(factor));
}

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

/* The first digit is the lowest byte, so a right shift drops the leading zeros and pads the cell. */
ALWAYS_INLINE CellLanes format_small(Lanes values) {
    Lanes size = digit_count(values, EIGHT_DIGITS - 1);
    return (CellLanes){eight_digits(values) >> (64 - 8 * size), size << CELL_TAG_SHIFT};
}

/* For values below 2^32, which have up to two digits before the last eight. */
ALWAYS_INLINE CellLanes format_large(Lanes values) {
    Lanes upper = times(values, 1441151881) >> 57, last = eight_digits(values - times(upper, EIGHT_DIGITS));
    Lanes size = digit_count(values, UINT32_MAX), is_short = lanes_less(size, lanes_of(9));
    /* The masks keep the shifts defined in the lanes that are not selected. */
    Lanes extra = (8 * size - 64) & 63, rest = (64 - extra) & 63;
    Lanes first = (spread_pairs(upper) & 0xffff) >> ((16 - extra) & 63);
    return (CellLanes){lanes_select(is_short, last >> rest, first | last << extra),
                       (~is_short & last >> rest) | size << CELL_TAG_SHIFT};
}

/* For mantissas below 10^8, and a scale of 1 to 7. The whole part and the fraction are shifted out of the
 * same eight digits. A mask drops the trailing zeros, and the point too if no digit follows it. */
ALWAYS_INLINE CellLanes format_decimals(Lanes mantissas, unsigned scale) {
    assert(scale >= 1 && scale <= 7);
    Lanes digits = eight_digits(mantissas), size = digit_count(mantissas, EIGHT_DIGITS - 1);
    Lanes whole_size = lanes_select(lanes_less(lanes_of(scale), size), size - scale, lanes_of(1));
    Lanes whole = digits << 8 * scale >> (64 - 8 * whole_size);
    Lanes places = lanes_of(0), nonzero = (digits ^ EACH_BYTE('0')) >> (64 - 8 * scale);
    for (unsigned place = 0; place < scale; place++)
        places -= (Lanes)(nonzero >> 8 * place != 0);
    Lanes has_point = (Lanes)(places != 0);
    Lanes fraction = (digits >> (64 - 8 * scale) << 8 | '.') & has_point >> (56 - 8 * places);
    return (CellLanes){whole | fraction << 8 * whole_size,
                       fraction >> (64 - 8 * whole_size) | (whole_size + places - has_point)
                                                               << CELL_TAG_SHIFT};
}

static bool numbers(const int64_t *values, size_t count, unsigned scale, Cell *text) {
    if (LANES < 4) return false; /* two lanes are slower than one value at a time */
    uint64_t all = 0;
    for (size_t row = 0; row < count; row++)
        all |= (uint64_t)values[row];
    if (all > UINT32_MAX || (scale && (all >= EIGHT_DIGITS || scale > 7))) return false;
    for (size_t row = 0; row < count; row += LANES) {
        Lanes lanes = lanes_load(values + row);
        if (scale)
            lanes_store_cells(text + row, format_decimals(lanes, scale));
        else
            lanes_store_cells(text + row, all < EIGHT_DIGITS ? format_small(lanes) : format_large(lanes));
    }
    return true;
}

const FormatKernels KERNEL_TABLE(format_kernels) = {numbers};
