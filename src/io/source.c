/* Reads files at an offset, and streams in order. Whatever ends before it should is an error. */
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <poll.h>
#include <strings.h>
#include <unistd.h>
#include <zstd.h>

enum { PACKED_BYTES = 128 * 1024, PIPE_PATIENCE_MS = 200 };

typedef struct {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool in_header;
} Gzip;

struct Source {
    Env *env;
    const TableFile *file;
    int descriptor;
    Compression compression;
    uint64_t fetched; /* of a stream */
    bool drained;

    char *packed;
    ZSTD_inBuffer input; /* the part of `packed` that is yet to be decompressed */
    bool in_frame;
    Gzip *gzip;
    ZSTD_DCtx *zstd;
};

static bool ends_with(const char *text, size_t size, const char *ending) {
    size_t length = strlen(ending);
    return size >= length && !strncasecmp(text + size - length, ending, length);
}

bool path_ends_with(const char *path, const char *ending) {
    return ends_with(path, strlen(path), ending);
}

Compression compression_of(const char *path) {
    if (path_ends_with(path, ".gz")) return COMPRESSED_GZIP;
    return path_ends_with(path, ".zst") ? COMPRESSED_ZSTD : UNCOMPRESSED;
}

bool path_has_type(const char *path, const char *ending) {
    size_t size = compression_of(path) == UNCOMPRESSED ? strlen(path) : (size_t)(strrchr(path, '.') - path);
    return ends_with(path, size, ending);
}

static void close_file(Source *source) {
    if (source->descriptor >= 0) close(source->descriptor);
    source->descriptor = -1;
}

static void release(void *resource) {
    Source *source = resource;
    close_file(source);
    ZSTD_freeDCtx(source->zstd);
    source->zstd = NULL;
}

Source *source_new(Env *env) {
    Source *source = env_alloc(env, sizeof *source);
    if (!source) return NULL;
    *source = (Source){.env = env, .descriptor = -1};
    return env_defer(env, release, source) ? source : NULL;
}

void source_close(Source *source) {
    release(source);
    env_free(source->env, source->packed);
    env_free(source->env, source->gzip);
    source->packed = NULL;
    source->gzip = NULL;
}

static bool cannot_read(const Source *source, const char *cause) {
    return env_fail(source->env, "cannot read %s: %s", source->file->path, cause);
}

static bool prepare_decompression(Source *source) {
    if (!source->packed) TRY(source->packed = env_alloc(source->env, PACKED_BYTES));
    source->input = (ZSTD_inBuffer){source->packed, 0, 0};
    source->in_frame = false;
    if (source->compression == COMPRESSED_GZIP) {
        if (!source->gzip) TRY(source->gzip = env_alloc(source->env, sizeof(Gzip)));
        return true;
    }
    if (!source->zstd) source->zstd = ZSTD_createDCtx();
    if (!source->zstd) return cannot_read(source, strerror(ENOMEM));
    ZSTD_DCtx_reset(source->zstd, ZSTD_reset_session_only);
    return true;
}

bool source_open(Source *source, const TableFile *file) {
    close_file(source);
    source->file = file;
    source->compression = compression_of(file->path);
    source->fetched = 0;
    source->drained = false;
    source->descriptor = strcmp(file->path, "-") ? open(file->path, O_RDONLY | O_CLOEXEC)
                                                 : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (source->descriptor < 0) return cannot_read(source, strerror(errno));
    return source->compression == UNCOMPRESSED || prepare_decompression(source);
}

/* Reads no further than the size that was listed, so that all ranks see the same file. */
static bool read_file(Source *source, uint64_t offset, char *out, size_t size, size_t *got) {
    size = offset < source->file->bytes ? min_size(size, source->file->bytes - offset) : 0;
    for (*got = 0; *got < size;) {
        ssize_t count = pread(source->descriptor, out + *got, size - *got, (off_t)(offset + *got));
        if (count == 0) return cannot_read(source, "the file shrank while it was being read");
        if (count < 0 && errno != EINTR) return cannot_read(source, strerror(errno));
        if (count > 0) *got += (size_t)count;
    }
    return true;
}

