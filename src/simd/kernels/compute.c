/* The kernels of simd/compute.h. */
#include "simd/compute.h"

#include <math.h>

#include "base/digits.h"
#include "base/timestamp.h"
#include "simd/lanes.h"

ALWAYS_INLINE Lanes missing_at(const int64_t *values, size_t i) {
    return (Lanes)(lanes_load(values + i) == MISSING_LANES);
}

ALWAYS_INLINE Lanes scaled_at(Scaled a, size_t i) {
    Lanes values = lanes_load(a.values + i);
    return a.factor == 1 ? values : values * (uint64_t)a.factor;
}

static void add(Scaled a, Scaled b, size_t count, int64_t *out) {
    FOR_VECTORS (i, count)
        store_unless(missing_at(a.values, i) | missing_at(b.values, i), out + i,
                     scaled_at(a, i) + scaled_at(b, i));
}

static void multiply(const int64_t *a, const int64_t *b, size_t count, int64_t *out) {
    FOR_VECTORS (i, count)
        store_unless(missing_at(a, i) | missing_at(b, i), out + i, lanes_load(a + i) * lanes_load(b + i));
}

static void rescale(Scaled a, size_t count, int64_t *out) {
    FOR_VECTORS (i, count)
        store_unless(missing_at(a.values, i), out + i, scaled_at(a, i));
}

static void compare(Scaled a, Scaled b, unsigned outcomes, size_t count, int64_t *out) {
    Lanes if_less = lanes_of(outcomes & 1), if_equal = lanes_of(outcomes >> 1 & 1),
          if_greater = lanes_of(outcomes >> 2);
    FOR_VECTORS (i, count) {
        Lanes x = scaled_at(a, i), y = scaled_at(b, i);
        Lanes truth =
            lanes_select(lanes_less(x, y), if_less, lanes_select((Lanes)(x == y), if_equal, if_greater));
        store_unless(missing_at(a.values, i) | missing_at(b.values, i), out + i, truth);
    }
}

static bool compare_cells(const Cell *a, const Cell *b, bool inverts, bool empty_is_null, size_t count,
                          int64_t *out) {
    Lanes undecided = {}, has_nulls = lanes_of(empty_is_null ? UINT64_MAX : 0);
    FOR_VECTORS (i, count) {
        CellLanes x = lanes_load_cells(a + i), y = lanes_load_cells(b + i);
        Lanes is_alike = (Lanes)(x.high == y.high), is_equal = is_alike & (Lanes)(x.low == y.low);
        undecided |= is_alike & ~is_equal & x.high & lanes_live(count - i);
        store_unless(has_nulls & ((Lanes)(x.high == 0) | (Lanes)(y.high == 0)), out + i,
                     (is_equal & 1) ^ (uint64_t)inverts);
    }
    return !lanes_any_negative(undecided);
}

static void find_cells(const Cell *keys, const Cell *members, size_t member_count, size_t count,
                       int64_t *out) {
    FOR_VECTORS (i, count) {
        CellLanes some = lanes_load_cells(keys + i);
        Lanes is_found = {};
        for (size_t k = 0; k < member_count; k++)
            is_found |= (Lanes)(((some.low ^ members[k].low) | (some.high ^ members[k].high)) == 0);
        store_unless((Lanes)(some.high == 0), out + i, is_found & 1);
    }
}

static void find_wholes(const int64_t *values, const Cell *members, size_t member_count, size_t count,
                        int64_t *out) {
    FOR_VECTORS (i, count) {
        Lanes some = lanes_load(values + i), is_found = {};
        for (size_t k = 0; k < member_count; k++)
            is_found |= (Lanes)(some == members[k].low);
        store_unless(missing_at(values, i), out + i, is_found & 1);
    }
}

static void connect(const int64_t *a, const int64_t *b, int64_t decisive, size_t count, int64_t *out) {
    Lanes decided = lanes_of((uint64_t)decisive);
    FOR_VECTORS (i, count) {
        Lanes settles = (Lanes)(lanes_load(a + i) == decided) | (Lanes)(lanes_load(b + i) == decided);
        store_unless(~settles & (missing_at(a, i) | missing_at(b, i)), out + i, decided ^ (~settles & 1));
    }
}

