/* The primitives of masks.h for AVX-512 with VBMI2. */
#pragma once

#include <immintrin.h>

#include "simd/kernels/masks_bits.h"

typedef __m512i Chunk;

ALWAYS_INLINE Chunk chunk_load(const char *text) {
    return _mm512_loadu_si512(text);
}

ALWAYS_INLINE uint64_t chunk_equal(Chunk chunk, char byte) {
    return _mm512_cmpeq_epi8_mask(chunk, _mm512_set1_epi8(byte));
}

ALWAYS_INLINE uint64_t chunk_below(Chunk chunk, uint8_t byte) {
    return _mm512_cmplt_epu8_mask(chunk, _mm512_set1_epi8((char)byte));
}

ALWAYS_INLINE void store_widened(__m128i offsets, uint32_t base, uint32_t *out) {
    _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_cvtepu8_epi32(offsets), _mm512_set1_epi32((int)base)));
}

/* Compresses the bytes 0 to 63 under the mask, and widens sixteen at a time. */
ALWAYS_INLINE void mask_positions(uint64_t mask, uint32_t base, unsigned usual, uint32_t *out) {
    __m512i indexes =
        _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                         0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    /* The zeroing form has a false dependency on its destination on Zen. */
    __m512i offsets = _mm512_mask_compress_epi8(indexes, mask, indexes);
    int count = __builtin_popcountll(mask);
    store_widened(_mm512_castsi512_si128(offsets), base, out);
    if (usual <= 16 && LIKELY(count <= 16)) return;
    store_widened(_mm512_extracti32x4_epi32(offsets, 1), base, out + 16);
    if (LIKELY(count <= 32)) return;
    store_widened(_mm512_extracti32x4_epi32(offsets, 2), base, out + 32);
    store_widened(_mm512_extracti32x4_epi32(offsets, 3), base, out + 48);
}
