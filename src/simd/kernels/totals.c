/* Sums and extremes of whole columns, and sums by group. */
#include "simd/totals.h"

#include <float.h>
#include <stdckdint.h>

#include "base/read_ahead.h"
#include "simd/lanes.h"

ALWAYS_INLINE Lanes live_at(const void *values, size_t i, size_t count) {
    return lanes_load((const int64_t *)values + i) & lanes_live(count - i);
}

static int64_t sum_ints(const int64_t *values, size_t count) {
    Lanes sums = {};
    size_t whole = count - count % LANES;
#pragma GCC unroll 4
    FOR_VECTORS (i, whole)
        sums += lanes_load(values + i);
    if (whole < count) sums += live_at(values, whole, count);
    return (int64_t)lanes_sum(sums);
}

/* ---- By group ---- */

typedef int64_t Pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t Quad __attribute__((vector_size(32), aligned(8), may_alias));

enum { STEP_ROWS = WORDS_PER_LINE };

/* These two lay the values of each row in a step side by side. */
ALWAYS_INLINE void zip_pairs(const int64_t *const *columns, size_t row, Pair *pairs) {
#pragma GCC unroll 4
    FOR_VECTORS (i, STEP_ROWS)
        lanes_store_cells((Cell *)(pairs + i),
                          (CellLanes){lanes_load(columns[0] + row + i), lanes_load(columns[1] + row + i)});
}

ALWAYS_INLINE void zip_quads(const int64_t *const *columns, size_t row, Quad *quads) {
#pragma GCC unroll 4
    FOR_VECTORS (i, STEP_ROWS) {
        Lanes a = lanes_load(columns[0] + row + i), b = lanes_load(columns[1] + row + i),
              c = lanes_load(columns[2] + row + i), d = lanes_load(columns[3] + row + i);
        lanes_store_cells((Cell *)(quads + i),
                          (CellLanes){lanes_pick(a, c, FIRST_CELLS), lanes_pick(b, d, FIRST_CELLS)});
        lanes_store_cells((Cell *)(quads + i + LANES / 2),
                          (CellLanes){lanes_pick(a, c, LAST_CELLS), lanes_pick(b, d, LAST_CELLS)});
    }
}

/* One pass, in which an addition of vectors updates up to four states of a group. `width` is a constant. */
ALWAYS_INLINE void add_rows(const Addends addends, size_t width, const uint32_t *groups, size_t count,
                            const void *ahead) {
    size_t row = 0;
    for (; row + STEP_ROWS <= count; row += STEP_ROWS) {
        read_ahead(ahead, row);
        alignas(SLACK) Quad quads[2][STEP_ROWS];
        alignas(SLACK) Pair pairs[STEP_ROWS];
        if (width >= 4) zip_quads(addends.columns, row, quads[0]);
        if (width == 8) zip_quads(addends.columns + 4, row, quads[1]);
        if (width & 2) zip_pairs(addends.columns + (width & 4), row, pairs);
        __asm__(""
                :
                : "r"(quads), "r"(pairs)
                : "memory"); /* loading them is quicker than taking vectors apart */
#pragma GCC unroll 8
        for (size_t i = 0; i < STEP_ROWS; i++) {
            int64_t *words = (int64_t *)(addends.first + groups[row + i] * addends.stride);
            if (width >= 4) *(Quad *)words += quads[0][i];
            if (width == 8) *(Quad *)(words + 4) += quads[1][i];
            if (width & 2) *(Pair *)(words + (width & 4)) += pairs[i];
            if (width & 1) words[width - 1] += addends.columns[width - 1][row + i];
        }
    }
    for (; row < count; row++)
        for (size_t k = 0; k < width; k++)
            ((int64_t *)(addends.first + groups[row] * addends.stride))[k] += addends.columns[k][row];
}

static bool find_runs(const uint32_t *groups, size_t count, GroupRuns *runs) {
    typedef uint32_t Groups __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    TRY(count > STEP_ROWS && !((groups[0] ^ groups[1]) | (groups[2] ^ groups[3]) | (groups[4] ^ groups[5])));
    uint32_t *end = runs->begins;
    *end++ = 0;
    for (size_t i = 1; i < count; i += LANES) {
        size_t first = min_size(i, count - LANES); /* the last vector overlaps the one before it */
        Lanes differs = (Lanes) __builtin_convertvector(
            *(const Groups *)(groups + first) != *(const Groups *)(groups + first - 1), SignedLanes);
        if (!lanes_any_negative(differs)) continue;
        end = lanes_append_rows(end, differs & ~lanes_live(i - first), first);
        TRY(end <= runs->begins + MOST_RUNS);
    }
    *end = (uint32_t)count;
    runs->count = (size_t)(end - runs->begins);
    return true;
}

