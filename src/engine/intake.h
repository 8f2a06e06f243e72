/* From a table's reader to frames of good rows. A column with a type is decoded, and so checked, in every
 * row. A field is loaded only when an operator asks for it. All local. */
#pragma once

#include "engine/path_values.h"
#include "engine/run.h"
#include "io/progress.h"
#include "io/text/words.h"
#include "simd/decode.h"

/* Bad input. It is reported once all input before it is known to be good. */
typedef struct {
    bool found, has_position;
    bool fatal; /* listing bad rows would not get past it */
    uint64_t position;
    Error error;
} Fault;

typedef struct {
    Run *run;
    const ScanPlan *plan;
    bool can_fail; /* as the stage says */
    ScanProgress *progress;
    const Format *format;
    void *reader;
    const Schema *schema;
    PathValues *paths;
    Batch *batch;
    const Expr *key;        /* optional: the text that the stage looks up, if the format has `load_key` */
    bool *is_computed;      /* by slot: its missing values are counted */
    WordSplitter *splitter; /* checks the column that will be split */
    RowCounts *counts;

    const TableFile *file;
    RowBatch rows;
    uint64_t origin; /* the position of the block's first line */
    Fault fault;

    uint32_t bad_slots[BATCH_ROWS]; /* by row: 1 + the first slot that is bad, or 0 */
    bool has_bad_rows;
    uint32_t picks[BATCH_ROWS];
    Column text;
    Undecoded undecoded;
    Selection selection;
} Intake;

Intake *intake_new(Run *run, Stage *stage);

/* These two succeed on bad input, and set `fault`. */
bool intake_seek(Intake *intake, Block block);
/* Reads one batch into `rows`, and pushes it on. */
bool intake_step(Intake *intake);

void intake_close(Intake *intake);
