/* Sorting records in memory. */
#pragma once

#include "spill/record.h"

typedef struct {
    uint64_t prefix; /* record_prefix() of the record, when the sort begins */
    const char *record;
} SortEntry;

/* Orders the entries by the first `keys` fields of their records, as bytes. Equal keys end in any order.
 * `spare` has room for `count` entries. */
void radix_sort(size_t keys, SortEntry *entries, SortEntry *spare, size_t count);
