/* Hashing keys. Ranks route rows by it, so it is plain integer code, alike on every processor. */
#pragma once

#include "base/cell.h"

uint64_t hash_bytes(const char *bytes, size_t size);

static inline uint64_t hash_fold(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* `hash` is that of the key's earlier cells, or 0. The high bits are the best. */
static inline uint64_t hash_cell(uint64_t hash, Cell cell) {
    if (UNLIKELY(cell_is_long(cell))) cell.low = hash_bytes(cell_data(&cell), cell_size(cell));
    return hash_fold(cell.low ^ 0x9fb21c651e98df25u, cell.high ^ hash ^ 0xd6e8feb86659fd93u) *
           0x9e3779b97f4a7c15u;
}

/* One of `count` parts. Each level divides keys independently of the others and of a hash table. */
static inline size_t hash_part(uint64_t hash, unsigned level, size_t count) {
    uint64_t mixed = hash_fold(hash + level * 0xa0761d6478bd642fu, 0xe7037ed1a0b428dbu);
    return (size_t)((unsigned __int128)mixed * count >> 64);
}
