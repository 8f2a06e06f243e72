/* ScanKernels.cells: making a column's cells from the bounds of its values. make_cells() has each value's
 * first byte at hand, and returns whether any is a quote. */
#pragma once

#include "base/cell.h"

#if defined(KERNEL_AVX512)
#include <immintrin.h>

ALWAYS_INLINE __m512i load_four(const void *a, const void *b, const void *c, const void *d) {
    __m512i lanes = _mm512_castsi128_si512(_mm_loadu_si128(a));
    lanes = _mm512_inserti32x4(lanes, _mm_loadu_si128(b), 1);
    lanes = _mm512_inserti32x4(lanes, _mm_loadu_si128(c), 2);
    return _mm512_inserti32x4(lanes, _mm_loadu_si128(d), 3);
}

/* Builds four cells per vector, one in each 128-bit lane. Both the short and the long form are computed, and
 * a mask picks one, so there is no branch on a size. Plain loads fill the lanes faster than a gather would.
 */
ALWAYS_INLINE bool make_cells(const char *text, const uint32_t *bounds, size_t stride, uint32_t gap,
                              size_t count, Cell *cells) {
    const __m512i offsets = _mm512_set4_epi32(0x0f0e0d0c, 0x0b0a0908, 0x07060504, 0x03020100);
    const __m512i long_base = _mm512_broadcast_i32x4(
        _mm_set_epi64x((long long)cell_long(text, 0).high, (long long)cell_long(text, 0).low));
    __m512i least = _mm512_set1_epi8(-1); /* 0 in a byte that has been a quote */
    size_t i = 0;
    for (; i + 4 <= count; i += 4, bounds += 4 * stride) {
        const uint32_t *a = bounds, *b = a + stride, *c = b + stride, *d = c + stride;
        __m512i pairs = load_four(a, b, c, d), bytes = load_four(text + *a, text + *b, text + *c, text + *d);
        __m512i starts = _mm512_shuffle_epi32(pairs, _MM_PERM_AAAA);
        __m512i sizes = _mm512_sub_epi32(_mm512_shuffle_epi32(pairs, _MM_PERM_BBBB),
                                         _mm512_add_epi32(starts, _mm512_set1_epi32((int)gap)));
        __m512i tags = _mm512_shuffle_epi8(sizes, _mm512_setzero_si512());
        __m512i shorts = _mm512_mask_mov_epi8(_mm512_bslli_epi128(sizes, CELL_INLINE),
                                              _mm512_cmplt_epu8_mask(offsets, tags), bytes);
        __m512i longs =
            _mm512_add_epi64(long_base, _mm512_srli_epi64(_mm512_unpacklo_epi64(starts, sizes), 32));
        __mmask16 is_long = _mm512_cmpgt_epu32_mask(sizes, _mm512_set1_epi32(CELL_INLINE));
        _mm512_storeu_si512(cells + i, _mm512_mask_mov_epi32(shorts, is_long, longs));
        least = _mm512_min_epu8(least, _mm512_xor_si512(bytes, _mm512_set1_epi8('"')));
    }
    bool has_quote = _mm512_cmpeq_epi8_mask(least, _mm512_setzero_si512()) & 0x0001000100010001;
    for (; i < count; i++, bounds += stride) {
        cell_store(&cells[i], text + bounds[0], bounds[1] - bounds[0] - gap);
        has_quote |= text[bounds[0]] == '"';
    }
    return has_quote;
}

#else

/* Stores every value as if it were short, and then overwrites the long ones. Sizes are hard to predict, so
 * the second loop does not branch on them: it sends the stores for short values to the padding at
 * cells[count]. */
ALWAYS_INLINE bool make_cells(const char *text, const uint32_t *bounds, size_t stride, uint32_t gap,
                              size_t count, Cell *cells) {
    uint32_t all_sizes = 0;
    bool has_quote = false;
    const uint32_t *bound = bounds;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, bound += stride) {
        uint32_t size = bound[1] - bound[0] - gap;
        all_sizes |= size;
        has_quote |= text[bound[0]] == '"';
        cell_store_short(&cells[i], text + bound[0], size & CELL_INLINE);
    }
    if (all_sizes <= CELL_INLINE) return has_quote;
    for (size_t i = 0; i < count; i++, bounds += stride) {
        uint32_t size = bounds[1] - bounds[0] - gap;
        size_t is_long = 0 - (size_t)(size > CELL_INLINE);
        cells[count ^ ((count ^ i) & is_long)] = cell_long(text + bounds[0], size);
    }
    return has_quote;
}

#endif

static void any_cells(const char *text, const uint32_t *bounds, size_t stride, uint32_t gap, size_t count,
                      Cell *cells) {
    make_cells(text, bounds, stride, gap, count, cells);
}

static bool unquoted_cells(const char *text, const uint32_t *bounds, size_t stride, uint32_t gap,
                           size_t count, Cell *cells) {
    return !make_cells(text, bounds, stride, gap, count, cells);
}
