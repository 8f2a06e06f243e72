/* An unpublished file, or directory of parts, into which all ranks write at offsets of their own.
 *
 * NFS corrupts a page that two nodes write. So on several nodes a rank writes only the pages that it fills,
 * and at the end sends the other bytes to the one rank that owns their page.
 */
#pragma once

#include "comm/comm.h"
#include "spill/spool.h"

typedef struct {
    Comm *comm;
    const char *name; /* for messages */
    const char *path;
    const char *part_extension; /* NULL for one file */
    int file;                   /* or -1 */
    size_t part;                /* the number of the part that is open */
    bool is_dirty;
    size_t page_size;  /* the largest of any node; 0 on one node, where pages may be shared */
    size_t held_pages; /* how many cursors hold a partial page */
    Spool fragments;
} Draft;

/* A position for sequential writes. Valid when zeroed. */
typedef struct {
    size_t part;
    uint64_t offset; /* of the next byte */
    Buffer held;     /* the bytes before `offset` on its page */
} WriteCursor;

/* Collective. The draft must live until its Env closes. */
bool draft_open(Draft *draft, Comm *comm, Store *store, const char *name, const char *path,
                const char *part_extension);

/* Local. */
bool draft_write(Draft *draft, WriteCursor *cursor, const char *bytes, size_t size);
/* Local. Every cursor must be flushed, or moved with draft_seek(), after its last write. */
bool draft_flush(Draft *draft, WriteCursor *cursor);
bool draft_seek(Draft *draft, WriteCursor *cursor, size_t part, uint64_t offset);

/* Collective. Syncs and closes. */
bool draft_finish(Draft *draft);
