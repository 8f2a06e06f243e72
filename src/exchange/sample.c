/* Every rank samples one record in so many of its bytes. The sample grows with the ranks, so it is itself
 * sorted across some of them, by the ranges that a far smaller sample of it gives. */
#include "exchange/sample.h"

#include "spill/tape.h"

#define LONGEST_WALK (16 * KIB) /* into a page, when most pages are not sampled at all */
#define LEAST_HOT_BYTES (16 * KIB)

enum { SAMPLES_PER_RANGE = 128, SAMPLES_PER_SORTER = 2048, LONGEST_FIELD = 1024, HOT_SHARE = 8 };

typedef struct {
    Cluster *cluster;
    Spool *rows;
    size_t keys;
    bool whole_keys; /* a long key is left out, and not cut short */
    uint64_t stride;
    size_t sorters; /* the first so many ranks sort the sample */
    Spool taken;
    Sorter sorted;
} KeySample;

/* Several sorters need a further field, by which they share the samples of a frequent key. */
static bool take_key(KeySample *sample, const char *record) {
    const Comm *comm = &sample->cluster->comm;
    size_t longest = RECORD_HEADER + sample->keys * (LONGEST_FIELD + LONG_FIELD_HEADER);
    char *begin = spool_reserve(&sample->taken, min_size(record_size(record), longest) + sizeof(Cell));
    TRY(begin);
    char *at = begin + RECORD_HEADER;
    for (size_t k = 0; k < sample->keys; k++) {
        Cell cell;
        record = field_read(record, &cell);
        if (cell_size(cell) > LONGEST_FIELD && sample->whole_keys) return true;
        if (cell_size(cell) > LONGEST_FIELD) cell = cell_long(cell_data(&cell), LONGEST_FIELD);
        at = field_write(at, &cell);
    }
    Cell tie = count_cell((sample->taken.pieces + (uint64_t)comm->rank) % (uint64_t)comm->size);
    if (sample->sorters > 1) at = field_write(at, &tie);
    spool_commit(&sample->taken, record_close(begin, at));
    return true;
}

/* The byte of the spool at which sample number `n` is taken. The jitter keeps it out of step with the data.
 */
static uint64_t sample_point(const KeySample *sample, uint64_t n) {
    return n * sample->stride + hash_part(n << 32 | (uint64_t)sample->cluster->comm.rank, 0, sample->stride);
}

static bool take_sample(KeySample *sample) {
    uint64_t n = 0, page_start = 0;
    for (size_t index = 0; index < spool_page_count(sample->rows); index++) {
        uint64_t page_end = page_start + spool_page_size(sample->rows, index);
        Page page = {};
        if (sample_point(sample, n) < page_end) TRY(spool_peek(sample->rows, index, &page));
        for (size_t start = 0; sample_point(sample, n) < page_end; n++) {
            size_t offset = sample_point(sample, n) - page_start;
            if (sample->stride > page.size / 4)
                offset = offset * min_size(LONGEST_WALK, page.size) / page.size;
            while (start + record_size(page.data + start + RECORD_HEADER) <= offset)
                start += record_size(page.data + start + RECORD_HEADER);
            TRY(take_key(sample, page.data + start + RECORD_HEADER));
        }
        page_start = page_end;
    }
    spool_release_page(sample->rows);
    return true;
}

static bool pick_splitters(KeySample *sample, size_t ranges, KeyList *splitters);

/* Afterwards the ranks' sorters have the sample in order, rank after rank. */
static bool sort_sample(KeySample *sample, size_t ranges) {
    Cluster *cluster = sample->cluster;
    uint64_t bytes = sample->rows->bytes;
    TRY(spool_close_page(sample->rows) && comm_reduce(&cluster->comm, REDUCE_SUM, &bytes, 1));
    sample->stride = bytes / max_size(SAMPLES_PER_SORTER, SAMPLES_PER_RANGE * ranges) + sizeof(Cell);
    sample->sorters = divide_up(bytes / sample->stride, SAMPLES_PER_SORTER);
    sample->taken.store = &cluster->store;
    sample->sorted = (Sorter){.store = &cluster->store, .keys = sample->keys};
    TRY(take_sample(sample));

    KeySample smaller = {.cluster = cluster, .rows = &sample->taken, .keys = sample->keys + 1};
    KeyList splitters = {};
    if (sample->sorters > 1) TRY(pick_splitters(&smaller, sample->sorters, &splitters));
    TRY(shuffle_by_range(cluster, &sample->taken, &splitters, &sample->sorted));
    key_list_free(&cluster->env, &splitters);
    return true;
}

static bool pick_splitters(KeySample *sample, size_t ranges, KeyList *splitters) {
    Cluster *cluster = sample->cluster;
    *splitters = (KeyList){.fields = sample->keys};
    uint64_t seen, count, range = 1;
    TRY(sort_sample(sample, ranges) && comm_sum_before(&cluster->comm, sample->sorted.added, &seen, &count));
    while (range * count / ranges < seen)
        range++;
    Records records;
    do {
        TRY(sorter_read(&sample->sorted, &records));
        for (size_t i = 0; i < records.count; i++, seen++)
            for (; range * count / ranges <= seen; range++)
                TRY(key_list_add(&cluster->env, splitters, records.items[i]));
    } while (records.count);
    return key_list_share(cluster, splitters);
}

bool sample_splitters(Cluster *cluster, Spool *rows, size_t keys, KeyList *splitters) {
    *splitters = (KeyList){};
    if (cluster->comm.size == 1 || !keys) return true;
    KeySample sample = {.cluster = cluster, .rows = rows, .keys = keys};
    return pick_splitters(&sample, (size_t)cluster->comm.size, splitters);
}

/* Each sorter counts only its own samples, so a key that is barely hot may be missed where two meet. */
bool sample_hot_keys(Cluster *cluster, Spool *rows, size_t keys, uint64_t bearable, KeyList *hot) {
    Env *env = &cluster->env;
    size_t ranks = (size_t)cluster->comm.size;
    *hot = (KeyList){.fields = keys};
    if (ranks == 1) return true;
    KeySample sample = {.cluster = cluster, .rows = rows, .keys = keys, .whole_keys = true};
    TRY(sort_sample(&sample, ranks));
    uint64_t count = sample.sorted.added;
    TRY(comm_reduce(&cluster->comm, REDUCE_SUM, &count, 1));
    uint64_t least_bytes = max_size(bearable, min_size(LEAST_HOT_BYTES, env_share(env) / 64));
    uint64_t needed = 1 + max_size(count / HOT_SHARE / ranks, least_bytes / sample.stride), times = 0;
    KeyList last = {.fields = keys};
    Records records;
    do {
        TRY(sorter_read(&sample.sorted, &records));
        for (size_t i = 0; i < records.count; i++) {
            times = times && !records_compare(last.bytes.data, records.items[i], keys) ? times + 1 : 1;
            last.bytes.size = 0;
            TRY(key_list_add(env, &last, records.items[i]));
            if (times == needed) TRY(key_list_add(env, hot, records.items[i]));
        }
    } while (records.count);
    key_list_free(env, &last);
    return key_list_share(cluster, hot);
}
