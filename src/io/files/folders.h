/* The columns that a table's paths give it. All local. */
#pragma once

#include "io/table.h"

/* Whether a folder's name, of so many bytes, is key=value. */
bool is_partition_name(const char *name, size_t size);

/* Whether two files lie in one folder, as their paths are written. */
bool same_directory(const char *a, const char *b);

/* Sets the table's `path_columns` from the paths of all its files, none of which is opened. */
bool folders_describe(Env *env, Table *table);

/* Whether the files or the folders give a column of about this name. */
bool has_own_column(const Table *table, const char *name);

/* The column's field for one file, which borrows from the path or the arena. It is empty, and `is_given` is
 * false, if no folder of the path has that key. */
bool path_value(Env *env, Arena *arena, const PathColumn *column, const char *path, Cell *value,
                bool *is_given);
