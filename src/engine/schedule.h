/* Cuts what is left of a table into blocks, and deals them in waves of one block a rank. All ranks compute
 * the same schedule. */
#pragma once

#include "io/progress.h"

#define NO_FILE SIZE_MAX /* in a block: its rank has nothing to do in this wave */

typedef struct {
    const ScanProgress *progress;
    size_t ranks;
    uint64_t block_units;
    size_t file;
    uint64_t next; /* in that file */
} Schedule;

/* Blocks have from `least` to `most` bytes, where the files allow it. */
Schedule schedule_plan(const ScanProgress *progress, size_t ranks, uint64_t least, uint64_t most);

/* Fills a block for each rank, if `wave` is given. False after the last wave. */
bool schedule_deal(Schedule *schedule, Block *wave);
bool schedule_is_over(const Schedule *schedule);
