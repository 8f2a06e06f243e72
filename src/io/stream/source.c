/* Reads files at an offset, and streams in order. Whatever ends before it should is an error. */
#include "io/stream/source.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "io/files/changes.h"
#include "io/stream/bgzf.h"
#include "io/stream/encoding.h"
#include "io/stream/seek_table.h"
#include "io/stream/transcode.h"
#include "io/view.h"

enum { MOST_LAYERS = 6, POLL_TIMEOUT_MS = 200 };

struct Source {
    Env *env;
    const TableFile *file;
    int descriptor;
    View view;
    Stream layers[MOST_LAYERS]; /* the first is the file */
    size_t depth;
};

static void close_file(Source *source) {
    while (source->depth)
        stream_close(&source->layers[--source->depth]);
    view_close(&source->view);
    if (source->descriptor >= 0) close(source->descriptor);
    source->descriptor = -1;
}

void source_close(Source *source) {
    close_file(source);
    for (size_t i = 0; i < MOST_LAYERS; i++)
        stream_free(&source->layers[i]);
}

static void release(void *source) {
    source_close(source);
}

Source *source_new(Env *env) {
    Source *source = env_alloc(env, sizeof *source);
    if (!source) return nullptr;
    *source = (Source){.env = env, .descriptor = -1};
    return env_defer(env, release, source) ? source : nullptr;
}

static bool cannot_read(const Source *source, const char *cause) {
    return env_fail(source->env, "cannot read %s: %s", source->file->path, cause);
}

/* Reads no further than the size that was listed, so that all ranks see the same file. */
static bool read_file(const Source *source, uint64_t offset, char *out, size_t size, size_t *got) {
    size = offset < source->file->bytes ? min_size(size, source->file->bytes - offset) : 0;
    for (*got = 0; *got < size;) {
        ssize_t count = pread(source->descriptor, out + *got, size - *got, (off_t)(offset + *got));
        if (count == 0) return file_changed(source->env, source->file, "shrank");
        if (count < 0 && errno != EINTR) return cannot_read(source, strerror(errno));
        if (count > 0) *got += (size_t)count;
    }
    return true;
}

/* Polls with a short timeout, so that a silent writer cannot keep the job from being cancelled. */
static bool read_pipe(const Source *source, char *out, size_t size, size_t *got) {
    for (;;) {
        TRY(env_proceed(source->env));
        int ready = poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, POLL_TIMEOUT_MS);
        if (!ready) continue;
        ssize_t count = ready < 0 ? -1 : read(source->descriptor, out, size);
        if (count >= 0) {
            *got = (size_t)count;
            return true;
        }
        if (errno != EINTR && errno != EAGAIN) return cannot_read(source, strerror(errno));
    }
}

static bool read_bottom(Stream *stream, char *out, size_t size, size_t *got) {
    const Source *source = *(const Source **)stream->state;
    if (source->file->is_pipe) return read_pipe(source, out, size, got);
    return read_file(source, stream->position, out, size, got);
}

static const Decoder file_decoder = {sizeof(Source *), .read = read_bottom};

static Stream *top_layer(Source *source) {
    assert(source->depth);
    return &source->layers[source->depth - 1];
}

static bool add_layer(Source *source, const Decoder *decoder, const char *format) {
    if (source->depth == MOST_LAYERS) return cannot_read(source, "it is packed too many times over");
    Stream *layer = &source->layers[source->depth++];
    layer->env = source->env;
    layer->path = source->file->path;
    layer->format = format;
    layer->below = layer == source->layers ? nullptr : layer - 1;
    return stream_open(layer, decoder);
}

static const Decoder *decoder_for(const FileKind *kind) {
    switch (kind->content) {
    case CONTENT_GZIP: return &gzip_decoder;
    case CONTENT_ZLIB: return &zlib_decoder;
    case CONTENT_ZSTD: return &zstd_decoder;
    case CONTENT_COMPRESSED: return &compression_decoder;
    case CONTENT_ARCHIVE: return &archive_decoder;
    default: return nullptr;
    }
}

