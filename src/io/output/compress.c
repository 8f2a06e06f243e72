/* Makes gzip members with ISA-L, and Zstandard frames. */
#include "io/output/compress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
} Deflater;

static bool compress_gzip(Env *env, Compressor *compressor, const char *bytes, size_t size) {
    if (!compressor->state) TRY(compressor->state = env_alloc(env, sizeof(Deflater)));
    Deflater *deflater = compressor->state;
    size_t bound = size + size / 64 + KIB; /* at worst, stored blocks */
    TRY(buffer_reserve(env, &compressor->member, bound));
    struct isal_zstream *stream = &deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf = deflater->tables;
    stream->level_buf_size = sizeof deflater->tables;
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (uint32_t)size;
    stream->next_out = (uint8_t *)compressor->member.data;
    stream->avail_out = (uint32_t)bound;
    int status = isal_deflate_stateless(stream);
    if (status != COMP_OK) return env_fail(env, "cannot compress with gzip: error %d", status);
    compressor->member.size = bound - stream->avail_out;
    return true;
}

static void free_zstd(void *context) {
    ZSTD_freeCCtx(context);
}

static bool compress_zstd(Env *env, Compressor *compressor, const char *bytes, size_t size) {
    if (!compressor->state) {
        ZSTD_CCtx *context = ZSTD_createCCtx();
        if (!context) return env_fail(env, "cannot compress with zstd: out of memory");
        TRY(env_defer(env, free_zstd, context));
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        compressor->state = context;
    }
    size_t bound = ZSTD_compressBound(size);
    TRY(buffer_reserve(env, &compressor->member, bound));
    size_t packed = ZSTD_compress2(compressor->state, compressor->member.data, bound, bytes, size);
    if (ZSTD_isError(packed))
        return env_fail(env, "cannot compress with zstd: %s", ZSTD_getErrorName(packed));
    compressor->member.size = packed;
    return true;
}

bool compress_member(Env *env, Compressor *compressor, const char *bytes, size_t size) {
    compressor->member.size = 0;
    return (compressor->compression == COMPRESSED_GZIP ? compress_gzip : compress_zstd)(env, compressor,
                                                                                        bytes, size);
}
