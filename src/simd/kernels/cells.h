/* ScanKernels.cells: making a column's cells from the bounds of its values. make_cells() has each value's
 * first byte at hand, and returns whether any is a quote. */
#pragma once

#include "base/read_ahead.h"
#include "simd/kernels/field_lanes.h"

#if defined(KERNEL_AVX512)

/* Sixteen bytes from the start of each of four values. */
ALWAYS_INLINE __m512i load_texts(const char *text, const uint32_t *bounds, size_t stride) {
    return lanes_load_four(text + bounds[0], text + bounds[stride], text + bounds[2 * stride],
                           text + bounds[3 * stride]);
}

/* Each byte of four cells gets the lowest byte of a lane: of the first four lanes, or of the last. */
ALWAYS_INLINE __m512i spread_to_cells(Lanes lanes, size_t half) {
    const Lanes firsts = (Lanes){0, 0, 8, 8, 16, 16, 24, 24} * 0x0101010101010101;
    return _mm512_permutexvar_epi8((__m512i)(firsts + half * 0x2020202020202020), (__m512i)lanes);
}

ALWAYS_INLINE __m512i short_cells(__m512i bytes, __m512i sizes) {
    const __m512i offsets = _mm512_set4_epi32(0x0f0e0d0c, 0x0b0a0908, 0x07060504, 0x03020100);
    const long long tag = -(1LL << CELL_TAG_SHIFT);
    const __m512i tags = _mm512_set4_epi64(tag, 0, tag, 0);
    return _mm512_mask_mov_epi8(sizes & tags, _mm512_cmplt_epu8_mask(offsets, sizes), bytes);
}

/* Puts the long form in place of those cells that need it, without a branch. */
ALWAYS_INLINE __m512i with_long_cells(__m512i cells, const char *text, Lanes starts, Lanes sizes,
                                      size_t half) {
    CellLanes longs = {(uintptr_t)text + starts, sizes | cell_long(text, 0).high};
    Lanes both =
        half ? lanes_pick(longs.low, longs.high, LAST_CELLS) : lanes_pick(longs.low, longs.high, FIRST_CELLS);
    Lanes twice = half ? lanes_pick(sizes, sizes, LAST_CELLS) : lanes_pick(sizes, sizes, FIRST_CELLS);
    __mmask8 is_long = _mm512_cmpgt_epu64_mask((__m512i)twice, _mm512_set1_epi64(CELL_INLINE));
    return _mm512_mask_mov_epi64(cells, is_long, (__m512i)both);
}

/* Builds eight cells a step. Without `takes_long`, a constant, it stops before the first long one. Returns
 * how many it has made. A byte of `least` becomes 0 when it has been a quote. */
ALWAYS_INLINE size_t make_eights(bool takes_long, CellBounds in, size_t from, Cell *cells, __m512i *least) {
    const uint32_t *bounds = in.bounds + from * in.stride;
    size_t i = from;
    for (; i + LANES <= in.count; i += LANES, bounds += LANES * in.stride) {
        read_ahead(in.ahead, i);
        Lanes pairs = load_bounds(bounds, in.stride), starts = pairs & UINT32_MAX;
        Lanes sizes = (pairs >> 32) - starts - in.gap;
        if (!takes_long && _mm512_test_epi64_mask((__m512i)sizes, _mm512_set1_epi64(~CELL_INLINE))) break;
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            __m512i bytes = load_texts(in.text, bounds + half * LANES / 2 * in.stride, in.stride);
            __m512i made = short_cells(bytes, spread_to_cells(sizes, half));
            if (takes_long) made = with_long_cells(made, in.text, starts, sizes, half);
            _mm512_storeu_si512(cells + i + half * LANES / 2, made);
            *least = _mm512_min_epu8(*least, _mm512_xor_si512(bytes, _mm512_set1_epi8('"')));
        }
    }
    return i;
}

ALWAYS_INLINE bool make_cells(CellBounds in, Cell *cells) {
    __m512i least = _mm512_set1_epi8(-1);
    size_t i = make_eights(false, in, 0, cells, &least);
    i = make_eights(true, in, i, cells, &least);
    bool has_quote = _mm512_cmpeq_epi8_mask(least, _mm512_setzero_si512()) & 0x0001000100010001;
    for (const uint32_t *bounds = in.bounds + i * in.stride; i < in.count; i++, bounds += in.stride) {
        cell_store(&cells[i], in.text + bounds[0], bounds[1] - bounds[0] - in.gap);
        has_quote |= in.text[bounds[0]] == '"';
    }
    return has_quote;
}

#else

/* Stores every value as if it were short, and then overwrites the long ones. Sizes are hard to predict, so
 * the second loop does not branch on them: it sends the stores for short values to the padding at
 * cells[count]. */
ALWAYS_INLINE bool make_cells(CellBounds in, Cell *cells) {
    uint32_t all_sizes = 0;
    bool has_quote = false;
    const uint32_t *bound = in.bounds;
#pragma GCC unroll 8
    for (size_t i = 0; i < in.count; i++, bound += in.stride) {
        uint32_t size = bound[1] - bound[0] - in.gap;
        all_sizes |= size;
        has_quote |= in.text[bound[0]] == '"';
        cell_store_short(&cells[i], in.text + bound[0], size & CELL_INLINE);
    }
    if (all_sizes <= CELL_INLINE) return has_quote;
    bound = in.bounds;
    for (size_t i = 0; i < in.count; i++, bound += in.stride) {
        uint32_t size = bound[1] - bound[0] - in.gap;
        size_t is_long = 0 - (size_t)(size > CELL_INLINE);
        cells[in.count ^ ((in.count ^ i) & is_long)] = cell_long(in.text + bound[0], size);
    }
    return has_quote;
}

#endif

static void any_cells(const CellBounds *bounds, Cell *cells) {
    make_cells(*bounds, cells);
}

static bool unquoted_cells(const CellBounds *bounds, Cell *cells) {
    return !make_cells(*bounds, cells);
}