static void negate(const int64_t *a, size_t count, int64_t *out) {
    FOR_VECTORS (i, count)
        store_unless(missing_at(a, i), out + i, lanes_load(a + i) ^ 1);
}

static void is_missing(const int64_t *a, size_t count, int64_t *out) {
    FOR_VECTORS (i, count)
        lanes_store(out + i, missing_at(a, i) & 1);
}

static void only_if(const int64_t *a, const int64_t *condition, size_t count, int64_t *out) {
    FOR_VECTORS (i, count)
        store_unless((Lanes)(lanes_load(condition + i) != 1), out + i, lanes_load(a + i));
}

static void coalesce(Scaled a, Scaled b, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        Lanes second = missing_at(a.values, i);
        store_unless(second & missing_at(b.values, i), out + i,
                     lanes_select(second, scaled_at(b, i), scaled_at(a, i)));
    }
}

static void choose(const int64_t *condition, Scaled a, Scaled b, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        Lanes first = (Lanes)(lanes_load(condition + i) == 1);
        store_unless(lanes_select(first, missing_at(a.values, i), missing_at(b.values, i)), out + i,
                     lanes_select(first, scaled_at(a, i), scaled_at(b, i)));
    }
}

/* For values below 2^32. */
ALWAYS_INLINE Lanes over_100(Lanes values) {
    return lanes_multiply_32(values, lanes_of(1374389535)) >> 37;
}

static void date_part(const int64_t *days, unsigned pairs, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        Lanes months = over_100(lanes_load(days + i));
        store_unless(missing_at(days, i), out + i, pairs == 1 ? months : over_100(months));
    }
}

/* As date_to_days(), whose years begin in March of the year -400. */
static void midnights(const int64_t *dates, uint32_t day_length, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        Lanes date = lanes_load(dates + i), months = over_100(date), year = over_100(months);
        Lanes day = date - times(months, 100) - 1, month = months - times(year, 100);
        Lanes is_early = lanes_less(month, lanes_of(3));
        year += 400 + is_early;
        month += (is_early & 12) - 3;
        Lanes century = over_100(year), before_month = (times(month, 979) + 15) >> 5;
        Lanes days = (times(year, 1461) >> 2) - century + (century >> 2) + before_month + day;
        store_unless(missing_at(dates, i), out + i,
                     times(days, day_length) - (uint64_t)DAYS_BEFORE_1970 * day_length);
    }
}

/* The two characters of the last two digits, which it drops from `values`. */
ALWAYS_INLINE Lanes take_pair(Lanes *values) {
    Lanes rest = over_100(*values), pair = *values - lanes_multiply_32(rest, lanes_of(100));
    Lanes tens = lanes_multiply_32(pair, lanes_of(103)) >> 10;
    *values = rest;
    return (tens | (pair - lanes_multiply_32(tens, lanes_of(10))) << 8) + ('0' << 8 | '0');
}

static void date_text(const int64_t *parts, unsigned pairs, size_t count, Cell *out) {
    FOR_VECTORS (i, count) {
        Lanes rest = lanes_load(parts + i), present = ~missing_at(parts, i);
        CellLanes text = {lanes_of(0), lanes_of((uint64_t)(10 - 3 * pairs) << CELL_TAG_SHIFT)};
        if (pairs == 0) {
            text.high |= take_pair(&rest);
            text.low |= (uint64_t)'-' << 56;
        }
        if (pairs <= 1) text.low |= take_pair(&rest) << 40 | (uint64_t)'-' << 32;
        text.low |= take_pair(&rest) << 16;
        text.low |= take_pair(&rest);
        lanes_store_cells(out + i, (CellLanes){text.low & present, text.high & present});
    }
}

static size_t pick_true(const int64_t *truths, size_t count, uint32_t *rows) {
    uint32_t *end = rows;
    FOR_VECTORS (i, count)
        end = lanes_append_rows(end, (Lanes)(lanes_load(truths + i) == 1) & lanes_live(count - i), i);
    return (size_t)(end - rows);
}

