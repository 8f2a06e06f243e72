/* The `table` format: columns aligned for a terminal. All rows are measured before any is printed. */
#pragma once

#include "io/output/output.h"

/* Each field is a maximum over the rows, so ranks merge theirs as plain numbers. */
typedef struct {
    uint64_t width;
    uint64_t has_text;
    uint64_t largest; /* magnitude, as the bits of a double */
} Extent;

typedef struct {
    Env *env;
    const OutputColumn *columns;
    size_t width;
    Extent *extents;
    Arena arena;
} AlignedTable;

bool aligned_open(AlignedTable *table, Env *env, const OutputColumn *columns, size_t width);
bool aligned_measure(AlignedTable *table, const Cell *const *cells, size_t count);
/* Collective. */
bool aligned_agree(AlignedTable *table, Comm *comm);

/* These append to `out`. A row has one cell per column. */
bool aligned_print_header(AlignedTable *table, Buffer *out);
bool aligned_print_row(AlignedTable *table, const Cell *row, Buffer *out);
