#include "simd/probe.h"

#include "base/hash.h"
#include "simd/lanes.h"

enum { BUCKET_BITS = 3 };

/* A bit for each slot whose bits under `mask` are `tag`. */
ALWAYS_INLINE unsigned match_slots(const uint32_t *bucket, uint32_t mask, uint32_t tag) {
#if defined(KERNEL_AVX2) || defined(KERNEL_AVX512)
    __m256i tags =
        _mm256_and_si256(_mm256_loadu_si256((const __m256i *)bucket), _mm256_set1_epi32((int)mask));
    return (unsigned)_mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(tags, _mm256_set1_epi32((int)tag)));
#else
    typedef uint32_t Slots __attribute__((vector_size(16)));
    Slots first, last;
    memcpy(&first, bucket, sizeof first);
    memcpy(&last, bucket + BUCKET_SLOTS / 2, sizeof last);
    Lanes bits = (Lanes)(((Slots)((first & mask) == tag) & (Slots){1, 2, 4, 8}) |
                         ((Slots)((last & mask) == tag) & (Slots){16, 32, 64, 128}));
    uint64_t both = lanes_or(bits);
    return (unsigned)(both | both >> 32);
#endif
}

ALWAYS_INLINE uint32_t tag_mask(const KeyIndex *index) {
    return UINT32_MAX << index->slot_bits;
}

/* The top bit tells a tag from an empty slot. */
ALWAYS_INLINE uint32_t tag_of(const KeyIndex *index, uint64_t hash) {
    return ((uint32_t)hash | 1u << 31) & tag_mask(index);
}

ALWAYS_INLINE uint32_t *bucket_of(const KeyIndex *index, uint64_t hash) {
    return index->slots + (hash >> (64 - index->slot_bits + BUCKET_BITS) << BUCKET_BITS);
}

ALWAYS_INLINE uint32_t *bucket_after(const KeyIndex *index, const uint32_t *bucket) {
    return index->slots + ((size_t)(bucket + BUCKET_SLOTS - index->slots) & ~tag_mask(index));
}

/* Three passes, each of which fetches what the next one needs. */
ALWAYS_INLINE void glance_at(const KeyIndex index, size_t key_count, Probe *restrict probe, size_t count,
                             uint32_t *restrict ids) {
    const Cell *const *keys = probe->keys, *first = keys[0];
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_cell(0, first[i]);
        for (size_t k = 1; k < key_count; k++)
            hash = hash_cell(hash, keys[k][i]);
        probe->hashes[i] = hash;
        __builtin_prefetch(bucket_of(&index, hash));
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t *bucket = bucket_of(&index, probe->hashes[i]);
        unsigned matches = match_slots(bucket, tag_mask(&index), tag_of(&index, probe->hashes[i]));
        uint32_t slot = bucket[__builtin_ctz(matches | 1u << (BUCKET_SLOTS - 1))];
        ids[i] = (slot & ~tag_mask(&index)) | (matches ? 0 : NO_ROW);
        __builtin_prefetch(index_entry(&index, ids[i]));
    }
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        const Cell *entry = index_entry(&index, ids[i]);
        uint64_t difference = (entry->low ^ first[i].low) | (entry->high ^ first[i].high);
        for (size_t k = 1; k < key_count; k++)
            difference |= (entry[k].low ^ keys[k][i].low) | (entry[k].high ^ keys[k][i].high);
        probe->open_rows[open] = (uint32_t)i;
        open += difference != 0;
    }
    probe->open_count = open;
}

static void glance(const KeyIndex *index, Probe *probe, size_t count, uint32_t *ids) {
    if (index->key_count == 1)
        glance_at(*index, 1, probe, count, ids);
    else if (index->key_count == 2)
        glance_at(*index, 2, probe, count, ids);
    else
        glance_at(*index, index->key_count, probe, count, ids);
}

/* A key in columns, or else in an entry. */
typedef struct {
    const Cell *const *columns;
    size_t row;
    const Cell *entry;
} Key;

ALWAYS_INLINE Cell key_cell(const KeyIndex *index, Key key, size_t k) {
    return key.columns ? key.columns[k][key.row] : index_load(index, key.entry[k]);
}

ALWAYS_INLINE bool has_key(const KeyIndex *index, uint32_t id, Key key) {
    const Cell *entry = index_entry(index, id);
    for (size_t k = 0; k < index->key_count; k++)
        if (!cell_equal(index_load(index, entry[k]), key_cell(index, key, k))) return false;
    return true;
}

