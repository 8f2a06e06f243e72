/* Probes a batch of keys in two steps. The first has no branches: it guesses each id from the tags in the
 * key's first bucket, and verifies all guesses together. Only the rows that fail go through an ordinary
 * search. */
#include "simd/probe.h"

#include <assert.h>

#include "base/hash.h"
#include "base/read_ahead.h"
#include "simd/lanes.h"

enum { BUCKET_BITS = 3, REMOTE_SLOT_BITS = 19, STEP_ROWS = 8, FETCH_DISTANCE = 64, WRITE_DISTANCE = 1024 };
enum { FEW_KEYS = 3, BUILD_DISTANCE = 32 };

typedef uint32_t HalfLanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

static_assert(STEP_ROWS <= (int)BATCH_PADDING && STEP_ROWS % LANES == 0);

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

/* The top bit is always set, so a used slot is never 0, which means empty. */
ALWAYS_INLINE uint32_t tag_of(const KeyIndex *index, uint64_t hash) {
    return ((uint32_t)hash | 1u << 31) & tag_mask(index);
}

ALWAYS_INLINE size_t first_slot(const KeyIndex *index, uint64_t hash) {
    return hash >> (64 - index->slot_bits + BUCKET_BITS) << BUCKET_BITS;
}

ALWAYS_INLINE uint32_t *bucket_of(const KeyIndex *index, uint64_t hash) {
    return index->slots + first_slot(index, hash);
}

ALWAYS_INLINE uint32_t *bucket_after(const KeyIndex *index, const uint32_t *bucket) {
    return index->slots + ((size_t)(bucket + BUCKET_SLOTS - index->slots) & ~tag_mask(index));
}

[[gnu::noinline]] static Lanes hash_long_cells(const Cell *cells, size_t count) {
    Lanes lows = {};
    for (size_t i = 0; i < min_size(count, LANES); i++)
        lows[i] = hashed_low(cells[i]);
    return lows;
}

/* The words to hash of a vector of keys. Only the first `count` need be valid. */
ALWAYS_INLINE CellLanes load_hashed(const Cell *cells, size_t count, bool *met_long_cell) {
    CellLanes key = lanes_load_cells(cells);
    if (UNLIKELY(lanes_any_negative(key.high))) {
        key.low = hash_long_cells(cells, count);
        *met_long_cell = true;
    }
    return key;
}

static void hash_column(const Cell *cells, bool is_first, size_t count, uint64_t *hashes) {
    FOR_VECTORS (i, count) {
        CellLanes key = load_hashed(cells + i, count - i, &(bool){});
        Lanes hash = is_first ? lanes_of(0) : lanes_load(hashes + i);
        HASH_STEP(hash, key.low, key.high);
        lanes_store(hashes + i, hash);
    }
}

/* The index has a hash of its own, since the three multiplications of HASH_STEP wait for each other. It sums
 * a term for each word, as NH does: the product of its salted halves. The word itself is added too, for when
 * one half is zero. */
ALWAYS_INLINE Lanes hash_term(CellLanes key, size_t k) {
    /* With salts less scrambled, several keys of small numbers often have the same sum. */
    uint64_t salt = k + 1;
    HASH_STEP(salt, 0, 0);
    salt ^= salt >> 31;
    Lanes low = key.low ^ salt, high = key.high ^ salt * 0xa0761d6478bd642fu;
    return lanes_multiply_32(low, low >> 32) + lanes_multiply_32(high, high >> 32) + (key.low + key.high);
}

ALWAYS_INLINE Lanes mix_terms(Lanes sum) {
    return (sum ^ sum >> 29) * 0x9e3779b97f4a7c15u;
}

/* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot tell that padded >= count */

/* For each of eight rows, XORs its bucket's slots with its tag and takes the minimum. A matching slot is left
 * with just its id, and any other keeps some high bits. So the minimum finds the match without a branch or a
 * bit scan. */
