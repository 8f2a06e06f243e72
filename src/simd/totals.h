/* Kernels that total whole columns. Arrays are padded like a Column's. */
#pragma once

#include "base/decimal_big.h"
#include "simd/compute.h"

enum { MOST_ADDENDS = 8 };

/* Columns of numbers, each bound for the next word of its rows' groups. */
typedef struct {
    char *first; /* the first such word of group 0 */
    size_t stride, width;
    const int64_t *columns[MOST_ADDENDS];
} Addends;

typedef struct {
    /* Adds them, with no test for overflow. `ahead` is for read_ahead(). */
    void (*add_to_groups)(const Addends *addends, const uint32_t *groups, size_t count, const void *ahead);

    /* The others are for rows that are all in one group. */

    /* The caller has ruled out overflow, and missing values. */
    int64_t (*sum_ints)(const int64_t *values, size_t count);
    /* The exact sum in a given unit, as for split_reals(). False if some value is no whole number of units,
     * lies above the window or is NaN, and for a few columns that span nearly all of it. `ahead` is for
     * read_ahead(). */
    bool (*sum_reals)(const Real *values, int unit, size_t count, const void *ahead, Int128 *sum);
    /* The greatest of the values times `sign`, leaving out NaN; minus infinity if there is none. */
    double (*greatest_real)(const Real *values, double sign, size_t count);
} TotalKernels;

DECLARE_KERNELS(TotalKernels, total_kernels)
