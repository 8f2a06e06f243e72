/* The compressions whose speed matters: gzip and zlib by ISA-L, and zstd. A file is any number of frames. */
#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <string.h>
#include <zstd.h>

#include "io/stream/bgzf.h"
#include "io/stream/stream.h"

typedef struct {
    bool in_frame;
    ZSTD_DCtx *zstd;
    bool in_header, is_bgzf; /* the latest member */
    struct isal_gzip_header header;
    struct inflate_state inflate;
} Frames;

/* Decodes some of the buffer below, and sets `in_frame`. */
typedef bool StepFn(Stream *stream, char *out, size_t size, size_t *got);

static bool open_frames(Stream *stream) {
    Frames *frames = stream->state;
    frames->in_frame = frames->is_bgzf = false;
    return true;
}

static bool read_frames(Stream *stream, StepFn *step, char *out, size_t size, size_t *got) {
    const Frames *frames = stream->state;
    while (!*got) {
        TRY(stream_refill(stream->below));
        bool starved = !stream->below->size;
        if (starved && !frames->in_frame) break;
        TRY(step(stream, out, size, got));
        if (starved && frames->in_frame && !*got) return stream_damaged(stream, "it is cut short");
    }
    return true;
}

/* Tape tools may pad a file with zeros. False if the buffer holds no more than those. */
static bool begin_member(Stream *stream) {
    Frames *frames = stream->state;
    Stream *below = stream->below;
    while (below->size && stream_offset(below) && !*below->bytes)
        stream_skip(below, 1);
    if (!below->size) return false;
    isal_inflate_init(&frames->inflate);
    isal_gzip_header_init(&frames->header);
    frames->in_header = stream->decoder == &gzip_decoder;
    frames->inflate.crc_flag = frames->in_header ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB;
    return true;
}

static bool step_inflate(Stream *stream, char *out, size_t size, size_t *got) {
    Frames *frames = stream->state;
    Stream *below = stream->below;
    if (!frames->in_frame) {
        if (!begin_member(stream)) return true;
        TRY(stream_need(below, BGZF_HEADER_BYTES));
        frames->is_bgzf = below->size >= BGZF_HEADER_BYTES && is_bgzf_header(below->bytes);
    }
    struct inflate_state *state = &frames->inflate;
    state->next_in = (uint8_t *)below->bytes;
    state->avail_in = (uint32_t)below->size;
    state->next_out = (uint8_t *)out;
    state->avail_out = (uint32_t)size;
    int result = frames->in_header ? isal_read_gzip_header(state, &frames->header) : isal_inflate(state);
    if (result < 0)
        return stream_damaged(stream, frames->in_header ? "a header is missing" : "it is damaged");
    if (result == ISAL_DECOMP_OK) frames->in_header = false;
    stream_skip(below, below->size - state->avail_in);
    *got = size - state->avail_out;
    frames->in_frame = state->block_state != ISAL_BLOCK_FINISH;
    return true;
}

/* BGZF ends with an empty block. A writer that is killed mostly leaves whole blocks, which are sound gzip. */
static bool read_inflated(Stream *stream, char *out, size_t size, size_t *got) {
    const Frames *frames = stream->state;
    TRY(read_frames(stream, step_inflate, out, size, got));
    if (*got || !frames->is_bgzf || !frames->inflate.total_out) return true;
    stream_damaged(stream, "it is cut short, for BGZF's end marker is missing");
    env_hint(stream->env, "If the file is whole, pipe it in through zcat.");
    return false;
}

static bool open_zstd(Stream *stream) {
    Frames *frames = stream->state;
    if (!frames->zstd) frames->zstd = ZSTD_createDCtx();
    if (!frames->zstd) return stream_damaged(stream, strerror(ENOMEM));
    ZSTD_DCtx_reset(frames->zstd, ZSTD_reset_session_only);
    /* The budget limits the window, in place of the library's 128 MiB. */
    ZSTD_DCtx_setParameter(frames->zstd, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return open_frames(stream);
}

static bool step_zstd(Stream *stream, char *out, size_t size, size_t *got) {
    Frames *frames = stream->state;
    if (!frames->in_frame) TRY(stream_check_window(stream));
    ZSTD_inBuffer input = {stream->below->bytes, stream->below->size, 0};
    ZSTD_outBuffer output = {out, size, 0};
    size_t result = ZSTD_decompressStream(frames->zstd, &output, &input);
    if (ZSTD_isError(result)) return stream_damaged(stream, ZSTD_getErrorName(result));
    stream_skip(stream->below, input.pos);
    *got = output.pos;
    frames->in_frame = result != 0;
    return true;
}

static bool read_zstd(Stream *stream, char *out, size_t size, size_t *got) {
    return read_frames(stream, step_zstd, out, size, got);
}

static void free_zstd(Stream *stream) {
    ZSTD_freeDCtx(((Frames *)stream->state)->zstd);
}

const Decoder gzip_decoder = {sizeof(Frames), .open = open_frames, .read = read_inflated};
const Decoder zlib_decoder = {sizeof(Frames), .open = open_frames, .read = read_inflated};
const Decoder zstd_decoder = {sizeof(Frames), .open = open_zstd, .read = read_zstd, .free = free_zstd};
