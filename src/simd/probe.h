/* The mechanics of the hash table; local/keytable.h owns its memory.
 *
 * Entries lie in the order of their arrival, so frequent keys lie together, and an entry's number is its id.
 * The index is buckets of eight 32-bit slots, each an id under a tag of hash bits. One vector comparison
 * searches a bucket, so a probe has no branch to mispredict however full the table is.
 */
#pragma once

#include "base/column.h"
#include "simd/isa.h"

enum { BUCKET_SLOTS = 8, CACHED_ENTRY_BYTES = 1 << 20, REMOTE_ENTRY_BYTES = 1 << 25 };

/* In place of a pointer, a long cell in an entry holds this and an offset into the heap, so that a table
 * can move, and processes can share it. */
#define IN_HEAP ((uint64_t)1 << 63)

#define CELL_TAG ((uint64_t)UINT8_MAX << CELL_TAG_SHIFT)

typedef struct {
    uint32_t *slots;
    unsigned slot_bits; /* log2 of their number, which is also the width of an id */
    char *entries;      /* key cells, then payload. Entry -1 exists, and equals no key. */
    size_t stride, key_count, count;
    const bool *is_field; /* by key, for chains: whether \N is a null key there */
    char *heap;
    size_t heap_size;
} KeyIndex;

typedef struct {
    alignas(SLACK) uint64_t hashes[BATCH_ROWS];
    const Cell *const *keys;        /* a column for each */
    uint32_t open_rows[BATCH_ROWS]; /* those that were not in their first bucket */
    size_t open_count;
    bool may_have_long_keys;
} Probe;

/* One of the processes that build an index together, in memory that they share and that starts
 * zeroed. A sole builder may have used its memory before. */
typedef struct {
    size_t number, count;
} Builder;

#define SOLE_BUILDER ((Builder){.count = 1})

/* Its part of so many things. */
static inline size_t builder_first(Builder builder, size_t total) {
    return total * builder.number / builder.count;
}

static inline size_t builder_end(Builder builder, size_t total) {
    return total * (builder.number + 1) / builder.count;
}

/* Of the values that a shortcut was asked for. */
typedef struct {
    bool is_any;     /* without an id */
    bool is_outside; /* its span */
} Unknown;

typedef struct {
    /* Finds the short keys that lie in their first bucket. */
    void (*probe_first_bucket)(const KeyIndex *index, Probe *probe, size_t count, uint32_t *ids);
    /* Finds the open rows. Absent keys are added, with no payload, if `add`; there must be room. */
    void (*search)(KeyIndex *index, Probe *probe, bool add, uint32_t *ids);
    /* Fills empty slots from the entries, whose keys are distinct unless `next` is given. Then equal keys
     * are chained in it, in order, and null keys are left out. Returns whether any were chained. A builder
     * takes the keys whose first bucket is in its part. */
    bool (*build)(const KeyIndex *index, Builder builder, uint32_t *next);
    /* ids[i] = table[values[i] - low] - 1, within `span`, else NO_ROW. If
     * `fetched` is given, it does index_prefetch() on the way. */
    Unknown (*shortcut)(const uint32_t *table, int64_t low, uint64_t span, const int64_t *values,
                        size_t count, const KeyIndex *fetched, uint32_t *ids);
    /* ids[i] = values[i] - low, within `span`, else NO_ROW. */
    void (*places)(int64_t low, uint64_t span, const int64_t *values, size_t count, uint32_t *ids);
    /* Takes one more key into each row's hash, as hash_cell() does. Both arrays are padded. */
    void (*hash)(const Cell *cells, bool is_first, size_t count, uint64_t *hashes);
    /* Puts each of two keys in a word: seven bytes and the tag. Returns whether all fit; a row that does not
     * equals no pair that does. The arrays are padded. */
    bool (*pair)(const Cell *firsts, const Cell *seconds, size_t count, Cell *pairs);
} ProbeKernels;

DECLARE_KERNELS(ProbeKernels, probe_kernels)

static inline Cell *index_entry(const KeyIndex *index, uint32_t id) {
    return (Cell *)(index->entries + (ptrdiff_t)(int32_t)id * (ptrdiff_t)index->stride);
}

static inline bool index_is_large(const KeyIndex *index) {
    return index->count * index->stride >= CACHED_ENTRY_BYTES;
}

/* So large that nearly every access goes to memory. */
static inline bool index_is_remote(const KeyIndex *index) {
    return index->count * index->stride >= REMOTE_ENTRY_BYTES;
}

/* Fetches only as far as the second cache, which can wait for more lines at once than the first. In tables
 * of 32 to 300 MB that took a fifth less time. */
ALWAYS_INLINE void prefetch_remote(const void *address) {
    __builtin_prefetch(address, 0, 2);
}

/* For entries that are about to be updated. The processor does not run ahead by itself there, since it cannot
 * tell which of the rows share an entry. */
ALWAYS_INLINE void index_prefetch(const KeyIndex *index, const uint32_t *ids, size_t count) {
    const char *last_bytes = index->entries + index->stride - 1;
    ptrdiff_t stride = (ptrdiff_t)index->stride;
    if (!index_is_large(index)) return;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        prefetch_remote(last_bytes + (int32_t)ids[i] * stride);
}

static inline Cell index_load(const KeyIndex *index, Cell stored) {
    stored.low += cell_is_long(stored) ? (uintptr_t)index->heap - IN_HEAP : 0;
    return stored;
}

static inline bool index_is_null_key(const KeyIndex *index, size_t key, Cell cell) {
    return cell_is_null_key(cell) && (cell_is_empty(cell) || index->is_field[key]);
}

/* The id in a slot, or NO_ROW if it is empty. */
static inline uint32_t index_slot_id(const KeyIndex *index, size_t slot) {
    return index->slots[slot] ? index->slots[slot] & ~(UINT32_MAX << index->slot_bits) : NO_ROW;
}

/* The heap must have room. */
static inline void index_store(KeyIndex *index, Cell *stored, Cell cell) {
    *stored = cell;
    if (LIKELY(!cell_is_long(cell))) return;
    stored->low = IN_HEAP | index->heap_size;
    memcpy(index->heap + index->heap_size, cell_data(&cell), cell_size(cell));
    index->heap_size += cell_size(cell);
}
