/* Whole ranges of a file, and the names in a directory. All return 0 or an errno value. */
#pragma once

#include "base/env.h"

/* A file that ends too soon is EIO. */
int file_read(int file, void *bytes, size_t size, uint64_t offset);
int file_write(int file, const void *bytes, size_t size, uint64_t offset);
int directory_sync(const char *path);
