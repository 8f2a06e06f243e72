/* HDF5 tables as input. */
#pragma once

#include "io/table.h"

extern const Format hdf5_format;

/* For FILE.h5, FILE.hdf5 and FILE.h5:/table, the length of the file's name; for any other path, 0. */
size_t hdf5_file_length(const char *path);

/* Local. Completes a table whose `files` are listed, each with any ":/table" in its path. It has no
 * `details`: a reader finds them in the file. */
bool hdf5_describe(Env *env, Table *table);
