/* Formats one number per lane, for numbers whose text fits a short cell. */
#include "simd/format.h"

#include <assert.h>

#include "simd/kernels/digits.h"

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

/* ---- Signs, NULLs, and up to 13 digits, which with a sign and a point fill a cell ---- */

enum { MOST_BITS = 43, MOST_SCALE = 12 };

/* The first `size` bytes, of which there are 0 to 15. */
ALWAYS_INLINE CellLanes mask_of_first(Lanes size) {
    Lanes is_short = lanes_less(size, lanes_of(8)), some = (lanes_of(1) << (8 * size & 63)) - 1;
    return (CellLanes){some | ~is_short, some & ~is_short};
}

ALWAYS_INLINE CellLanes drop_first(CellLanes text, Lanes size) {
    Lanes is_short = lanes_less(size, lanes_of(8)), bits = 8 * size & 63, high = text.high >> bits;
    return (CellLanes){lanes_select(is_short, text.low >> bits | text.high << 1 << (63 - bits), high),
                       high & is_short};
}

/* Moves the whole part of 16 digits ahead by one, over a leading zero, and puts a point behind it. */
ALWAYS_INLINE CellLanes insert_point(CellLanes digits, unsigned scale) {
    CellLanes moved = drop_first(digits, lanes_of(1));
    CellLanes whole = mask_of_first(lanes_of(15 - scale)), head = mask_of_first(lanes_of(16 - scale));
    Lanes points = lanes_of(EACH_BYTE('.'));
    return (CellLanes){lanes_select(whole.low, moved.low, lanes_select(head.low, points, digits.low)),
                       lanes_select(whole.high, moved.high, lanes_select(head.high, points, digits.high))};
}

/* Of the last `scale` digits, without their trailing zeros. */
ALWAYS_INLINE Lanes count_places(CellLanes digits, unsigned scale) {
    Lanes places = {}, seen = {};
    for (unsigned place = 15; place > 15 - scale; place--) {
        seen |= (place < 8 ? digits.low : digits.high) >> 8 * (place % 8) & 15;
        places -= (Lanes)(seen != 0);
    }
    return places;
}

/* Divides by 10^8 in doubles, which hold these values exactly. The offset turns rounding into rounding down.
 */
ALWAYS_INLINE CellLanes format_any(Lanes values, unsigned scale) {
    Lanes is_present = (Lanes)(values != MISSING_LANES), is_negative = lanes_less(values, (Lanes){});
    Lanes magnitude = ((values ^ is_negative) - is_negative) & (((uint64_t)1 << MOST_BITS) - 1);
    Lanes upper =
        reals_to_whole((reals_from_whole(magnitude) - (EIGHT_DIGITS - 1) / 2.0) * (1 / (double)EIGHT_DIGITS));
    Lanes lower = magnitude - times(upper, EIGHT_DIGITS), is_long = (Lanes)(upper != 0);
    Lanes count = digit_count(lanes_select(is_long, upper, lower), EIGHT_DIGITS - 1) + (is_long & 8);
    Lanes head = lanes_select(lanes_less(lanes_of(scale), count), count - scale, lanes_of(1)) - is_negative;
    CellLanes text = {eight_digits(upper), eight_digits(lower)};
    Lanes places = count_places(text, scale), size = (head + places - (Lanes)(places != 0)) & is_present;
    if (scale) text = insert_point(text, scale);
    text = drop_first(text, (scale ? 15 - scale : 16) - head);
    CellLanes mask = mask_of_first(size);
    return (CellLanes){(text.low - (is_negative & ('0' - '-'))) & mask.low,
                       (text.high & mask.high) | size << CELL_TAG_SHIFT};
}

static bool any_numbers(const int64_t *values, size_t count, unsigned scale, Cell *text) {
    Lanes magnitudes = {};
    FOR_VECTORS (row, count) {
        Lanes lanes = lanes_load(values + row) & lanes_live(count - row),
              is_negative = lanes_less(lanes, (Lanes){});
        magnitudes |= (lanes ^ is_negative) - is_negative;
    }
    if ((lanes_or(magnitudes) & INT64_MAX) >> MOST_BITS || scale > MOST_SCALE) return false;
    FOR_VECTORS (row, count)
        lanes_store_cells(text + row, format_any(lanes_load(values + row), scale));
    return true;
}

static bool numbers(const int64_t *values, size_t count, unsigned scale, Cell *text) {
    if (LANES < 4) return false; /* two lanes are slower than one value at a time */
    uint64_t all = 0;
    for (size_t row = 0; row < count; row++)
        all |= (uint64_t)values[row];
    if (all > UINT32_MAX || (scale && (all >= EIGHT_DIGITS || scale > 7)))
        return any_numbers(values, count, scale, text);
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