/* The slot that holds the key, or else the empty one where it belongs. */
ALWAYS_INLINE uint32_t *find_slot(const KeyIndex *index, uint64_t hash, Key key, bool may_be_present) {
    for (uint32_t *bucket = bucket_of(index, hash);; bucket = bucket_after(index, bucket)) {
        unsigned matches = may_be_present ? match_slots(bucket, tag_mask(index), tag_of(index, hash)) : 0;
        for (; matches; matches &= matches - 1) {
            uint32_t *slot = bucket + __builtin_ctz(matches);
            if (has_key(index, *slot & ~tag_mask(index), key)) return slot;
        }
        unsigned empty = match_slots(bucket, UINT32_MAX, 0);
        if (LIKELY(empty)) return bucket + __builtin_ctz(empty);
    }
}

static void fetch_long_keys(const KeyIndex *index, const Probe *probe, const uint32_t *ids) {
    for (size_t i = 0; i < probe->open_count; i++)
        for (size_t k = 0; k < index->key_count; k++) {
            Cell stored = index_entry(index, ids[probe->open_rows[i]])[k];
            const char *bytes = index->heap + (cell_is_long(stored) ? stored.low - IN_HEAP : 0);
            __builtin_prefetch(bytes);
            __builtin_prefetch(bytes + 32);
        }
}

static void search(KeyIndex *shared, const Probe *probe, bool add, uint32_t *ids) {
    KeyIndex index = *shared;
    if (index.heap_size) fetch_long_keys(&index, probe, ids);
    for (size_t i = 0; i < probe->open_count; i++) {
        size_t row = probe->open_rows[i];
        uint32_t *slot = find_slot(&index, probe->hashes[row], (Key){probe->keys, row, NULL}, true);
        if (add && !*slot) {
            Cell *entry = index_entry(&index, (uint32_t)index.count);
            for (size_t k = 0; k < index.key_count; k++)
                index_store(&index, &entry[k], probe->keys[k][row]);
            *slot = tag_of(&index, probe->hashes[row]) | (uint32_t)index.count++;
        }
        ids[row] = *slot ? *slot & ~tag_mask(&index) : NO_ROW;
    }
    *shared = index;
}

static bool has_empty_key(const KeyIndex *index, const Cell *entry) {
    for (size_t k = 0; k < index->key_count; k++)
        if (cell_is_empty(entry[k])) return true;
    return false;
}

static void hash_entries(const KeyIndex *index, size_t first, size_t count, uint64_t *hashes) {
    for (size_t i = 0; i < count; i++) {
        const Cell *entry = index_entry(index, (uint32_t)(first + i));
        uint64_t hash = 0;
        for (size_t k = 0; k < index->key_count; k++)
            hash = hash_cell(hash, index_load(index, entry[k]));
        hashes[i] = hash;
        __builtin_prefetch(bucket_of(index, hash), 1);
    }
}

/* Chains are built from the last entry to the first, so that each new link goes in front. Otherwise the
 * first entries go in first: they are the frequent keys, and should lie in their first bucket. */
static bool build(KeyIndex *shared, uint32_t *next) {
    const KeyIndex index = *shared;
    uint64_t hashes[BATCH_ROWS];
    bool chained = false;
    for (size_t done = 0, count; done < index.count; done += count) {
        count = min_size(index.count - done, BATCH_ROWS);
        size_t first = next ? index.count - done - count : done;
        hash_entries(&index, first, count, hashes);
        for (size_t i = count; i-- > 0;) {
            uint32_t id = (uint32_t)(first + i);
            Key key = {.entry = index_entry(&index, id)};
            if (next && has_empty_key(&index, key.entry)) continue;
            uint32_t *slot = find_slot(&index, hashes[i], key, next != NULL);
            if (next) next[id] = *slot ? *slot & ~tag_mask(&index) : NO_ROW;
            chained |= *slot != 0;
            *slot = tag_of(&index, hashes[i]) | id;
        }
    }
    return chained;
}

static bool shortcut(const uint32_t *table, int64_t low, uint64_t span, const int64_t *values, size_t count,
                     uint32_t *restrict ids) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t place = (uint64_t)values[i] - (uint64_t)low;
        ids[i] = table[place < span ? place : span] - 1;
        all |= ids[i];
    }
    return all == NO_ROW;
}

const ProbeKernels KERNEL_TABLE(probe_kernels) = {glance, search, build, shortcut};
