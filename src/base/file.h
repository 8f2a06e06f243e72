/* Small things to do with files and directories. An int result is 0 or an errno value. */
#pragma once

#include <sys/stat.h>

#include "base/env.h"

/* A file that ends too soon is EIO. */
int file_read(int file, void *bytes, size_t size, uint64_t offset);
int file_write(int file, const void *bytes, size_t size, uint64_t offset);
int directory_sync(const char *path);

/* `chosen`, or $TMPDIR if that is NULL; /tmp in place of an empty one. */
const char *scratch_directory(const char *chosen);

static inline bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
