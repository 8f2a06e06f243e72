/* Kernels for decimals of up to 19 digits, each on a scale of its own: to and from floats, and to text. They
 * serve the usual magnitudes, and leave the other rows to base/real.h and base/decimal.h, whose results they
 * share. Arrays are padded like a Column's. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

enum { SPELLED_BYTES = 24 };

typedef struct {
    /* Of exact numbers. A row that it leaves is NaN. */
    void (*to_reals)(const Column *numbers, size_t count, Real *out);
    /* The numbers may end in zeros. A row that it leaves is empty. */
    void (*from_reals)(const Real *values, size_t count, RealDigits digits, Cell *out);
    /* In their shortest form, borrowing from SPELLED_BYTES of `room` for each row. Likewise. */
    void (*spell)(const Column *numbers, size_t count, char *room, Cell *text);
} LongDecimalKernels;

DECLARE_KERNELS(LongDecimalKernels, long_decimal_kernels)
