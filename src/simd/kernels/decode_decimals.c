/* Parses numbers with a point or an exponent, one row per lane. */
#include "simd/decode_kernels.h"
#include "simd/kernels/field_lanes.h"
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
        if (!lanes_any_negative(~cells.high)) { /* all are long */
            differences = lanes_of((uint64_t)NOT_DECODED);
            lanes_store(scales + i, differences);
            lanes_store(mantissas + i, (Lanes){});
            continue;
        }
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

/* Multiplies by ten with a shift and additions, since AVX2 has no multiplication of 64 bits. Returns the mask
 * of the lanes that may have overflowed. */
ALWAYS_INLINE Lanes times_ten_where(Lanes mask, Lanes *values) {
    constexpr uint64_t most = INT64_MAX / 10;
    Lanes overflows = (Lanes)(*values + most > 2 * most) & mask;
    *values += ((*values << 3) + *values) & mask;
    return overflows;
}

/* ---- Floats as programs print them: up to 24 characters, and perhaps an exponent ---- */

enum { LONGEST_DECIMAL = 24, SHORTEST_EXPONENTIAL = sizeof "1e+00" - 1, TEXT_WORDS = 4 };
enum { MOST_HEAD = INT64_MAX / 10000000000000000 };

/* So many rows at a time go through three passes. One long chain of steps would keep the next vector waiting,
 * and so would loading addresses that were just stored as a vector. */
enum { STEP = 64 };

/* By row. A text is taken as its last 32 characters: digit values, with zeros in front and for a minus. */
typedef struct {
    alignas(Lanes) const char *places[TEXT_WORDS][STEP]; /* word 0 is the last */
    uint64_t words[TEXT_WORDS - 1][STEP];                /* without the exponent */
    uint64_t sizes[STEP];                                /* 0 for a row that is left */
    uint64_t negative[STEP], exponents[STEP];
} LongTexts;

/* A word that would begin before its text is loaded from the start. Returns whether any row is to be read. */
ALWAYS_INLINE bool place_words(const Cell *text, const int64_t *scales, size_t count, LongTexts *all) {
    Lanes any = {};
    FOR_VECTORS (i, count) {
        CellLanes cells = lanes_load_cells(text + i);
        Lanes is_long = lanes_less(cells.high, (Lanes){});
        Lanes size = lanes_select(is_long, cells.high & UINT32_MAX, size_of(cells));
        Lanes wanted = (Lanes)(lanes_load(scales + i) == (uint64_t)NOT_DECODED) & lanes_live(count - i) &
                       (Lanes)(size - SHORTEST_EXPONENTIAL <= 8 * TEXT_WORDS - SHORTEST_EXPONENTIAL);
        Lanes own = (uintptr_t)(text + i) + (Lanes){EVERY_LANE(LANE_NUMBER)} * sizeof(Cell);
        Lanes bytes = lanes_select(is_long & wanted, cells.low, own);
        any |= size &= wanted;
        lanes_store(all->sizes + i, size);
#pragma GCC unroll 4
        for (size_t k = 0; k < TEXT_WORDS; k++) {
            Lanes before = size - 8 * (k + 1);
            lanes_store((void *)(all->places[k] + i), bytes + (before & lanes_less((Lanes){}, before)));
        }
    }
    return lanes_or(any);
}

ALWAYS_INLINE Lanes load_digits(const char *const *places) {
    Lanes words = {};
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < LANES; lane++)
        words = lanes_insert(words, lane, places[lane]);
    return words ^ EACH_BYTE('0');
}

/* Whether the last word has e+ or E- before so many digits. */
ALWAYS_INLINE Lanes has_exponent(Lanes last, unsigned digits) {
    Lanes letter = last >> (48 - 8 * digits) & 0xff, sign = last >> (56 - 8 * digits) & 0xff;
    return (Lanes)((letter | 0x20) == ('E' ^ '0')) & (Lanes)((sign == ('+' ^ '0')) | (sign == ('-' ^ '0'))) &
           (Lanes)(non_digits(last >> (64 - 8 * digits)) == 0);
}

/* Takes e+05 or E-300 off the end. Anything else is left, for the digits' check to refuse. */
ALWAYS_INLINE Lanes take_exponent(Lanes words[TEXT_WORDS], Lanes *size) {
    Lanes last = words[0], has_three = has_exponent(last, 3), has_any = has_exponent(last, 2) | has_three;
    Lanes shift = (32 + (has_three & 8)) & has_any;
#pragma GCC unroll 3
    for (size_t k = 0; k + 1 < TEXT_WORDS; k++)
        words[k] = words[k] << shift | words[k + 1] >> 1 >> (63 - shift);
    *size -= shift >> 3;
    Lanes is_negative = (Lanes)((last >> (40 - (has_three & 8)) & 0xff) == ('-' ^ '0'));
    Lanes magnitude = eight_digit_value(last & lanes_of(UINT64_MAX) << (48 - (has_three & 8)));
    return ((magnitude ^ is_negative) - is_negative) & has_any;
}