ALWAYS_INLINE void least_slots(const uint32_t *slots, const uint32_t *buckets, const uint32_t *tags,
                               uint32_t *least) {
#if defined(KERNEL_AVX2) || defined(KERNEL_AVX512)
    __m256i rows[BUCKET_SLOTS];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        rows[i] = _mm256_xor_si256(_mm256_loadu_si256((const __m256i *)(slots + buckets[i])),
                                   _mm256_set1_epi32((int)tags[i]));
    /* A transposition that keeps the lesser half at each step. */
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        rows[i] = _mm256_min_epu32(_mm256_unpacklo_epi32(rows[2 * i], rows[2 * i + 1]),
                                   _mm256_unpackhi_epi32(rows[2 * i], rows[2 * i + 1]));
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++)
        rows[i] = _mm256_min_epu32(_mm256_unpacklo_epi64(rows[2 * i], rows[2 * i + 1]),
                                   _mm256_unpackhi_epi64(rows[2 * i], rows[2 * i + 1]));
    _mm256_storeu_si256((__m256i *)least,
                        _mm256_min_epu32(_mm256_permute2x128_si256(rows[0], rows[1], 0x20),
                                         _mm256_permute2x128_si256(rows[0], rows[1], 0x31)));
#else
    for (size_t i = 0; i < 8; i++) {
        uint32_t lowest = UINT32_MAX;
        for (size_t slot = 0; slot < BUCKET_SLOTS; slot++)
            lowest =
                (slots[buckets[i] + slot] ^ tags[i]) < lowest ? slots[buckets[i] + slot] ^ tags[i] : lowest;
        least[i] = lowest;
    }
#endif
}

/* What the steps of a probe pass on to each other, by row. */
typedef struct {
    alignas(SLACK) uint32_t buckets[BATCH_ROWS];
    uint32_t tags[BATCH_ROWS], ids[BATCH_ROWS];
    const Cell *entries[BATCH_ROWS];
} Guesses;

ALWAYS_INLINE void find_buckets(const KeyIndex *index, const Cell *const *keys, size_t row, size_t count,
                                Probe *probe, Guesses *guesses) {
#pragma GCC unroll 4
    for (size_t step = 0, i = row; step < STEP_ROWS; step += LANES, i += LANES) {
        Lanes sum = {};
#pragma GCC unroll 3
        for (size_t k = 0; k < index->key_count; k++)
            sum += hash_term(load_hashed(keys[k] + i, count - min_size(i, count), &probe->may_have_long_keys),
                             k);
        Lanes hash = mix_terms(sum);
        lanes_store(probe->hashes + i, hash);
        HalfLanes buckets = __builtin_convertvector(hash >> (64 - index->slot_bits + BUCKET_BITS), HalfLanes)
                            << BUCKET_BITS;
        HalfLanes tags = (__builtin_convertvector(hash, HalfLanes) | 1u << 31) & tag_mask(index);
        memcpy(guesses->buckets + i, &buckets, sizeof buckets);
        memcpy(guesses->tags + i, &tags, sizeof tags);
    }
}

ALWAYS_INLINE void guess_ids(const KeyIndex *index, size_t row, Guesses *guesses) {
    least_slots(index->slots, guesses->buckets + row, guesses->tags + row, guesses->ids + row);
#pragma GCC unroll 4
    for (size_t step = 0, i = row; step < STEP_ROWS; step += LANES, i += LANES) {
        HalfLanes ids;
        memcpy(&ids, guesses->ids + i, sizeof ids);
        ids |= (HalfLanes)((ids & tag_mask(index)) != 0);
        memcpy(guesses->ids + i, &ids, sizeof ids);
        /* As index_entry(). NO_ROW wraps around to 0 in `ids + 1`. */
        Lanes offsets = lanes_multiply_32(__builtin_convertvector(ids + 1, Lanes), lanes_of(index->stride));
        lanes_store(guesses->entries + i, offsets + (uintptr_t)index_entry(index, NO_ROW));
    }
}

/* Key `k` of as many entries as fill a vector. */
ALWAYS_INLINE Lanes load_keys(const Cell *const *entries, size_t k) {
#if defined(KERNEL_AVX512)
    return (Lanes)lanes_load_four(entries[0] + k, entries[1] + k, entries[2] + k, entries[3] + k);
#elif defined(KERNEL_AVX2)
    return (Lanes)_mm256_loadu2_m128i((const __m128i_u *)(entries[1] + k),
                                      (const __m128i_u *)(entries[0] + k));
#else
    return lanes_load(entries[0] + k);
#endif
}

/* Appends the rows whose guess is wrong. A row without a guess is compared with entry -1, which equals no
 * key. */
