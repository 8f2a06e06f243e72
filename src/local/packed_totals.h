/* An array in front of a table of groups, for counts and small sums by one key of whole numbers.
 *
 * Each key has one word, in which a single addition updates all its totals (see simd/totals.h). That is one
 * access to memory in place of two, into a fraction of the bytes. A word that is full moves on to the table
 * as a row of states. Batches that do not suit are left to the table too, so the array needs no special
 * cases.
 */
#pragma once

#include "expr/aggregate.h"
#include "expr/frame.h"
#include "local/keytable.h"

typedef struct PackedTotals PackedTotals;

bool packed_totals_suit(const Grouping *grouping);

/* `values` are the key and the states, which `next` puts into `table`. NULL on failure. */
PackedTotals *packed_totals_new(Evaluator *evaluator, const Grouping *grouping, const Exprs *values,
                                const KeyTable *table, Consumer *next);

/* Takes all rows of the frame, or none. */
bool packed_totals_add(PackedTotals *totals, Frame *frame, bool *is_taken);

/* Pushes what it holds, and gives the array back. */
bool packed_totals_drain(PackedTotals *totals);

size_t packed_totals_bytes(const PackedTotals *totals);
