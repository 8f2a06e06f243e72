/* Unpacks bits, widens integers and looks up dictionaries, one value a lane. */
#include "simd/unpack.h"

#include "base/timestamp.h"
#include "simd/lanes.h"

/* Eight values fill a whole number of bytes, so all groups of eight lie alike. A value of up to 56 bits is
 * within the word that begins at its first byte. */
enum { GROUP = 8, GROUP_VECTORS = GROUP / LANES, WIDEST_IN_WORD = 56 };

typedef int32_t HalfLanes __attribute__((vector_size(4 * LANES)));
typedef float FloatLanes __attribute__((vector_size(4 * LANES)));

/* Codes and levels have lanes of 32 bits. */
enum { CODE_LANES = 2 * LANES, WIDEST_IN_CODE_LANE = 25 };
typedef uint32_t CodeLanes __attribute__((vector_size(8 * LANES)));

#define TWO_NUMBERS(i) 2 * (i), 2 * (i) + 1
#define CODE_LANE_NUMBERS ((CodeLanes){EVERY_LANE(TWO_NUMBERS)})

/* The words at offsets of up to 56. With AVX-512 that is one load and one permutation of its bytes. */
ALWAYS_INLINE Lanes words_at(const uint8_t *bytes, Lanes offsets) {
#if defined(KERNEL_AVX512)
    Lanes places = offsets * 0x0101010101010101 + 0x0706050403020100;
    return (Lanes)_mm512_permutexvar_epi8((__m512i)places, (__m512i)lanes_load(bytes));
#else
    uint64_t words[LANES];
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++)
        memcpy(&words[i], bytes + offsets[i], sizeof *words);
#define WORD_OF_LANE(i) words[i]
    return (Lanes){EVERY_LANE(WORD_OF_LANE)};
#endif
}

ALWAYS_INLINE Lanes load_integers(const uint8_t *bytes, size_t size, bool is_signed) {
    if (size == sizeof(int64_t)) return lanes_load(bytes);
    HalfLanes halves;
    memcpy(&halves, bytes, sizeof halves);
    Lanes values = (Lanes) __builtin_convertvector(halves, SignedLanes);
    return is_signed ? values : values & UINT32_MAX;
}

static void unpack_wide(const uint8_t *bytes, unsigned width, uint64_t first, size_t count, uint64_t *out) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (first + i) * width;
        unsigned __int128 both;
        memcpy(&both, bytes + bit / 8, sizeof both);
        out[i] = (uint64_t)(both >> bit % 8) & UINT64_MAX >> (64 - width);
    }
}

ALWAYS_INLINE void unpack_groups(const uint8_t *bytes, unsigned width, uint64_t first, size_t count,
                                 void *restrict out, size_t size) {
    Lanes bits[GROUP_VECTORS], mask = lanes_of(((uint64_t)1 << width) - 1);
    for (size_t v = 0; v < GROUP_VECTORS; v++)
        bits[v] = ((Lanes){EVERY_LANE(LANE_NUMBER)} + v * LANES) * width + first * width % 8;
    bytes += first * width / 8;
    for (size_t i = 0; i < count; i += GROUP, bytes += width)
#pragma GCC unroll 4
        for (size_t v = 0; v < GROUP_VECTORS; v++) {
            Lanes values = words_at(bytes, bits[v] / 8) >> bits[v] % 8 & mask;
            HalfLanes halves = __builtin_convertvector(values, HalfLanes);
            if (size == sizeof(uint64_t))
                lanes_store((uint64_t *)out + i + v * LANES, values);
            else
                memcpy((uint32_t *)out + i + v * LANES, &halves, sizeof halves);
        }
}

static void unpack(const uint8_t *bytes, unsigned width, uint64_t first, size_t count, uint64_t *out) {
    if (width > WIDEST_IN_WORD)
        unpack_wide(bytes, width, first, count, out);
    else
        unpack_groups(bytes, width, first, count, out, sizeof *out);
}

static void unpack_codes(const uint8_t *bytes, unsigned width, uint64_t first, size_t count,
                         uint32_t *restrict out) {
#if defined(KERNEL_AVX512) /* two groups at once */
    if (width <= WIDEST_IN_CODE_LANE) {
        CodeLanes bits = CODE_LANE_NUMBERS * width + (uint32_t)(first * width % 8);
        __m512i places = (__m512i)(bits / 8 * 0x01010101 + 0x03020100);
        bytes += first * width / 8;
        for (size_t i = 0; i < count; i += CODE_LANES, bytes += 2 * (size_t)width) {
            CodeLanes words = (CodeLanes)_mm512_permutexvar_epi8(places, (__m512i)lanes_load(bytes));
            lanes_store(out + i, (Lanes)(words >> bits % 8 & ((1u << width) - 1)));
        }
        return;
    }
#endif
    unpack_groups(bytes, width, first, count, out, sizeof *out);
}

