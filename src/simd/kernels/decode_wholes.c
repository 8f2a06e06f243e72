/* Parses whole numbers and dates, one row per lane. */
#include "base/read_ahead.h"
#include "simd/decode_kernels.h"
#include "simd/kernels/field_lanes.h"
#include "simd/kernels/numerals.h"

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

const WholeKernels KERNEL_TABLE(whole_kernels) = {wholes, field_wholes, whole_keys, dates};
