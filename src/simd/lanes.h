/* Vectors of 64-bit lanes, one row a lane, for the files in kernels/. The compiler's vector extensions map
 * them to each instruction set; only the operations that they compile badly use intrinsics. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

#if defined(KERNEL_AVX512)
#include <immintrin.h>
#define LANES 8
#define EVERY_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif defined(KERNEL_AVX2)
#include <immintrin.h>
#define LANES 4
#define EVERY_LANE(f) f(0), f(1), f(2), f(3)
#else
#define LANES 2
#define EVERY_LANE(f) f(0), f(1)
#endif

static_assert(LANES <= BATCH_PADDING, "a column must hold its last vector");

/* Comparisons give masks: lanes of all ones or all zeros. */
typedef uint64_t Lanes __attribute__((vector_size(8 * LANES)));
typedef int64_t SignedLanes __attribute__((vector_size(8 * LANES)));
typedef double RealLanes __attribute__((vector_size(8 * LANES)));
typedef uint8_t LaneBytes __attribute__((vector_size(8 * LANES)));

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared here */
#define FOR_VECTORS(i, count) for (size_t i = 0; i < (count); i += LANES)

#define LANE_NUMBER(i) (i)
#define LOW_WORD(i) (2 * (i))
#define HIGH_WORD(i) (2 * (i) + 1)
#define FIRST_CELLS(i) ((i) / 2 + (i) % 2 * LANES)
#define LAST_CELLS(i) (FIRST_CELLS(i) + LANES / 2)

#if defined(__clang__)
#define lanes_pick(a, b, index) __builtin_shufflevector(a, b, EVERY_LANE(index))
#else
#define lanes_pick(a, b, index) __builtin_shuffle(a, b, (Lanes){EVERY_LANE(index)})
#endif

ALWAYS_INLINE Lanes lanes_of(uint64_t value) {
    return (Lanes){} + value;
}

