/* Looking whole numbers up in bitmaps, for key filters and for joins. Arrays are padded like a Column's. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

/* A set of numbers from `low` on. A range too wide for a bit each is hashed, so that numbers share bits. */
typedef struct {
    uint64_t *words;
    int64_t low;
    uint64_t span;
    uint64_t factor; /* 1 for a bit each, with no shift */
    unsigned shift;
} Bitmap;

/* A word of a ranked bitmap has the bits of so many numbers and, above them, the count of all earlier bits.
 */
enum { RANKED_BITS = 32 };

typedef struct {
    /* The rows whose value has its bit set; returns how many. `rows` has room for a full batch. */
    size_t (*pick_members)(const Bitmap *bitmap, const int64_t *values, size_t count, uint32_t *rows);
    /* In a ranked bitmap with a bit each: how many members are less than each value, or -1 if it is none. */
    void (*rank_members)(const Bitmap *bitmap, const int64_t *values, size_t count, int64_t *ranks);
} BitmapKernels;

DECLARE_KERNELS(BitmapKernels, bitmap_kernels)

static inline void bitmap_add(Bitmap bitmap, int64_t value) {
    uint64_t place = (uint64_t)(value - bitmap.low) * bitmap.factor >> bitmap.shift;
    bitmap.words[place / 64] |= 1ull << place % 64;
}
