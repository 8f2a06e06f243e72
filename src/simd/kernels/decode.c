/* Parses numbers and dates from cells, one row per lane.
 *
 * A short cell holds its text in two words, so no loop over characters is needed. Shifts right-align the
 * digits, and multiplications then add up pairs, fours and eights of them. Invalid rows are collected in a
 * mask that is tested once per batch, so the time does not depend on the lengths of the numbers. */
#include <math.h>
#include <stdckdint.h>

#include "base/digits.h"
#include "base/read_ahead.h"
#include "simd/decode_kernels.h"
#include "simd/kernels/field_lanes.h"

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

ALWAYS_INLINE Lanes has_leading_zero(CellLanes cells) {
    return (Lanes)((cells.low & 0xff) == '0') & lanes_less(lanes_of(1), size_of(cells));
}

/* Unions over the rows of a batch, which are examined only at its end. */
typedef struct {
    Lanes digits, lacks, zeros, values;
} WholeChecks;

/* Above its tag, the high word of a cell of up to 8 bytes is empty. So one subtraction gives the number of
 * bytes that it lacks, or sets other bits. */
ALWAYS_INLINE void take_short_wholes(bool as_keys, const Cell *text, Lanes live, int64_t *values,
                                     WholeChecks *all) {
    CellLanes cells = lanes_load_cells(text);
    Lanes lacks = ((uint64_t)8 << CELL_TAG_SHIFT) - cells.high;
    Lanes digits = (cells.low ^ EACH_BYTE('0')) << (lacks >> (CELL_TAG_SHIFT - 3) & 63);
    Lanes value = eight_digit_value(digits);
    lanes_store(values, value);
    all->digits |= (digits | (digits + EACH_BYTE(6))) & live;
    all->lacks |= lacks & live;
    all->values |= value & live;
    /* Below zero if the text is a 0 and then any byte but the padding. */
    if (as_keys) all->zeros |= ((cells.low & 0xff) - '1') & -(cells.low & 0xff00) & live;
}

ALWAYS_INLINE bool has_faults(const WholeChecks *all, uint64_t may_lack) {
    return lanes_or((all->digits & EACH_BYTE(0xf0)) | (all->lacks & ~may_lack) | all->zeros >> 63);
}

/* Most columns have up to 8 digits, which take half the work. Keys must have no leading zero. */
ALWAYS_INLINE int short_wholes(bool as_keys, const Cell *text, size_t count, int64_t *values) {
    const uint64_t may_lack = (uint64_t)7 << CELL_TAG_SHIFT;
    WholeChecks all = {};
    size_t last = count ? (count - 1) / LANES * LANES : 0;
    take_short_wholes(as_keys, text + last, lanes_live(count - last), values + last, &all);
    if (has_faults(&all, may_lack)) return NOT_DECODED; /* most likely a column of another kind */
    FOR_VECTORS (i, last)
        take_short_wholes(as_keys, text + i, lanes_of(UINT64_MAX), values + i, &all);
    return has_faults(&all, may_lack) ? NOT_DECODED : (int)bit_length(lanes_or(all.values));
}

/* Not zero in a lane that is no whole number of 1 to 15 digits. */
ALWAYS_INLINE Lanes whole_faults(CellLanes cells, Aligned digits) {
    return non_digits(digits.first) | non_digits(digits.last) | wrong_size(cells, 16);
}

static int wholes(const Cell *text, size_t count, int64_t *values) {
    int bits = short_wholes(false, text, count, values);
    if (bits != NOT_DECODED) return bits;
    Lanes faults = {}, all = {};
    FOR_VECTORS (i, count) {
        CellLanes cells = lanes_load_cells(text + i);
        Aligned digits = align(cells);
        Lanes value = value_of(digits), live = lanes_live(count - i);
        faults |= whole_faults(cells, digits) & live;
        all |= value & live;
        lanes_store(values + i, value);
        if (i == 0 && lanes_or(faults)) break;
    }
    return lanes_or(faults) ? NOT_DECODED : (int)bit_length(lanes_or(all));
}

