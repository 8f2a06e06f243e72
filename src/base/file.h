/* Reading and writing all of a range of a file. Both return 0 or an errno value. */
#pragma once

#include "base/env.h"

/* A file that ends too soon is EIO. */
int file_read(int file, void *bytes, size_t size, uint64_t offset);
int file_write(int file, const void *bytes, size_t size, uint64_t offset);
