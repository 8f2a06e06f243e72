/* Compression in independent members, which stay one valid file however they are strung together. */
#pragma once

#include "base/buffer.h"
#include "io/stream/source.h"

/* Valid when zeroed but for `compression`. */
typedef struct {
    Compression compression;
    void *state;
    Buffer member;
} Compressor;

/* Replaces `member`. A file must end with that of no bytes, by which readers of BGZF know that it is whole.
 */
bool compress_member(Env *env, Compressor *compressor, const char *bytes, size_t size);
