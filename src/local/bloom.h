/* A Bloom filter in which a key's bits share one word, so that a test is one load. */
#pragma once

#include "base/hash.h"

typedef struct {
    uint64_t *words;
    size_t count;
} Bloom;

static inline uint64_t bloom_bits(uint64_t hash) {
    return 1ull << (hash >> 58) | 1ull << (hash >> 52 & 63) | 1ull << (hash >> 46 & 63);
}

static inline void bloom_add(Bloom bloom, uint64_t hash) {
    bloom.words[hash_part(hash, 0, bloom.count)] |= bloom_bits(hash);
}

static inline bool bloom_may_have(Bloom bloom, uint64_t hash) {
    return !(bloom_bits(hash) & ~bloom.words[hash_part(hash, 0, bloom.count)]);
}
