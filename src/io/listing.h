/* From the paths that a user gives to the files of a table. */
#pragma once

#include "io/table.h"

/* Sets table->files, measured in bytes. A path such as FILE.h5:/x keeps its ending, and is measured by
 * FILE.h5. */
bool list_files(Env *env, Table *table);

/* For FILE.h5, FILE.hdf5 and FILE.h5:/table, the length of the file's name; for any other path, 0. */
size_t hdf5_file_length(const char *path);

/* Whether both lead to one pipe in this process, as - and /dev/stdin may. */
bool paths_share_pipe(const char *a, const char *b);