static void repeat(uint32_t code, size_t count, uint32_t *out) {
    for (size_t i = 0; i < count; i += CODE_LANES)
        lanes_store(out + i, (Lanes)((CodeLanes){} + code));
}

/* Those past the last are 0. */
ALWAYS_INLINE CodeLanes codes_at(const uint32_t *codes, size_t i, size_t count) {
    CodeLanes all = (CodeLanes)lanes_load(codes + i);
    return LIKELY(i + CODE_LANES <= count) ? all
                                           : all & (CodeLanes)(CODE_LANE_NUMBERS < (uint32_t)(count - i));
}

static size_t count_ones(const uint32_t *levels, size_t count) {
    CodeLanes sums = {};
    for (size_t i = 0; i < count; i += CODE_LANES)
        sums += codes_at(levels, i, count);
    uint32_t total = 0;
    for (size_t i = 0; i < CODE_LANES; i++)
        total += sums[i];
    return total;
}

/* Whether any code is in [least, least + span], which does not have 0. */
ALWAYS_INLINE bool has_code_within(const uint32_t *codes, size_t count, uint32_t least, uint32_t span) {
    size_t whole = count - count % CODE_LANES;
    Lanes found = whole < count ? (Lanes)(codes_at(codes, whole, count) - least <= span) : (Lanes){};
#pragma GCC unroll 4
    for (size_t i = 0; i < whole; i += CODE_LANES)
        found |= (Lanes)((CodeLanes)lanes_load(codes + i) - least <= span);
    return lanes_or(found);
}

static bool are_below(const uint32_t *codes, size_t count, uint32_t limit) {
    return limit ? !has_code_within(codes, count, limit, UINT32_MAX - limit) : !count;
}

static void combine_codes(const uint32_t *high, uint32_t size, const uint32_t *low, size_t count,
                          uint32_t *out) {
    for (size_t i = 0; i < count; i += CODE_LANES)
        lanes_store(out + i,
                    (Lanes)((CodeLanes)lanes_load(high + i) * size + (CodeLanes)lanes_load(low + i)));
}

static size_t pick_code(const uint32_t *codes, size_t count, uint32_t code, uint32_t *rows) {
    if (!has_code_within(codes, count, code, 0)) return 0;
    uint32_t *end = rows;
    FOR_VECTORS (i, count) {
        Lanes some = load_integers((const uint8_t *)(codes + i), sizeof code, false);
        end = lanes_append_rows(end, (Lanes)(some == code) & lanes_live(count - i), i);
    }
    return (size_t)(end - rows);
}

/* ---- Widening ---- */

ALWAYS_INLINE uint64_t take_integers(const uint8_t *bytes, size_t size, bool is_signed, size_t count,
                                     int64_t *out) {
    Lanes magnitudes = {};
    FOR_VECTORS (i, count) {
        Lanes values = load_integers(bytes + i * size, size, is_signed);
        lanes_store(out + i, values);
        if (UNLIKELY(count - i < LANES)) values &= lanes_live(count - i);
        Lanes is_negative = lanes_less(values, (Lanes){});
        magnitudes |= (values ^ is_negative) - is_negative;
    }
    return lanes_or(magnitudes);
}

static uint64_t widen_signed(const uint8_t *bytes, size_t count, int64_t *out) {
    return take_integers(bytes, sizeof(int32_t), true, count, out);
}

static uint64_t widen_unsigned(const uint8_t *bytes, size_t count, int64_t *out) {
    return take_integers(bytes, sizeof(uint32_t), false, count, out);
}

static uint64_t copy_signed(const uint8_t *bytes, size_t count, int64_t *out) {
    return take_integers(bytes, sizeof(int64_t), true, count, out);
}

static void widen_floats(const uint8_t *bytes, size_t count, double *out) {
    FOR_VECTORS (i, count) {
        FloatLanes floats;
        memcpy(&floats, bytes + i * sizeof(float), sizeof floats);
        lanes_store(out + i, (Lanes) __builtin_convertvector(floats, RealLanes));
    }
}

/* For values below 2^24, and divisors below 2^18 and above 2^10. */
ALWAYS_INLINE Lanes divide_small(Lanes values, uint32_t divisor) {
    return times(values, (uint32_t)((UINT64_C(1) << 42) / divisor + 1)) >> 42;
}

