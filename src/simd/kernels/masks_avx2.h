/* The primitives of masks.h for AVX2. */
#pragma once

#include <immintrin.h>

#include "simd/kernels/masks_bits.h"

typedef struct {
    __m256i low, high;
} Chunk;

ALWAYS_INLINE Chunk chunk_load(const char *text) {
    return (Chunk){_mm256_loadu_si256((const void *)text), _mm256_loadu_si256((const void *)(text + 32))};
}

ALWAYS_INLINE uint64_t chunks_equal(Chunk a, Chunk b) {
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a.low, b.low));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a.high, b.high));
    return low | high << 32;
}

ALWAYS_INLINE uint64_t chunk_equal(Chunk chunk, char byte) {
    return chunks_equal(chunk, (Chunk){_mm256_set1_epi8(byte), _mm256_set1_epi8(byte)});
}

ALWAYS_INLINE uint64_t chunk_below(Chunk chunk, uint8_t byte) {
    __m256i most = _mm256_set1_epi8((char)(byte - 1));
    return chunks_equal(chunk, (Chunk){_mm256_min_epu8(chunk.low, most), _mm256_min_epu8(chunk.high, most)});
}

#define mask_positions mask_positions_one_by_one