ALWAYS_INLINE uint32_t *verify_guesses(const KeyIndex *index, const Cell *const *keys, size_t row,
                                       const Guesses *guesses, uint32_t *open_rows) {
#pragma GCC unroll 4
    for (size_t step = 0, i = row; step < STEP_ROWS; step += LANES, i += LANES) {
        Lanes first = {}, last = {};
#pragma GCC unroll 3
        for (size_t k = 0; k < index->key_count; k++) {
            first |= load_keys(guesses->entries + i, k) ^ lanes_load(keys[k] + i);
            last |= load_keys(guesses->entries + i + LANES / 2, k) ^ lanes_load(keys[k] + i + LANES / 2);
        }
        Lanes differences = lanes_pick(first, last, LOW_WORD) | lanes_pick(first, last, HIGH_WORD);
        open_rows = lanes_append_rows(open_rows, (Lanes)(differences != 0), i);
    }
    return open_rows;
}

ALWAYS_INLINE void fetch_buckets(const KeyIndex *index, const uint32_t *buckets) {
    if (index_is_remote(index)) {
#pragma GCC unroll 8
        for (size_t i = 0; i < STEP_ROWS; i++)
            prefetch_remote(index->slots + buckets[i]);
        return;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < STEP_ROWS; i++)
        __builtin_prefetch(index->slots + buckets[i]);
}

/* The byte at `offset` of each. */
ALWAYS_INLINE void fetch_entries(const KeyIndex *index, const Cell *const *entries, size_t offset) {
    if (index_is_remote(index)) {
#pragma GCC unroll 8
        for (size_t i = 0; i < STEP_ROWS; i++)
            prefetch_remote((const char *)entries[i] + offset);
        return;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < STEP_ROWS; i++)
        __builtin_prefetch((const char *)entries[i] + offset);
}

/* A software pipeline: each turn takes another eight rows through each step. A burst of prefetches would wait
 * for memory as loads do, but spread out like this they overlap with the work on other rows. Rows before the
 * first wrap around, and so fail the tests. */
ALWAYS_INLINE void probe_in_steps(const KeyIndex *index, const Cell *const *keys, bool prefetches,
                                  Probe *probe, size_t count, uint32_t *ids) {
    const size_t distance = prefetches ? FETCH_DISTANCE : 0;
    const bool entries_cross_lines = index->stride > CACHE_LINE || index->stride & (index->stride - 1);
    Guesses guesses;
    probe->may_have_long_keys = false;
    uint32_t *end = probe->open_rows;
    for (size_t lead = 0; lead < count + 2 * (distance + STEP_ROWS); lead += STEP_ROWS) {
        size_t row = lead;
        if (row < count) find_buckets(index, keys, row, count, probe, &guesses);
        row -= STEP_ROWS;
        if (prefetches && row < count) fetch_buckets(index, guesses.buckets + row);
        row -= distance;
        if (row < count) guess_ids(index, row, &guesses);
        row -= STEP_ROWS;
        if (prefetches && row < count) {
            fetch_entries(index, guesses.entries + row, 0);
            if (entries_cross_lines) fetch_entries(index, guesses.entries + row, index->stride - 1);
        }
        row -= distance;
        if (row < count) end = verify_guesses(index, keys, row, &guesses, end);
    }
    while (end > probe->open_rows && end[-1] >= count) /* of the padding */
        end--;
    probe->open_count = (size_t)(end - probe->open_rows);
    memcpy(ids, guesses.ids, count * sizeof *ids);
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

/* With a constant `key_count`, the loops over the keys unroll and their salts are known. */
ALWAYS_INLINE void probe_few_keys(KeyIndex index, size_t key_count, Probe *probe, size_t count,
                                  uint32_t *ids) {
    const Cell *keys[FEW_KEYS];
    memcpy(keys, probe->keys, key_count * sizeof *keys);
    index.key_count = key_count;
    if (index_is_large(&index))
        probe_in_steps(&index, keys, true, probe, count, ids);
    else
        probe_in_steps(&index, keys, false, probe, count, ids);
}

static void probe_first_bucket(const KeyIndex *shared, Probe *probe, size_t count, uint32_t *ids) {
    assert(count <= BATCH_ROWS && shared->slot_bits > BUCKET_BITS);
    const KeyIndex index = *shared;
    switch (index.key_count) {
    case 1: probe_few_keys(index, 1, probe, count, ids); break;
    case 2: probe_few_keys(index, 2, probe, count, ids); break;
    case FEW_KEYS: probe_few_keys(index, FEW_KEYS, probe, count, ids); break;
    default: probe_in_steps(&index, probe->keys, index_is_large(&index), probe, count, ids);
    }
}

/* A key to look for: a row of `columns` or, if that is NULL, the key of an entry. */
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

/* A key is absent if its first bucket has room and no tag like its own. Lists the other open rows. */
static size_t list_doubtful_rows(const KeyIndex index, const Probe *probe, const uint32_t *ids,
                                 uint32_t *rows) {
    size_t listed = 0;
    for (size_t i = 0, count = probe->open_count; i < count; i++) {
        uint32_t row = rows[listed] = probe->open_rows[i];
        listed += (ids[row] != NO_ROW) | (bucket_of(&index, probe->hashes[row])[BUCKET_SLOTS - 1] != 0);
    }
    return listed;
}

/* Fetches the second bucket of each row, and then the entries that either bucket points to. Few rows need
 * them, but one by one their misses would cost more than all the others. */
static void fetch_candidates(const KeyIndex index, const uint64_t *hashes, const uint32_t *rows,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): so many rows were listed */
        prefetch_remote(bucket_after(&index, bucket_of(&index, hashes[rows[i]])));
    for (size_t i = 0; i < count; i++) {
        const uint32_t *first = bucket_of(&index, hashes[rows[i]]), *second = bucket_after(&index, first);
        uint32_t mask = tag_mask(&index), tag = tag_of(&index, hashes[rows[i]]);
        unsigned matches = match_slots(first, mask, tag) | match_slots(second, mask, tag) << BUCKET_SLOTS;
        for (; matches; matches &= matches - 1) {
            int place = __builtin_ctz(matches);
            uint32_t slot = (place < BUCKET_SLOTS ? first : second)[place % BUCKET_SLOTS];
            prefetch_remote(index_entry(&index, slot & ~mask));
        }
    }
}

