/* When it is doubtful which files a directory stands for, the job stops and offers globs that decide. */
#pragma once

#include "io/table.h"

typedef struct {
    const char *path;
    const TableFile *files; /* its own and those of its key=value folders, each folder's in byte order */
    size_t file_count;
    const char *subdirectory; /* the first other one that holds data, or NULL */
    bool has_partitions;
    bool is_table; /* not plain text, whose files may be of any kind */
} Directory;

bool directory_check(Env *env, const Directory *directory);

/* With a backslash before all that is special in a glob; NULL on failure. */
char *glob_escape(Env *env, const char *text, size_t size);
