/* exp, ln, pow and the circular functions, on columns of floats.
 *
 * The C library picks its code for these by the processor, and the last bit of a result differs with that
 * choice. These kernels use only operations that IEEE 754 defines to the bit, so they agree everywhere. They
 * err by less than 0.51 of the last place, and so a result that a double can hold, such as log10(1000), is
 * exact. An operand that is NaN or outside the domain gives NaN. Arrays are padded like a Column's.
 */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

typedef enum {
    ELEMENTARY_EXP,
    ELEMENTARY_LN,
    ELEMENTARY_LOG2,
    ELEMENTARY_LOG10,
    ELEMENTARY_SIN,
    ELEMENTARY_COS,
    ELEMENTARY_TAN,
    ELEMENTARY_POW,
    ELEMENTARY_ATAN2,
} Elementary;

typedef struct {
    /* A function of one operand ignores the values of `b`. */
    void (*apply)(Elementary function, const Real *a, const Real *b, size_t count, Real *out);
} ElementaryKernels;

DECLARE_KERNELS(ElementaryKernels, elementary_kernels)

/* A finite angle of any size less its whole turns, as the sum of two doubles. */
void angle_within_turn(double angle, double *high, double *low);