static void add_runs(const Addends *addends, const uint32_t *groups, const GroupRuns *runs) {
    for (const uint32_t *begin = runs->begins; begin < runs->begins + runs->count; begin++) {
        int64_t *words = (int64_t *)(addends->first + groups[*begin] * addends->stride);
        for (size_t k = 0; k < addends->width; k++)
            words[k] += sum_ints(addends->columns[k] + *begin, begin[1] - *begin);
    }
}

static void add_to_groups(const Addends *addends, const uint32_t *groups, size_t count, const void *ahead) {
    GroupRuns runs;
    if (find_runs(groups, count, &runs)) {
        add_runs(addends, groups, &runs);
        return;
    }
    switch (addends->width) {
    case 1: add_rows(*addends, 1, groups, count, ahead); break;
    case 2: add_rows(*addends, 2, groups, count, ahead); break;
    case 3: add_rows(*addends, 3, groups, count, ahead); break;
    case 4: add_rows(*addends, 4, groups, count, ahead); break;
    case 5: add_rows(*addends, 5, groups, count, ahead); break;
    case 6: add_rows(*addends, 6, groups, count, ahead); break;
    case 7: add_rows(*addends, 7, groups, count, ahead); break;
    default: add_rows(*addends, MOST_ADDENDS, groups, count, ahead);
    }
}

/* ---- In packed words ---- */

enum { CACHED_ARRAY_BYTES = 1 << 19 };

/* By row. */
typedef struct {
    alignas(SLACK) uint64_t places[BATCH_ROWS];
    uint64_t addends[BATCH_ROWS];
} Additions;

/* `sums` is a constant. */
ALWAYS_INLINE Misfit pack_rows(const PackedArray *array, size_t sums, const PackedRows rows, Additions *out) {
    const uint64_t bias = packed_bias(array), one_row = (uint64_t)1 << packed_count_shift(array);
    const uint64_t low = (uint64_t)array->low, last = array->span - 1, bits = packed_sum_bits(array);
    Lanes outside = {}, values = {};
    FOR_VECTORS (i, rows.count) {
        if (i % WORDS_PER_LINE == 0) read_ahead(rows.ahead[0], i);
        Lanes live = LIKELY(i + LANES <= rows.count) ? lanes_of(UINT64_MAX) : lanes_live(rows.count - i);
        Lanes place = (lanes_load(rows.keys + i) - low) & live, addend = lanes_of(one_row);
        outside |= place | (last - place);
#pragma GCC unroll 4
        for (size_t k = 0; k < sums; k++) {
            Lanes value = (lanes_load(rows.values[k] + i) + bias) & live;
            values |= value;
            addend |= value << k * bits;
        }
        lanes_store(out->places + i, place);
        lanes_store(out->addends + i, addend);
    }
    return (Misfit){lanes_any_negative(outside), lanes_or(values) >= 2 * bias};
}

ALWAYS_INLINE PackedWord *add_to_word(void *words, bool is_wide, uint64_t place, uint64_t addend,
                                      PackedWord *full) {
    uint64_t *wide = (uint64_t *)words + place;
    uint32_t *half = (uint32_t *)words + place;
    if (LIKELY(is_wide ? !ckd_add(wide, *wide, addend) : !ckd_add(half, *half, (uint32_t)addend)))
        return full;
    *full = (PackedWord){is_wide ? *wide : *half, (uint32_t)place, 1 << PACKED_COUNT_BITS};
    if (is_wide)
        *wide = 0;
    else
        *half = 0;
    return full + 1;
}

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot tell that pack_rows() has filled every row */

/* `is_wide` is a constant. */
ALWAYS_INLINE PackedWord *add_to_words(const PackedArray array, bool is_wide, const Additions *additions,
                                       const PackedRows rows, PackedWord *full) {
    const size_t size = is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
    const uint64_t *places = additions->places;
    if (array.span * size > CACHED_ARRAY_BYTES) {
#pragma GCC unroll 8
        for (size_t row = 0; row < rows.count; row++)
            __builtin_prefetch((char *)array.words + places[row] * size);
    }
    size_t row = 0;
    for (; row + STEP_ROWS <= rows.count; row += STEP_ROWS) {
        read_ahead(rows.ahead[1], row);
#pragma GCC unroll 8
        for (size_t i = 0; i < STEP_ROWS; i++)
            full = add_to_word(array.words, is_wide, places[row + i], additions->addends[row + i], full);
    }
    for (; row < rows.count; row++)
        full = add_to_word(array.words, is_wide, places[row], additions->addends[row], full);
    return full;
}

/* NOLINTEND(clang-analyzer-core.*) */

