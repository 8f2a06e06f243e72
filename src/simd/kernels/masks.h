/* 64 bytes of text as bit masks, bit i for byte i. Each instruction set supplies:
 *
 *   Chunk chunk_load(text)
 *   uint64_t chunk_equal(chunk, byte)
 *   uint64_t chunk_below(chunk, byte)           unsigned; `byte` is at most 128
 *   uint64_t mask_prefix_xor(mask)              bit i is the parity of bits 0 to i
 *   void mask_positions(mask, base, usual, out) base + i for each set bit; writes up to 64 values, and is
 *                                               quickest for at most `usual` bits (16 or 32)
 */
#pragma once

#if defined(KERNEL_AVX512)
#include "simd/kernels/masks_avx512.h"
#elif defined(KERNEL_AVX2)
#include "simd/kernels/masks_avx2.h"
#elif defined(KERNEL_NEON)
#include "simd/kernels/masks_neon.h"
#else
#include "simd/kernels/masks_scalar.h"
#endif

enum { CHUNK = 64 };

ALWAYS_INLINE size_t count_bits(uint64_t mask) {
    return (size_t)__builtin_popcountll(mask);
}
