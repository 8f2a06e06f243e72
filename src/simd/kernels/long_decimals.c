/* Powers of ten up to 10^22 are exact doubles, and a fused multiply-add gives what a product has lost. So a
 * value is rescaled to about 100 bits without integers of that width. A lane that lands too near a tie for
 * that precision is left out. */
#include "simd/long_decimals.h"

#include <float.h>

#include "simd/kernels/digits.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { MOST_SCALE = 21, FRACTION_BITS = DBL_MANT_DIG - 1, EXPONENT_BIAS = DBL_MAX_EXP - 1 };

ALWAYS_INLINE RealLanes power_of_ten(Lanes scale) {
    static const double powers[MOST_SCALE + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21};
#define POWER_OF_LANE(lane) powers[scale[lane]]
    return (RealLanes){EVERY_LANE(POWER_OF_LANE)};
}

ALWAYS_INLINE RealLanes distance(RealLanes a, RealLanes b) {
    return (RealLanes)((Lanes)(a - b) & ~SIGN_BIT);
}

/* A lane that is left out holds 0. */
typedef struct {
    Lanes magnitude, scale, is_negative, is_taken;
} Decimals;

ALWAYS_INLINE Decimals decimals_at(const Column *numbers, size_t row) {
    Lanes mantissa, scale;
    if (numbers->narrow) {
        mantissa = lanes_load(numbers->ints + row);
        scale = lanes_of(numbers->scale);
    } else {
        CellLanes cells = lanes_load_cells(numbers->cells + row);
        mantissa = cells.low;
        scale = cells.high - decimal_small(0, 0).high; /* huge for any cell that is no small number */
    }
    Lanes is_taken = (Lanes)(scale <= MOST_SCALE) & (Lanes)(mantissa != MISSING_LANES);
    Lanes is_negative = lanes_less(mantissa, (Lanes){}) & is_taken;
    return (Decimals){.magnitude = ((mantissa ^ is_negative) - is_negative) & is_taken,
                      .scale = scale & is_taken,
                      .is_negative = is_negative,
                      .is_taken = is_taken};
}

/* The nearest double, and exactly what that lacks. */
ALWAYS_INLINE RealLanes approximate(Lanes magnitude, RealLanes *rest) {
    RealLanes upper = reals_from_whole(magnitude >> 32) * 0x1p32,
              lower = reals_from_whole(magnitude & UINT32_MAX);
    RealLanes sum = upper + lower;
    *rest = upper - sum + lower;
    return sum;
}

/* ---- To floats ---- */

/* A first quotient is corrected by its remainder. The result stands if a slightly other correction gives it
 * too. */
static void to_reals(const Column *numbers, size_t count, Real *out) {
    FOR_VECTORS (row, count) {
        Decimals decimals = decimals_at(numbers, row);
        RealLanes rest, dividend = approximate(decimals.magnitude, &rest),
                        divisor = power_of_ten(decimals.scale);
        RealLanes inverse = 1 / divisor, quotient = dividend * inverse;
        RealLanes correction = (rest - multiply_add(quotient, divisor, -dividend)) * inverse;
        RealLanes result = quotient + correction * (1 + 0x1p-40);
        Lanes is_sure = (Lanes)(result == quotient + correction * (1 - 0x1p-40)) & decimals.is_taken;
        lanes_store(out + row,
                    (Lanes)result | (decimals.is_negative & SIGN_BIT) | ~is_sure); /* all ones are NaN */
    }
}

/* ---- From floats. As in base/real.c, a value is counted in the power of ten of which the floats lie 1 to 10
 * apart. Whole multiples of 10^8 are set aside, since rounding does not touch them. ---- */

#define LEAST_VALUE 1e-5 /* so that the scale is at most MOST_SCALE */
#define MARGIN 0x1p-20   /* well above the error of a count below 10^8 */

ALWAYS_INLINE Lanes is_near(RealLanes a, RealLanes b) {
    return (Lanes)(distance(a, b) < MARGIN);
}

ALWAYS_INLINE RealLanes round_to_step(RealLanes count, RealLanes step, Lanes *is_tie) {
    RealLanes rounded = reals_nearest_whole(count / step) * step;
    *is_tie = is_near(distance(count, rounded), step / 2);
    return rounded;
}

/* A multiple of ten if one is within `reach`, and else the nearest whole number. */
ALWAYS_INLINE RealLanes round_to_shortest(RealLanes count, RealLanes reach, Lanes *is_doubtful) {
    RealLanes tens = reals_nearest_whole(count * 0.1) * 10,
              units = round_to_step(count, reals_of(1), is_doubtful);
    Lanes takes_tens = (Lanes)(distance(count, tens) < reach);
    *is_doubtful = (*is_doubtful & ~takes_tens) | is_near(distance(count, tens), reach);
    return reals_select(takes_tens, tens, units);
}