ALWAYS_INLINE void load_long_texts(LongTexts *all, size_t count) {
    FOR_VECTORS (i, count) {
        Lanes size = lanes_load(all->sizes + i), start = load_digits(all->places[TEXT_WORDS - 1] + i);
        Lanes negative = (Lanes)((start & 0xff) == ('-' ^ '0')), words[TEXT_WORDS];
        Lanes begins_with_digit = lanes_less(start >> (negative & 8) & 0xff, lanes_of(10));
        start &= ~(negative & 0xff);
#pragma GCC unroll 4
        for (size_t k = 0; k < TEXT_WORDS; k++) {
            Lanes lacks = 8 * (k + 1) - size;
            words[k] = start << (lacks << 3 & 63) & lanes_less(lacks, lanes_of(8));
            if (k + 1 < TEXT_WORDS)
                words[k] =
                    lanes_select(lanes_less(lacks, (Lanes){}), load_digits(all->places[k] + i), words[k]);
        }
        bool has_letter = lanes_any_negative((Lanes)((words[0] & EACH_BYTE(0x40)) != 0));
        lanes_store(all->exponents + i, has_letter ? take_exponent(words, &size) : (Lanes){});
#pragma GCC unroll 3
        for (size_t k = 0; k + 1 < TEXT_WORDS; k++)
            lanes_store(all->words[k] + i, words[k]);
        lanes_store(all->sizes + i, size & begins_with_digit);
        lanes_store(all->negative + i, negative);
    }
}

/* Gives the magnitude, and the digits after the point. Returns the mask of the lanes that are an int64. */
ALWAYS_INLINE Lanes join_long_digits(const LongTexts *all, size_t i, char point, Lanes *magnitude,
                                     Lanes *places) {
    Lanes head = lanes_load(all->words[2] + i), has_point;
    Aligned digits = {lanes_load(all->words[1] + i), lanes_load(all->words[0] + i)};
    *places = remove_point(&digits, point, &has_point);
    Lanes in_head = through_point(head, point) | has_point;
    digits.first |= head >> 56 & has_point;
    head = lanes_select(in_head, head << 8, head);
    *places += (16 + count_bytes(~in_head)) & (Lanes)(in_head != 0) & ~has_point;
    Lanes top = eight_digit_value(head);
    *magnitude = top * EIGHT_DIGITS * EIGHT_DIGITS + value_of(digits);
    return (Lanes)((non_digits(head) | non_digits(digits.first) | non_digits(digits.last)) == 0) &
           lanes_less(top, lanes_of(MOST_HEAD)) & (Lanes)(lanes_load(all->sizes + i) - 1 < LONGEST_DECIMAL);
}

ALWAYS_INLINE void store_long_numbers(const LongTexts *all, size_t count, char point, int64_t other,
                                      int64_t *mantissas, int64_t *scales) {
    FOR_VECTORS (i, count) {
        Lanes value, places, is_read = join_long_digits(all, i, point, &value, &places);
        Lanes scale = places - lanes_load(all->exponents + i), negative = lanes_load(all->negative + i);
        is_read &= (Lanes)(places != (uint64_t)other) &
                   (Lanes)(scale + DECIMAL_INT_DIGITS <= DECIMAL_INT_DIGITS + UINT8_MAX);
        for (Lanes lacks; lanes_any_negative(lacks = scale & is_read); scale += lacks >> 63)
            is_read &= ~times_ten_where(lanes_less(lacks, (Lanes){}), &value);
        lanes_store(mantissas + i,
                    lanes_select(is_read, (value ^ negative) - negative, lanes_load(mantissas + i)));
        lanes_store(scales + i, lanes_select(is_read, scale, lanes_load(scales + i)));
    }
}

static void long_decimals(const Cell *text, size_t count, char point, int64_t other, int64_t *mantissas,
                          int64_t *scales) {
    for (size_t first = 0; first < count; first += STEP) {
        LongTexts texts;
        size_t rows = min_size(count - first, STEP);
        if (!place_words(text + first, scales + first, rows, &texts)) continue;
        load_long_texts(&texts, rows);
        store_long_numbers(&texts, rows, point, other, mantissas + first, scales + first);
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

/* Multiplies by ten once per missing place, which needs no table lookup per lane. */
static int unify_scales(int64_t *mantissas, const int64_t *scales, size_t count) {
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = min_size(least, (uint64_t)scales[i] | -(uint64_t)(mantissas[i] == MISSING_INT));
        most = max_size(most, (uint64_t)scales[i]);
    }
    if (most > DECIMAL_INT_DIGITS) return NOT_DECODED;
    alignas(SLACK) int64_t unified[BATCH_ROWS + BATCH_PADDING];
    FOR_VECTORS (i, count) {
        Lanes value = lanes_load(mantissas + i), scale = lanes_load(scales + i), overflows = {};
        Lanes present = (Lanes)(value != MISSING_LANES) & lanes_live(count - i);
        for (uint64_t place = most; place > least; place--)
            overflows |= times_ten_where(lanes_less(scale, lanes_of(place)) & present, &value);
        if (lanes_any_negative(overflows)) return NOT_DECODED;
        lanes_store(unified + i, value);
    }
    memcpy(mantissas, unified, count * sizeof *unified);
    return (int)most;
}

const DecimalKernels KERNEL_TABLE(decimal_kernels) = {fixed_point, decimals, long_decimals, pick_undecoded,
                                                      unify_scales};