/* As date_from_days(). */
static bool days_to_dates(const uint8_t *bytes, size_t count, int64_t *out) {
    Lanes outside = {};
    FOR_VECTORS (i, count) {
        Lanes days = load_integers(bytes + i * sizeof(int32_t), sizeof(int32_t), true);
        outside |= ((days - (uint64_t)FIRST_DAY) | (LAST_DAY - days)) & lanes_live(count - i);
        Lanes quarter_days = 4 * (days + DAYS_BEFORE_1970) + 3,
              century = divide_small(quarter_days, DAYS_PER_CYCLE);
        Lanes in_century = (quarter_days - times(century, DAYS_PER_CYCLE)) | 3;
        Lanes years = divide_small(in_century, DAYS_PER_FOUR_YEARS);
        Lanes day = (in_century - times(years, DAYS_PER_FOUR_YEARS)) >> 2,
              month = (times(day, 2141) + 1305) >> 16;
        Lanes new_year = lanes_less(lanes_of(9), month) & (10000 - 1200); /* in January and February */
        lanes_store(out + i, times(century, 1000000) + times(years, 10000) + times(month, 100) + new_year +
                                 day - ((times(month, 979) + 15) >> 5) + 301 - 4000000);
    }
    return !lanes_any_negative(outside);
}

/* ---- Dictionaries ---- */

static void gather_words(const int64_t *entries, [[maybe_unused]] size_t size, const uint32_t *codes,
                         size_t count, int64_t *restrict out) {
#if defined(KERNEL_AVX512) /* a small dictionary stays in two registers */
    if (size <= 2 * (size_t)LANES) {
        __m512i low = (__m512i)lanes_load(entries), high = (__m512i)lanes_load(entries + LANES);
        FOR_VECTORS (i, count) {
            __m512i places = (__m512i)load_integers((const uint8_t *)(codes + i), sizeof *codes, true);
            lanes_store(out + i, (Lanes)_mm512_permutex2var_epi64(low, places, high));
        }
        return;
    }
#endif
#pragma GCC unroll 8
    for (size_t row = 0; row < count; row++)
        out[row] = entries[codes[row]];
}

static void gather_cells(const Cell *entries, const uint32_t *codes, size_t count, Cell *restrict out) {
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++)
        out[row] = entries[codes[row]];
}

/* ---- NULLs. These go from the last row back, so that no value is overwritten before it has moved. ---- */

static void spread_words(int64_t *values, size_t present, const uint32_t *levels, size_t count,
                         int64_t missing) {
    for (size_t row = count; row--;) {
#if defined(KERNEL_AVX512)
        if (row % LANES == LANES - 1) {
            row -= LANES - 1;
            __m256i some = _mm256_loadu_si256((const __m256i *)(levels + row));
            __mmask8 mask = _mm256_test_epi32_mask(some, some);
            present -= (size_t)__builtin_popcount(mask);
            __m512i moved = (__m512i)lanes_load(values + present);
            lanes_store(values + row,
                        (Lanes)_mm512_mask_expand_epi64(_mm512_set1_epi64(missing), mask, moved));
            continue;
        }
#endif
        present -= levels[row];
        int64_t keep = -(int64_t)levels[row];
        values[row] = (values[present] & keep) | (missing & ~keep);
    }
}

static void spread_codes(uint32_t *codes, size_t present, const uint32_t *levels, size_t count,
                         uint32_t missing) {
    for (size_t row = count; row--;) {
#if defined(KERNEL_AVX512)
        if (row % CODE_LANES == CODE_LANES - 1) {
            row -= CODE_LANES - 1;
            __m512i some = (__m512i)lanes_load(levels + row);
            __mmask16 mask = _mm512_test_epi32_mask(some, some);
            present -= (size_t)__builtin_popcount(mask);
            __m512i moved = (__m512i)lanes_load(codes + present);
            lanes_store(codes + row,
                        (Lanes)_mm512_mask_expand_epi32(_mm512_set1_epi32((int)missing), mask, moved));
            continue;
        }
#endif
        present -= levels[row];
        codes[row] = (codes[present] & -levels[row]) | (missing & (levels[row] - 1));
    }
}

static void spread_cells(Cell *values, size_t present, const uint32_t *levels, size_t count) {
    for (size_t row = count; row--;) {
        present -= levels[row];
        uint64_t keep = -(uint64_t)levels[row];
        values[row] = (Cell){values[present].low & keep, values[present].high & keep};
    }
}

const UnpackKernels KERNEL_TABLE(unpack_kernels) = {
    unpack,       unpack_codes, repeat,         count_ones,   are_below,    combine_codes,
    pick_code,    widen_signed, widen_unsigned, copy_signed,  widen_floats, days_to_dates,
    gather_words, gather_cells, spread_words,   spread_codes, spread_cells};
