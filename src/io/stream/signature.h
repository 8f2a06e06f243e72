/* Telling a file's format from its first bytes. */
#pragma once

#include "base/env.h"
#include "io/stream/head.h"

typedef enum {
    CONTENT_HDF5,
    CONTENT_PARQUET,
    CONTENT_GZIP,
    CONTENT_ZLIB,
    CONTENT_ZSTD,
    CONTENT_COMPRESSED, /* in a way that libarchive undoes */
    CONTENT_ARCHIVE,
    CONTENT_FOREIGN, /* not read */
} Content;

typedef struct {
    const char *name;
    Content content;
    const char *advice; /* for what is refused */
} FileKind;

extern const FileKind hdf5_kind;

#define HDF5_MAGIC "\x89HDF\r\n\x1a\n"

/* NULL for text. The `name` counts only for binary data that has no signature. */
const FileKind *kind_of(Head head, const char *name);
/* The kind of a zip file that has this member, if that shows it to be a document. */
const FileKind *kind_of_zip(const char *member);
/* JSON is text, but no delimited table. */
const FileKind *kind_of_json(Head head);
/* Fails with the kind's name and advice. `packed` says that it was found in a compression or an archive. */
bool kind_refuse(Env *env, const char *path, const FileKind *kind, bool packed);

/* The bytes of history that decompressing it takes, where its header tells; otherwise 0. */
uint64_t head_window(Head head);
