/* Reading the digits of one number per lane.
 *
 * A short cell holds its text in two words, so no loop over characters is needed. Shifts right-align the
 * digits, and multiplications then add up pairs, fours and eights of them. Invalid rows are collected in a
 * mask that is tested once per batch, so the time does not depend on the lengths of the numbers. */
#pragma once

#include "base/column.h"
#include "base/digits.h"
#include "simd/lanes.h"

/* A cell's characters as digit values, right-aligned in sixteen bytes with zeros in front. */
typedef struct {
    Lanes first, last;
} Aligned;

ALWAYS_INLINE Lanes size_of(CellLanes cells) {
    return cells.high >> CELL_TAG_SHIFT;
}

/* The left shift, in bits, that moves a cell's last byte to the top of a word. */
ALWAYS_INLINE Lanes alignment_of(CellLanes cells) {
    return -(size_of(cells) << 3) & 63;
}

/* For cells of up to 8 bytes. */
ALWAYS_INLINE Lanes align_short(CellLanes cells) {
    return (cells.low ^ EACH_BYTE('0')) << alignment_of(cells);
}

ALWAYS_INLINE Aligned align(CellLanes cells) {
    Lanes shift = alignment_of(cells), two_words = lanes_less(lanes_of(8), size_of(cells));
    Lanes carried = (cells.low ^ EACH_BYTE('0')) >> (-shift & 63);
    Lanes last = (cells.high ^ EACH_BYTE('0')) << shift | carried;
    return (Aligned){align_short(cells) & two_words, lanes_select(two_words, last, align_short(cells))};
}

/* Not zero in a lane with a byte above 9. Adding 6 carries 10 to 15 into the byte's upper half. */
ALWAYS_INLINE Lanes non_digits(Lanes digits) {
    return (digits | (digits + EACH_BYTE(6))) & EACH_BYTE(0xf0);
}

ALWAYS_INLINE Lanes eight_digit_value(Lanes digits) {
    Lanes fours = lanes_join_fours(digits);
    return lanes_multiply_32(fours, lanes_of(10000)) + (fours >> 32);
}

ALWAYS_INLINE Lanes value_of(Aligned digits) {
    return lanes_multiply_32(eight_digit_value(digits.first), lanes_of(EIGHT_DIGITS)) +
           eight_digit_value(digits.last);
}

/* Not zero in a lane whose size is not 1 to `most`, a power of two. */
ALWAYS_INLINE Lanes wrong_size(CellLanes cells, uint64_t most) {
    return (size_of(cells) - 1) & ~(most - 1);
}
