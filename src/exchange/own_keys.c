#include "exchange/own_keys.h"

#include "simd/encode.h"

enum { KEYS_PER_RANGE = 16, FEWEST_RANGES = 64, MOST_RANGES = 1 << 16 };

/* What the ranks agree on by taking the greatest of each. */
enum { IS_UNSUITED, KEY_COUNT, INVERTED_LOW, END, FACTS };

static void describe_table(const KeyTable *table, uint64_t facts[static FACTS]) {
    facts[IS_UNSUITED] = !table || (table->index.count && !keytable_is_dense(table));
    if (facts[IS_UNSUITED] || !table->index.count) return;
    IntRange range = encode_kernels(table->env)->int_range(keytable_numbers(table), table->index.count);
    facts[KEY_COUNT] = table->index.count;
    facts[INVERTED_LOW] = ~(uint64_t)range.least;
    facts[END] = (uint64_t)range.greatest + 1;
}

bool own_keys_find(Cluster *cluster, const KeyTable *table, OwnKeys *own) {
    uint64_t facts[FACTS] = {};
    describe_table(table, facts);
    TRY(comm_reduce(&cluster->comm, REDUCE_MAX, facts, FACTS));
    *own = (OwnKeys){};
    size_t most_ranges = min_size(facts[KEY_COUNT] / KEYS_PER_RANGE, MOST_RANGES);
    if (facts[IS_UNSUITED] || most_ranges < FEWEST_RANGES) return true;

    uint64_t span = facts[END] - ~facts[INVERTED_LOW];
    own->low = (int64_t)~facts[INVERTED_LOW];
    own->shift = bit_length(span / most_ranges);
    size_t ranges = (span >> own->shift) + 1,
           words = (ranges + 1) / 2; /* two counts are summed as one word */
    TRY(own->holders = env_alloc(&cluster->env, words * sizeof(uint64_t)));
    const int64_t *keys = keytable_numbers(table);
    for (size_t i = 0; i < table->index.count; i++)
        own->holders[own_keys_range(*own, keys[i])] = 1;
    return comm_reduce(&cluster->comm, REDUCE_SUM, (uint64_t *)own->holders, words);
}
