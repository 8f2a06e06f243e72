#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const char *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}
