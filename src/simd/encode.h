/* Kernels for storing columns of 64-bit values in less room. Arrays are padded like a Column's. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

enum { MINIBLOCK = 64, MINIBLOCKS = 4, DELTA_BLOCK = MINIBLOCK * MINIBLOCKS, MOST_PACKED_BITS = 56 };
enum { MOST_SHRUNK_PLACES = 7 };

/* Of no values, `least` is above `greatest`. */
typedef struct {
    int64_t least, greatest;
} IntRange;

typedef struct {
    double least, greatest;
} RealRange;

/* The differences between neighbours, each less the least of them. Zeros fill the block. */
typedef struct {
    uint64_t rests[DELTA_BLOCK];
    int64_t least;
    uint8_t widths[MINIBLOCKS]; /* the bits that each miniblock needs */
} DeltaBlock;

typedef struct {
    /* Leaves out MISSING_INT. */
    IntRange (*int_range)(const int64_t *values, size_t count);
    RealRange (*real_range)(const Real *values, size_t count);
    size_t (*cells_size)(const Cell *cells, size_t count);
    bool (*has_nan)(const Real *values, size_t count);

    /* To and from signed integers of 1, 2 or 4 bytes, of which the least stands for MISSING_INT. */
    void (*shrink)(const int64_t *values, size_t count, size_t size, char *out);
    void (*widen)(const char *bytes, size_t count, size_t size, int64_t *values);

    /* To and from signed integers of 4 bytes that count units of 10^-places, of which the least stands for
     * NaN. False unless every value comes back with the same bits. */
    bool (*shrink_reals)(const Real *values, size_t count, unsigned places, char *out);
    void (*widen_reals)(const char *bytes, size_t count, unsigned places, Real *values);

    /* Takes up to DELTA_BLOCK values, and reads the one before them. */
    void (*deltas)(const int64_t *values, size_t count, DeltaBlock *block);
    /* Packs MINIBLOCK values of up to MOST_PACKED_BITS, from the low bit up. May touch 8 bytes more. */
    void (*pack)(const uint64_t *values, unsigned width, char *out);
} EncodeKernels;

DECLARE_KERNELS(EncodeKernels, encode_kernels)
