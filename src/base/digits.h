/* Decimal digits without a loop. */
#pragma once

#include "base/cell.h"

#define EACH_BYTE(byte) ((uint64_t)(byte) * 0x0101010101010101u)

enum { EIGHT_DIGITS = 100000000 };

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* The eight digits of a value below 10^8 as bytes 0 to 9, the first in the lowest byte. Each step halves
 * the width of the parts, dividing all of them at once by a multiplication. */
static inline uint64_t spread_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fu;
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000fu;
    return tens | (pairs - tens * 10) << 8;
}

/* The text of a value below 10^8. */
static inline Cell eight_digit_cell(uint32_t value) {
    uint64_t digits = spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    return (Cell){(digits | EACH_BYTE('0')) >> 8 * zeros, (uint64_t)(8 - zeros) << CELL_TAG_SHIFT};
}
