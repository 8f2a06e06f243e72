/* The bytes of a text output, from the formatter to their place. Waves are as in io/output/output.h.
 *
 * Bytes whose place is known go straight out, a cache-sized piece at a time. Others wait in a spool, tagged
 * with their wave.
 */
#pragma once

#include "io/output/compress.h"
#include "io/output/draft.h"
#include "io/output/target.h"

typedef struct {
    Comm *comm;
    const char *name; /* for messages */
    TargetKind kind;
    Draft *draft; /* of a file or of parts */
    int stream;   /* of a stream: its descriptor on rank 0, once the job has succeeded */
    Compressor compressor;

    bool is_direct; /* the open segment's place is known */
    Buffer piece;   /* neither compressed nor written yet */
    Spool waiting;
    uint64_t preamble_size, segment_size;
    uint64_t waves, sealed, placed;
    size_t part;  /* where the placed waves end */
    uint64_t end; /* and at which offset in it */
    WriteCursor cursor;
} Sink;

/* All functions are local unless marked collective. */
void sink_open(Sink *sink, Comm *comm, Store *store, const char *name, TargetKind kind, Draft *draft);
/* Whether this rank writes the preamble, such as a header, before sink_begin(). Each part gets one. */
static inline bool sink_takes_preamble(const Sink *sink) {
    return sink->comm->rank == 0 || sink->kind == TARGET_PARTS;
}
/* Collective. */
bool sink_begin(Sink *sink, uint64_t waves);

bool sink_make_room(Sink *sink, size_t size);

/* Bytes that will wait anyway are formatted in the spool itself. */
static inline bool sink_fills_spool(const Sink *sink) {
    return !sink->is_direct && sink->compressor.compression == UNCOMPRESSED;
}

/* Room for `size` bytes and SLACK more, which count once committed; NULL on failure. */
static inline char *sink_reserve(Sink *sink, size_t size) {
    if (sink_fills_spool(sink)) return spool_reserve(&sink->waiting, size);
    if (UNLIKELY(sink->piece.capacity - sink->piece.size <= size) && !sink_make_room(sink, size))
        return nullptr;
    return sink->piece.data + sink->piece.size;
}

static inline void sink_commit(Sink *sink, size_t size) {
    if (sink_fills_spool(sink)) {
        spool_commit(&sink->waiting, size);
        sink->segment_size += size;
    } else {
        sink->piece.size += size;
    }
}

bool sink_append(Sink *sink, const char *bytes, size_t size);
bool sink_seal(Sink *sink, uint64_t *size);
bool sink_place(Sink *sink, const uint64_t *sizes);

/* Collective. */
bool sink_finish(Sink *sink);
/* Collective, for a stream: rank 0 writes all ranks' bytes to `descriptor`. */
bool sink_release(Sink *sink, int descriptor);
