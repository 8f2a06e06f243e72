#include "local/direct_index.h"

/* The span that each row pays for, and the span that any table may have. */
enum { DENSE_PER_ROW = 3, DENSE_EXTRA = 1024, SPARSE_PER_ROW = 256, SPARSE_EXTRA = 1 << 14 };

static bool is_dense(uint64_t span, size_t rows) {
    return span <= DENSE_PER_ROW * rows + DENSE_EXTRA;
}

static size_t word_count(uint64_t span, size_t rows) {
    return is_dense(span, rows) ? 0 : span / RANKED_BITS + 1;
}

static size_t place_count(uint64_t span, size_t rows) {
    return is_dense(span, rows) ? span : rows;
}

bool direct_index_suits(uint64_t span, size_t rows) {
    return span && span <= SPARSE_PER_ROW * rows + SPARSE_EXTRA;
}

size_t direct_index_bytes(uint64_t span, size_t rows) {
    return word_count(span, rows) * sizeof(uint64_t) + (place_count(span, rows) + 1) * sizeof(uint32_t);
}

DirectIndex direct_index_place(void *memory, int64_t low, uint64_t span, size_t rows) {
    size_t words = word_count(span, rows);
    return (DirectIndex){.keys = {.words = words ? memory : nullptr, .low = low, .span = span, .factor = 1},
                         .heads = (uint32_t *)((uint64_t *)memory + words),
                         .places = place_count(span, rows)};
}

/* Outside the heads for a key that no row has. */
static void find_places(const Env *env, const DirectIndex *index, const int64_t *keys, size_t count,
                        int64_t *places) {
    if (index->keys.words) {
        bitmap_kernels(env)->rank_members(&index->keys, keys, count, places);
        return;
    }
    for (size_t i = 0; i < count; i++)
        places[i] = (int64_t)((uint64_t)keys[i] - (uint64_t)index->keys.low);
}

void direct_index_prepare(const DirectIndex *index, KeySource source) {
    const Bitmap bitmap = index->keys;
    if (!bitmap.words) return;
    size_t words = bitmap.span / RANKED_BITS + 1;
    memset(bitmap.words, 0, words * sizeof *bitmap.words);
    for (size_t first = 0; first < source.rows; first += BATCH_ROWS) {
        size_t count = min_size(source.rows - first, BATCH_ROWS);
        const int64_t *keys = source.read(source.context, first, count);
        for (size_t i = 0; i < count; i++) {
            uint64_t place = (uint64_t)keys[i] - (uint64_t)bitmap.low;
            if (place < bitmap.span) bitmap.words[place / RANKED_BITS] |= 1ull << place % RANKED_BITS;
        }
    }
    for (uint64_t i = 0, before = 0; i < words; i++) {
        uint64_t word = bitmap.words[i];
        bitmap.words[i] = word | before << RANKED_BITS;
        before += (uint64_t)__builtin_popcountll(word);
    }
}

static bool are_in_place(const Env *env, const DirectIndex *index, KeySource keys) {
    uint64_t differences = 0;
    for (size_t first = 0; first < keys.rows && !differences; first += BATCH_ROWS) {
        size_t count = min_size(keys.rows - first, BATCH_ROWS);
        int64_t places[BATCH_ROWS + BATCH_PADDING];
        find_places(env, index, keys.read(keys.context, first, count), count, places);
        for (size_t i = 0; i < count; i++)
            differences |= (uint64_t)places[i] ^ (first + i);
    }
    return !differences;
}

/* Backwards, so that each new link goes in front. Returns whether there was one. */
static bool link_rows(const DirectIndex *index, Builder builder, const int64_t *places, size_t first,
                      size_t count, uint32_t *next) {
    size_t low = builder_first(builder, index->places), span = builder_end(builder, index->places) - low;
    uint32_t rows[BATCH_ROWS], *heads = index->heads, all_links = NO_ROW;
    size_t own = 0;
    for (size_t i = count; i-- > 0;) {
        rows[own] = (uint32_t)i;
        own += (uint64_t)places[i] - low < span;
    }
    for (size_t i = 0; i < own; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): so many rows were listed */
        prefetch_remote(heads + places[rows[i]]);
    for (size_t i = 0; i < own; i++) {
        size_t id = first + rows[i];
        all_links &= next[id] = heads[places[rows[i]]] - 1;
        heads[places[rows[i]]] = (uint32_t)id + 1;
    }
    return all_links != NO_ROW;
}

KeyPattern direct_index_build(const Env *env, const DirectIndex *index, Builder builder, KeySource keys,
                              uint32_t *next) {
    if (are_in_place(env, index, keys)) {
        size_t first = builder_first(builder, keys.rows);
        memset(next + first, UINT8_MAX, (builder_end(builder, keys.rows) - first) * sizeof *next);
        return KEYS_ARE_IN_PLACE;
    }
    if (builder.count == 1) memset(index->heads, 0, (index->places + 1) * sizeof *index->heads);
    bool repeat = false;
    for (size_t end = keys.rows, count; end; end -= count) {
        count = min_size(end, BATCH_ROWS);
        int64_t places[BATCH_ROWS + BATCH_PADDING];
        find_places(env, index, keys.read(keys.context, end - count, count), count, places);
        repeat |= link_rows(index, builder, places, end - count, count, next);
    }
    return repeat ? KEYS_REPEAT : KEYS_ARE_UNIQUE;
}

void direct_index_find(const Env *env, const DirectIndex *index, const int64_t *keys, size_t count,
                       uint32_t *ids) {
    int64_t ranks[BATCH_ROWS + BATCH_PADDING];
    bool is_ranked = index->keys.words;
    if (is_ranked) find_places(env, index, keys, count, ranks);
    const int64_t *values = is_ranked ? ranks : keys, low = is_ranked ? 0 : index->keys.low;
    if (index->heads) {
        probe_kernels(env)->shortcut(index->heads, low, index->places, values, count, nullptr, ids);
    } else {
        probe_kernels(env)->places(low, index->places, values, count, ids);
    }
}