/* Waits in short spells, so that a silent writer cannot keep the job from being cancelled. */
static bool read_pipe(Source *source, char *out, size_t size, size_t *got) {
    for (*got = 0; *got < size && !source->drained;) {
        TRY(env_proceed(source->env));
        int ready = poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, PIPE_PATIENCE_MS);
        if (!ready) continue;
        ssize_t count = ready < 0 ? -1 : read(source->descriptor, out + *got, size - *got);
        if (count < 0 && errno != EINTR && errno != EAGAIN) return cannot_read(source, strerror(errno));
        if (count > 0) *got += (size_t)count;
        source->drained = count == 0;
    }
    return true;
}

static bool fetch(Source *source, char *out, size_t size, size_t *got) {
    TRY(source->file->is_pipe ? read_pipe(source, out, size, got)
                              : read_file(source, source->fetched, out, size, got));
    source->fetched += *got;
    return true;
}

/* A gzip file is any number of members, and tape tools may pad it with zeros. */
static bool begin_member(Source *source) {
    ZSTD_inBuffer *input = &source->input;
    while (input->pos < input->size && source_consumed(source) && !source->packed[input->pos])
        input->pos++;
    if (input->pos == input->size) return false;
    isal_inflate_init(&source->gzip->state);
    isal_gzip_header_init(&source->gzip->header);
    source->gzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    source->gzip->in_header = true;
    return true;
}

static bool step_gzip(Source *source, ZSTD_outBuffer *output) {
    if (!source->in_frame && !begin_member(source)) return true;
    Gzip *gzip = source->gzip;
    struct inflate_state *state = &gzip->state;
    state->next_in = (uint8_t *)source->packed + source->input.pos;
    state->avail_in = (uint32_t)(source->input.size - source->input.pos);
    state->next_out = (uint8_t *)output->dst + output->pos;
    state->avail_out = (uint32_t)(output->size - output->pos);
    int result = gzip->in_header ? isal_read_gzip_header(state, &gzip->header) : isal_inflate(state);
    if (result < 0) return cannot_read(source, gzip->in_header ? "not gzip data" : "damaged gzip data");
    if (result == ISAL_DECOMP_OK) gzip->in_header = false;
    source->input.pos = source->input.size - state->avail_in;
    output->pos = output->size - state->avail_out;
    source->in_frame = state->block_state != ISAL_BLOCK_FINISH;
    return true;
}

static bool step_zstd(Source *source, ZSTD_outBuffer *output) {
    size_t result = ZSTD_decompressStream(source->zstd, output, &source->input);
    if (ZSTD_isError(result))
        return env_fail(source->env, "cannot read %s as zstd data: %s", source->file->path,
                        ZSTD_getErrorName(result));
    source->in_frame = result != 0;
    return true;
}

static bool decompress(Source *source, ZSTD_outBuffer *output) {
    ZSTD_inBuffer *input = &source->input;
    while (output->pos < output->size) {
        if (input->pos == input->size) {
            input->pos = 0;
            TRY(fetch(source, source->packed, PACKED_BYTES, &input->size));
        }
        if (!input->size && !source->in_frame) break;
        size_t before = output->pos;
        TRY(source->compression == COMPRESSED_GZIP ? step_gzip(source, output) : step_zstd(source, output));
        if (!input->size && source->in_frame && output->pos == before)
            return cannot_read(source, "the compressed data is cut short");
    }
    return true;
}

bool source_read(Source *source, uint64_t offset, char *out, size_t size, size_t *got) {
    if (!source->file->is_stream) return read_file(source, offset, out, size, got);
    if (source->compression == UNCOMPRESSED) return fetch(source, out, size, got);
    ZSTD_outBuffer output = {out, size, 0};
    TRY(decompress(source, &output));
    *got = output.pos;
    return true;
}

uint64_t source_consumed(const Source *source) {
    return source->fetched - (source->compression ? source->input.size - source->input.pos : 0);
}
