#include "spill/buckets.h"

#include "spill/radix.h"

#define LARGEST_TRIAL (4 * MIB)

enum {
    MOST_BUCKETS = 1024,
    MOST_SHELVES = 16,
    SAMPLES_PER_BUCKET = 16,
    CHUNKS_PER_PAGE = 64,
    SMALLEST_CHUNK = 1024,
    RECORDS_PER_CHUNK = 8,
    SEARCHES_AT_ONCE = 8,
    LOOK_AHEAD = 8,
};

/* A piece of a page, since a whole one for each bucket would be too much. */
typedef struct Chunk {
    const struct Chunk *next;
    size_t size; /* of its records, once it has a next */
    char records[];
} Chunk;

typedef struct Bucket {
    char *at; /* in its last chunk */
    size_t room, records;
    Chunk *first, *last;
} Bucket;

typedef struct Splitters {
    Abbreviation abbreviation;
    uint64_t begins[MOST_BUCKETS]; /* the least abbreviated key of each bucket but the first */
} Splitters;

/* ---- Filling ---- */

/* Neighbouring buckets share a shelf of pages, which can go once those buckets have been read. */
static Buffer *shelf_of(const Buckets *buckets, size_t bucket) {
    return &buckets->shelves[bucket * buckets->shelf_count / buckets->count];
}

static size_t trial_bytes(const Buckets *buckets) {
    return min_size(LARGEST_TRIAL, env_share(buckets->store->env) / 8);
}

static size_t chunk_size(const Buckets *buckets) {
    return max_size(buckets->store->page_size / CHUNKS_PER_PAGE, SMALLEST_CHUNK);
}

/* Reuses the store's pages, which the incoming records have just released, and so needs no fresh memory. */
static Buffer *page_with_room(Buckets *buckets, Buffer *shelf, size_t size) {
    Buffer fresh, *last = shelf->size ? (Buffer *)(shelf->data + shelf->size) - 1 : nullptr;
    if (last && last->capacity - last->size >= size) return last;
    if (!store_acquire(buckets->store, size, &fresh) ||
        !buffer_append(buckets->store->env, shelf, &fresh, sizeof fresh))
        return nullptr;
    buckets->bytes += fresh.capacity;
    return (Buffer *)(shelf->data + shelf->size) - 1;
}

static size_t last_chunk_size(const Bucket *bucket) {
    return (size_t)(bucket->at - bucket->last->records);
}

/* A chunk ends in SLACK bytes, which copying may overwrite. */
static bool add_chunk(Buckets *buckets, Bucket *bucket, size_t record_bytes) {
    size_t padded = (record_bytes + alignof(Chunk) - 1) / alignof(Chunk) * alignof(Chunk);
    size_t least = sizeof(Chunk) + padded + SLACK;
    Buffer *page = page_with_room(buckets, shelf_of(buckets, (size_t)(bucket - buckets->items)), least);
    TRY(page);
    size_t size = max_size(chunk_size(buckets), least + (RECORDS_PER_CHUNK - 1) * padded);
    size = min_size(size, page->capacity - page->size);
    Chunk *chunk = (Chunk *)(page->data + page->size);
    page->size += size;
    *chunk = (Chunk){};
    if (bucket->last)
        *bucket->last = (Chunk){.next = chunk, .size = last_chunk_size(bucket)};
    else
        bucket->first = chunk;
    prefetch_room((char *)chunk, WRITE_AHEAD);
    bucket->last = chunk;
    bucket->at = chunk->records;
    bucket->room = size - sizeof(Chunk) - SLACK;
    return true;
}

/* Binary searches without branches, side by side so that none waits for its last step. */
static void find_buckets(const Buckets *buckets, const SortEntry *entries, size_t count, uint32_t *places) {
    const uint64_t *begins = buckets->splitters->begins;
    for (size_t first = 0; first < count; first += SEARCHES_AT_ONCE) {
        size_t found[SEARCHES_AT_ONCE] = {};
        for (size_t step = buckets->count / 2; step; step /= 2) {
#pragma GCC unroll 8
            for (size_t i = 0; i < SEARCHES_AT_ONCE; i++)
                found[i] = begins[found[i] + step] <= entries[first + i].prefix ? found[i] + step : found[i];
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < SEARCHES_AT_ONCE; i++)
            places[first + i] = (uint32_t)found[i];
    }
}

/* The entries are padded to a multiple of SEARCHES_AT_ONCE. */
static bool distribute(Buckets *buckets, SortEntry *entries, size_t count) {
    uint32_t places[BATCH_ROWS + LOOK_AHEAD] = {};
    if (buckets->splitters) {
        abbreviate(&buckets->splitters->abbreviation, entries, count);
        find_buckets(buckets, entries, count, places);
    }
    Bucket *items = buckets->items;
    for (size_t i = 0; i < count; i++) {
        /* Stores wait for each other, and so many buckets are beyond the first cache. */
        __builtin_prefetch(items[places[i + LOOK_AHEAD]].at, 1);
        __builtin_prefetch((void *)((uintptr_t)items[places[i + LOOK_AHEAD]].at + SLACK), 1);
        Bucket *bucket = &items[places[i]];
        size_t size = record_size(entries[i].record);
        if (UNLIKELY(size > bucket->room)) TRY(add_chunk(buckets, bucket, size));
        char *to = bucket->at;
        bucket->at += size;
        bucket->room -= size;
        bucket->records++;
        record_copy(to, entries[i].record);
    }
    buckets->records += count;
    return true;
}

