#include "exchange/key_list.h"

#include "base/list.h"
#include "exchange/shuffle.h"

bool key_list_add(Env *env, KeyList *list, const char *record) {
    return buffer_append(env, &list->bytes, record, (size_t)(fields_skip(record, list->fields) - record));
}

bool key_list_share(Cluster *cluster, KeyList *list) {
    Env *env = &cluster->env;
    Buffer own = list->bytes;
    list->bytes = (Buffer){};
    TRY(comm_pass(&cluster->comm, own.data, own.size, TO_ALL, &list->bytes));
    buffer_free(env, &own);
    for (size_t at = 0; at < list->bytes.size;) {
        const char *record = list->bytes.data + at;
        TRY(LIST_APPEND(env, list->records, list->count, record));
        at += (size_t)(fields_skip(record, list->fields) - record);
    }
    return true;
}

void key_list_free(Env *env, KeyList *list) {
    buffer_free(env, &list->bytes);
    env_free(env, list->records);
    *list = (KeyList){};
}

typedef struct {
    KeyList splitters;
    uint64_t *prefixes;
} Ranges;

static inline bool is_from(const Ranges *ranges, size_t splitter, uint64_t prefix, const char *record) {
    if (LIKELY(prefix != ranges->prefixes[splitter])) return prefix > ranges->prefixes[splitter];
    return records_compare(record, ranges->splitters.records[splitter], ranges->splitters.fields) >= 0;
}

static size_t route_by_range(void *context, const char *record) {
    const Ranges *ranges = context;
    uint64_t prefix = record_prefix(record);
    size_t rank = 0;
    for (size_t count = ranges->splitters.count + 1; count > 1; count -= count / 2)
        rank += -(size_t)is_from(ranges, rank + count / 2 - 1, prefix, record) & count / 2;
    return rank;
}

bool shuffle_by_range(Cluster *cluster, Spool *rows, const KeyList *splitters, Sorter *sorter) {
    Ranges ranges = {*splitters, env_alloc(&cluster->env, splitters->count * sizeof *ranges.prefixes)};
    TRY(ranges.prefixes);
    for (size_t i = 0; i < splitters->count; i++)
        ranges.prefixes[i] = record_prefix(splitters->records[i]);
    TRY(shuffle(cluster, (Shuffle){rows, SPOOL_CONSUME, route_by_range, &ranges, sorter_add, sorter}));
    env_free(&cluster->env, ranges.prefixes);
    return sorter_finish(sorter);
}