/* A refused lane is ORed with a mask of all ones, which is the result -1. */
static void whole_keys(const Cell *text, size_t count, int64_t *values) {
    if (short_wholes(true, text, count, values) != NOT_DECODED) return;
    FOR_VECTORS (i, count) {
        CellLanes cells = lanes_load_cells(text + i);
        Aligned digits = align(cells);
        Lanes refused = (Lanes)(whole_faults(cells, digits) != 0) | has_leading_zero(cells);
        lanes_store(values + i, value_of(digits) | refused);
    }
}

/* As take_short_wholes(), straight from the text, and for up to `most` digits: 8 or 16, a constant. */
ALWAYS_INLINE void take_field_wholes(uint64_t most, bool as_keys, const CellBounds *in,
                                     const uint32_t *bounds, int64_t *values, WholeChecks *all) {
    Lanes pairs = load_bounds(bounds, in->stride),
          lacks = most + in->gap + (pairs & UINT32_MAX) - (pairs >> 32);
    Lanes start = load_words(in->text, bounds, in->stride);
    Aligned digits = {.last = (start ^ EACH_BYTE('0')) << (lacks << 3 & 63)};
    if (most > 8) {
        Lanes end = load_words(in->text - in->gap - 8, bounds + 1, in->stride) ^ EACH_BYTE('0');
        Lanes two_words = lanes_less(lacks, lanes_of(8));
        digits = (Aligned){digits.last & two_words, lanes_select(two_words, end, digits.last)};
    }
    Lanes value = most > 8 ? value_of(digits) : eight_digit_value(digits.last);
    lanes_store(values, value);
    all->digits |= non_digits(digits.first) | digits.last | (digits.last + EACH_BYTE(6));
    all->lacks |= lacks;
    all->values |= value;
    if (as_keys) all->zeros |= ((start & 0xff) - '1') & (lacks - (most - 1));
}

/* The last vector overlaps the one before it, so that all of its lanes are rows. */
ALWAYS_INLINE int field_wholes_up_to(uint64_t most, bool as_keys, CellBounds in, int64_t *values) {
    WholeChecks all = {};
    size_t last = in.count - LANES;
    take_field_wholes(most, as_keys, &in, in.bounds + last * in.stride, values + last, &all);
    if (has_faults(&all, most - 1)) return NOT_DECODED;
    FOR_VECTORS (i, last) {
        read_ahead(in.ahead, i);
        take_field_wholes(most, as_keys, &in, in.bounds + i * in.stride, values + i, &all);
    }
    return has_faults(&all, most - 1) ? NOT_DECODED : (int)bit_length(lanes_or(all.values));
}

static int field_wholes(const CellBounds *in, bool as_keys, int64_t *values) {
    if (in->count < LANES) return NOT_DECODED;
    if (as_keys) return field_wholes_up_to(8, true, *in, values);
    int bits = field_wholes_up_to(8, false, *in, values);
    return bits != NOT_DECODED ? bits : field_wholes_up_to(16, false, *in, values);
}

/* The mask of the bytes up to and including the first `point`; empty if there is none. x ^ (x - 1) sets all
 * bits up to the lowest bit of x. */
ALWAYS_INLINE Lanes through_point(Lanes digits, char point) {
    Lanes found = (Lanes)((LaneBytes)digits == (uint8_t)(point ^ '0')) & EACH_BYTE(0x80);
    return (found ^ (found - 1)) & (Lanes)(found != 0);
}

/* Counts the bytes that are set. The multiplication adds four bytes into the highest of them, since AVX2 has
 * no population count for lanes. */
ALWAYS_INLINE Lanes count_bytes(Lanes mask) {
    Lanes ones = mask & EACH_BYTE(1);
    return lanes_multiply_32(ones + (ones >> 32), lanes_of(0x01010101)) >> 24 & 0xff;
}

