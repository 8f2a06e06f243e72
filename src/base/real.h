/* Binary floats, one at a time. NaN is NULL. As a cell, a float is its 8 bytes. */
#pragma once

#include <math.h>

#include "base/decimal.h"

static inline uint64_t real_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double real_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline Cell real_cell(double value) {
    return isnan(value) ? (Cell){} : (Cell){real_bits(value), (uint64_t)sizeof value << CELL_TAG_SHIFT};
}

static inline double real_of(Cell cell) {
    return cell_is_empty(cell) ? (double)NAN : real_from_bits(cell.low);
}

/* The nearest double to an exact number, with ties to even; NaN for NULL. */
double real_from_decimal(Cell number);

/* The nearest value that a float of 16 bits holds, and the bits of such a value. */
double real_round_to_half(double value);
uint16_t real_half_bits(double half);

/* Which decimal stands for a float. */
typedef enum {
    DIGITS_OF_DOUBLE, /* the shortest that gives the double back */
    DIGITS_OF_SINGLE, /* likewise, for a value that a float of 32 bits holds */
    DIGITS_OF_HALF,   /* likewise, of 16 bits */
    DIGITS_FIFTEEN,   /* the nearest of 15 significant digits */
} RealDigits;

/* An infinity gives NULL, as NaN does. */
bool real_to_decimal(Env *env, Arena *arena, double value, RealDigits digits, Cell *number);

enum { REAL_TEXT_ROOM = 48 };

/* Writes a value that is not NaN, with an exponent below 1e-6 and from 1e21, and returns the size. All of the
 * room may be touched. */
size_t real_print(double value, RealDigits digits, char out[REAL_TEXT_ROOM]);
