/* In which rows of a sample of a table some conditions hold. It is all words, so that ranks can combine their
 * parts of it with `or`. */
#pragma once

#include <stdint.h>

enum { MOST_SPOTS = 8, SPOT_ROWS = 8192, SPOT_WORDS = SPOT_ROWS / 64, MOST_SAMPLED_CONDITIONS = 8 };

/* Consecutive rows. */
typedef struct {
    uint64_t rows;
    uint64_t truths[MOST_SAMPLED_CONDITIONS][SPOT_WORDS]; /* a bit for each row */
} SampleSpot;

typedef struct {
    uint64_t spot_count; /* 0 if there is no sample */
    uint64_t has_failed; /* on some rank */
    SampleSpot spots[MOST_SPOTS];
} ConditionSample;
