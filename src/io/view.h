/* A few MiB of a file, mapped, for a reader that moves through it. That spares the copy out of the page
 * cache, and lets the reader's loops fetch memory while they compute.
 *
 * Touching the lost part of a file that has shrunk raises SIGBUS. So there are no views until a program,
 * which owns its signals, allows them. After such a fault a view holds zeros, and views_are_lost() says so.
 */
#pragma once

#include "base/env.h"

/* Valid when zeroed. It serves one descriptor until it is closed. */
typedef struct {
    struct Mapping *mapping;
    uint64_t refused_from, refused_to; /* these offsets were not in the cache */
} View;

/* For a program whose handler of SIGBUS calls views_mend(). Only one thread may read from then on. */
void views_allow(size_t after_bytes);
/* Fills the view that holds this address with zeros. False if there is none. */
bool views_mend(const void *address);

/* These bytes of the file, with 2 * SLACK more on either side, until the next call. NULL if they are better
 * read: they are few, near an end of the file or not in the cache, the process has read little so far, or
 * memory is short. */
const char *view_bytes(View *view, const Env *env, int descriptor, uint64_t offset, size_t size);
void view_close(View *view);

/* Whether anything that came from a view may be wrong. */
bool views_are_lost(void);
