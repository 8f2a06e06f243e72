/* Says from a file's path alone whether a job needs it. It is asked before any file is opened, on rank 0. */
#pragma once

#include "io/table.h"

typedef struct FileFilter {
    /* For a table that has its `path_columns`. It may be called again. */
    bool (*prepare)(struct FileFilter *self, const Table *table);
    /* With `is_whole`, the path is the file's `filename`. */
    bool (*needs)(struct FileFilter *self, const char *path, bool is_whole, bool *is_needed);
    bool reads_filename;   /* set by prepare() */
    bool ignores_filename; /* set by the caller, once the files prove to have a column of that name */
    bool borrows_columns; /* set by the caller: a table that is left without content needs its real columns */
} FileFilter;
