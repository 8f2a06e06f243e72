#include "base/hash_index.h"

#include <assert.h>

enum { FEWEST_SLOTS = 16 };

static uint32_t *slot_at(const HashIndex *index, uint64_t hash, size_t probes) {
    return &index->slots[((hash >> 32) + probes) & (index->slot_count - 1)];
}

static void place(HashIndex *index, size_t item) {
    assert(item < index->slot_count / 2); /* so there is an empty slot */
    size_t probes = 0;
    while (*slot_at(index, index->hashes[item], probes))
        probes++;
    *slot_at(index, index->hashes[item], probes) = (uint32_t)item + 1;
}

static bool grow(Env *env, HashIndex *index) {
    size_t slot_count = max_size(2 * index->slot_count, FEWEST_SLOTS);
    uint64_t *hashes = env_resize(env, index->hashes, slot_count / 2 * sizeof *hashes);
    TRY(hashes);
    index->hashes = hashes;
    uint32_t *slots = env_alloc(env, slot_count * sizeof *slots);
    TRY(slots);
    env_free(env, index->slots);
    index->slots = slots;
    index->slot_count = slot_count;
    for (size_t item = 0; item < index->count; item++)
        place(index, item);
    return true;
}

bool hash_index_add(Env *env, HashIndex *index, uint64_t hash) {
    if (index->count == index->slot_count / 2) TRY(grow(env, index));
    index->hashes[index->count] = hash;
    place(index, index->count++);
    return true;
}

bool hash_search_next(HashSearch *search) {
    const HashIndex *index = search->index;
    if (!index->count) return false;
    for (uint32_t slot; (slot = *slot_at(index, search->hash, search->probes++));) {
        search->item = slot - 1;
        if (index->hashes[search->item] == search->hash) return true;
    }
    return false;
}
