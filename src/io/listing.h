/* From the paths that a user gives to the files of a table. */
#pragma once

#include "io/path.h"
#include "io/table.h"

/* Sets table->files, measured in bytes, and `is_expanded`. A path such as FILE.h5:/x keeps its ending, and is
 * measured by FILE.h5. */
bool list_files(Env *env, Table *table);

/* Whether both lead to one pipe in this process, as - and /dev/stdin may. */
bool paths_share_pipe(const char *a, const char *b);
