/* What a file's name says. All endings match in any letter case. */
#pragma once

#include "base/env.h"

typedef enum { UNCOMPRESSED, COMPRESSED_GZIP, COMPRESSED_ZSTD } Compression;

bool path_ends_with(const char *path, const char *ending);
/* Of the compressions that mpjoin writes, the one that the name asks for. An input is known by its content.
 */
Compression compression_of(const char *path);
/* The length of the path without the endings of compressions and archives, such as .gz or .tar.xz. */
size_t path_unpacked_length(const char *path);
/* As path_ends_with(), but looks past those endings. */
bool path_has_type(const char *path, const char *ending);
/* What follows the last slash. */
const char *path_name(const char *path);
/* What to put between a directory and a name in it: a slash, unless the path is empty or ends in one. */
const char *path_separator(const char *directory);

/* For FILE.h5, FILE.hdf5, FILE.h5:/table and FILE:/table, the length of the file's name; otherwise 0. */
size_t hdf5_file_length(const char *path);