static void approximate(const int64_t *values, double divisor, size_t count, double *out) {
    Lanes last = (Lanes)((RealLanes){} - (double)INFINITY);
    FOR_VECTORS (i, count) {
        RealLanes reals = __builtin_convertvector((SignedLanes)lanes_load(values + i), RealLanes);
        reals = fabs(divisor) == 1 ? reals * divisor : reals / divisor;
        lanes_store(out + i, lanes_select(missing_at(values, i), last, (Lanes)reals));
    }
}

static size_t pick_above(const double *values, const double *thresholds, bool one_threshold, size_t count,
                         uint32_t *rows) {
    uint32_t *end = rows;
    FOR_VECTORS (i, count) {
        RealLanes threshold =
            one_threshold ? (RealLanes){} + *thresholds : (RealLanes)lanes_load(thresholds + i);
        end = lanes_append_rows(
            end, ~(Lanes)((RealLanes)lanes_load(values + i) <= threshold) & lanes_live(count - i), i);
    }
    return (size_t)(end - rows);
}

static void narrow(Column *column, size_t count) {
    column_narrow(column, count);
}

static void product_errors(const Real *a, const Real *b, size_t count, Real *out) {
    FOR_VECTORS (i, count) {
        RealLanes x = reals_at(a, i), y = reals_at(b, i);
        lanes_store(out + i, (Lanes)multiply_add(x, y, -(x * y)));
    }
}

static bool pack_numbers(const int64_t *values, size_t count, Cell *out) {
    Lanes bits = lanes_of(1);
    FOR_VECTORS (i, count)
        bits |= lanes_load(values + i) & lanes_live(count - i);
    uint64_t size = (bit_length(lanes_or(bits)) + 7) / 8;
    if (size > MOST_PACKED_BYTES) return false;
    FOR_VECTORS (i, count)
        lanes_store_cells(out + i, (CellLanes){lanes_load(values + i), lanes_of(size << CELL_TAG_SHIFT)});
    return true;
}

static void unpack_numbers(Cell *numbers, size_t count) {
    FOR_VECTORS (i, count) {
        CellLanes cells = lanes_load_cells(numbers + i);
        Lanes is_packed = (Lanes)(cells.high - 1 < (uint64_t)MOST_PACKED_BYTES << CELL_TAG_SHIFT);
        cells.high =
            lanes_select(is_packed & lanes_live(count - i), lanes_of(decimal_small(0, 0).high), cells.high);
        lanes_store_cells(numbers + i, cells);
    }
}

ALWAYS_INLINE RealLanes apply(DecimalOp op, RealLanes x, RealLanes y) {
    switch (op) {
    case DECIMAL_ADD: return x + y;
    case DECIMAL_SUBTRACT: return x - y;
    case DECIMAL_MULTIPLY: return x * y;
    default: return (RealLanes)((Lanes)(x / y) | (Lanes)(y == 0)); /* all ones are a NaN */
    }
}

static void calculate_reals(DecimalOp op, const Real *a, const Real *b, size_t count, Real *out) {
    FOR_VECTORS (i, count)
        lanes_store(out + i, (Lanes)apply(op, reals_at(a, i), reals_at(b, i)));
}

/* With a NaN, none of the three outcomes holds. */
static void compare_reals(const Real *a, const Real *b, unsigned outcomes, size_t count, int64_t *out) {
    FOR_VECTORS (i, count) {
        RealLanes x = reals_at(a, i), y = reals_at(b, i);
        Lanes less = (Lanes)(x < y), equal = (Lanes)(x == y), greater = (Lanes)(x > y);
        store_unless(~(less | equal | greater), out + i,
                     (less & (outcomes & 1)) | (equal & (outcomes >> 1 & 1)) | (greater & (outcomes >> 2)));
    }
}

