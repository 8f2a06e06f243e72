/* Whole numbers as text, a column at a time. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

typedef struct {
    /* Returns false, with `text` undefined, unless all values are from 0 to 2^32 - 1 and the vectors are
     * wide. Both arrays are padded like a Column's. */
    bool (*wholes)(const int64_t *values, size_t count, Cell *text);
} SpellKernels;

DECLARE_KERNELS(SpellKernels, spell_kernels)