/* Moves the digits before the point one place on, over it. Returns the number of digits after it. */
ALWAYS_INLINE Lanes remove_point(Aligned *digits, char point, Lanes *has_point) {
    Lanes in_last = through_point(digits->last, point);
    Lanes in_first = through_point(digits->first, point) | (Lanes)(in_last != 0);
    digits->last = lanes_select(in_last, digits->last << 8 | digits->first >> 56, digits->last);
    digits->first = lanes_select(in_first, digits->first << 8, digits->first);
    *has_point = (Lanes)(in_first != 0);
    return (count_bytes(~in_first) + count_bytes(~in_last)) & *has_point;
}

/* A minus sign is replaced with a zero and the point is removed, so the digits parse as one whole number. */
static int decimals(const Cell *text, size_t count, char point, int64_t *mantissas, int64_t *scales) {
    Lanes differences = {}, first_scale = {};
    for (size_t i = 0; i < count; i += LANES) {
        CellLanes cells = lanes_load_cells(text + i);
        Lanes negative = (Lanes)((cells.low & 0xff) == '-'), empty = (Lanes)(cells.high == 0), has_point;
        cells.low ^= negative & ('-' ^ '0');
        Aligned digits = align(cells);
        Lanes scale = remove_point(&digits, point, &has_point);
        Lanes faults = non_digits(digits.first) | non_digits(digits.last) | wrong_size(cells, 16);
        Lanes no_digits = (Lanes)(size_of(cells) + negative + has_point == 0);
        scale = (scale | (Lanes)(faults != 0) | no_digits) & ~empty;
        Lanes value = (value_of(digits) ^ negative) - negative;
        lanes_store(mantissas + i, lanes_select(empty, lanes_of((uint64_t)MISSING_INT), value));
        lanes_store(scales + i, scale);
        if (i == 0) first_scale = lanes_of(scale[0]);
        differences |= (scale ^ first_scale) & ~empty & lanes_live(count - i);
    }
    return lanes_or(differences) ? NOT_DECODED : (int)(int64_t)first_scale[0];
}

/* Appends the point and the zeros that a number lacks to have `scale` places. Not zero in a lane that has
 * more places, no digit, or no room. */
ALWAYS_INLINE Lanes pad_places(Aligned *digits, Lanes size, Lanes negative, char point, unsigned scale) {
    Lanes through = through_point(digits->last, point), has_point = (Lanes)(through != 0);
    Lanes added = scale - lanes_select(has_point, count_bytes(~through), lanes_of(UINT64_MAX));
    Lanes shift = added << 3 & 63;
    digits->first = digits->first >> shift | digits->last << 1 << (63 - shift);
    digits->last >>= shift;
    return (added & ~(uint64_t)7) | ((size + added - 1) & ~(uint64_t)15) |
           (Lanes)(size + negative + has_point == 0);
}

/* With the point at one place in every row, the masks that remove it are constants. `is_short` is a constant
 * too: it takes only cells of up to 8 bytes that have all their places, for half the work. */
ALWAYS_INLINE bool take_fixed_point(bool is_short, const Cell *text, size_t count, char point, unsigned scale,
                                    Column *numbers) {
    const unsigned point_shift = 8 * (7 - scale);
    const Lanes fraction = lanes_of(UINT64_MAX << 8 << point_shift);
    int64_t *mantissas = numbers->ints;
    Lanes faults = {}, all = {}, missing = {};
    FOR_VECTORS (i, count) {
        CellLanes cells = lanes_load_cells(text + i);
        Lanes negative = (Lanes)((cells.low & 0xff) == '-'), empty = (Lanes)(cells.high == 0);
        Lanes live = lanes_live(count - i), filled = live & ~empty;
        cells.low ^= negative & ('-' ^ '0');
        Aligned digits = is_short ? (Aligned){.last = align_short(cells)} : align(cells);
        Lanes misfit = is_short ? (digits.last >> point_shift & 0xff) ^ (uint8_t)(point ^ '0')
                                : pad_places(&digits, size_of(cells), negative, point, scale);
        digits.last = lanes_select(fraction, digits.last, digits.last << 8 | digits.first >> 56);
        digits.first <<= 8;
        Lanes value = is_short ? eight_digit_value(digits.last) : value_of(digits);
        faults |= (misfit | non_digits(digits.first) | non_digits(digits.last)) & filled;
        all |= value & filled;
        missing |= empty & live;
        store_unless(empty, mantissas + i, (value ^ negative) - negative);
        if (i == 0 && lanes_or(faults)) return false;
    }
    column_set_ints(numbers, scale, bit_length(lanes_or(all) & INT64_MAX), lanes_or(missing) != 0);
    return !lanes_or(faults);
}

