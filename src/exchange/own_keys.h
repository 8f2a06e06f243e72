/* Finds the keys that only one rank has, whose totals need no shuffle.
 *
 * If a table is clustered by a key of whole numbers, as a log is by its ids, most ranges of that key lie in
 * one block. So the keys' span is cut into equal ranges, and the ranks count how many of them have keys in
 * each.
 */
#pragma once

#include "exchange/cluster.h"
#include "local/keytable.h"

typedef struct {
    uint32_t *holders; /* by range: the ranks that have a key in it. NULL if that is not known. */
    int64_t low;
    unsigned shift; /* log2 of a range's span */
} OwnKeys;

/* Collective. It goes by one of the keys. `table` is NULL on a rank that has keys outside it too. */
bool own_keys_find(Cluster *cluster, const KeyTable *table, size_t key, OwnKeys *own);

static inline size_t own_keys_range(OwnKeys own, int64_t key) {
    return (size_t)(key - own.low) >> own.shift;
}

/* Of a key of the table. */
static inline bool own_keys_contain(OwnKeys own, int64_t key) {
    return own.holders[own_keys_range(own, key)] == 1;
}
