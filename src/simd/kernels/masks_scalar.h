/* The primitives of masks.h in portable C, eight bytes at a time. */
#pragma once

#include <string.h>

#include "base/digits.h"
#include "simd/kernels/masks_bits.h"

#define LOW_BITS EACH_BYTE(0x7f)

typedef struct {
    uint64_t words[8];
} Chunk;

ALWAYS_INLINE Chunk chunk_load(const char *text) {
    Chunk chunk;
    memcpy(&chunk, text, sizeof chunk);
    return chunk;
}

/* The bytes that are below `bound` after an exclusive or with `flip`. */
ALWAYS_INLINE uint64_t chunk_match(Chunk chunk, uint8_t flip, uint8_t bound) {
    uint64_t mask = 0;
    for (unsigned i = 0; i < 8; i++) {
        uint64_t word = chunk.words[i] ^ EACH_BYTE(flip);
        uint64_t tops = ~(((word & LOW_BITS) + EACH_BYTE(128U - bound)) | word | LOW_BITS);
        mask |= (tops * 0x0002040810204081U >> 56) << 8 * i; /* the product lines up the top bits */
    }
    return mask;
}

ALWAYS_INLINE uint64_t chunk_equal(Chunk chunk, char byte) {
    return chunk_match(chunk, (uint8_t)byte, 1);
}

ALWAYS_INLINE uint64_t chunk_below(Chunk chunk, uint8_t byte) {
    return chunk_match(chunk, 0, byte);
}

#define mask_positions mask_positions_one_by_one
