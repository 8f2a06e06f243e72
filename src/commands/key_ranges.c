#include "commands/key_ranges.h"

#include "exchange/shuffle.h"

enum { SAMPLES_PER_RANGE = 128, FEWEST_SAMPLES = 1024, LONGEST_BOUND = 512 };

typedef struct {
    KeyRanges *ranges;
    Cluster *cluster;
    Spool *records;
    uint64_t stride;
    Spool taken;

    /* How far `records` has been walked: */
    size_t next_page;
    uint64_t page_start, page_end;
    Page page; /* empty until it is needed */
    size_t offset;
} KeySample;

bool stretches_add(Env *env, Buffer *stretches, uint64_t block, uint64_t bytes) {
    Stretch *last = stretches->size ? (Stretch *)(stretches->data + stretches->size) - 1 : nullptr;
    if (!last || last->block != block)
        return buffer_append(env, stretches, &(Stretch){block, bytes}, sizeof *last);
    last->bytes += bytes;
    return true;
}

/* ---- Sampling ---- */

/* A start of the key that, as a bound, parts no keys of one partition. A line may end with its partition's
 * last field, and bytes below the tab would sort between it and the lines that go on. */
static size_t bound_size(const KeyRanges *ranges, const char *key, size_t size) {
    size = min_size(size, LONGEST_BOUND);
    if (!ranges->partition_fields) return size;
    size_t end = fields_size(key, size, ranges->partition_fields);
    for (size_t at = end; at && key[at - 1] != '\t'; at--)
        if ((uint8_t)key[at - 1] < '\t') end = at - 1;
    return end;
}

/* The record that holds a byte of the spool. The bytes must be asked for in order. */
static const char *record_at(KeySample *sample, uint64_t byte) {
    while (byte >= sample->page_end) {
        sample->page_start = sample->page_end;
        sample->page_end += spool_page_size(sample->records, sample->next_page++);
        sample->page = (Page){};
        sample->offset = 0;
    }
    if (!sample->page.size && !spool_peek(sample->records, sample->next_page - 1, &sample->page))
        return nullptr;
    for (;;) {
        const char *record = sample->page.data + sample->offset + RECORD_HEADER;
        __builtin_prefetch(record + READ_AHEAD);
        if (sample->page_start + sample->offset + record_size(record) > byte) return record;
        sample->offset += record_size(record);
    }
}

static bool take_key(KeySample *sample, uint64_t byte) {
    const char *record = record_at(sample, byte);
    TRY(record);
    size_t size;
    const char *key = field_open(record, &size);
    Cell bound = cell_of(key, bound_size(sample->ranges, key, size));
    return record_append(&sample->taken, (const Cell *[]){&bound}, 1, 0);
}

/* The stretch begins at `start` among all ranks' records, and at `local` in the spool. The jitter keeps the
 * sample out of step with the data. */
static bool sample_stretch(KeySample *sample, uint64_t start, uint64_t local, uint64_t bytes) {
    for (uint64_t n = start / sample->stride; n * sample->stride < start + bytes; n++) {
        uint64_t point = n * sample->stride + hash_part(hash_cell(0, (Cell){.low = n}), 0, sample->stride);
        if (point >= start && point < start + bytes) TRY(take_key(sample, local + point - start));
    }
    return true;
}

/* Where each block's records begin among all, and after the last of them the total. NULL on failure. */
static uint64_t *locate_blocks(Comm *comm, const Stretch *own, size_t count, uint64_t *blocks) {
    *blocks = 0;
    for (size_t i = 0; i < count; i++)
        *blocks = max_size(*blocks, own[i].block + 1);
    if (!comm_reduce(comm, REDUCE_MAX, blocks, 1)) return nullptr;
    uint64_t *starts = env_alloc(comm->env, (*blocks + 1) * sizeof *starts);
    if (!starts) return nullptr;
    for (size_t i = 0; i < count; i++)
        starts[own[i].block + 1] = own[i].bytes;
    if (!comm_reduce(comm, REDUCE_SUM, starts, *blocks + 1)) return nullptr;
    for (uint64_t block = 0; block < *blocks; block++)
        starts[block + 1] += starts[block];
    return starts;
}

