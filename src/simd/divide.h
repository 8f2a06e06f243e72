/* Division of narrow columns. No instruction set divides vectors of integers, so the kernels estimate each
 * quotient in doubles and correct it by its exact remainder. A missing operand or a divisor of 0 gives a
 * missing result. */
#pragma once

#include "simd/compute.h"

/* Of the operands, once scaled. A dividend is then below 10^15, and every whole quotient fits a double. */
enum { DIVISION_BITS = 49 };

typedef struct {
    /* As decimal_apply() divides. The dividends have `places` more places than the divisors. */
    void (*divide)(Scaled a, Scaled b, unsigned places, size_t count, Cell *out);
    void (*whole_quotient)(Scaled a, Scaled b, Rounding rounding, size_t count, int64_t *out);
    /* With the sign of `a`. */
    void (*remainder)(Scaled a, Scaled b, size_t count, int64_t *out);
    /* Seconds of any size on a scale of up to 9, as whole days and the nanoseconds that are left. */
    void (*split_days)(const int64_t *seconds, unsigned scale, size_t count, int64_t *days,
                       int64_t *nanoseconds);
} DivideKernels;

DECLARE_KERNELS(DivideKernels, divide_kernels)