/* Adds layers until the top one gives text, which begins with `head`. */
static bool unpack(Source *source, Head *head) {
    for (const char *name = source->file->path;;) {
        TRY(stream_head(top_layer(source), head));
        const FileKind *kind = kind_of(*head, name);
        if (!kind) return true;
        const Decoder *decoder = decoder_for(kind);
        if (!decoder) return kind_refuse(source->env, source->file->path, kind, source->depth > 1);
        TRY(add_layer(source, decoder, kind->name));
        name = top_layer(source)->member ? top_layer(source)->member : "";
    }
}

bool check_not_json(Env *env, const TableFile *file, Head head, bool packed) {
    const mpjoin_table *spec = file->table->spec;
    if (table_is_plain_text(file->table) || spec->dialect.delimiter || spec->dialect.separator) return true;
    const FileKind *kind = kind_of_json(head);
    if (kind) return kind_refuse(env, file->path, kind, packed);
    return true;
}

static bool open_layers(Source *source) {
    const TableFile *file = source->file;
    TRY(add_layer(source, &file_decoder, nullptr));
    *(Source **)source->layers->state = source;
    source->layers->length = file->bytes;
    Head head;
    const char *encoding;
    TRY(unpack(source, &head));
    bool packed = source->depth > 1;
    TRY(encoding_choose(source->env, file->path, head, file->table->spec->dialect.encoding, &encoding));
    if (encoding)
        TRY(add_layer(source, &encoding_decoder, encoding) && stream_head(top_layer(source), &head));
    return check_not_json(source->env, file, head, packed);
}

bool source_open(Source *source, const TableFile *file) {
    close_file(source);
    source->file = file;
    source->descriptor = strcmp(file->path, "-") ? open(file->path, O_RDONLY | O_CLOEXEC)
                                                 : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (source->descriptor < 0) return cannot_read(source, strerror(errno));
    TRY(file_check_size(source->env, file, source->descriptor));
    if (file->is_stream || file->seek_table) return open_layers(source);
    return true;
}

/* Decodes up to the offset: from the seek point before it, unless the decoder is already on its way. */
static bool seek_text(Source *source, uint64_t offset) {
    Stream *text = top_layer(source);
    SeekPoint point = seek_point_before(source->file->seek_table, offset);
    if (offset < stream_offset(text) || point.in_text > stream_offset(text)) {
        stream_seek(text->below, point.in_file);
        TRY(stream_open(text, text->decoder));
        stream_seek(text, point.in_text);
    }
    while (stream_offset(text) < offset) {
        TRY(stream_refill(text));
        if (!text->size) break;
        stream_skip(text, min_size(text->size, offset - stream_offset(text)));
    }
    return true;
}

bool source_read(Source *source, uint64_t offset, char *out, size_t size, size_t *got) {
    if (!source->depth) return read_file(source, offset, out, size, got);
    if (!source->file->seek_table) return stream_read(top_layer(source), out, size, got);
    TRY(seek_text(source, offset) && stream_read(top_layer(source), out, size, got));
    /* A BGZF block that understates its size shows only at its end, which no other rank would reach. */
    return stream_need(top_layer(source), BGZF_BLOCK_BYTES + 1);
}

const char *source_view(Source *source, uint64_t offset, size_t size) {
    if (source->depth || offset + size >= source->file->bytes) return nullptr;
    return view_bytes(&source->view, source->env, source->descriptor, offset, size);
}

bool source_has_one_layer(const Source *source) {
    return source->depth == 2 && !source->layers[1].member;
}

uint64_t source_consumed(const Source *source) {
    return stream_offset(source->layers);
}

const char *source_name(const Source *source) {
    for (size_t i = source->depth; i--;)
        if (source->layers[i].member) return source->layers[i].member;
    return source->file->path;
}