static bool fixed_point(const Cell *text, size_t count, char point, unsigned scale, Column *numbers) {
    assert(scale >= 1 && scale <= MOST_FIXED_PLACES);
    Lanes too_long = {};
    FOR_VECTORS (i, count)
        too_long |= lanes_less(lanes_of(8), size_of(lanes_load_cells(text + i))) & lanes_live(count - i);
    if (!lanes_or(too_long) && take_fixed_point(true, text, count, point, scale, numbers)) return true;
    return take_fixed_point(false, text, count, point, scale, numbers);
}

/* ---- Floats as programs print them: up to 24 characters, and perhaps an exponent ---- */

enum { LONGEST_DECIMAL = 24, EXPONENT_DIGITS = 3, MOST_HEAD = INT64_MAX / 10000000000000000 };

/* By row: the characters as digit values, right-aligned in three words with zeros in front. */
typedef struct {
    uint64_t head[BATCH_ROWS + BATCH_PADDING], first[BATCH_ROWS + BATCH_PADDING],
        last[BATCH_ROWS + BATCH_PADDING];
} LongDigits;

ALWAYS_INLINE uint64_t digits_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word ^ EACH_BYTE('0');
}

/* Of a cell's first 1 to 24 bytes, with a zero for a minus. A cell has at least 16 bytes to read. */
ALWAYS_INLINE void align_long(const char *bytes, size_t size, LongDigits *digits, size_t at) {
    uint64_t start = digits_at(bytes) & (bytes[0] == '-' ? ~(uint64_t)0xff : UINT64_MAX);
    if (size > 16) {
        digits->head[at] = start << 8 * (LONGEST_DECIMAL - size);
        digits->first[at] = digits_at(bytes + size - 16);
        digits->last[at] = digits_at(bytes + size - 8);
        return;
    }
    unsigned __int128 both = ((unsigned __int128)digits_at(bytes + 8) << 64 | start) << 8 * (16 - size);
    digits->head[at] = 0;
    digits->first[at] = (uint64_t)both;
    digits->last[at] = (uint64_t)(both >> 64);
}

/* Takes e+05 or E-300 off the end of a text. Anything else is left, for the digits' check to refuse. */
ALWAYS_INLINE int64_t take_exponent(const char *bytes, size_t *size) {
    if (*size <= EXPONENT_DIGITS + 1) return 0;
    const char *end = bytes + *size, *letter = (end[-4] | 0x20) == 'e' ? end - 4 : end - 5;
    if ((*letter | 0x20) != 'e' || (letter[1] != '+' && letter[1] != '-')) return 0;
    int64_t exponent = 0;
    for (const char *digit = letter + 2; digit < end; digit++) {
        if (!is_digit(*digit)) return 0;
        exponent = exponent * 10 + (*digit - '0');
    }
    *size = (size_t)(letter - bytes);
    return letter[1] == '-' ? -exponent : exponent;
}

