/* Bytes that are read in order, through layers: a file, perhaps gzip above it, tar above that, and an
 * encoding on top. Each layer has a buffer, so that the next one can be chosen by its first bytes. */
#pragma once

#include <assert.h>

#include "io/stream/signature.h"

enum { STREAM_BUFFER_BYTES = 128 * 1024 };

/* A window of this size is always accepted, as one of the buffers. It is zstd's at level 19, and xz's usual.
 */
#define USUAL_WINDOW (8 * MIB)

typedef struct Stream Stream;

typedef struct {
    size_t state_size;
    bool (*open)(Stream *stream); /* optional; the state is zeroed, or as `close` left it */
    /* `size` is at least HEAD_BYTES. Gives no bytes only at the end. */
    bool (*read)(Stream *stream, char *out, size_t size, size_t *got);
    void (*close)(Stream *stream); /* optional; may be called twice, or after a failed `open` */
    void (*free)(Stream *stream);  /* optional; for what is kept from one file to the next */
} Decoder;

struct Stream {
    Env *env;
    const char *path;   /* of the file, for messages */
    const char *format; /* what this layer decodes: "gzip", "zip", "latin1" */
    const char *member; /* of an archive: the name of the file that is read */
    const Decoder *decoder;
    void *state;
    Stream *below;

    uint64_t position; /* past the last byte that the decoder gave */
    uint64_t length;   /* of a regular file, which alone can seek; otherwise 0 */
    bool ended;        /* the decoder has no more */
    char *buffer;
    const char *bytes; /* the unread part of the buffer */
    size_t size;
};

extern const Decoder gzip_decoder, zlib_decoder, zstd_decoder, compression_decoder, archive_decoder;

/* `env`, `path`, `format` and `below` must be set. The buffer and the state of an earlier file are reused. */
bool stream_open(Stream *stream, const Decoder *decoder);
void stream_close(Stream *stream);
void stream_free(Stream *stream);

/* Reads until so many bytes are in the buffer, or there are no more. At most STREAM_BUFFER_BYTES. */
bool stream_need(Stream *stream, size_t size);
/* Fills the buffer if it is empty. */
bool stream_refill(Stream *stream);
bool stream_head(Stream *stream, Head *head);
/* Gives fewer than `size` bytes only at the end. */
bool stream_read(Stream *stream, char *out, size_t size, size_t *got);
void stream_seek(Stream *stream, uint64_t offset);

static inline void stream_skip(Stream *stream, size_t size) {
    assert(size <= stream->size);
    stream->bytes += size;
    stream->size -= size;
}

static inline uint64_t stream_offset(const Stream *stream) {
    return stream->position - stream->size;
}

/* Fails, with what is wrong with the data that this layer decodes. */
bool stream_damaged(const Stream *stream, const char *cause);
/* Fails unless the budget has room for the window of the compressed data that comes next below. */
bool stream_check_window(Stream *stream);