/* The ordinary search. */
[[gnu::noinline]] static uint32_t find_or_add(KeyIndex *index, const Probe *probe, size_t row, bool add) {
    uint32_t *slot = find_slot(index, probe->hashes[row], (Key){probe->keys, row, nullptr}, true);
    if (*slot) return *slot & ~tag_mask(index);
    if (!add) return NO_ROW;
    Cell *entry = index_entry(index, (uint32_t)index->count);
    for (size_t k = 0; k < index->key_count; k++)
        index_store(index, &entry[k], probe->keys[k][row]);
    *slot = tag_of(index, probe->hashes[row]) | (uint32_t)index->count;
    return (uint32_t)index->count++;
}

/* Most open rows are new keys, whose first bucket has room and no tag like theirs. */
ALWAYS_INLINE void add_short_keys(KeyIndex *shared, const Probe *probe, const Cell *const *keys,
                                  size_t key_count, uint32_t *restrict ids) {
    const KeyIndex index = *shared;
    uint32_t next = (uint32_t)index.count;
    for (const uint32_t *open = probe->open_rows, *end = open + probe->open_count; open < end; open++) {
        size_t row = *open;
        uint32_t *bucket = bucket_of(&index, probe->hashes[row]), tag = tag_of(&index, probe->hashes[row]);
        unsigned empty = match_slots(bucket, UINT32_MAX, 0);
        if (UNLIKELY(!empty || match_slots(bucket, tag_mask(&index), tag))) {
            shared->count = next;
            ids[row] = find_or_add(shared, probe, row, true);
            next = (uint32_t)shared->count;
            continue;
        }
        Cell *entry = index_entry(&index, next);
        __builtin_prefetch((char *)entry + WRITE_DISTANCE, 1);
        for (size_t k = 0; k < key_count; k++)
            entry[k] = keys[k][row];
        bucket[__builtin_ctz(empty)] = tag | next;
        ids[row] = next++;
    }
    shared->count = next;
}

