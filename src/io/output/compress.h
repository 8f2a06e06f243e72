/* Compression in independent members, which stay one valid file however they are strung together. */
#pragma once

#include "base/buffer.h"
#include "io/source.h"

/* Valid when zeroed but for `compression`. */
typedef struct {
    Compression compression;
    void *state;
    Buffer member;
} Compressor;

/* Replaces `member`. */
bool compress_member(Env *env, Compressor *compressor, const char *bytes, size_t size);
