/* A page is decompressed in one step, unless it is large and spilled and its codec can pause. */
#include "io/parquet/codec.h"

#include <brotli/decode.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

typedef struct {
    Env *env;
    Decompressors *state;
    const PageBuffer *from, *to;
    ByteReader in;
    uint8_t *out, *end;
} Job;

static size_t room_left(const Job *job) {
    return (size_t)(job->end - job->out);
}

static bool takes_steps(const Job *job) {
    return room_left(job) > SPILL_STEP &&
           (page_buffer_is_spilled(job->from) || page_buffer_is_spilled(job->to));
}

/* Returns how many bytes the step may give. */
static size_t begin_step(const Job *job) {
    page_buffer_evict(job->from);
    page_buffer_evict(job->to);
    return takes_steps(job) ? SPILL_STEP : room_left(job);
}

static bool from_snappy(Job job) {
    size_t size = room_left(&job);
    return snappy_uncompress((const char *)job.in.at, bytes_left(&job.in), (char *)job.out, &size) ==
               SNAPPY_OK &&
           size == room_left(&job);
}

static bool from_brotli(Job job) {
    BrotliDecoderState *brotli = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
    if (!brotli) return env_fail(job.env, "out of memory");
    size_t available = bytes_left(&job.in);
    BrotliDecoderResult result;
    do {
        size_t room = begin_step(&job);
        result = BrotliDecoderDecompressStream(brotli, &available, &job.in.at, &room, &job.out, nullptr);
    } while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && room_left(&job));
    BrotliDecoderDestroyInstance(brotli);
    return result == BROTLI_DECODER_RESULT_SUCCESS && !room_left(&job);
}

static bool from_lz4(Job job) {
    int size = (int)room_left(&job);
    return LZ4_decompress_safe((const char *)job.in.at, (char *)job.out, (int)bytes_left(&job.in), size) ==
           size;
}

static uint32_t read_big_endian(ByteReader *in) {
    return __builtin_bswap32((uint32_t)bytes_integer(in, sizeof(uint32_t)));
}

/* Fails unless the block gives 1 to `most` bytes. */
static bool read_hadoop_block(Job *job, size_t most) {
    ByteReader block = bytes_split(&job->in, read_big_endian(&job->in));
    TRY(!job->in.failed);
    begin_step(job);
    int size =
        LZ4_decompress_safe((const char *)block.at, (char *)job->out, (int)bytes_left(&block), (int)most);
    TRY(size > 0);
    job->out += size;
    return true;
}

/* A frame has the size of its output, and then blocks until that is reached, each behind its own size. */
static bool from_hadoop_lz4(Job job) {
    while (bytes_left(&job.in)) {
        size_t size = read_big_endian(&job.in);
        TRY(!job.in.failed && size <= room_left(&job));
        for (const uint8_t *end = job.out + size; job.out < end;)
            TRY(read_hadoop_block(&job, (size_t)(end - job.out)));
    }
    return !room_left(&job);
}

static bool read_gzip_member(Job *job) {
    struct inflate_state *gzip = job->state->gzip;
    isal_inflate_init(gzip);
    gzip->crc_flag = ISAL_GZIP;
    gzip->next_in = (uint8_t *)job->in.at;
    gzip->avail_in = (uint32_t)bytes_left(&job->in);
    while (gzip->block_state != ISAL_BLOCK_FINISH) {
        gzip->next_out = job->out;
        gzip->avail_out = (uint32_t)begin_step(job);
        TRY(isal_inflate(gzip) == ISAL_DECOMP_OK);
        TRY(gzip->next_out > job->out || gzip->block_state == ISAL_BLOCK_FINISH);
        job->out = gzip->next_out;
    }
    job->in.at = gzip->next_in;
    return true;
}

static bool from_gzip(Job job) {
    if (!job.state->gzip) TRY(job.state->gzip = env_alloc(job.env, sizeof *job.state->gzip));
    while (room_left(&job))
        TRY(read_gzip_member(&job));
    return true;
}

static void free_zstd(void *context) {
    ZSTD_freeDCtx(context);
}

static bool from_zstd_in_steps(Job job) {
    ZSTD_inBuffer in = {.src = job.in.at, .size = bytes_left(&job.in)};
    ZSTD_DCtx_reset(job.state->zstd, ZSTD_reset_session_only);
    for (size_t pending = 1; pending || in.pos < in.size;) {
        ZSTD_outBuffer out = {.dst = job.out, .size = begin_step(&job)};
        size_t taken = in.pos;
        pending = ZSTD_decompressStream(job.state->zstd, &out, &in);
        TRY(!ZSTD_isError(pending) && (out.pos || in.pos > taken));
        job.out += out.pos;
    }
    return !room_left(&job);
}

/* One call needs no window, and saves a copy. */
static bool from_zstd(Job job) {
    Decompressors *state = job.state;
    if (!state->zstd) {
        if (!(state->zstd = ZSTD_createDCtx())) return env_fail(job.env, "out of memory");
        TRY(env_defer(job.env, free_zstd, state->zstd));
    }
    size_t size = room_left(&job);
    if (takes_steps(&job)) return from_zstd_in_steps(job);
    return ZSTD_decompressDCtx(state->zstd, job.out, size, job.in.at, bytes_left(&job.in)) == size;
}

bool codec_decompress(Env *env, Decompressors *state, Codec codec, const PageBuffer *from,
                      const PageBuffer *to, size_t skipped) {
    Job job = {.env = env,
               .state = state,
               .from = from,
               .to = to,
               .in = bytes_at(from->data + skipped, from->size - skipped),
               .out = to->data + skipped,
               .end = to->data + to->size};
    if (!room_left(&job)) return true;
    switch (codec) {
    case CODEC_SNAPPY: return from_snappy(job);
    case CODEC_GZIP: return from_gzip(job);
    case CODEC_BROTLI: return from_brotli(job);
    case CODEC_ZSTD: return from_zstd(job);
    case CODEC_LZ4: return from_lz4(job);
    /* Some writers used this number for a bare block. */
    case CODEC_HADOOP_LZ4: return from_hadoop_lz4(job) || from_lz4(job);
    default: return false;
    }
}
