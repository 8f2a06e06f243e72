/* The primitives of masks.h for NEON. */
#pragma once

#include <arm_neon.h>

#include "simd/kernels/masks_bits.h"

typedef uint8x16x4_t Chunk;

ALWAYS_INLINE Chunk chunk_load(const char *text) {
    return vld1q_u8_x4((const uint8_t *)text);
}

/* NEON cannot gather one bit from each byte, so weigh the bytes and add neighbours three times. */
ALWAYS_INLINE uint64_t mask_of_lanes(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(vandq_u8(a, weights), vandq_u8(b, weights)),
                                vpaddq_u8(vandq_u8(c, weights), vandq_u8(d, weights)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

ALWAYS_INLINE uint64_t chunk_equal(Chunk chunk, char byte) {
    uint8x16_t all = vdupq_n_u8((uint8_t)byte);
    return mask_of_lanes(vceqq_u8(chunk.val[0], all), vceqq_u8(chunk.val[1], all),
                         vceqq_u8(chunk.val[2], all), vceqq_u8(chunk.val[3], all));
}

ALWAYS_INLINE uint64_t chunk_below(Chunk chunk, uint8_t byte) {
    uint8x16_t all = vdupq_n_u8(byte);
    return mask_of_lanes(vcltq_u8(chunk.val[0], all), vcltq_u8(chunk.val[1], all),
                         vcltq_u8(chunk.val[2], all), vcltq_u8(chunk.val[3], all));
}

#define mask_positions mask_positions_one_by_one
