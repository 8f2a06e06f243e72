/* Numbers as text, a column at a time. */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

/* As column_text(), with vectors for the usual numbers. `text` is padded like a Column's cells. */
const Cell *format_column(Env *env, Arena *arena, Column *column, size_t count, int places, Cell *text);

typedef struct {
    /* In their shortest form. Returns false, with `text` undefined, if it leaves them to other code. */
    bool (*numbers)(const int64_t *mantissas, size_t count, unsigned scale, Cell *text);
} FormatKernels;

DECLARE_KERNELS(FormatKernels, format_kernels)
