/* Positioned writes to an output's files, with one writer to a page. */
#include "io/output/draft.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "io/output/target.h"

#define STRIPE_BYTES MIB      /* the ranks own stripes of this size in turn */
#define LEAST_PAGE (64 * KIB) /* as on Arm, where the file server may cursor */

enum { MOST_HELD_PAGES = 64 };

/* The header of bytes that fill only a part of a page. The bytes follow it. */
typedef struct {
    uint64_t part, offset, size;
} Fragment;

static bool fail(const Draft *draft) {
    return fail_to_write(draft->comm->env, draft->name);
}

static void close_quietly(void *resource) {
    const Draft *draft = resource;
    if (draft->file >= 0) close(draft->file);
}

static bool close_file(Draft *draft) {
    if (draft->file < 0) return true;
    if (draft->is_dirty && fsync(draft->file)) return fail(draft);
    int file = draft->file;
    draft->file = -1;
    draft->is_dirty = false;
    if (close(file)) return fail(draft);
    return true;
}

static bool open_file(Draft *draft, size_t part) {
    if (draft->file >= 0 && draft->part == part) return true;
    TRY(close_file(draft));
    Env *env = draft->comm->env;
    char *path = draft->part_extension
                     ? env_print(env, "%s/" PART_PREFIX "%05zu%s", draft->path, part, draft->part_extension)
                     : env_print(env, "%s", draft->path);
    TRY(path);
    draft->part = part;
    draft->file = open(path, O_RDWR | O_CLOEXEC | (draft->part_extension ? O_CREAT : 0), 0666);
    if (draft->file < 0) return fail(draft);
    env_free(env, path);
    return true;
}

bool draft_open(Draft *draft, Comm *comm, Store *store, const char *name, const char *path,
                const char *part_extension) {
    uint64_t page_size = max_size(LEAST_PAGE, (size_t)getpagesize());
    if (comm->nodes > 1) TRY(comm_reduce(comm, REDUCE_MAX, &page_size, 1));
    *draft = (Draft){.comm = comm,
                     .name = name,
                     .path = path,
                     .part_extension = part_extension,
                     .file = -1,
                     .page_size = comm->nodes > 1 ? page_size : 0,
                     .fragments = {.store = store}};
    TRY(env_defer(comm->env, close_quietly, draft));
    if (open_file(draft, part_extension ? (size_t)comm->rank : 0)) return true;
    if (comm->nodes > 1) env_hint(comm->env, "An output must be on a file system that all nodes share.");
    return false;
}

static bool write_at(Draft *draft, size_t part, uint64_t offset, const char *bytes, size_t size) {
    if (!size) return true;
    TRY(open_file(draft, part));
    draft->is_dirty = true;
    TRY(env_proceed(draft->comm->env));
    errno = file_write(draft->file, bytes, size, offset);
    if (errno) return fail(draft);
    return true;
}

static bool add_fragment(Draft *draft, Fragment fragment, const char *bytes) {
    char *room = spool_reserve(&draft->fragments, sizeof fragment + fragment.size);
    TRY(room);
    memcpy(mempcpy(room, &fragment, sizeof fragment), bytes, fragment.size);
    spool_commit(&draft->fragments, sizeof fragment + fragment.size);
    return true;
}

bool draft_flush(Draft *draft, WriteCursor *cursor) {
    Fragment fragment = {cursor->part, cursor->offset - cursor->held.size, cursor->held.size};
    cursor->held.size = 0;
    if (!fragment.size) return true;
    if (fragment.size == draft->page_size)
        return write_at(draft, cursor->part, fragment.offset, cursor->held.data, fragment.size);
    return add_fragment(draft, fragment, cursor->held.data);
}

bool draft_seek(Draft *draft, WriteCursor *cursor, size_t part, uint64_t offset) {
    if (cursor->part == part && cursor->offset == offset) return true;
    TRY(draft_flush(draft, cursor));
    cursor->part = part;
    cursor->offset = offset;
    return true;
}

/* Buffers a partial page, since later writes may complete it. HDF5 has a cursor for each column, so the
 * number of such buffers is limited.
 */
static bool hold(Draft *draft, WriteCursor *cursor, const char *bytes, size_t size) {
    if (!size) return true;
    assert(cursor->offset % draft->page_size + size <= draft->page_size);
    Fragment fragment = {cursor->part, cursor->offset, size};
    cursor->offset += size;
    if (!cursor->held.data && draft->held_pages == MOST_HELD_PAGES)
        return add_fragment(draft, fragment, bytes);
    draft->held_pages += !cursor->held.data;
    TRY(buffer_append(draft->comm->env, &cursor->held, bytes, size));
    if (cursor->offset % draft->page_size) return true;
    return draft_flush(draft, cursor);
}

bool draft_write(Draft *draft, WriteCursor *cursor, const char *bytes, size_t size) {
    if (!size) return true;
    size_t head = draft->page_size ? min_size(size, -cursor->offset % draft->page_size) : 0;
    size_t tail = draft->page_size ? (size - head) % draft->page_size : 0;
    size_t body = size - head - tail;
    TRY(hold(draft, cursor, bytes, head));
    TRY(write_at(draft, cursor->part, cursor->offset, bytes + head, body));
    cursor->offset += body;
    return hold(draft, cursor, bytes + head + body, tail);
}

static bool write_fragments(Draft *draft, Page page) {
    Fragment fragment;
    for (const char *at = page.data; at < page.data + page.size; at += sizeof fragment + fragment.size) {
        memcpy(&fragment, at, sizeof fragment);
        TRY(write_at(draft, fragment.part, fragment.offset, at + sizeof fragment, fragment.size));
    }
    return true;
}

static bool route_fragments(const Draft *draft, Page page, Buffer *outboxes) {
    Fragment fragment;
    for (const char *at = page.data; at < page.data + page.size; at += sizeof fragment + fragment.size) {
        memcpy(&fragment, at, sizeof fragment);
        uint64_t owner = draft->part_extension ? fragment.part
                                               : fragment.offset / max_size(STRIPE_BYTES, draft->page_size);
        TRY(buffer_append(draft->comm->env, &outboxes[owner % (uint64_t)draft->comm->size], at,
                          sizeof fragment + fragment.size));
    }
    return true;
}

static bool exchange_fragments(Draft *draft) {
    Comm *comm = draft->comm;
    Buffer inbox = {}, *outboxes = env_alloc(comm->env, (size_t)comm->size * sizeof *outboxes);
    TRY(outboxes && spool_close_page(&draft->fragments));
    for (bool done = false; !done;) {
        Page page = {};
        if (spool_page_count(&draft->fragments))
            TRY(spool_take(&draft->fragments, &page) && route_fragments(draft, page, outboxes));
        TRY(comm_exchange(comm, outboxes, spool_page_count(&draft->fragments) != 0, MIB, &inbox, &done));
        if (inbox.size) TRY(write_fragments(draft, (Page){inbox.data, inbox.size, 0}));
    }
    return true;
}

bool draft_finish(Draft *draft) {
    TRY(close_file(draft));
    if (draft->page_size) TRY(exchange_fragments(draft) && close_file(draft));
    return comm_agree(draft->comm);
}
