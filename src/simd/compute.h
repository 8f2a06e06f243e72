/* Loops over narrow columns, compiled for each instruction set. The caller has ruled out overflow.
 * A missing operand gives a missing result. Arrays are padded like a Column's. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

enum { MOST_PACKED_BYTES = 7 }; /* see column_packed() */

/* A narrow column's values, times a factor that brings them to a common scale. */
typedef struct {
    const int64_t *values;
    int64_t factor;
} Scaled;

enum { SUM_WINDOW = 63 };

/* Floats as products of two integers, in a given unit. Those outside the window have a factor of 0. */
typedef struct {
    alignas(SLACK) int64_t mantissas[BATCH_ROWS + BATCH_PADDING]; /* of 53 bits */
    int64_t factors[BATCH_ROWS + BATCH_PADDING];                  /* a power of two, with the float's sign */
    uint64_t largest_factor;                                      /* a bound on their magnitudes */
    bool has_others; /* some float is neither in the window nor zero */
} SplitReals;

typedef struct {
    void (*add)(Scaled a, Scaled b, size_t count, int64_t *out);
    void (*multiply)(const int64_t *a, const int64_t *b, size_t count, int64_t *out);
    void (*rescale)(Scaled a, size_t count, int64_t *out);
    /* 1 where bit 0, 1 or 2 of `outcomes` is set for less, equal or greater. */
    void (*compare)(Scaled a, Scaled b, unsigned outcomes, size_t count, int64_t *out);
    /* Whether cells are equal, or with `inverts` unequal. Returns false if some are long and of one size,
     * so that their bytes must decide. */
    bool (*compare_cells)(const Cell *a, const Cell *b, bool inverts, bool empty_is_null, size_t count,
                          int64_t *out);
    /* Whether each is among a few members, which are short. */
    void (*find_cells)(const Cell *keys, const Cell *members, size_t member_count, size_t count,
                       int64_t *out);
    /* The same for whole numbers. */
    void (*find_wholes)(const int64_t *values, const Cell *members, size_t member_count, size_t count,
                        int64_t *out);
    /* SQL's `and` with a `decisive` of 0, and `or` with 1. */
    void (*connect)(const int64_t *a, const int64_t *b, int64_t decisive, size_t count, int64_t *out);
    void (*negate)(const int64_t *a, size_t count, int64_t *out);
    void (*is_missing)(const int64_t *a, size_t count, int64_t *out);
    void (*only_if)(const int64_t *a, const int64_t *condition, size_t count, int64_t *out);
    void (*coalesce)(Scaled a, Scaled b, size_t count, int64_t *out);
    /* `a` where the condition is 1, and else `b`. */
    void (*choose)(const int64_t *condition, Scaled a, Scaled b, size_t count, int64_t *out);
    /* The days from 1970 to each yyyymmdd, times `day_length`. It may work in place. */
    void (*midnights)(const int64_t *dates, uint32_t day_length, size_t count, int64_t *out);
    /* Drops the last `pairs` pairs of digits, 1 or 2, of yyyymmdd. */
    void (*date_part)(const int64_t *days, unsigned pairs, size_t count, int64_t *out);
    /* The text of yyyymmdd less its last `pairs` pairs of digits, 0 to 2. */
    void (*date_text)(const int64_t *parts, unsigned pairs, size_t count, Cell *out);
    /* The rows whose value is 1; returns how many. */
    size_t (*pick_true)(const int64_t *truths, size_t count, uint32_t *rows);
    /* Each value over `divisor`, and minus infinity for a missing one. */
    void (*approximate)(const int64_t *values, double divisor, size_t count, double *out);
    /* The rows that are above their threshold, or have NaN for one; returns how many. */
    size_t (*pick_above)(const double *values, const double *thresholds, bool one_threshold, size_t count,
                         uint32_t *rows);
    void (*narrow)(Column *column, size_t count);
    /* What each product of two floats loses in rounding, which is itself a float. */
    void (*product_errors)(const Real *a, const Real *b, size_t count, Real *out);
    /* See column_packed(). The first fails if some value cannot be packed; the cells are padded. */
    bool (*pack_numbers)(const int64_t *values, size_t count, Cell *out);
    void (*unpack_numbers)(Cell *numbers, size_t count);

    /* x / 0 is NaN. */
    void (*calculate_reals)(DecimalOp op, const Real *a, const Real *b, size_t count, Real *out);
    void (*compare_reals)(const Real *a, const Real *b, unsigned outcomes, size_t count, int64_t *out);
    /* Each integer, which is below 2^51, over `divisor`. */
    void (*divide_small)(const int64_t *values, double divisor, size_t count, Real *out);
    size_t (*count_nans)(const Real *values, size_t count);
    /* Each value times `sign`, and minus infinity for NaN. Returns false if it had to make a huge one
     * smaller. */
    bool (*orient_reals)(const Real *values, double sign, size_t count, double *out);
    /* The window has the SUM_WINDOW biased exponents from `unit` on, which are those of ordinary floats. */
    void (*split_reals)(const Real *values, int unit, size_t count, SplitReals *out);
} ComputeKernels;

DECLARE_KERNELS(ComputeKernels, compute_kernels)