/* Leaves each row's mantissa in `last`, and its places in `first`: NOT_DECODED if it is no int64. */
static void join_long_digits(LongDigits *all, size_t count, char point) {
    FOR_VECTORS (i, count) {
        Lanes head = lanes_load(all->head + i), has_point;
        Aligned digits = {lanes_load(all->first + i), lanes_load(all->last + i)};
        Lanes places = remove_point(&digits, point, &has_point);
        Lanes in_head = through_point(head, point) | has_point;
        digits.first |= head >> 56 & has_point;
        head = lanes_select(in_head, head << 8, head);
        places += (16 + count_bytes(~in_head)) & (Lanes)(in_head != 0) & ~has_point;
        Lanes top = eight_digit_value(head);
        Lanes faults = non_digits(head) | non_digits(digits.first) | non_digits(digits.last) |
                       ~lanes_less(top, lanes_of(MOST_HEAD));
        lanes_store(all->last + i, top * EIGHT_DIGITS * EIGHT_DIGITS + value_of(digits));
        lanes_store(all->first + i, places | (Lanes)(faults != 0));
    }
}

static void long_decimals(const Cell *text, const uint32_t *rows, size_t count, char point, int64_t other,
                          int64_t *mantissas, int64_t *scales) {
    LongDigits digits;
    int64_t exponents[BATCH_ROWS], signs[BATCH_ROWS]; /* a sign of 0 refuses the row */
    for (size_t i = 0; i < count; i++) {
        const char *bytes = cell_data(&text[rows[i]]);
        size_t size = cell_size(text[rows[i]]), negative = bytes[0] == '-';
        exponents[i] = take_exponent(bytes, &size);
        bool is_usual = size > negative && size <= LONGEST_DECIMAL && is_digit(bytes[negative]);
        signs[i] = is_usual ? 1 - 2 * (int64_t)negative : 0;
        align_long(bytes, is_usual ? size : 1, &digits, i);
    }
    for (size_t i = count; i % LANES; i++)
        digits.head[i] = digits.first[i] = digits.last[i] = 0;
    join_long_digits(&digits, count, point);
    for (size_t i = 0; i < count; i++) {
        int64_t places = (int64_t)digits.first[i], scale = places - exponents[i], mantissa;
        if (places == NOT_DECODED || places == other || !signs[i]) continue;
        if (scale < -DECIMAL_INT_DIGITS || scale > UINT8_MAX) continue;
        if (ckd_mul(&mantissa, (int64_t)digits.last[i], signs[i] * powers_of_ten[scale < 0 ? -scale : 0]))
            continue;
        mantissas[rows[i]] = mantissa;
        scales[rows[i]] = scale < 0 ? 0 : scale;
    }
}

static size_t pick_undecoded(const int64_t *scales, int64_t other, size_t count, uint32_t *rows) {
    uint32_t *end = rows;
    FOR_VECTORS (i, count) {
        SignedLanes scale = (SignedLanes)lanes_load(scales + i);
        end = lanes_append_rows(
            end, (Lanes)((scale == NOT_DECODED) | (scale == other)) & lanes_live(count - i), i);
    }
    return (size_t)(end - rows);
}

/* Multiplies by ten once per missing place, with a shift and additions. That needs neither a table lookup per
 * lane nor a 64-bit multiplication, which AVX2 lacks. */
static int unify_scales(int64_t *mantissas, const int64_t *scales, size_t count) {
    uint64_t magnitudes = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        magnitudes |= mantissas[i] < 0 ? -(uint64_t)mantissas[i] : (uint64_t)mantissas[i];
        most = max_size(most, (uint64_t)scales[i]);
    }
    if (most > DECIMAL_INT_DIGITS ||
        bit_length(magnitudes & INT64_MAX) + bit_length((uint64_t)powers_of_ten[most]) > NARROW_BITS)
        return NOT_DECODED;
    FOR_VECTORS (i, count) {
        Lanes value = lanes_load(mantissas + i), scale = lanes_load(scales + i);
        Lanes present = (Lanes)(value != (uint64_t)MISSING_INT);
        for (uint64_t place = 1; place <= most; place++)
            value += ((value << 3) + value) & lanes_less(scale, lanes_of(place)) & present;
        lanes_store(mantissas + i, value);
    }
    return (int)most;
}

