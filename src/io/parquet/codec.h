/* Decompressing pages. */
#pragma once

#include "io/columnar/bytes.h"
#include "io/parquet/format.h"
#include "io/parquet/page_buffer.h"

/* Valid when zeroed. It must live until its Env closes. */
typedef struct {
    struct ZSTD_DCtx_s *zstd;
    struct inflate_state *gzip;
} Decompressors;

/* Whether `from` gives exactly the size of `to`, both after their first `skipped` bytes. The sizes are below
 * 2^31. The Env fails only for want of memory. */
bool codec_decompress(Env *env, Decompressors *state, Codec codec, const PageBuffer *from,
                      const PageBuffer *to, size_t skipped);
