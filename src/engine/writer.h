/* The operator that ends a chain: it gives the program's results to an output. */
#pragma once

#include "engine/run.h"

typedef struct {
    Operator base;
    Output *output;
    Values values;
    uint64_t *rows_written;
    OutputColumn *descriptions;
    Column **columns;
} Writer;

/* Local; NULL on failure. `ranked` is a result, or NO_COLUMN. */
OutputColumn *describe_results(Run *run, size_t ranked);

/* Local. */
Writer *writer_new(Run *run, Output *output);
bool writer_begin(Writer *writer, uint64_t waves);

/* Makes a wave of what each rank has written since the last one. */
bool end_wave(Run *run, Output *output);
