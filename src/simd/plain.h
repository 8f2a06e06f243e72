/* Finding out, for a whole column at once, that its cells can be printed as they are. */
#pragma once

#include "base/cell.h"
#include "simd/isa.h"

/* Bytes that may need an escape or quotes, besides the white space from tab to carriage return. */
typedef struct {
    uint8_t bytes[4];
    uint8_t at_ends; /* only as a cell's first or last byte */
} Marks;

/* For a vector of uint8_t, of any length: all ones where a byte is a mark wherever it stands. */
#define FIND_MARKS(vector, marks)                                                                            \
    (((vector) - (uint8_t)'\t' <= (uint8_t)('\r' - '\t')) | ((vector) == (marks).bytes[0]) |                 \
     ((vector) == (marks).bytes[1]) | ((vector) == (marks).bytes[2]) | ((vector) == (marks).bytes[3]))

typedef struct {
    bool plain; /* promises that every cell is short and has no mark */
    bool has_empty;
} Plainness;

typedef struct {
    /* `cells` is padded like a Column's. */
    Plainness (*survey)(const Cell *cells, size_t count, Marks marks);
    /* The same for cells that can have no marks, such as printed numbers. */
    Plainness (*survey_sizes)(const Cell *cells, size_t count);
} PlainKernels;

DECLARE_KERNELS(PlainKernels, plain_kernels)
