/* The keys of expr/row_keys.c, one row a lane, where they are whole numbers or floats and fit a short cell.
 */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

enum : uint8_t { NULL_FIRST = 0, NULL_LAST = 0xff, SIZE_BASE = 0x80 };

typedef struct {
    const Column *values;
    bool descending, nulls_first;
} KeyColumn;

/* The most bytes that a value takes, or more than a cell has if the kernels cannot take the column. */
static inline size_t short_key_size(const Column *values) {
    if (values->is_float) return sizeof(double);
    size_t size = 1 + (values->bits + 1 + 7) / 8;
    return values->is_number && values->narrow && !values->scale && size <= sizeof(uint64_t) ? size
                                                                                             : sizeof(Cell);
}

typedef struct {
    /* Appends a column to each cell, which must have room for it. The cells are padded like a Column's. */
    void (*append)(KeyColumn key, bool is_first, size_t count, Cell *cells);
} SortKeyKernels;

DECLARE_KERNELS(SortKeyKernels, sort_key_kernels)
