#include "engine/execute.h"

#include "engine/checkpoint.h"
#include "engine/reduce.h"
#include "engine/scan.h"
#include "engine/totals.h"

static bool has_right_only_wave(const Pipeline *pipeline) {
    return pipeline->streaming && pipeline->run->program.join_count &&
           join_keeps_right(pipeline->joiners[0].plan);
}

/* While the input is read, a pause must save first; before and after, there is nothing new to save. */
static bool read_input(Pipeline *pipeline, Scan *scan, Checkpoint *checkpoint) {
    Run *run = pipeline->run;
    const volatile sig_atomic_t *pause = run->env.pause;
    run->env.pause = nullptr;
    ScanEnd end;
    do {
        run_enter(run, PHASE_MAP);
        TRY(scan_run(scan, &end));
        if (end == SCAN_FAULT) return joiners_check_keys(run, pipeline->joiners) && scan_raise(scan);
        TRY(pipeline_drain(pipeline, end == SCAN_DONE));
        TRY(!checkpoint || end == SCAN_LAP || checkpoint_save(checkpoint, pipeline));
    } while (end == SCAN_LAP || end == SCAN_SAVE);
    if (end == SCAN_PAUSE) return comm_agree(&run->comm) && env_pause(&run->env);
    run->env.pause = pause;
    return joiners_check_misses(run, pipeline->joiners);
}

static bool map_input(Pipeline *pipeline, Checkpoint *checkpoint) {
    Run *run = pipeline->run;
    TRY(!checkpoint || checkpoint_restore(checkpoint, pipeline));
    Scan *scan = scan_new(run, 0, pipeline->head, pipeline->streaming || pipeline->unordered);
    TRY(scan);
    scan->saves = checkpoint != nullptr;
    scan->lap_waves = (pipeline_lap_bytes(pipeline) + scan->block_bytes - 1) / scan->block_bytes;
    if (pipeline->streaming) {
        scan->output = pipeline->writer->output;
        TRY(writer_begin(pipeline->writer, scan_count_waves(scan) + has_right_only_wave(pipeline)));
    } else if (pipeline->unordered) {
        uint64_t waves = scan_count_waves(scan);
        TRY(writer_begin(pipeline->writer,
                         1 + (waves && scan->lap_waves ? (waves - 1) / scan->lap_waves : 0)));
    }
    return read_input(pipeline, scan, checkpoint);
}

static bool finish_rows(Pipeline *pipeline, Writer *writer) {
    Run *run = pipeline->run;
    if (!pipeline->top) return !has_right_only_wave(pipeline) || end_wave(run, writer->output);
    return writer_begin(writer, 1) && reduce_top(run, pipeline->top, &writer->base) &&
           end_wave(run, writer->output);
}

bool execute(Run *run, Output *output, Output *top_output) {
    Writer *writer = writer_new(run, output), *top_writer = nullptr;
    TRY(writer && (!top_output || (top_writer = writer_new(run, top_output))));
    writer->rows_written = &run->rows_written;
    if (run->plan->checkpoint.directory) {
        TRY(checkpoint_open(run, &run->checkpoint));
        run->env.pause = run->plan->checkpoint.pause;
    }
    Pipeline pipeline;
    run_enter(run, PHASE_LOOKUPS);
    TRY(pipeline_open(&pipeline, run, writer) && map_input(&pipeline, run->checkpoint));
    run_enter(run, PHASE_REDUCE);
    if (!run->program.totals) return finish_rows(&pipeline, writer);
    bool only_top = run->program.top.count && !top_output;
    return finish_totals(&pipeline, only_top ? nullptr : writer, only_top ? writer : top_writer);
}
