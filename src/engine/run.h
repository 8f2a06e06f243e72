/* The state of one run on one rank. Functions that take a Run are collective unless they say otherwise. */
#pragma once

#include "io/output.h"
#include "ops/batch.h"
#include "plan/program.h"

typedef enum {
    PHASE_OPEN,
    PHASE_LOOKUPS,
    PHASE_MAP,
    PHASE_SHUFFLE,
    PHASE_JOIN,
    PHASE_REDUCE,
    PHASE_WRITE,
    PHASE_COUNT
} Phase;

/* This rank's share. Checkpoints store it, so new counts go to its end. */
typedef struct {
    uint64_t read, filtered, rejected, unranked, values_missing;
    uint64_t headers, dropped; /* as in a RowBatch */
} RowCounts;

typedef struct Run {
    const mpjoin_plan *plan;
    mpjoin_outcome *outcome;
    Env env;
    Comm comm;
    Store store;
    size_t block_limit;               /* on a block's bytes, if a test has set one */
    int fewest_on_node, most_on_node; /* ranks */

    Table *tables;
    Program program;
    Evaluator evaluator;
    struct ScanProgress *progress; /* by table */
    struct Checkpoint *checkpoint; /* or NULL */

    RowCounts rows, lookup_rows;
    uint64_t rows_unmatched, rows_written, bytes_read;
    Phase phase;
    double began, phase_began, phase_seconds[PHASE_COUNT];
    uint64_t bytes_done, bytes_total; /* of the table being read, for progress reports */

} Run;

const char *phase_name(Phase phase);

/* Local. Returns the phase that was under way. */
Phase run_enter(Run *run, Phase phase);
/* Local. An Env.heartbeat, for a Run, that calls the caller's progress function. */
void run_report(void *context);
