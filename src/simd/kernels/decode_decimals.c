/* Parses numbers with a point or an exponent, one row per lane. */
#include <stdckdint.h>

#include "simd/decode_kernels.h"
#include "simd/kernels/numerals.h"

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

const DecimalKernels KERNEL_TABLE(decimal_kernels) = {fixed_point, decimals, long_decimals, pick_undecoded,
                                                      unify_scales};