static bool take_sample(KeySample *sample, const Stretch *own, size_t count) {
    uint64_t blocks, local = 0, *starts = locate_blocks(&sample->cluster->comm, own, count, &blocks);
    TRY(starts && spool_close_page(sample->records));
    sample->stride = starts[blocks] / max_size(FEWEST_SAMPLES, SAMPLES_PER_RANGE * sample->ranges->count) + 1;
    for (size_t i = 0; i < count; local += own[i++].bytes)
        TRY(sample_stretch(sample, starts[own[i].block], local, own[i].bytes));
    spool_release_page(sample->records);
    env_free(&sample->cluster->env, starts);
    return true;
}

/* ---- Picking the bounds ---- */

typedef struct {
    Env *env;
    KeyRanges *ranges;
    uint64_t total, seen; /* samples */
    size_t picked;        /* ranges that have begun */
    Buffer key;           /* the latest, as a field */
    uint64_t key_start;   /* the samples before it */
} Picker;

/* A key goes to the range that the middle of its samples falls in. */
static bool end_key(Picker *picker) {
    size_t range = (picker->key_start + picker->seen) * picker->ranges->count / (2 * picker->total);
    for (; picker->picked <= range; picker->picked++)
        TRY(buffer_append(picker->env, &picker->ranges->bytes, picker->key.data, picker->key.size));
    picker->key_start = picker->seen;
    return true;
}

static bool see_key(Picker *picker, const char *record) {
    if (picker->seen && records_compare(picker->key.data, record, 1)) TRY(end_key(picker));
    picker->seen++;
    picker->key.size = 0;
    return buffer_append(picker->env, &picker->key, record, record_size(record) - RECORD_HEADER);
}

/* Only rank 0 has samples. */
static bool pick_bounds(Env *env, KeyRanges *ranges, Sorter *sorted) {
    Picker picker = {.env = env, .ranges = ranges, .total = sorted->added, .picked = 1};
    Records records;
    do {
        TRY(sorter_read(sorted, &records));
        for (size_t i = 0; i < records.count; i++)
            TRY(see_key(&picker, records.items[i]));
    } while (records.count);
    if (picker.total) TRY(end_key(&picker));
    buffer_free(env, &picker.key);
    return true;
}

/* Ranges after the last key's have no bound, and are left out. */
static bool list_bounds(Env *env, KeyRanges *ranges) {
    ranges->bounds = env_alloc(env, ranges->count * sizeof *ranges->bounds);
    ranges->prefixes = env_alloc(env, ranges->count * sizeof *ranges->prefixes);
    TRY(ranges->bounds && ranges->prefixes);
    ranges->count = 1;
    for (size_t at = 0; at < ranges->bytes.size; ranges->count++) {
        const char *bound = ranges->bounds[ranges->count] = ranges->bytes.data + at;
        ranges->prefixes[ranges->count] = record_prefix(bound);
        at += (size_t)(fields_skip(bound, 1) - bound);
    }
    return true;
}

bool key_ranges_choose(KeyRanges *ranges, Cluster *cluster, Spool *records, const Buffer *stretches) {
    KeySample sample = {
        .ranges = ranges, .cluster = cluster, .records = records, .taken.store = &cluster->store};
    Sorter sorted = {.store = &cluster->store, .keys = 1};
    TRY(take_sample(&sample, (const Stretch *)stretches->data, stretches->size / sizeof(Stretch)));
    TRY(shuffle(cluster,
                (Shuffle){&sample.taken, SPOOL_CONSUME, .deliver = sorter_add, .deliver_context = &sorted}));
    return sorter_finish(&sorted) && pick_bounds(&cluster->env, ranges, &sorted) &&
           comm_broadcast(&cluster->comm, 0, &ranges->bytes) && list_bounds(&cluster->env, ranges);
}
