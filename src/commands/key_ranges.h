/* The reducers' ranges of keys.
 *
 * What a reducer is given can show in the result, so the ranges must not depend on the ranks, as those of
 * exchange/sample.h do. They come from a sample at fixed places in the mappers' output as a whole, whichever
 * rank holds it and however the input was cut.
 */
#pragma once

#include "commands/keyed_lines.h"
#include "exchange/cluster.h"

/* Records of one block that follow each other in a spool. */
typedef struct {
    uint64_t block, bytes;
} Stretch;

/* Local. Notes that so many bytes of a block's records were added to the spool that `stretches` describes. */
bool stretches_add(Env *env, Buffer *stretches, uint64_t block, uint64_t bytes);

/* Valid when zeroed but for the first two fields. */
typedef struct {
    size_t count;
    size_t partition_fields; /* keys that share so many fields are in one range; 0 for whole keys */

    Buffer bytes;
    const char **bounds; /* by range: its least key, as a field. The first range has none. */
    uint64_t *prefixes;  /* of those */
} KeyRanges;

/* Collective. Finds ranges of about equal bytes. Some are empty if there are few keys. */
bool key_ranges_choose(KeyRanges *ranges, Cluster *cluster, Spool *records, const Buffer *stretches);

static inline size_t key_range_of(const KeyRanges *ranges, const char *record) {
    uint64_t prefix = record_prefix(record);
    size_t range = 0;
    for (size_t count = ranges->count; count > 1; count -= count / 2) {
        size_t probe = range + count / 2;
        bool is_from = LIKELY(prefix != ranges->prefixes[probe])
                           ? prefix > ranges->prefixes[probe]
                           : records_compare(record, ranges->bounds[probe], 1) >= 0;
        range += -(size_t)is_from & count / 2;
    }
    return range;
}