static void divide_small(const int64_t *values, double divisor, size_t count, Real *out) {
    FOR_VECTORS (i, count) {
        RealLanes reals = reals_from_whole(lanes_load(values + i));
        lanes_store(out + i, (Lanes)(divisor == 1 ? reals : reals / divisor));
    }
}

/* A sum of floats is NaN if any of them is, and takes less time than a count. */
static bool may_have_nans(const Real *values, size_t count) {
    enum { VECTORS = 8, STEP = VECTORS * LANES };
    if (count % STEP) return true;
    RealLanes sums[VECTORS] = {};
    for (size_t i = 0; i < count; i += STEP) {
#pragma GCC unroll 8
        for (size_t k = 0; k < VECTORS; k++)
            sums[k] += reals_at(values, i + k * LANES);
    }
#pragma GCC unroll 8
    for (size_t k = 1; k < VECTORS; k++)
        sums[0] += sums[k];
    return lanes_or(~(Lanes)(sums[0] <= (double)INFINITY));
}

static size_t count_nans(const Real *values, size_t count) {
    if (!may_have_nans(values, count)) return 0;
    size_t whole = count - count % LANES, nans = 0;
    Lanes numbers = {};
    FOR_VECTORS (i, whole)
        numbers -= (Lanes)(reals_at(values, i) <= (double)INFINITY);
    for (size_t i = whole; i < count; i++)
        nans += isnan(values[i]) != 0;
    for (int lane = 0; lane < LANES; lane++)
        whole -= numbers[lane];
    return nans + whole;
}

static bool orient_reals(const Real *values, double sign, size_t count, double *out) {
    Lanes last = (Lanes)((RealLanes){} - (double)INFINITY), any_huge = {};
    RealLanes limit = (RealLanes){} + 0x1p1000;
    FOR_VECTORS (i, count) {
        RealLanes x = reals_at(values, i) * sign;
        Lanes above = (Lanes)(x > limit), below = (Lanes)(x < -limit), within = (Lanes)(x <= limit) & ~below;
        lanes_store(out + i, lanes_select(within, (Lanes)x,
                                          lanes_select(above, (Lanes)limit,
                                                       lanes_select(below, (Lanes)-limit, last))));
        any_huge |= (above | below) & lanes_live(count - i);
    }
    return !lanes_or(any_huge);
}

typedef struct {
    Lanes factors, others;
} SplitSummary;

ALWAYS_INLINE void split_lanes(Lanes bits, int unit, size_t i, SplitReals *out, SplitSummary *all) {
    const uint64_t hidden = (uint64_t)1 << 52;
    Lanes magnitude = bits << 1, shift = ((magnitude >> 53) - (uint64_t)unit) & 0xfff;
    Lanes inside = lanes_less(shift, lanes_of(SUM_WINDOW)), negative = lanes_less(bits, lanes_of(0));
    Lanes factor = (inside >> 63) << (shift & 63);
    lanes_store(out->mantissas + i, (bits & (hidden - 1)) | hidden);
    lanes_store(out->factors + i, (factor ^ negative) - negative);
    all->factors |= factor;
    all->others |= magnitude & ~inside;
}

static void split_reals(const Real *values, int unit, size_t count, SplitReals *out) {
    SplitSummary all = {};
    size_t whole = count - count % LANES;
    FOR_VECTORS (i, whole)
        split_lanes(lanes_load(values + i), unit, i, out, &all);
    if (whole < count)
        split_lanes(lanes_load(values + whole) & lanes_live(count - whole), unit, whole, out, &all);
    out->largest_factor = lanes_or(all.factors);
    out->has_others = lanes_or(all.others) != 0;
}

const ComputeKernels KERNEL_TABLE(compute_kernels) = {
    add,           multiply,     rescale,        compare,      compare_cells,  find_cells,
    find_wholes,   connect,      negate,         is_missing,   only_if,        coalesce,
    choose,        midnights,    date_part,      date_text,    pick_true,      approximate,
    pick_above,    narrow,       product_errors, pack_numbers, unpack_numbers, calculate_reals,
    compare_reals, divide_small, count_nans,     orient_reals, split_reals,
};
