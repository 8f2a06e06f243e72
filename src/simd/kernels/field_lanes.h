/* Loading a column's fields from the text, one row a lane. */
#pragma once

#include "simd/lanes.h"
#include "simd/scan.h"

/* Puts the word at `from` in one lane. Masked loads fill the lanes faster than shuffles or a gather would. */
ALWAYS_INLINE Lanes lanes_insert(Lanes lanes, unsigned lane, const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    if (!lane) return lanes_of(word);
#if defined(KERNEL_AVX512)
    return (Lanes)_mm512_mask_set1_epi64((__m512i)lanes, (__mmask8)(1 << lane), (long long)word);
#else
    return lanes_select((Lanes)((Lanes){EVERY_LANE(LANE_NUMBER)} == lane), lanes_of(word), lanes);
#endif
}

/* Each value's start in the low half of its lane, and the next bound in the high half. */
ALWAYS_INLINE Lanes load_bounds(const uint32_t *bounds, size_t stride) {
    if (stride == 2) return lanes_load(bounds); /* as for words */
    Lanes pairs = {};
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < LANES; lane++)
        pairs = lanes_insert(pairs, lane, bounds + lane * stride);
    return pairs;
}

/* The word at text[bound] for each of these bounds. */
ALWAYS_INLINE Lanes load_words(const char *text, const uint32_t *bounds, size_t stride) {
    Lanes words = {};
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < LANES; lane++)
        words = lanes_insert(words, lane, text + bounds[lane * stride]);
    return words;
}
