/* An input must stay as it was listed until it has been read. */
#pragma once

#include <sys/stat.h>

#include "io/table.h"

/* Notes what identifies a regular file and its content. */
void file_set_status(TableFile *file, const struct stat *status);

/* Fails with "the file HOW while it was being read". */
bool file_changed(Env *env, const TableFile *file, const char *how);

/* For a file that a rank has opened. Only the size is compared, since each node may have a copy of its own.
 */
bool file_check_size(Env *env, const TableFile *file, int descriptor);

/* Local. Checks the inputs from `first` to before `end`, as table_input() counts them. Call it on the node
 * that listed them, after all ranks have stopped reading. */
bool table_check_unchanged(Env *env, const Table *table, size_t first, size_t end);
