#include "io/stream/stream.h"

#include <assert.h>
#include <string.h>

static void free_state(Stream *stream) {
    if (stream->state && stream->decoder->free) stream->decoder->free(stream);
    env_free(stream->env, stream->state);
    stream->state = nullptr;
}

bool stream_open(Stream *stream, const Decoder *decoder) {
    if (stream->decoder != decoder) free_state(stream);
    stream->decoder = decoder;
    stream->member = nullptr;
    stream->length = 0;
    if (!stream->state) TRY(stream->state = env_alloc(stream->env, decoder->state_size));
    if (!stream->buffer) TRY(stream->buffer = env_alloc(stream->env, STREAM_BUFFER_BYTES + HEAD_BYTES));
    stream_seek(stream, 0);
    if (decoder->open) return decoder->open(stream);
    return true;
}

void stream_close(Stream *stream) {
    if (stream->state && stream->decoder->close) stream->decoder->close(stream);
}

void stream_free(Stream *stream) {
    stream_close(stream);
    free_state(stream);
    env_free(stream->env, stream->buffer);
    stream->buffer = nullptr;
}

static bool decode(Stream *stream, char *out, size_t size, size_t *got) {
    assert(size >= HEAD_BYTES);
    *got = 0;
    if (!stream->ended) TRY(stream->decoder->read(stream, out, size, got));
    assert(*got <= size);
    stream->position += *got;
    stream->ended = !*got;
    return true;
}

bool stream_need(Stream *stream, size_t size) {
    assert(size <= STREAM_BUFFER_BYTES);
    if (stream->size >= size) return true;
    stream->bytes = memmove(stream->buffer, stream->bytes, stream->size);
    for (size_t got; stream->size < size && !stream->ended; stream->size += got)
        TRY(decode(stream, stream->buffer + stream->size, max_size(size - stream->size, HEAD_BYTES), &got));
    return true;
}

bool stream_refill(Stream *stream) {
    if (stream->size) return true;
    return stream_need(stream, STREAM_BUFFER_BYTES);
}

bool stream_head(Stream *stream, Head *head) {
    TRY(stream_need(stream, HEAD_BYTES));
    *head = (Head){stream->bytes, min_size(stream->size, HEAD_BYTES)};
    return true;
}

static bool read_some(Stream *stream, char *out, size_t size, size_t *got) {
    if (!stream->size && size >= HEAD_BYTES) return decode(stream, out, size, got);
    TRY(stream_need(stream, 1));
    *got = min_size(size, stream->size);
    memcpy(out, stream->bytes, *got);
    stream_skip(stream, *got);
    return true;
}

bool stream_read(Stream *stream, char *out, size_t size, size_t *got) {
    *got = 0;
    for (size_t step = 1; step && *got < size; *got += step)
        TRY(read_some(stream, out + *got, size - *got, &step));
    return true;
}

void stream_seek(Stream *stream, uint64_t offset) {
    stream->position = offset;
    stream->bytes = stream->buffer;
    stream->size = 0;
    stream->ended = false;
}

bool stream_damaged(const Stream *stream, const char *cause) {
    return env_fail(stream->env, "cannot read %s as %s data: %s", stream->path, stream->format, cause);
}

/* A decompressor's window may use the budget's share for a stage's source, and what table_open() reserved for
 * a long window at the start of a file. The advice is large enough even if nothing was reserved. */
bool stream_check_window(Stream *stream) {
    Env *env = stream->env;
    Head head;
    TRY(stream_head(stream->below, &head));
    uint64_t window = head_window(head);
    if (window <= max_size(USUAL_WINDOW, env_share(env) + env->memory_reserved)) return true;
    size_t mebibytes = (window - 1) / MIB + 1;
    env_record(env, MPJOIN_FAILED, "%s: its %s window of %zu MiB does not fit in --memory", stream->path,
               stream->format, mebibytes);
    env_hint(env, "Pass --memory %zuM, or decompress the file first.", mebibytes * 5);
    return false;
}