static Misfit add_packed(const PackedArray *array, const PackedRows *rows, PackedWord *full,
                         size_t *full_count) {
    Additions additions;
    Misfit misfit;
    switch (array->sums) {
    case 0: misfit = pack_rows(array, 0, *rows, &additions); break;
    case 1: misfit = pack_rows(array, 1, *rows, &additions); break;
    case 2: misfit = pack_rows(array, 2, *rows, &additions); break;
    default: misfit = pack_rows(array, MOST_PACKED_SUMS, *rows, &additions);
    }
    if (misfit.has_other_key || misfit.has_large_value) return misfit;
    PackedWord *end = full + *full_count;
    end = array->is_wide ? add_to_words(*array, true, &additions, *rows, end)
                         : add_to_words(*array, false, &additions, *rows, end);
    *full_count = (size_t)(end - full);
    return misfit;
}

/* ---- Floats in one group ---- */

enum { FRACTION_BITS = DBL_MANT_DIG - 1, HIGHEST_EXPONENT = 2046 };

/* Two levels hold magnitudes below 2^LEVELS_SPAN units, which is this much less than the window. */
enum { LEVELS_SPAN = 2 * FRACTION_BITS - 1, BEYOND_LEVELS = SUM_WINDOW + FRACTION_BITS - LEVELS_SPAN };

/* As WHOLE_BIAS, for multiples of the unit that a biased exponent has. */
static uint64_t rounder_bits(int exponent) {
    return (uint64_t)exponent << FRACTION_BITS | (uint64_t)1 << (FRACTION_BITS - 1);
}

typedef struct {
    Lanes high, low; /* sums, each term with its rounder's bits */
    Lanes excess;    /* has bits of a sign or an exponent if a value was too large */
    Lanes rests;     /* has other bits than the sign if one was too fine */
} Levels;

/* Each value is split into two whole numbers, 52 bits apart, by rounding it and keeping the exact rest. */
ALWAYS_INLINE void add_to_levels(Levels *levels, RealLanes values, int unit) {
    RealLanes coarse = (RealLanes)lanes_of(rounder_bits(unit + FRACTION_BITS)),
              fine = (RealLanes)lanes_of(rounder_bits(unit));
    RealLanes high = values + coarse, rest = values - (high - coarse), low = rest + fine;
    levels->high += (Lanes)high;
    levels->low += (Lanes)low;
    levels->excess |= (Lanes)high ^ (Lanes)coarse;
    levels->rests |= (Lanes)(low - fine) ^ (Lanes)rest;
}

static bool sum_in_levels(const Real *values, int unit, size_t count, const void *ahead, Int128 *sum) {
    TRY(unit + FRACTION_BITS <= HIGHEST_EXPONENT);
    Levels levels = {};
    size_t added = count - count % LANES;
#pragma GCC unroll 2
    FOR_VECTORS (i, added) {
        if (i % WORDS_PER_LINE == 0) read_ahead(ahead, i);
        add_to_levels(&levels, reals_at(values, i), unit);
    }
    if (added < count) {
        add_to_levels(&levels, (RealLanes)live_at(values, added, count), unit);
        added += LANES;
    }
    TRY(!(lanes_or(levels.excess) >> FRACTION_BITS) && !(lanes_or(levels.rests) << 1));
    int64_t high = (int64_t)(lanes_sum(levels.high) - added * rounder_bits(unit + FRACTION_BITS)),
            low = (int64_t)(lanes_sum(levels.low) - added * rounder_bits(unit));
    *sum = high * ((Int128)1 << FRACTION_BITS) + low;
    return true;
}

/* Values that have grown to the top of the window seldom have bits at its bottom. */
static bool sum_reals(const Real *values, int unit, size_t count, const void *ahead, Int128 *sum) {
    if (sum_in_levels(values, unit, count, ahead, sum)) return true;
    TRY(sum_in_levels(values, unit + BEYOND_LEVELS, count, nullptr, sum));
    *sum *= 1 << BEYOND_LEVELS;
    return true;
}

/* Several vectors are kept, since each comparison would wait for the last. */
static double greatest_real(const Real *values, double sign, size_t count) {
    enum { VECTORS = 4, STEP = VECTORS * LANES };
    RealLanes bests[VECTORS];
    for (int k = 0; k < VECTORS; k++)
        bests[k] = reals_of(-INFINITY);
    size_t whole = count - count % STEP;
    for (size_t i = 0; i < whole; i += STEP) {
#pragma GCC unroll 4
        for (size_t k = 0; k < VECTORS; k++) {
            bests[k] = reals_max(reals_at(values, i + k * LANES) * sign, bests[k]);
        }
    }
#pragma GCC unroll 4
    for (int k = 1; k < VECTORS; k++)
        bests[0] = reals_max(bests[k], bests[0]);
    double best = -INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        best = bests[0][lane] > best ? bests[0][lane] : best;
    for (size_t i = whole; i < count; i++)
        best = values[i] * sign > best ? values[i] * sign : best;
    return best;
}

const TotalKernels KERNEL_TABLE(total_kernels) = {find_runs, add_to_groups, add_packed,
                                                  sum_ints,  sum_reals,     greatest_real};
