#include "local/key_cache.h"

#include "local/batch.h"
#include "simd/select.h"
#include "simd/unpack.h"

#define UNKNOWN_ID (NO_ROW - 1)

enum { MOST_KEYS = 4, MOST_COMBINATIONS = 1 << 16, ROWS_PER_COMBINATION = 4, COMBINATIONS_PER_ROW = 2 };

struct KeyCache {
    Env *env;
    Exprs keys;
    KeyFinder *find, *peek;
    void *context;
    struct {
        const Dictionary *dictionary;
        uint64_t version;
    } sources[MOST_KEYS];
    uint64_t rows;  /* since they changed */
    bool is_filled; /* with all that was known by then */
    size_t met;     /* combinations that have been looked up and found since then, roughly */
    Buffer known;   /* an id for each combination of their codes */
    Batch *entries; /* combinations as rows; made when it is first needed */
    uint32_t combined[BATCH_ROWS + CODE_PADDING];
    uint32_t picks[BATCH_ROWS], found[BATCH_ROWS];
    Selection selection;
};

KeyCache *key_cache_new(Env *env, const Exprs *keys, KeyFinder *find, KeyFinder *peek, void *context) {
    KeyCache *cache = env_alloc_sparse(env, sizeof *cache);
    if (!cache) return nullptr;
    cache->env = env;
    cache->keys = *keys;
    cache->find = find;
    cache->peek = peek;
    cache->context = context;
    return cache;
}

void key_cache_forget(KeyCache *cache) {
    cache->sources[0].dictionary = nullptr;
}

/* Counts the combinations of codes. That stays 0 unless all keys have codes, and many rows will share each.
 */
static bool get_codes(const KeyCache *cache, Frame *frame, Codes *keys, size_t *combinations) {
    *combinations = 0;
    if (!cache->keys.count || cache->keys.count > MOST_KEYS) return true;
    size_t product = 1;
    for (size_t k = 0; k < cache->keys.count; k++) {
        TRY(frame_get_codes(frame, cache->keys.items[k], &keys[k]));
        const Dictionary *dictionary = keys[k].dictionary;
        if (!dictionary) return true;
        product *= dictionary->count;
        if (product > min_size(MOST_COMBINATIONS, dictionary->rows / ROWS_PER_COMBINATION)) return true;
    }
    *combinations = product;
    return true;
}

static void follow_dictionaries(KeyCache *cache, const Codes *keys) {
    for (size_t k = 0; k < cache->keys.count; k++) {
        const Dictionary *dictionary = keys[k].dictionary;
        if (cache->sources[k].dictionary == dictionary && cache->sources[k].version == dictionary->version)
            continue;
        cache->sources[k].dictionary = dictionary;
        cache->sources[k].version = dictionary->version;
        cache->rows = 0;
        cache->is_filled = false;
    }
}

/* Starts a frame of the keys that so many combinations stand for. The last key's code changes fastest. */
static Frame *read_combinations(KeyCache *cache, const Codes *keys, size_t first, size_t count) {
    Frame *frame = batch_begin(cache->entries, count);
    if (cache->keys.count == 1) {
        dictionary_read(cache->env, keys->dictionary, first, count, cache->entries->columns);
        return frame;
    }
    for (size_t k = cache->keys.count, run = 1; k-- > 0; run *= keys[k].dictionary->count) {
        size_t size = keys[k].dictionary->count, code = first / run % size, left = run - first % run;
        for (size_t i = 0; i < count + CODE_PADDING; i++) {
            cache->combined[i] = (uint32_t)code;
            if (--left) continue;
            left = run;
            code = code + 1 < size ? code + 1 : 0;
        }
        codes_decode(cache->env, (Codes){keys[k].dictionary, cache->combined}, count,
                     &cache->entries->columns[k]);
    }
    return frame;
}

static bool peek_at_combinations(KeyCache *cache, const Codes *keys, size_t first, size_t count) {
    TRY(cache->peek(cache->context, read_combinations(cache, keys, first, count), cache->found));
    uint32_t *known = (uint32_t *)cache->known.data + first,
             absent = cache->peek == cache->find ? NO_ROW : UNKNOWN_ID;
    size_t present = 0;
    for (size_t i = 0; i < count; i++) {
        known[i] = cache->found[i] == NO_ROW ? absent : cache->found[i];
        present += cache->found[i] != NO_ROW;
    }
    cache->met += present;
    return true;
}

/* Keys are cheaper to find in whole batches than as the rows bring them, if most combinations occur. Those of
 * the last dictionaries tell. */
static bool fill(KeyCache *cache, Evaluator *evaluator, const Codes *keys, size_t combinations) {
    TRY(buffer_reserve(cache->env, &cache->known, combinations * sizeof(uint32_t)));
    bool are_common = cache->keys.count == 1 || 2 * cache->met >= combinations;
    cache->is_filled = true;
    cache->met = 0;
    if (!are_common) {
        unpack_kernels(cache->env)->repeat(UNKNOWN_ID, combinations, (uint32_t *)cache->known.data);
        return true;
    }
    if (!cache->entries) TRY(cache->entries = batch_new(evaluator, &cache->keys, nullptr));
    for (size_t first = 0; first < combinations; first += BATCH_ROWS)
        TRY(peek_at_combinations(cache, keys, first, min_size(BATCH_ROWS, combinations - first)));
    return true;
}

static const uint32_t *combine_codes(KeyCache *cache, const Codes *keys, size_t count) {
    const uint32_t *codes = keys[0].codes;
    for (size_t k = 1; k < cache->keys.count; k++) {
        unpack_kernels(cache->env)
            ->combine_codes(codes, (uint32_t)keys[k].dictionary->count, keys[k].codes, count,
                            cache->combined);
        codes = cache->combined;
    }
    return codes;
}

static bool find_unknown(KeyCache *cache, Frame *frame, const uint32_t *codes, size_t count, uint32_t *ids) {
    TRY(cache->find(cache->context, frame_select(&cache->selection, frame, cache->picks, count),
                    cache->found));
    uint32_t *known = (uint32_t *)cache->known.data;
    cache->met += count;
    for (size_t i = 0; i < count; i++)
        ids[cache->picks[i]] = known[codes[cache->picks[i]]] = cache->found[i];
    return true;
}

bool key_cache_find(KeyCache *cache, Frame *frame, uint32_t *ids) {
    Codes keys[MOST_KEYS];
    size_t combinations;
    TRY(get_codes(cache, frame, keys, &combinations));
    if (!combinations) return cache->find(cache->context, frame, ids);
    follow_dictionaries(cache, keys);
    cache->rows += frame->count;
    if (cache->rows < combinations / COMBINATIONS_PER_ROW) /* few rows may come this far */
        return cache->find(cache->context, frame, ids);
    if (!cache->is_filled) TRY(fill(cache, frame->evaluator, keys, combinations));
    const UnpackKernels *kernels = unpack_kernels(cache->env);
    const uint32_t *codes = combine_codes(cache, keys, frame->count);
    select_kernels(cache->env)->gather_codes((uint32_t *)cache->known.data, codes, frame->count, ids);
    size_t unknown = kernels->pick_code(ids, frame->count, UNKNOWN_ID, cache->picks);
    if (unknown) TRY(find_unknown(cache, frame, codes, unknown, ids));
    return true;
}
