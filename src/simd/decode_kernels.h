/* The vector half of decode.h. Arrays are padded like a Column's. */
#pragma once

#include "base/column.h"
#include "simd/scan.h"

enum { NOT_DECODED = -1, MOST_FIXED_PLACES = 6 };

typedef struct {
    /* Whole numbers of 1 to 15 digits. Returns a bound on their bits, or NOT_DECODED if any is none. */
    int (*wholes)(const Cell *text, size_t count, int64_t *values);
    /* The same without making cells, for up to 16 digits. Keys have up to 8, and no leading zero. It may
     * refuse a short batch. */
    int (*field_wholes)(const CellBounds *fields, bool as_keys, int64_t *values);
    void (*whole_keys)(const Cell *text, size_t count, int64_t *values);
    /* yyyymmdd and yyyy-mm-dd; others, and February 29, become MISSING_INT. Returns whether any did. */
    bool (*dates)(const Cell *text, size_t count, int64_t *dates);
} WholeKernels;

DECLARE_KERNELS(WholeKernels, whole_kernels)

typedef struct {
    /* Whether all cells are empty, or decimals with up to `scale` places. If so, it has set the column. */
    bool (*fixed_point)(const Cell *text, size_t count, char point, unsigned scale, Column *numbers);
    /* Short cells of a minus, digits and a point. Others get the scale NOT_DECODED, and empty ones are
     * MISSING_INT. Returns the scale if all have the same, else NOT_DECODED. */
    int (*decimals)(const Cell *text, size_t count, char point, int64_t *mantissas, int64_t *scales);
    /* Sets those NOT_DECODED rows that are like -1.2345678901234567e-05 and fit an int64, unless they have
     * `other` digits after the point. */
    void (*long_decimals)(const Cell *text, size_t count, char point, int64_t other, int64_t *mantissas,
                          int64_t *scales);
    /* Lists the rows whose scale is NOT_DECODED or `other`, and returns their number. */
    size_t (*pick_undecoded)(const int64_t *scales, int64_t other, size_t count, uint32_t *rows);
    /* Brings the mantissas to the largest scale, and returns it; NOT_DECODED, with no change, if they may not
     * fit. */
    int (*unify_scales)(int64_t *mantissas, const int64_t *scales, size_t count);
} DecimalKernels;

DECLARE_KERNELS(DecimalKernels, decimal_kernels)
