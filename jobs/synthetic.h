/* Random numbers, skewed draws and made-up values for `generate`.
 *
 * A row depends only on the seed and its number, and no result depends on libm's rounding, so the bytes are
 * the same on any number of ranks and on any platform.
 */
#pragma once

#include "job.h"

/* The state of SplitMix64. */
typedef uint64_t Random;

/* A bijection. */
static inline uint64_t scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_next(Random *random) {
    return scramble(*random += 0x9e3779b97f4a7c15);
}

static inline uint64_t random_below(Random *random, uint64_t limit) {
    return (uint64_t)(((unsigned __int128)random_next(random) * limit) >> 64);
}

enum { ZIPF_STEPS = 1024 };

/* Zipf's law as a staircase: the first ranks have a step each, and later steps are 1/32 of their rank wide.
 */
typedef struct {
    size_t steps;
    uint64_t first_rank[ZIPF_STEPS + 1];
    uint64_t weight_before[ZIPF_STEPS + 1];
} Zipf;

/* Rank k, from 0, gets a weight of 1 / (k + 1)^skew. There are at most 2^32 ranks. */
void zipf_prepare(Zipf *zipf, uint64_t ranks, double skew);
/* The rank below which `fraction` / 2^64 of the weight lies. */
uint64_t zipf_rank(const Zipf *zipf, uint64_t fraction);

/* Each writes at most this many bytes, and returns their end. */
enum { MAX_VALUE_BYTES = 64 };

char *put_text(char *out, const char *text);
char *put_whole(char *out, uint64_t number);
/* In the shortest form, which a float64 in HDF5 gives back. */
char *put_hundredths(char *out, uint64_t hundredths);
/* Different indexes give different words and keys. */
char *put_word(char *out, uint64_t index, bool non_ascii);
char *put_key(char *out, uint64_t index, KeyKind kind);