static void search(KeyIndex *index, Probe *probe, bool add, uint32_t *ids) {
    assert(!add || !((index->count + probe->open_count) & tag_mask(index))); /* the ids fit below the tags */
    /* In a selective join most rows are absent, and need no search. */
    uint32_t room[BATCH_ROWS], *doubtful = add ? room : probe->open_rows;
    bool is_remote = index->slot_bits > REMOTE_SLOT_BITS && !index->heap_size;
    size_t doubts = is_remote || !add ? list_doubtful_rows(*index, probe, ids, doubtful) : 0;
    if (!add) probe->open_count = doubts;
    if (is_remote) fetch_candidates(*index, probe->hashes, doubtful, doubts);
    if (index->heap_size) fetch_long_keys(index, probe, ids);

    if (!add || probe->may_have_long_keys) {
        for (size_t i = 0; i < probe->open_count; i++)
            ids[probe->open_rows[i]] = find_or_add(index, probe, probe->open_rows[i], add);
    } else if (index->key_count == 1) {
        add_short_keys(index, probe, &(const Cell *){probe->keys[0]}, 1, ids);
    } else {
        add_short_keys(index, probe, probe->keys, index->key_count, ids);
    }
}

static bool has_null_key(const KeyIndex *index, const Cell *entry) {
    for (size_t k = 0; k < index->key_count; k++)
        if (index_is_null_key(index, k, entry[k])) return true;
    return false;
}

/* The next batch lies so many bytes `ahead`. */
static void hash_entries(const KeyIndex *index, size_t first, size_t count, size_t ahead, uint64_t *hashes) {
    alignas(SLACK) Cell cells[BATCH_ROWS];
    for (size_t k = 0; k < index->key_count; k++) {
        for (size_t i = 0; i < count; i++) {
            const Cell *cell = index_entry(index, (uint32_t)(first + i)) + k;
            prefetch_at(cell, ahead);
            cells[i] = *cell;
        }
        for (size_t i = 0; index->heap_size && i < count; i++)
            cells[i] = index_load(index, cells[i]);
        FOR_VECTORS (i, count) {
            Lanes sum = k ? lanes_load(hashes + i) : lanes_of(0);
            lanes_store(hashes + i, sum + hash_term(load_hashed(cells + i, count - i, &(bool){}), k));
        }
    }
    FOR_VECTORS (i, count)
        lanes_store(hashes + i, mix_terms(lanes_load(hashes + i)));
}

/* The builder's rows of a batch, the last first. */
static size_t pick_own_rows(const KeyIndex *index, Builder builder, const uint64_t *hashes, size_t count,
                            uint32_t *rows) {
    size_t slots = (size_t)1 << index->slot_bits, first = builder_first(builder, slots),
           own = builder_end(builder, slots) - first, picked = 0;
    for (size_t row = count; row-- > 0;) {
        rows[picked] = (uint32_t)row;
        picked += first_slot(index, hashes[row]) - first < own;
    }
    return picked;
}

/* What a search will need beyond the first bucket, if anything. */
ALWAYS_INLINE void fetch_second_step(const KeyIndex *index, uint64_t hash) {
    const uint32_t *bucket = bucket_of(index, hash);
    unsigned matches = match_slots(bucket, tag_mask(index), tag_of(index, hash));
    uint32_t slot = bucket[__builtin_ctz(matches | 1 << (BUCKET_SLOTS - 1))];
    prefetch_remote(index_entry(index, slot & ~tag_mask(index) & -(uint32_t)(matches != 0)));
    prefetch_remote(bucket + (bucket[BUCKET_SLOTS - 1] != 0) * BUCKET_SLOTS);
}

/* Gives the entry its key's slot, and returns what that held. Equal keys have one builder, but a full bucket
 * overflows into another's part, so builders race for empty slots. */