static bool open_buckets(Buckets *buckets, size_t count) {
    Env *env = buckets->store->env;
    size_t shelves =
        min_size(min_size(count, MOST_SHELVES), trial_bytes(buckets) / buckets->store->page_size + 1);
    buckets->items = env_alloc(env, count * sizeof(Bucket));
    buckets->shelves = env_alloc(env, shelves * sizeof(Buffer));
    TRY(buckets->items && buckets->shelves);
    buckets->count = count;
    buckets->shelf_count = shelves;
    return true;
}

static bool choose_splitters(Buckets *buckets, SortEntry *sample, size_t count) {
    size_t most = min_size(count / SAMPLES_PER_BUCKET + 1, MOST_BUCKETS);
    Splitters *splitters = buckets->splitters = env_alloc(buckets->store->env, sizeof *splitters);
    TRY(splitters && open_buckets(buckets, (size_t)1 << bit_length(most / 2)));
    abbreviation_choose(&splitters->abbreviation, buckets->keys, sample, count);
    abbreviate(&splitters->abbreviation, sample, count);
    radix_sort_prefixes(sample, sample + count, count);
    for (size_t i = 0; i < buckets->count; i++)
        splitters->begins[i] = sample[i * count / buckets->count].prefix;
    return true;
}

/* Moves the records of the one bucket to many. */
static bool divide(Buckets *buckets) {
    Env *env = buckets->store->env;
    Buckets whole = *buckets;
    *buckets = (Buckets){.store = whole.store, .keys = whole.keys};
    Buffer entries = {};
    TRY(buffer_reserve(env, &entries, (2 * whole.records + SEARCHES_AT_ONCE) * sizeof(SortEntry)) &&
        buckets_list(&whole, 0, &entries));
    SortEntry *sample = (SortEntry *)entries.data;
    TRY(choose_splitters(buckets, sample, whole.records));
    for (size_t first = 0; first < whole.records; first += BATCH_ROWS)
        TRY(distribute(buckets, sample + first, min_size(whole.records - first, BATCH_ROWS)));
    buffer_free(env, &entries);
    buckets_clear(&whole);
    return true;
}

bool buckets_add(Buckets *buckets, Page *page) {
    if (!buckets->count) TRY(open_buckets(buckets, 1));
    SortEntry entries[BATCH_ROWS];
    size_t count = 0, size = 0;
    for (size_t most = min_size(page->size, buckets->store->page_size); count < BATCH_ROWS && size < most;
         count++) {
        __builtin_prefetch(page->data + size + READ_AHEAD);
        entries[count] = (SortEntry){.record = page->data + size + RECORD_HEADER};
        size += record_size(entries[count].record);
    }
    assert(count && size <= page->size); /* a page holds whole records */
    for (size_t i = count; i % SEARCHES_AT_ONCE; i++)
        entries[i] = (SortEntry){};
    *page = (Page){.data = page->data + size, .size = page->size - size};
    TRY(distribute(buckets, entries, count));

    size_t trial = trial_bytes(buckets);
    bool has_sample = buckets->bytes > trial && buckets->records >= 2 * SAMPLES_PER_BUCKET;
    /* Dividing copies the records, for which a few huge ones would leave no room. */
    if (!buckets->splitters && buckets->keys && has_sample && buckets->bytes < 3 * trial)
        TRY(divide(buckets));
    return true;
}

/* ---- Reading ---- */

bool buckets_list(const Buckets *buckets, size_t index, Buffer *entries) {
    const Bucket *bucket = &buckets->items[index];
    TRY(buffer_reserve(buckets->store->env, entries, bucket->records * sizeof(SortEntry)));
    SortEntry *entry = (SortEntry *)(entries->data + entries->size);
    entries->size += bucket->records * sizeof(SortEntry);
    for (const Chunk *chunk = bucket->first; chunk; chunk = chunk->next) {
        size_t size = chunk->next ? chunk->size : last_chunk_size(bucket);
        const char *ahead = (const char *)(chunk->next ? chunk->next : chunk);
        for (size_t at = 0; at < size; at += record_size(entry++->record)) {
            /* The processor cannot know where the next chunk lies. */
            __builtin_prefetch(ahead + at);
            __builtin_prefetch(ahead + at + SLACK);
            entry->record = chunk->records + at + RECORD_HEADER;
        }
    }
    return true;
}

void buckets_release(Buckets *buckets, size_t end) {
    for (size_t i = 0; end && i < end * buckets->shelf_count / buckets->count; i++) {
        Buffer *shelf = &buckets->shelves[i];
        for (size_t page = 0; page < shelf->size / sizeof(Buffer); page++)
            store_release(buckets->store, (Buffer *)shelf->data + page);
        buffer_free(buckets->store->env, shelf);
    }
}

void buckets_clear(Buckets *buckets) {
    if (!buckets->count) return;
    Env *env = buckets->store->env;
    buckets_release(buckets, buckets->count);
    env_free(env, buckets->shelves);
    env_free(env, buckets->items);
    env_free(env, buckets->splitters);
    *buckets = (Buckets){.store = buckets->store, .keys = buckets->keys};
}
