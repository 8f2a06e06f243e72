/* Finds the values around some quantiles of each group, in memory and without sorting. */
#pragma once

#include "local/value_lists.h"

typedef struct {
    Exprs fractions;
    Type type; /* of the values */
    KeyTable table;
    Batch *input; /* the keys */
    Column **keys;
    Buffer lists;   /* the fields of the records, after their keys */
    Buffer members; /* a Member for each */
    Buffer grouped; /* their offsets, group after group */
    Buffer values;  /* of one group */
    Batch *output;
    size_t waiting; /* rows of the output */
} QuantileFinder;

/* `row` is the keys and then the value. The output has two more columns: the value's place among those of its
 * group, from 1, and their count. The fractions are small decimals of up to DECIMAL_INT_DIGITS places. */
bool quantiles_open(QuantileFinder *finder, const Exprs *row, Exprs fractions, Batch *output);
/* The most memory that it needs for the records of this spool. */
uint64_t quantiles_bytes(const QuantileFinder *finder, const Spool *records);
/* Takes all of the spool's records, which are those of value_lists.h. Pushes the rows around each quantile,
 * or one of NULLs for a group without values. */
bool quantiles_select(QuantileFinder *finder, Spool *records);
/* The same, but pushes every value, with NULL for its place and the count. */
bool quantiles_pass(QuantileFinder *finder, Spool *records);
void quantiles_free(QuantileFinder *finder);