ALWAYS_INLINE Lanes lanes_load(const void *from) {
    Lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

ALWAYS_INLINE void lanes_store(void *to, Lanes lanes) {
    memcpy(to, &lanes, sizeof lanes);
}

#if defined(KERNEL_AVX512)
/* Sixteen bytes from each place. */
ALWAYS_INLINE __m512i lanes_load_four(const void *a, const void *b, const void *c, const void *d) {
    __m512i lanes = _mm512_castsi128_si512(_mm_loadu_si128(a));
    lanes = _mm512_inserti32x4(lanes, _mm_loadu_si128(b), 1);
    lanes = _mm512_inserti32x4(lanes, _mm_loadu_si128(c), 2);
    return _mm512_inserti32x4(lanes, _mm_loadu_si128(d), 3);
}
#endif

typedef struct {
    Lanes low, high;
} CellLanes;

ALWAYS_INLINE CellLanes lanes_load_cells(const Cell *cells) {
    Lanes first = lanes_load(cells), second = lanes_load(cells + LANES / 2);
    return (CellLanes){lanes_pick(first, second, LOW_WORD), lanes_pick(first, second, HIGH_WORD)};
}

ALWAYS_INLINE void lanes_store_cells(Cell *to, CellLanes cells) {
    lanes_store(to, lanes_pick(cells.low, cells.high, FIRST_CELLS));
    lanes_store(to + LANES / 2, lanes_pick(cells.low, cells.high, LAST_CELLS));
}

/* As signed values. */
ALWAYS_INLINE Lanes lanes_less(Lanes a, Lanes b) {
    return (Lanes)((SignedLanes)a < (SignedLanes)b);
}

ALWAYS_INLINE Lanes lanes_select(Lanes mask, Lanes if_set, Lanes otherwise) {
    return (mask & if_set) | (~mask & otherwise);
}

/* As signed values. Comparing and selecting take several times as long as the one instruction. */
ALWAYS_INLINE Lanes lanes_min(Lanes a, Lanes b) {
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_min_epi64((__m512i)a, (__m512i)b);
#else
    return lanes_select(lanes_less(a, b), a, b);
#endif
}

ALWAYS_INLINE Lanes lanes_max(Lanes a, Lanes b) {
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_max_epi64((__m512i)a, (__m512i)b);
#else
    return lanes_select(lanes_less(a, b), b, a);
#endif
}

#define MISSING_LANES lanes_of((uint64_t)MISSING_INT)

ALWAYS_INLINE void store_unless(Lanes missing, int64_t *out, Lanes values) {
    lanes_store(out, lanes_select(missing, MISSING_LANES, values));
}

ALWAYS_INLINE RealLanes reals_of(double value) {
    return (RealLanes)lanes_of(real_bits(value));
}

ALWAYS_INLINE RealLanes reals_at(const Real *values, size_t i) {
    return (RealLanes)lanes_load(values + i);
}

ALWAYS_INLINE RealLanes reals_select(Lanes mask, RealLanes if_set, RealLanes otherwise) {
    return (RealLanes)lanes_select(mask, (Lanes)if_set, (Lanes)otherwise);
}

/* These two give `b` where `a` is NaN. */
ALWAYS_INLINE RealLanes reals_min(RealLanes a, RealLanes b) {
#if defined(KERNEL_AVX512)
    return _mm512_min_pd(a, b);
#elif defined(KERNEL_AVX2)
    return _mm256_min_pd(a, b);
#else
    return reals_select((Lanes)(a < b), a, b);
#endif
}

ALWAYS_INLINE RealLanes reals_max(RealLanes a, RealLanes b) {
#if defined(KERNEL_AVX512)
    return _mm512_max_pd(a, b);
#elif defined(KERNEL_AVX2)
    return _mm256_max_pd(a, b);
#else
    return reals_select((Lanes)(a > b), a, b);
#endif
}

/* a * b + c, rounded once. The C library computes it where the processor cannot. */
ALWAYS_INLINE RealLanes multiply_add(RealLanes a, RealLanes b, RealLanes c) {
#if defined(KERNEL_AVX512)
    return _mm512_fmadd_pd(a, b, c);
#elif defined(KERNEL_AVX2)
    return _mm256_fmadd_pd(a, b, c);
#else
    return (RealLanes){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
#endif
}

/* Doubles near this one are the whole numbers, and count up in their low bits. So adding it rounds half to
 * even and converts, for magnitudes below 2^51, also where the instruction set has no such conversion. */
#define WHOLE_BIAS 0x1.8p52

ALWAYS_INLINE RealLanes reals_nearest_whole(RealLanes values) {
    return values + WHOLE_BIAS - WHOLE_BIAS;
}

ALWAYS_INLINE Lanes reals_to_whole(RealLanes values) {
    return (Lanes)(values + WHOLE_BIAS) - real_bits(WHOLE_BIAS);
}

ALWAYS_INLINE RealLanes reals_from_whole(Lanes values) {
    return (RealLanes)(values + real_bits(WHOLE_BIAS)) - WHOLE_BIAS;
}

/* The mask of the lanes that hold rows, given the number of rows that remain. */
ALWAYS_INLINE Lanes lanes_live(size_t remaining) {
    return lanes_less((Lanes){EVERY_LANE(LANE_NUMBER)}, lanes_of(remaining));
}

ALWAYS_INLINE uint64_t lanes_or(Lanes lanes) {
    uint64_t all = 0;
    for (int i = 0; i < LANES; i++)
        all |= lanes[i];
    return all;
}

ALWAYS_INLINE uint64_t lanes_sum(Lanes lanes) {
    uint64_t sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += lanes[i];
    return sum;
}

ALWAYS_INLINE bool lanes_any_negative(Lanes lanes) {
#if defined(KERNEL_AVX512)
    return _mm512_movepi64_mask((__m512i)lanes);
#elif defined(KERNEL_AVX2)
    return _mm256_movemask_pd((__m256d)lanes);
#else
    return lanes_or(lanes) >> 63;
#endif
}

/* The lowest bit of each lane, side by side. */
ALWAYS_INLINE uint64_t lanes_low_bits(Lanes lanes) {
#if defined(KERNEL_AVX512)
    return _mm512_test_epi64_mask((__m512i)lanes, _mm512_set1_epi64(1));
#elif defined(KERNEL_AVX2)
    return (unsigned)_mm256_movemask_pd((__m256d)(lanes << 63));
#else
    return (lanes[0] & 1) | (lanes[1] & 1) << 1;
#endif
}

/* Appends the numbers of the rows in `mask`, of which the first lane is row `first`. May write a whole
 * vector. */
ALWAYS_INLINE uint32_t *lanes_append_rows(uint32_t *rows, Lanes mask, size_t first) {
#if defined(KERNEL_AVX512)
    __mmask8 chosen = _mm512_movepi64_mask((__m512i)mask);
    __m256i numbers =
        _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)first));
    _mm256_storeu_si256((__m256i *)rows, _mm256_maskz_compress_epi32(chosen, numbers));
    return rows + __builtin_popcount(chosen);
#else
    for (size_t i = 0; i < LANES; i++) {
        *rows = (uint32_t)(first + i);
        rows += mask[i] & 1;
    }
    return rows;
#endif
}

/* The product of the lanes' low halves. */
ALWAYS_INLINE Lanes lanes_multiply_32(Lanes a, Lanes b) {
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif defined(KERNEL_AVX2)
    return (Lanes)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

/* For values below 2^32. */
ALWAYS_INLINE Lanes times(Lanes values, uint32_t factor) {
    return lanes_multiply_32(values, lanes_of(factor));
}

/* Eight bytes of 0 to 9, the first in the lowest, as four numbers of two digits. On x86 this step and the
 * next are each one multiply-add of neighbours. */
ALWAYS_INLINE Lanes lanes_join_pairs(Lanes digits) {
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_maddubs_epi16((__m512i)digits, _mm512_set1_epi16(1 << 8 | 10));
#elif defined(KERNEL_AVX2)
    return (Lanes)_mm256_maddubs_epi16((__m256i)digits, _mm256_set1_epi16(1 << 8 | 10));
#else
    return (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffu;
#endif
}

/* The same as two numbers of four digits. */
ALWAYS_INLINE Lanes lanes_join_fours(Lanes digits) {
    Lanes pairs = lanes_join_pairs(digits);
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_madd_epi16((__m512i)pairs, _mm512_set1_epi32(1 << 16 | 100));
#elif defined(KERNEL_AVX2)
    return (Lanes)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi32(1 << 16 | 100));
#else
    return (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffffu;
#endif
}
