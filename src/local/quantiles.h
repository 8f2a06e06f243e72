/* Finds the values around some quantiles of each group, in memory and without sorting. */
#pragma once

#include "local/batch.h"
#include "local/keytable.h"

typedef struct {
    Consumer base; /* takes rows of the keys and the value */
    Exprs fractions;
    const Expr *value;
    KeyTable table;
    Column **keys;
    Buffer ids, values; /* by row whose value is not NULL */
    Buffer grouped;     /* the same values, group after group */
    Arena long_cells;
    Batch *output;
    size_t waiting; /* rows of the output */
} QuantileFinder;

/* `row` is the keys and then the value. The output has two more columns: the value's place among those of its
 * group, from 1, and their count. The fractions are small decimals of up to DECIMAL_INT_DIGITS places. */
bool finder_open(QuantileFinder *finder, const Exprs *row, Exprs fractions, Batch *output);
/* The most memory that it needs for the rows of this spool. */
uint64_t finder_bytes(const QuantileFinder *finder, const Spool *rows);
/* Pushes the rows around each quantile, or one of NULLs for a group without values, and forgets all rows. */
bool finder_drain(QuantileFinder *finder);
void finder_free(QuantileFinder *finder);