/* A power of two is left out, since the floats below it lie closer than those above. */
ALWAYS_INLINE CellLanes decimal_of(Lanes bits, unsigned precision, bool is_shortest) {
    RealLanes value = (RealLanes)(bits & ~SIGN_BIT);
    Lanes is_taken = (Lanes)(value >= LEAST_VALUE) & (Lanes)(value < (double)(UINT64_C(1) << precision)) &
                     (Lanes)(bits << (64 - FRACTION_BITS) != 0);
    value = reals_select(is_taken, value, reals_of(1));
    Lanes exponent = (Lanes)value >> FRACTION_BITS, binary_places = EXPONENT_BIAS + precision - 1 - exponent;
    Lanes scale = (times(binary_places, 1262611) + ((1 << 22) - 1)) >> 22; /* 1262611 / 2^22 is log10(2) */
    RealLanes power = power_of_ten(scale), product = value * power;
    RealLanes upper = reals_nearest_whole(product * (1 / (double)EIGHT_DIGITS));
    RealLanes count = product - upper * (double)EIGHT_DIGITS + multiply_add(value, power, -product);
    Lanes is_doubtful;
    if (is_shortest)
        count = round_to_shortest(count, power * (RealLanes)((exponent - precision) << FRACTION_BITS),
                                  &is_doubtful);
    else
        count = round_to_step(count, reals_select((Lanes)(product < 1e16), reals_of(10), reals_of(100)),
                              &is_doubtful);
    Lanes magnitude = times(reals_to_whole(upper), EIGHT_DIGITS) + reals_to_whole(count);
    Lanes is_negative = lanes_less(bits, (Lanes){});
    is_taken &= ~is_doubtful;
    return (CellLanes){((magnitude ^ is_negative) - is_negative) & is_taken,
                       (scale | decimal_small(0, 0).high) & is_taken};
}

static void from_reals(const Real *values, size_t count, RealDigits digits, Cell *out) {
    FOR_VECTORS (row, count) {
        CellLanes numbers = {};
        if (digits != DIGITS_OF_HALF)
            numbers =
                decimal_of(lanes_load(values + row), digits == DIGITS_OF_SINGLE ? FLT_MANT_DIG : DBL_MANT_DIG,
                           digits != DIGITS_FIFTEEN);
        lanes_store_cells(out + row, numbers);
    }
}

/* ---- To text. A number is spelled with all 24 digits, of which the first makes room for the point. ---- */

enum { WORDS = SPELLED_BYTES / sizeof(uint64_t) };

/* Returns the last eight digits, and leaves the others. The estimate is the quotient or one more. */
ALWAYS_INLINE Lanes take_eight_digits(Lanes *magnitude) {
    RealLanes rest;
    Lanes upper = reals_to_whole(approximate(*magnitude, &rest) * (1 / (double)EIGHT_DIGITS));
    Lanes lower = *magnitude - times(upper, EIGHT_DIGITS) - (times(upper >> 32, EIGHT_DIGITS) << 32);
    Lanes borrows = lanes_less(lower, (Lanes){});
    *magnitude = upper + borrows;
    return lower + (borrows & EIGHT_DIGITS);
}

ALWAYS_INLINE Lanes at_least(Lanes values, uint64_t least) {
    return lanes_select(lanes_less(values, lanes_of(least)), lanes_of(least), values);
}

/* Of one word of the text: the bytes that come before `place`. */
ALWAYS_INLINE Lanes bytes_before(Lanes place, size_t word) {
    Lanes size = at_least(place - 8 * word, 0);
    return ((lanes_of(1) << (8 * size & 63)) - 1) | lanes_less(lanes_of(7), size);
}

typedef struct {
    Lanes words[WORDS], begin, end;
} Spelling;

/* Takes the words of digits, and finds where those that are not 0 begin and end. The last always counts as a
 * beginning. */
