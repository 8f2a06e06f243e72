#include "engine/order.h"

#include "engine/sample.h"
#include "engine/shuffle.h"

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

bool order_records(Run *run, Spool *rows, size_t together, Sorter *sorter) {
    Ranges ranges = {.keys = together};
    Phase before = run_enter(run, PHASE_SHUFFLE);
    TRY(sample_splitters(run, rows, together, &ranges.splitters));
    TRY(ranges.prefixes = env_alloc(&run->env, ranges.splitters.count * sizeof *ranges.prefixes));
    for (size_t i = 0; i < ranges.splitters.count; i++)
        ranges.prefixes[i] = record_prefix(ranges.splitters.records[i]);
    TRY(shuffle(run, (Shuffle){rows, SPOOL_CONSUME, route_by_range, &ranges, sorter_add, sorter}));
    key_list_free(&run->env, &ranges.splitters);
    env_free(&run->env, ranges.prefixes);
    run_enter(run, before);
    return sorter_finish(sorter);
}

bool order_and_push(Run *run, Spooler *spooler, size_t keys, Operator *next) {
    Sorter sorter = {.store = &run->store, .keys = keys};
    Values rest = {spooler->values.items + keys, spooler->values.count - keys};
    Batch *batch = batch_new(&run->evaluator, &rest, next);
    Records records;
    TRY(batch && order_records(run, &spooler->rows, keys, &sorter));
    do
        TRY(sorter_read(&sorter, &records) && batch_push_records(batch, &records, keys));
    while (records.count);
    batch_free(batch);
    return true;
}
