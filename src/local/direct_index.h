/* A join's index on one key of whole numbers, which needs no hashing and no comparing of keys.
 *
 * Keys that lie close together are places in an array. Sparser ones, as a filter leaves them, are bits in a
 * bitmap, and a key's place is the count of the bits before its own. Either way keys that come in order read
 * memory in order. If the rows are sorted by a unique key, as most are, a key's place may be its row.
 */
#pragma once

#include "simd/bitmap.h"
#include "simd/probe.h"

typedef struct {
    Bitmap keys;     /* it has no words if the keys are close together */
    uint32_t *heads; /* by place: 1 + the first row with that key, or 0. NULL if that row is the place. */
    size_t places;   /* `heads` has one more, which stays 0 */
} DirectIndex;

/* Whether so many rows, whose keys have this span, are worth such an index. */
bool direct_index_suits(uint64_t span, size_t rows);
size_t direct_index_bytes(uint64_t span, size_t rows);
/* Touches none of the memory. */
DirectIndex direct_index_place(void *memory, int64_t low, uint64_t span, size_t rows);

/* Gives the keys of `count` rows from `first`, padded; a negative one is NULL. It cannot fail. */
typedef const int64_t *KeyReader(void *context, size_t first, size_t count);

typedef enum { KEYS_REPEAT, KEYS_ARE_UNIQUE, KEYS_ARE_IN_PLACE } KeyPattern;

typedef struct {
    KeyReader *read;
    void *context;
    size_t rows;
} KeySource;

/* One builder does this first. */
void direct_index_prepare(const DirectIndex *index, KeySource source);
/* Chains the rows of each key in the builder's part of the places, in their order. */
KeyPattern direct_index_build(const Env *env, const DirectIndex *index, Builder builder, KeySource keys,
                              uint32_t *next);

/* Each process that uses the index calls this, if so many keys have proved to be in place. */
static inline void direct_index_drop_heads(DirectIndex *index, size_t rows) {
    index->heads = nullptr;
    index->places = rows;
}

/* The first row with each key, or NO_ROW. */
void direct_index_find(const Env *env, const DirectIndex *index, const int64_t *keys, size_t count,
                       uint32_t *ids);
