/* Reading a table on all ranks, a wave of blocks at a time.
 *
 * After its block a rank posts a vote with its line count, its output's size and whether it met bad input,
 * and goes on to its next block; it settles that vote only afterwards, so ranks seldom wait. A wave with a
 * stream in it takes as many votes as the stream needs, each settled at once.
 */
#pragma once

#include "engine/intake.h"
#include "engine/schedule.h"

typedef enum {
    SCAN_DONE,
    SCAN_FAULT, /* see scan_raise() */
    SCAN_LAP,   /* `lap_waves` more waves have been pushed, and nothing of the one that follows */
    SCAN_SAVE,  /* a checkpoint is due: all that the progress shows has been pushed, and nothing else */
    SCAN_PAUSE, /* likewise, and then the job is to stop */
} ScanEnd;

typedef struct {
    Block *blocks;          /* by rank */
    uint64_t *lines_before; /* each block, in its file */
    bool has_stream, counted;
} Wave;

typedef struct {
    Run *run;
    Intake *intake;
    Schedule schedule;
    uint64_t block_bytes;
    Output *output; /* optional: takes a segment for each block */
    Spool *tagged;  /* optional: its pages are tagged with their wave */
    bool saves;     /* checkpoints interrupt it */

    uint64_t lap_waves; /* optional */

    Wave waves[2], *current, *posted;
    uint64_t wave_number, *sizes;
    bool reading, unfinished; /* this rank's block; any rank's */
    uint64_t output_size, bytes_before, bytes_total;
    double next_save;
    ScanEnd end;
    int faulty_rank;
} Scan;

/* Local. `in_order` asks for small blocks, as their output waits in memory. */
Scan *scan_new(Run *run, size_t table, Operator *next, bool in_order);
/* Local. */
uint64_t scan_count_waves(const Scan *scan);

/* After SCAN_LAP and SCAN_SAVE it may be called again. */
bool scan_run(Scan *scan, ScanEnd *end);

/* Fails the job with the first bad input. */
bool scan_raise(Scan *scan);
