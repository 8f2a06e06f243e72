/* Compresses, spools and places a text output's segments. */
#include "io/output/sink.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "io/relay.h"

#define PIECE_BYTES (256 * KIB)
#define MEMBER_BYTES MIB
#define APPEND_BYTES (16 * KIB)

void sink_open(Sink *sink, Comm *comm, Store *store, const char *name, TargetKind kind, Draft *draft) {
    *sink = (Sink){.comm = comm, .name = name, .kind = kind, .draft = draft, .waiting = {.store = store}};
    sink->is_direct = kind == TARGET_NOWHERE || (draft && sink_takes_preamble(sink));
    if (kind == TARGET_PARTS) sink->cursor.part = (size_t)comm->rank;
}

static bool write_stream(void *context, Page page) {
    const Sink *sink = context;
    while (page.size) {
        TRY(env_proceed(sink->comm->env));
        ssize_t written = write(sink->stream, page.data, page.size);
        if (written >= 0) {
            page.data += written;
            page.size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->stream, .events = POLLOUT}, 1, 100);
        } else if (errno != EINTR) {
            return fail_to_write(sink->comm->env, sink->name);
        }
    }
    return true;
}

static bool put(Sink *sink, const char *bytes, size_t size) {
    sink->segment_size += size;
    if (sink->kind == TARGET_NOWHERE) return true;
    if (sink->is_direct) return draft_write(sink->draft, &sink->cursor, bytes, size);
    for (size_t done = 0; done < size; done += APPEND_BYTES)
        TRY(spool_append(&sink->waiting, bytes + done, min_size(size - done, APPEND_BYTES)));
    return true;
}

static bool put_member(Sink *sink, const char *bytes, size_t size) {
    TRY(compress_member(sink->comm->env, &sink->compressor, bytes, size));
    return put(sink, sink->compressor.member.data, sink->compressor.member.size);
}

static bool sink_flush(Sink *sink) {
    size_t size = sink->piece.size;
    sink->piece.size = 0;
    return !size ||
           (sink->compressor.compression == UNCOMPRESSED ? put : put_member)(sink, sink->piece.data, size);
}

bool sink_make_room(Sink *sink, size_t size) {
    size_t usual = sink->compressor.compression == UNCOMPRESSED ? PIECE_BYTES : MEMBER_BYTES;
    return sink_flush(sink) && buffer_reserve(sink->comm->env, &sink->piece, max_size(size + 1, usual));
}

bool sink_append(Sink *sink, const char *bytes, size_t size) {
    for (size_t done = 0; done < size; done += APPEND_BYTES) {
        size_t step = min_size(size - done, APPEND_BYTES);
        char *room = sink_reserve(sink, step);
        TRY(room);
        memcpy(room, bytes + done, step);
        sink_commit(sink, step);
    }
    return true;
}

/* Moves `part` and `end` to where a rank's segment of the oldest unplaced wave begins. Each part takes an
 * equal share of all segments. */
static void seek_segment(Sink *sink, int rank) {
    if (sink->kind != TARGET_PARTS) return;
    size_t part = (sink->placed * (uint64_t)sink->comm->size + (uint64_t)rank) / sink->waves;
    if (part != sink->part) sink->end = sink->preamble_size;
    sink->part = part;
}

/* Writes the spooled pages of this rank's segment of the oldest unplaced wave. */
static bool write_waiting(Sink *sink) {
    TRY(draft_seek(sink->draft, &sink->cursor, sink->part, sink->end));
    while (spool_page_count(&sink->waiting) && spool_page_tag(&sink->waiting, 0) == sink->placed) {
        Page page;
        TRY(spool_take(&sink->waiting, &page));
        TRY(draft_write(sink->draft, &sink->cursor, page.data, page.size));
    }
    return true;
}

/* Rank 0's open segment follows the placed waves, unless a sealed one stands between. */
static bool go_direct(Sink *sink) {
    if (sink->comm->rank != 0 || sink->placed != sink->sealed || sink->sealed >= sink->waves) return true;
    seek_segment(sink, 0);
    sink->is_direct = true;
    return spool_close_page(&sink->waiting) && write_waiting(sink);
}

bool sink_begin(Sink *sink, uint64_t waves) {
    TRY(sink_flush(sink));
    sink->waves = waves;
    sink->preamble_size = sink->segment_size;
    sink->segment_size = 0;
    if (sink->draft && sink->comm->rank != 0) sink->is_direct = false;
    TRY(comm_reduce(sink->comm, REDUCE_MAX, &sink->preamble_size, 1));
    sink->end = sink->preamble_size;
    return true;
}

static bool end_compressed(Sink *sink) {
    if (sink->compressor.compression == UNCOMPRESSED) return true;
    return put_member(sink, "", 0);
}

static bool open_segment_ends_file(const Sink *sink) {
    uint64_t ranks = (uint64_t)sink->comm->size, next = sink->sealed * ranks + (uint64_t)sink->comm->rank + 1;
    return sink->kind == TARGET_PARTS ? next % sink->waves == 0 : next == sink->waves * ranks;
}

bool sink_seal(Sink *sink, uint64_t *size) {
    TRY(sink_flush(sink));
    if (open_segment_ends_file(sink)) TRY(end_compressed(sink));
    TRY(spool_close_page(&sink->waiting));
    *size = sink->segment_size;
    sink->segment_size = 0;
    sink->waiting.tag = ++sink->sealed;
    if (sink->draft && sink->comm->size > 1) sink->is_direct = false;
    return true;
}

bool sink_place(Sink *sink, const uint64_t *sizes) {
    assert(sink->placed < sink->sealed);
    for (int rank = 0; rank < sink->comm->size; rank++) {
        seek_segment(sink, rank);
        bool waits = spool_page_count(&sink->waiting) && spool_page_tag(&sink->waiting, 0) == sink->placed;
        if (sink->draft && rank == sink->comm->rank && waits) TRY(write_waiting(sink));
        sink->end += sizes[rank];
    }
    sink->placed++;
    if (!sink->draft || sink->is_direct) return true;
    return go_direct(sink);
}

bool sink_finish(Sink *sink) {
    Env *env = sink->comm->env;
    TRY(sink_flush(sink));
    if (!sink->waves && sink_takes_preamble(sink)) {
        sink->is_direct = sink->kind != TARGET_STREAM;
        TRY(end_compressed(sink));
    }
    buffer_free(env, &sink->piece);
    buffer_free(env, &sink->compressor.member);
    if (!sink->draft) return spool_close_page(&sink->waiting) && comm_agree(sink->comm);
    spool_clear(&sink->waiting);
    return draft_flush(sink->draft, &sink->cursor) && draft_finish(sink->draft);
}

bool sink_release(Sink *sink, int descriptor) {
    sink->stream = descriptor;
    return relay_pages(sink->comm, &sink->waiting, TO_ROOT, write_stream, sink);
}
