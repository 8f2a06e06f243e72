/* How far a table has been read, and where its rows stand.
 *
 * A rank knows a row's line only within its block. So a row has a position: its file, and its block's start
 * plus that line. Positions sort as the rows do, and turn into lines once the blocks before have been
 * counted. The progress is alike on all ranks, and checkpoints store it.
 */
#pragma once

#include "io/table.h"
#include "spill/spool.h"

#define FILE_FINISHED UINT64_MAX

typedef struct {
    uint64_t done; /* the start of what is left, or FILE_FINISHED */
    uint64_t lines;
} FileProgress;

typedef struct {
    uint64_t position, lines_before;
} Mark;

typedef struct ScanProgress {
    const Table *table;
    unsigned file_shift;
    FileProgress *files;
    Buffer marks;  /* one for each block */
    Spool rejects; /* this rank's: records of the position, the reason and the row */
} ScanProgress;

enum { REJECT_WIDTH = 3 };

bool progress_open(ScanProgress *progress, Store *store, const Table *table);

static inline uint64_t progress_position(const ScanProgress *progress, size_t file, uint64_t place) {
    return (uint64_t)file << progress->file_shift | place;
}

static inline const char *progress_path(const ScanProgress *progress, uint64_t position) {
    return progress->table->files[position >> progress->file_shift].path;
}

/* Call it for each block, when all of its file before it has been counted. */
bool progress_mark(ScanProgress *progress, Env *env, Block block);

/* From 1. */
uint64_t progress_line(const ScanProgress *progress, uint64_t position);
/* "path:12" or "path: row 12"; NULL on failure. */
const char *progress_place(const ScanProgress *progress, Env *env, uint64_t position);
