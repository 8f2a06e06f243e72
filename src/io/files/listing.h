/* From the paths that a user gives to the files of a table. */
#pragma once

#include "io/files/file_filter.h"
#include "io/files/path.h"
#include "io/files/team.h"

extern const FileTask status_task;

/* Sets table->files, measured in bytes, `is_expanded`, `path_columns` and `files_ruled_out`. A path such as
 * FILE.h5:/x keeps its ending, and is measured by FILE.h5. `filter` may be NULL; the first few paths that it
 * rules out are added to `spare`. */
bool list_files(Env *env, Table *table, FileFilter *filter, Names *spare);
/* Makes one of those the table's only file. */
bool list_spare_file(Env *env, Table *table, const char *path);

/* Whether both lead to one pipe in this process, as - and /dev/stdin may. */
bool paths_share_pipe(const char *a, const char *b);
