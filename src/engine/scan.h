/* Reading a table on all ranks, a wave of blocks at a time. In each turn a rank does this:
 *
 *   READ    it reads its portion of the wave, and pushes the rows into the stage
 *   SETTLE  it waits for the reports of the turn before, which have most often arrived by now
 *   POST    it posts a report: its line count, its output's size, bad input, a wish to save or to pause
 *
 * So ranks seldom wait. From settled reports all ranks learn the same: the line at which each block begins,
 * where each rank's output goes, and whether the scan must stop. They are settled at once if the scan is
 * about to stop, or if the wave has a stream. A stream is one block of unknown length, read in as many turns
 * as it takes.
 *
 * Under a limit the reports also count the rows that it has taken. The scan ends at the first block that
 * completes them, and ignores whatever later blocks have met, so the outcome does not depend on how far ranks
 * had read.
 */
#pragma once

#include "engine/intake.h"
#include "engine/schedule.h"

typedef enum {
    SCAN_DONE,
    SCAN_FAULT, /* see scan_raise() */
    SCAN_ROUND, /* a round's waves have been pushed, and nothing of the one that follows */
    SCAN_SAVE,  /* a checkpoint is due: all that the ScanProgress shows has been pushed, and nothing else */
    SCAN_PAUSE, /* likewise, and then the job is to stop */
} ScanEnd;

typedef struct {
    Portion *portions;      /* by rank */
    uint64_t *lines_before; /* each block, in its file */
    bool has_stream, counted;
} Wave;

typedef struct {
    Run *run;
    Intake *intake;
    Schedule schedule;
    uint64_t block_bytes;
    Stage *stage;
    Demands *demands;
    uint64_t blocks_dealt; /* with those of an earlier run */
    bool saves;            /* checkpoints interrupt it */

    Wave waves[2], *current, *posted;
    uint64_t wave_number, *sizes;
    bool reading;    /* this rank has more to read in its block */
    bool unfinished; /* some rank has */
    uint64_t output_size, bytes_before, bytes_total;
    uint64_t enough_rows;        /* of a limit that may end the scan; else 0 */
    uint64_t taken_before_block; /* by the limit, on this rank */
    uint64_t taken_before_wave;  /* on all ranks, before the wave whose vote comes next */
    double next_save;
    ScanEnd end;
    int faulty_rank;
} Scan;

/* Collective. Tells the stage's demands how many waves there will be, and later heeds them. */
Scan *scan_new(Run *run, Stage *stage);

/* After SCAN_ROUND and SCAN_SAVE it may be called again. */
bool scan_run(Scan *scan, ScanEnd *end);

/* Fails the job with the first bad input. */
bool scan_raise(Scan *scan);