ALWAYS_INLINE uint32_t take_slot(const KeyIndex *index, uint64_t hash, uint32_t id, bool may_be_present,
                                 bool is_shared) {
    Key key = {.entry = index_entry(index, id)};
    for (uint32_t value = tag_of(index, hash) | id;;) {
        uint32_t *slot = find_slot(index, hash, key, may_be_present);
        uint32_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
        if (!is_shared || (old && has_key(index, old & ~tag_mask(index), key))) {
            __atomic_store_n(slot, value, __ATOMIC_RELAXED);
            return old;
        }
        if (!old && __atomic_compare_exchange_n(slot, &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return 0;
    }
}

/* A pipeline like the probe's, over the batch of entries from `first`. */
static bool build_batch(const KeyIndex index, Builder builder, size_t first, size_t size, uint32_t *next) {
    uint64_t hashes[BATCH_ROWS] = {};
    uint32_t rows[BATCH_ROWS];
    /* An atomic exchange waits for earlier stores, and the other builders write to the same lines. */
    for (size_t i = 0; next && builder.count > 1 && i < size; i += CACHE_LINE / sizeof *next)
        __builtin_prefetch(next + first + i, 1);
    hash_entries(&index, first, size, next ? -(BATCH_ROWS * index.stride) : BATCH_ROWS * index.stride,
                 hashes);
    size_t count = pick_own_rows(&index, builder, hashes, size, rows);
    bool chained = false, fetches_twice = index.slot_bits > REMOTE_SLOT_BITS && next;
    for (size_t lead = 0; lead < count + 2 * BUILD_DISTANCE; lead++) {
        size_t i = lead;
        if (i < count) prefetch_remote(bucket_of(&index, hashes[rows[i]]));
        i -= BUILD_DISTANCE;
        if (fetches_twice && i < count) fetch_second_step(&index, hashes[rows[i]]);
        i -= BUILD_DISTANCE;
        if (i >= count) continue;
        uint32_t id = (uint32_t)first + rows[i];
        if (next && has_null_key(&index, index_entry(&index, id))) continue;
        uint32_t old = take_slot(&index, hashes[rows[i]], id, next != nullptr, builder.count > 1);
        if (next) next[id] = old ? old & ~tag_mask(&index) : NO_ROW;
        chained |= old != 0;
    }
    return chained;
}

/* Chains are built from the last entry to the first, so that each new link goes in front. Otherwise the
 * first entries go in first: they are the frequent keys, and should lie in their first bucket. */
static bool build(const KeyIndex *index, Builder builder, uint32_t *next) {
    bool chained = false;
    for (size_t done = 0, count; done < index->count; done += count) {
        count = min_size(index->count - done, BATCH_ROWS);
        chained |= build_batch(*index, builder, next ? index->count - done - count : done, count, next);
    }
    return chained;
}

/* Values out of range are sent to the empty place at table[span], so the lookup needs no branch. The table
 * holds id + 1, which turns an empty place into NO_ROW. */
static Unknown shortcut(const uint32_t *table, int64_t low, uint64_t span, const int64_t *values,
                        size_t count, const KeyIndex *fetched, uint32_t *restrict ids) {
    assert(count <= BATCH_ROWS);
    alignas(SLACK) uint64_t places[BATCH_ROWS];
    Lanes outside = {};
    FOR_VECTORS (i, count) {
        Lanes place = lanes_load(values + i) - (uint64_t)low, is_inside = (Lanes)(place < span);
        outside |= ~is_inside & lanes_live(count - i);
        lanes_store(places + i, lanes_select(is_inside, place, lanes_of(span)));
    }
    if (fetched && index_is_large(fetched)) {
        const char *last_bytes = fetched->entries - 1;
        const size_t stride = fetched->stride;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            ids[i] = table[places[i]];
            __builtin_prefetch(last_bytes + ids[i] * stride);
        }
    } else {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            ids[i] = table[places[i]];
    }
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= --ids[i];
    return (Unknown){all == NO_ROW, lanes_any_negative(outside)};
}

static void find_places(int64_t low, uint64_t span, const int64_t *values, size_t count,
                        uint32_t *restrict ids) {
    for (size_t i = 0; i < count; i++) {
        uint64_t place = (uint64_t)values[i] - (uint64_t)low;
        ids[i] = (uint32_t)(place < span ? place : NO_ROW);
    }
}

static bool pair_keys(const Cell *firsts, const Cell *seconds, size_t count, Cell *pairs) {
    const uint64_t no_cell = (uint64_t)(CELL_INLINE + 1) << CELL_TAG_SHIFT, long_bit = (uint64_t)1 << 63;
    Lanes misfits = {};
    FOR_VECTORS (i, count) {
        CellLanes a = lanes_load_cells(firsts + i), b = lanes_load_cells(seconds + i);
        Lanes excess = ((a.low | b.low) & CELL_TAG) | ((a.high | b.high) & (~CELL_TAG | long_bit));
        misfits |= excess & lanes_live(count - i);
        Lanes second = lanes_select((Lanes)(excess != 0), lanes_of(no_cell), b.low | b.high);
        lanes_store_cells(pairs + i, (CellLanes){a.low | a.high, second});
    }
    return !lanes_or(misfits);
}

const ProbeKernels KERNEL_TABLE(probe_kernels) = {probe_first_bucket, search,      build,    shortcut,
                                                  find_places,        hash_column, pair_keys};
