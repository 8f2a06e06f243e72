/* A stretch of a text file: in a view, or in one reused buffer that is parsed while it is in the cache.
 *
 * Two things spare the parsers their special cases: the last line always has an end, which is added if the
 * file lacks it, and `size` never falls between a CR and its LF.
 */
#pragma once

#include "io/stream/source.h"

typedef struct {
    Env *env;
    Source *source;
    const TableFile *file;
    const char *text; /* the unread bytes; SLACK more may be touched on either side */
    size_t size;
    uint64_t offset; /* of `text` in the file */
    bool ended;      /* nothing follows them */
    uint64_t goal;   /* little is needed from this offset on */
    bool may_view;

    char *memory;
    size_t capacity;
    bool is_view;  /* `text` lies in the file's own pages, and not in `memory` */
    bool holds_cr; /* a CR follows them, which has been read */
} Window;

bool window_open(Window *window, Env *env, const TableFile *file);
/* Reads on, and keeps the unread bytes, which may move. If they are many, it reads as many again. */
bool window_extend(Window *window);
/* Extends until there are `size` bytes or the file ends. */
bool window_need(Window *window, size_t size);
/* A stream can only go forward. */
bool window_seek(Window *window, uint64_t offset);
void window_close(Window *window);

static inline void window_skip(Window *window, size_t size) {
    window->text += size;
    window->size -= size;
    window->offset += size;
}

typedef enum { AFTER_LINE_END, AFTER_WHITE_SPACE } Boundary;

/* The least and the greatest size above `from`, up to `to`, at which the text may be cut; 0 if there is none.
 */
size_t first_boundary(Boundary boundary, const char *text, size_t from, size_t to);
size_t last_boundary(Boundary boundary, const char *text, size_t from, size_t to);

/* Moves just past the next boundary, but not past the offset `limit`. */
bool window_pass(Window *window, Boundary boundary, uint64_t limit, bool *found);
