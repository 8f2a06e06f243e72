/* Makes BGZF blocks with ISA-L, and Zstandard frames. */
#include "io/output/compress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "io/stream/bgzf.h"

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
} Deflater;

static bool append_block(Env *env, Deflater *deflater, const char *bytes, size_t size, Buffer *out) {
    char *block = out->data + out->size;
    struct isal_zstream *stream = &deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf = deflater->tables;
    stream->level_buf_size = sizeof deflater->tables;
    stream->gzip_flag = IGZIP_GZIP_NO_HDR;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (uint32_t)size;
    stream->next_out = (uint8_t *)block + BGZF_HEADER_BYTES;
    stream->avail_out = BGZF_BLOCK_BYTES - BGZF_HEADER_BYTES;
    int status = isal_deflate_stateless(stream);
    if (status != COMP_OK) return env_fail(env, "cannot compress with gzip: error %d", status);
    uint16_t last = (uint16_t)(BGZF_BLOCK_BYTES - 1 - stream->avail_out);
    memcpy(block, BGZF_HEADER, BGZF_SIZE_AT);
    memcpy(block + BGZF_SIZE_AT, &last, sizeof last);
    out->size += last + 1U;
    return true;
}

static bool compress_gzip(Env *env, Compressor *compressor, const char *bytes, size_t size) {
    static const char last_block[] = BGZF_HEADER "\x1b\0\x03\0\0\0\0\0\0\0\0\0";
    Buffer *out = &compressor->member;
    if (!size) return buffer_append(env, out, last_block, sizeof last_block - 1);
    if (!compressor->state) TRY(compressor->state = env_alloc(env, sizeof(Deflater)));
    TRY(buffer_reserve(env, out, (size / BGZF_TEXT_BYTES + 1) * BGZF_BLOCK_BYTES));
    for (size_t done = 0; done < size; done += BGZF_TEXT_BYTES)
        TRY(append_block(env, compressor->state, bytes + done, min_size(size - done, BGZF_TEXT_BYTES), out));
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
