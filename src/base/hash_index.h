/* Finds the items of a list by their hashes, for the planner's lists of names and expressions. The caller
 * keeps the list, and compares the items that a search yields. */
#pragma once

#include "base/env.h"

/* Valid when zeroed. */
typedef struct {
    uint64_t *hashes; /* by item */
    uint32_t *slots;  /* 1 + an item, or 0 */
    size_t count, slot_count;
} HashIndex;

typedef struct {
    const HashIndex *index;
    uint64_t hash;
    size_t probes;
    size_t item; /* the one last found */
} HashSearch;

/* Adds the item number `index->count`. */
bool hash_index_add(Env *env, HashIndex *index, uint64_t hash);

static inline HashSearch hash_search(const HashIndex *index, uint64_t hash) {
    return (HashSearch){.index = index, .hash = hash};
}

/* Moves to the next item with that hash, in the order in which they were added. False after the last. */
bool hash_search_next(HashSearch *search);
