#include "exchange/order.h"

#include "exchange/sample.h"
#include "exchange/shuffle.h"

typedef struct {
    KeyList splitters;
    uint64_t *prefixes;
    size_t keys;
} Ranges;

static inline bool is_from(const Ranges *ranges, size_t splitter, uint64_t prefix, const char *record) {
    if (LIKELY(prefix != ranges->prefixes[splitter])) return prefix > ranges->prefixes[splitter];
    return records_compare(record, ranges->splitters.records[splitter], ranges->keys) >= 0;
}

/* The number of splitters that are not above the record. */
static size_t route_by_range(void *context, const char *record) {
    const Ranges *ranges = context;
    uint64_t prefix = record_prefix(record);
    size_t rank = 0;
    for (size_t count = ranges->splitters.count + 1; count > 1; count -= count / 2)
        rank += -(size_t)is_from(ranges, rank + count / 2 - 1, prefix, record) & count / 2;
    return rank;
}

bool order_records(Cluster *cluster, Spool *rows, size_t together, Sorter *sorter) {
    Ranges ranges = {.keys = together};
    Phase before = cluster_enter(cluster, PHASE_SHUFFLE);
    TRY(sample_splitters(cluster, rows, together, &ranges.splitters));
    TRY(ranges.prefixes = env_alloc(&cluster->env, ranges.splitters.count * sizeof *ranges.prefixes));
    for (size_t i = 0; i < ranges.splitters.count; i++)
        ranges.prefixes[i] = record_prefix(ranges.splitters.records[i]);
    TRY(shuffle(cluster, (Shuffle){rows, SPOOL_CONSUME, route_by_range, &ranges, sorter_add, sorter}));
    key_list_free(&cluster->env, &ranges.splitters);
    env_free(&cluster->env, ranges.prefixes);
    cluster_enter(cluster, before);
    return sorter_finish(sorter);
}
