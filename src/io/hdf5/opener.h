/* Opens HDF5 files and objects, and finds the other files that they refer to.
 *
 * HDF5 does not say which file a link led to or why it failed, and reads an absent virtual source as fill
 * values. So such files are looked up here, in the places and the order that the library uses.
 */
#pragma once

#include "io/hdf5/handles.h"
#include "io/table.h"

typedef enum { EXTERNAL_LINK, VIRTUAL_SOURCE, EXTERNAL_STORAGE } ReferenceKind;

/* One file's mention of another. */
typedef struct {
    ReferenceKind kind;
    const char *from; /* the path of the file that has it */
    const char *name; /* as it is stored there */
} Reference;

typedef struct {
    Env *env;
    hid_t file_access;
    hid_t uncached, cached; /* access lists for links and datasets; `cached` keeps one chunk in memory */
    Buffer *backing;        /* optional: gets a TableFile for each file that is referred to, by path */
    Buffer path;            /* the file that was found last */
    Buffer link_from, link_name, link_target; /* the external link that was followed last */
} Opener;

/* Lives until the Env closes. */
Opener *opener_new(Env *env, Buffer *backing);

/* A new identifier, or a negative one after an error. */
hid_t opener_open_file(const Opener *opener, const char *path);

/* The same for an object. Records an error only if an external link is at fault. */
hid_t opener_open_object(Opener *opener, hid_t location, const char *path, hid_t access);

/* Sets `path` if the file exists. Records no error if it does not. */
bool opener_search(Opener *opener, Reference reference);

/* Sets `path` and `bytes`, and adds the file to `backing`. Fails unless it is a file that can be read. */
bool opener_require(Opener *opener, Reference reference, uint64_t *bytes);

/* opener_require(), and then opener_open_file(). */
hid_t opener_follow(Opener *opener, Reference reference);
