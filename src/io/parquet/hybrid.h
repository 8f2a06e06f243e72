/* Parquet's hybrid of repeated and bit-packed runs, which holds levels, dictionary codes and booleans. */
#pragma once

#include "io/columnar/bytes.h"
#include "simd/unpack.h"

enum { WIDEST_RUN_VALUE = 32 };

typedef struct {
    ByteReader in;
    unsigned width;
    uint64_t left;         /* in the current run */
    const uint8_t *packed; /* its bytes, or NULL if it repeats `value` */
    uint64_t next;
    uint32_t value;
} Hybrid;

static inline Hybrid hybrid_in(ByteReader in, unsigned width) {
    return (Hybrid){.in = in, .width = width};
}

/* Bare bits, as one run. */
static inline Hybrid hybrid_of_bits(ByteReader in) {
    return (Hybrid){.in = bytes_at(in.end, 0), .width = 1, .left = 8 * bytes_left(&in), .packed = in.at};
}

/* `out` is padded like Codes, or NULL to skip the values. False if there are too few. */
bool hybrid_read(const UnpackKernels *kernels, Hybrid *runs, size_t count, uint32_t *out);
/* Skips the next values if one run shows that all are 1. */
bool hybrid_skip_ones(Hybrid *runs, size_t count);
