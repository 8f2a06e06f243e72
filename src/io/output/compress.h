/* Compression in independent members, which stay one valid file however they are strung together. */
#pragma once

#include "base/buffer.h"

typedef enum { PACK_NONE, PACK_GZIP, PACK_ZSTD } Packing;

/* Valid when zeroed but for `packing`. */
typedef struct {
    Packing packing;
    void *state;
    Buffer member;
} Compressor;

/* Replaces `member`. */
bool compress_member(Env *env, Compressor *compressor, const char *bytes, size_t size);
