/* Choosing a column's type in a typed output. Exact numbers have no fixed scale, and fields of text files no
 * type, so that depends on all of the column's values. A profile notes what they rule out. It does not depend
 * on how the values were cut into batches, nor on their form there. */
#pragma once

#include "io/output/output.h"

/* Valid when zeroed. Ranks merge theirs by taking the greatest of each member. */
typedef struct {
    uint64_t has_value;
    uint64_t not_number, not_double, not_fifteen_digits, not_date, not_timestamp, not_utf8;
    /* Of numbers, and of times as seconds: */
    uint64_t above, below; /* the largest magnitude of a whole part, on each side of zero */
    uint64_t long_digits;  /* the most digits of a whole part that exceeds 64 bits */
    uint64_t places;
    uint64_t not_nanoseconds; /* a time lies beyond the nanoseconds that an int64 counts */
} ColumnProfile;

enum { PROFILE_WORDS = sizeof(ColumnProfile) / sizeof(uint64_t) };
enum { FIFTEEN_DIGIT_BITS = 49 }; /* a double gives back any decimal of 15 digits */
enum { INT64_DIGITS = 18, INT128_DIGITS = 38, MILLISECOND_PLACES = 3, MICROSECOND_PLACES = 6 };

/* Text must be in cells. Fields may also be narrow. If they are long numbers, each the shortest decimal of a
 * double, they become floats in `room`: those take less memory, and need no second parsing. */
bool profile_add(Env *env, Arena *arena, ColumnProfile *profile, const OutputColumn *result, Column *column,
                 size_t count, Real *room);

/* The type that holds all values of the column. Fields are parsed as it, and an exact number has
 * at most INT128_DIGITS. */
Type profile_type(const ColumnProfile *profile, const OutputColumn *result);

size_t profile_whole_digits(const ColumnProfile *profile);
/* Whether all values are integers of so many bits, up to 64. */
bool profile_fits_integer(const ColumnProfile *profile, unsigned bits, bool is_unsigned);
