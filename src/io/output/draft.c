/* Positioned writes to an output's files, with one writer to a page. */
#include "io/output/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "io/output/target.h"

#define OWNED_STRETCH MIB

enum { FILE_PAGE = 4096 };

/* Its bytes follow it. */
typedef struct {
    uint64_t part, offset, size;
} Scrap;

static bool fail(const Draft *draft) {
    return fail_to_write(draft->comm->env, draft->name);
}

static void abandon(void *resource) {
    const Draft *draft = resource;
    if (draft->file >= 0) close(draft->file);
}

static bool close_file(Draft *draft) {
    if (draft->file < 0) return true;
    if (draft->is_dirty && fsync(draft->file)) return fail(draft);
    int file = draft->file;
    draft->file = -1;
    draft->is_dirty = false;
    return !close(file) || fail(draft);
}

static bool open_file(Draft *draft, size_t part) {
    if (draft->file >= 0 && draft->part == part) return true;
    TRY(close_file(draft));
    Env *env = draft->comm->env;
    char *path = draft->has_parts ? env_print(env, "%s/" PART_PREFIX "%05zu", draft->path, part)
                                  : env_print(env, "%s", draft->path);
    TRY(path);
    draft->part = part;
    draft->file = open(path, O_RDWR | O_CLOEXEC | (draft->has_parts ? O_CREAT : 0), 0666);
    if (draft->file < 0) return fail(draft);
    env_free(env, path);
    return true;
}

bool draft_open(Draft *draft, Comm *comm, Store *store, const char *name, const char *path, bool has_parts) {
    *draft = (Draft){.comm = comm,
                     .name = name,
                     .path = path,
                     .has_parts = has_parts,
                     .file = -1,
                     .shares_pages = comm->nodes > 1,
                     .scraps = {.store = store}};
    TRY(env_defer(comm->env, abandon, draft));
    if (open_file(draft, has_parts ? (size_t)comm->rank : 0)) return true;
    if (comm->nodes > 1) env_hint(comm->env, "An output must be on a file system that all nodes share.");
    return false;
}

static bool write_at(Draft *draft, size_t part, uint64_t offset, const char *bytes, size_t size) {
    if (!size) return true;
    TRY(open_file(draft, part));
    draft->is_dirty = true;
    while (size) {
        TRY(env_proceed(draft->comm->env));
        ssize_t written = pwrite(draft->file, bytes, size, (off_t)offset);
        if (written < 0 && errno == EINTR) continue;
        if (written == 0) errno = ENOSPC;
        if (written <= 0) return fail(draft);
        bytes += written;
        offset += (size_t)written;
        size -= (size_t)written;
    }
    return true;
}

bool draft_end_run(Draft *draft, Run *run) {
    Scrap scrap = {run->part, run->offset - run->held.size, run->held.size};
    run->held.size = 0;
    if (!scrap.size) return true;
    if (scrap.size == FILE_PAGE) return write_at(draft, run->part, scrap.offset, run->held.data, FILE_PAGE);
    char *room = spool_reserve(&draft->scraps, sizeof scrap + scrap.size);
    TRY(room);
    memcpy(mempcpy(room, &scrap, sizeof scrap), run->held.data, scrap.size);
    spool_commit(&draft->scraps, sizeof scrap + scrap.size);
    return true;
}

bool draft_move_run(Draft *draft, Run *run, size_t part, uint64_t offset) {
    if (run->part == part && run->offset == offset) return true;
    TRY(draft_end_run(draft, run));
    run->part = part;
    run->offset = offset;
    return true;
}

static bool hold(Draft *draft, Run *run, const char *bytes, size_t size) {
    if (!size) return true;
    TRY(buffer_append(draft->comm->env, &run->held, bytes, size));
    run->offset += size;
    return run->offset % FILE_PAGE || draft_end_run(draft, run);
}

bool draft_write(Draft *draft, Run *run, const char *bytes, size_t size) {
    if (!size) return true;
    size_t head = draft->shares_pages ? min_size(size, -run->offset % FILE_PAGE) : 0;
    size_t tail = draft->shares_pages ? (size - head) % FILE_PAGE : 0;
    size_t body = size - head - tail;
    TRY(hold(draft, run, bytes, head));
    TRY(write_at(draft, run->part, run->offset, bytes + head, body));
    run->offset += body;
    return hold(draft, run, bytes + head + body, tail);
}

static bool write_scraps(Draft *draft, Page page) {
    Scrap scrap;
    for (const char *at = page.data; at < page.data + page.size; at += sizeof scrap + scrap.size) {
        memcpy(&scrap, at, sizeof scrap);
        TRY(write_at(draft, scrap.part, scrap.offset, at + sizeof scrap, scrap.size));
    }
    return true;
}

static bool address_scraps(const Draft *draft, Page page, Buffer *outboxes) {
    Scrap scrap;
    for (const char *at = page.data; at < page.data + page.size; at += sizeof scrap + scrap.size) {
        memcpy(&scrap, at, sizeof scrap);
        uint64_t owner = draft->has_parts ? scrap.part : scrap.offset / OWNED_STRETCH;
        TRY(buffer_append(draft->comm->env, &outboxes[owner % (uint64_t)draft->comm->size], at,
                          sizeof scrap + scrap.size));
    }
    return true;
}

static bool exchange_scraps(Draft *draft) {
    Comm *comm = draft->comm;
    Buffer inbox = {0}, *outboxes = env_alloc(comm->env, (size_t)comm->size * sizeof *outboxes);
    TRY(outboxes && spool_close_page(&draft->scraps));
    for (bool done = false; !done;) {
        Page page = {0};
        TRY(!spool_page_count(&draft->scraps) ||
            (spool_take(&draft->scraps, &page) && address_scraps(draft, page, outboxes)));
        TRY(comm_exchange(comm, outboxes, spool_page_count(&draft->scraps) != 0, MIB, &inbox, &done));
        TRY(!inbox.size || write_scraps(draft, (Page){inbox.data, inbox.size, 0}));
    }
    return true;
}

bool draft_finish(Draft *draft) {
    TRY(close_file(draft));
    TRY(!draft->shares_pages || (exchange_scraps(draft) && close_file(draft)));
    return comm_agree(draft->comm);
}
