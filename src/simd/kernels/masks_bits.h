/* Operations on masks for instruction sets that have nothing better. See masks.h. */
#pragma once

#include "base/env.h"

#if defined(__PCLMUL__)
#include <immintrin.h>

/* A carry-less multiplication by all ones XORs each bit into all higher ones, in one instruction. */
ALWAYS_INLINE uint64_t mask_prefix_xor(uint64_t mask) {
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)mask), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}
#else
ALWAYS_INLINE uint64_t mask_prefix_xor(uint64_t mask) {
    for (unsigned shift = 1; shift < 64; shift *= 2)
        mask ^= mask << shift;
    return mask;
}
#endif

ALWAYS_INLINE uint32_t mask_lowest(uint64_t mask) {
#if defined(__BMI__)
    return (uint32_t)_tzcnt_u64(mask);
#else
    return (uint32_t)__builtin_ctzll(mask | (uint64_t)1 << 63);
#endif
}

/* Writes a fixed number of positions, needed or not, before it tests for more. The number of bits varies from
 * chunk to chunk, so a loop over just those would often be mispredicted. */
ALWAYS_INLINE void mask_positions_one_by_one(uint64_t mask, uint32_t base, unsigned usual, uint32_t *out) {
    unsigned blind = usual / 4 * 3;
#pragma GCC unroll 24
    for (unsigned i = 0; i < blind; i++, mask &= mask - 1) {
        uint32_t position = base + mask_lowest(mask);
        __asm__("" : "+r"(position)); /* packing these into a vector is slower than storing each */
        *out++ = position;
    }
    while (mask)
        for (unsigned i = 0; i < 4; i++, mask &= mask - 1)
            *out++ = base + mask_lowest(mask);
}
