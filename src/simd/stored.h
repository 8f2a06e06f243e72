/* Kernels for numbers that lie in rows, as HDF5 stores them: a value of a compound, of a matrix or of a plain
 * dataset in each. Outputs are padded like a Column's arrays. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

/* Followed by SLACK readable bytes. */
typedef struct {
    const char *first;
    size_t size, stride, count;
} StoredRun;

typedef struct {
    /* Integers of 1, 2, 4 or 8 bytes, and floats of 4 or 8. */
    void (*widen_integers)(StoredRun run, bool is_signed, int64_t *out);
    void (*widen_floats)(StoredRun run, Real *out);

    /* These make the values that equal `fill` missing. */
    void (*blank_integers)(int64_t *values, size_t count, int64_t fill);
    void (*blank_floats)(Real *values, size_t count, double fill);

    /* Undoes HDF5's shuffle, which stores the first bytes of all values, then the second ones, and so on. */
    void (*unshuffle)(const char *bytes, size_t size, size_t count, char *out);

    /* value * factor + offset, unless it is missing. The caller has ruled out overflow. */
    void (*scale_integers)(int64_t *values, size_t count, int64_t factor, int64_t offset);
    /* value * scale + offset, rounded twice as in NumPy. */
    void (*scale_floats)(Real *values, size_t count, double scale, double offset);

    /* Whether all floats are decimals of few enough digits on this scale to be their shortest form. */
    bool (*doubles_to_decimals)(const double *values, size_t count, unsigned scale, int64_t *mantissas);
    bool (*floats_to_decimals)(const float *values, size_t count, unsigned scale, int64_t *mantissas);

    /* As column_take(). */
    void (*take)(Column *column, const void *values, size_t count, unsigned scale);
} StoredKernels;

DECLARE_KERNELS(StoredKernels, stored_kernels)
