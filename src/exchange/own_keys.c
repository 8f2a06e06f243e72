#include "exchange/own_keys.h"

#include "expr/keys.h"
#include "simd/encode.h"

enum { KEYS_PER_RANGE = 16, FEWEST_RANGES = 64, MOST_RANGES = 1 << 16 };

/* What the ranks agree on by taking the greatest of each. */
enum { IS_UNSUITED, KEY_COUNT, INVERTED_LOW, END, FACTS };

/* One key of a batch of entries from `first` on, as keys_as_wholes() gives it. `room` is padded. */
static const int64_t *read_wholes(const KeyTable *table, size_t key, size_t first, size_t count,
                                  int64_t *room) {
    if (keytable_is_dense(table)) return keytable_numbers(table) + first;
    Cell cells[BATCH_ROWS + BATCH_PADDING];
    for (size_t i = 0; i < count; i++)
        cells[i] = keytable_key(table, (uint32_t)(first + i), key);
    keys_as_wholes(table->env, type_is_text(table->keys.items[key]->type), cells, count, room);
    return room;
}

static void describe_table(const KeyTable *table, size_t key, uint64_t facts[static FACTS]) {
    int64_t room[BATCH_ROWS + BATCH_PADDING];
    facts[IS_UNSUITED] = !table;
    for (size_t first = 0; !facts[IS_UNSUITED] && first < table->index.count; first += BATCH_ROWS) {
        size_t count = min_size(table->index.count - first, BATCH_ROWS);
        IntRange range =
            encode_kernels(table->env)->int_range(read_wholes(table, key, first, count, room), count);
        facts[IS_UNSUITED] = range.least < 0;
        facts[KEY_COUNT] += count;
        facts[INVERTED_LOW] = max_size(facts[INVERTED_LOW], ~(uint64_t)range.least);
        facts[END] = max_size(facts[END], (uint64_t)range.greatest + 1);
    }
}

static void mark_ranges(const KeyTable *table, size_t key, OwnKeys own) {
    int64_t room[BATCH_ROWS + BATCH_PADDING];
    for (size_t first = 0; first < table->index.count; first += BATCH_ROWS) {
        size_t count = min_size(table->index.count - first, BATCH_ROWS);
        const int64_t *keys = read_wholes(table, key, first, count, room);
        for (size_t i = 0; i < count; i++)
            own.holders[own_keys_range(own, keys[i])] = 1;
    }
}

bool own_keys_find(Cluster *cluster, const KeyTable *table, size_t key, OwnKeys *own) {
    uint64_t facts[FACTS] = {};
    describe_table(table, key, facts);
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
    mark_ranges(table, key, *own);
    return comm_reduce(&cluster->comm, REDUCE_SUM, (uint64_t *)own->holders, words);
}