/* Removes the dashes, so both forms are eight digits. The lengths of the months are packed into one constant,
 * because a shift is cheaper than a gather. */
static bool dates(const Cell *text, size_t count, int64_t *values) {
    const uint64_t dash_bytes = 0xff0000ff00000000u, four_bytes = UINT32_MAX;
    /* Two bits for each month, from bit 2: its days beyond 28. */
    const uint64_t extra_days = 0x3bbeecc;
    Lanes refused = {};
    for (size_t i = 0; i < count; i += LANES) {
        CellLanes cells = lanes_load_cells(text + i);
        Lanes dashed = (Lanes)(size_of(cells) == 10) &
                       (Lanes)((cells.low & dash_bytes) == (EACH_BYTE('-') & dash_bytes));
        Lanes squeezed = (cells.low & four_bytes) | (cells.low >> 8 & 0xffff00000000u) | cells.high << 48;
        Lanes digits = lanes_select(dashed, squeezed, cells.low) ^ EACH_BYTE('0');
        Lanes pairs = lanes_join_pairs(digits), month = pairs >> 32 & 0xffff, day = pairs >> 48;
        Lanes length = 28 + (lanes_of(extra_days) >> (month << 1 & 63) & 3);
        Lanes valid = (dashed | (Lanes)(size_of(cells) == 8)) & (Lanes)(non_digits(digits) == 0) &
                      (Lanes)(month - 1 < 12) & (Lanes)(day - 1 < length);
        lanes_store(values + i,
                    lanes_select(valid, eight_digit_value(digits), lanes_of((uint64_t)MISSING_INT)));
        refused |= ~valid & lanes_live(count - i);
    }
    return lanes_or(refused) != 0;
}

/* Doubles near this value are 1 apart, so adding it rounds a small value to an integer in the low bits. AVX2
 * has no conversion from double to int64. */
#define ROUNDER 0x1.8p52

/* Guesses the mantissa by multiplying, and checks the guess by dividing, which rounds correctly. At most one
 * decimal of DBL_DIG digits rounds to a given double, so a guess that passes is the shortest decimal. */
ALWAYS_INLINE bool scale_one(double value, double factor, bool single, int64_t *mantissa) {
    double shifted = value * factor + ROUNDER, whole = shifted - ROUNDER, rounder = ROUNDER;
    uint64_t bits, rounder_bits;
    memcpy(&bits, &shifted, sizeof bits);
    memcpy(&rounder_bits, &rounder, sizeof rounder_bits);
    bool missing = value != value;
    *mantissa = missing ? MISSING_INT : (int64_t)(bits - rounder_bits);
    double back = single ? (double)(float)(whole / factor) : whole / factor;
    return missing | ((back == value) & (fabs(whole) < (single ? 1e6 : 1e15)));
}

static bool scale_doubles(const double *values, size_t count, unsigned scale, int64_t *mantissas) {
    double factor = (double)powers_of_ten[scale];
    uint64_t fitting = 0;
    for (size_t i = 0; i < count; i++)
        fitting += scale_one(values[i], factor, false, &mantissas[i]);
    return fitting == count;
}

static bool scale_floats(const float *values, size_t count, unsigned scale, int64_t *mantissas) {
    double factor = (double)powers_of_ten[scale];
    uint64_t fitting = 0;
    for (size_t i = 0; i < count; i++)
        fitting += scale_one(values[i], factor, true, &mantissas[i]);
    return fitting == count;
}

static void take(Column *column, const void *values, size_t count, unsigned scale) {
    column_take(column, values, count, scale);
}

const DecodeKernels KERNEL_TABLE(decode_kernels) = {
    wholes,       field_wholes, fixed_point, decimals,      long_decimals, pick_undecoded,
    unify_scales, whole_keys,   dates,       scale_doubles, scale_floats,  take,
};