ALWAYS_INLINE Spelling measure_digits(Lanes first, Lanes middle, Lanes last) {
    const uint64_t zeros = EACH_BYTE('0');
    Lanes has_first = (Lanes)(first != zeros), has_middle = (Lanes)(middle != zeros),
          has_last = (Lanes)(last != zeros);
    Lanes leading = lanes_select(has_first, first, lanes_select(has_middle, middle, last)) ^ zeros;
    Lanes trailing = lanes_select(has_last, last, lanes_select(has_middle, middle, first)) ^ zeros;
    Spelling text = {.words = {first, middle, last},
                     .begin = SPELLED_BYTES - 1 - (has_first & 8) - ((has_first | has_middle) & 8),
                     .end = (has_last & 8) + ((has_last | has_middle) & 8)};
#pragma GCC unroll 8
    for (unsigned bits = 0; bits < 64; bits += 8) {
        uint64_t earlier = (UINT64_C(1) << bits) - 1;
        text.begin += (Lanes)((leading & earlier) != 0);
        text.end -= lanes_less(lanes_of(earlier), trailing);
    }
    return text;
}

/* Moves the whole part ahead by one byte, and makes the places those of the text. */
ALWAYS_INLINE Spelling open_for_point(Spelling text, Lanes point, Decimals decimals) {
    text.begin = lanes_select(lanes_less(text.begin, point), text.begin, point) - 1 + decimals.is_negative;
    text.end = lanes_select(lanes_less(point + 1, text.end), text.end, point);
    text.end = lanes_select(decimals.is_taken, text.end, text.begin);
#pragma GCC unroll 3
    for (size_t i = 0; i < WORDS; i++) {
        Lanes moved = text.words[i] >> 8 | (i + 1 < WORDS ? text.words[i + 1] << 56 : (Lanes){});
        text.words[i] = lanes_select(bytes_before(point, i), moved, text.words[i]);
    }
    return text;
}

/* So many rows at a time go through several passes. One long chain of steps would keep the next vector
 * waiting, and reading bytes that were just stored in other pieces stalls. */
enum { STEP = 64 };

typedef struct {
    alignas(Lanes) uint64_t words[WORDS][STEP];
    uint64_t begins[STEP], ends[STEP], points[STEP], signs[STEP];
} Spellings;

ALWAYS_INLINE void find_digits(const Column *numbers, size_t first, size_t count, Spellings *out) {
    FOR_VECTORS (row, count) {
        Lanes magnitude = decimals_at(numbers, first + row).magnitude;
        lanes_store(out->words[2] + row, take_eight_digits(&magnitude));
        lanes_store(out->words[1] + row, take_eight_digits(&magnitude));
        lanes_store(out->words[0] + row, magnitude);
    }
    for (size_t i = 0; i < WORDS; i++)
        FOR_VECTORS (row, count)
            lanes_store(out->words[i] + row, eight_digits(lanes_load(out->words[i] + row)));
}

ALWAYS_INLINE void find_places(const Column *numbers, size_t first, size_t count, Spellings *all) {
    FOR_VECTORS (row, count) {
        Spelling digits = measure_digits(lanes_load(all->words[0] + row), lanes_load(all->words[1] + row),
                                         lanes_load(all->words[2] + row));
        Decimals decimals = decimals_at(numbers, first + row);
        Lanes point = SPELLED_BYTES - 1 - decimals.scale;
        Spelling spelling = open_for_point(digits, point, decimals);
#pragma GCC unroll 3
        for (size_t i = 0; i < WORDS; i++)
            lanes_store(all->words[i] + row, spelling.words[i]);
        lanes_store(all->begins + row, spelling.begin);
        lanes_store(all->ends + row, spelling.end);
        lanes_store(all->points + row, point);
        lanes_store(all->signs + row,
                    spelling.begin & decimals.is_negative); /* else a byte before the text */
    }
}

ALWAYS_INLINE void store_texts(const Spellings *all, size_t count, char *room, Cell *text) {
    for (size_t row = 0; row < count; row++) {
        char *at = room + row * SPELLED_BYTES;
#pragma GCC unroll 3
        for (size_t i = 0; i < WORDS; i++)
            memcpy(at + i * sizeof(uint64_t), &all->words[i][row], sizeof(uint64_t));
        at[all->points[row]] = '.';
        at[all->signs[row]] = '-';
    }
    for (size_t row = 0; row < count; row++)
        cell_store(&text[row], room + row * SPELLED_BYTES + all->begins[row],
                   all->ends[row] - all->begins[row]);
}

static void spell(const Column *numbers, size_t count, char *room, Cell *text) {
    for (size_t first = 0; first < count; first += STEP) {
        Spellings spellings;
        size_t rows = min_size(count - first, STEP);
        find_digits(numbers, first, rows, &spellings);
        find_places(numbers, first, rows, &spellings);
        store_texts(&spellings, rows, room + first * SPELLED_BYTES, text + first);
    }
}

const LongDecimalKernels KERNEL_TABLE(long_decimal_kernels) = {
    .to_reals = to_reals, .from_reals = from_reals, .spell = spell};
