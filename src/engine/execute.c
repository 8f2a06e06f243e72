#include "engine/execute.h"

#include "engine/checkpoint/checkpoint.h"
#include "engine/row_errors.h"

/* ---- Calling a stage's operators ---- */

/* Each operator gets the flow that its input has left. */
static bool begin_operators(Run *run, Stage *stage) {
    Operator *source = run->context.operators[stage->source->index];
    Flow *flows = env_alloc(&run->cluster.env, run->plan.nodes.count * sizeof *flows);
    TRY(flows);
    flows[stage->source->index] = (Flow){&stage->demands, .is_ordered = true, .with_waves = true};
    if (source && source->class->prepare) TRY(source->class->prepare(source, &flows[stage->source->index]));
    for (size_t i = 0; i < stage->count; i++) {
        Operator *member = stage->operators[i];
        Flow *flow = &flows[member->node->index];
        *flow = flows[member->node->input->index];
        if (member->class->begin) TRY(member->class->begin(member, flow));
    }
    env_free(&run->cluster.env, flows);
    return true;
}

static bool verify_operators(const Stage *stage) {
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->verify) TRY(stage->operators[i]->class->verify(stage->operators[i]));
    return true;
}

static bool begin_stage(Run *run, Stage *stage) {
    TRY(begin_operators(run, stage));
    if (stage->demands.needs_verifying) TRY(verify_operators(stage));
    return true;
}

static bool flush_operators(const Stage *stage, bool is_last) {
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->flush)
            TRY(stage->operators[i]->class->flush(stage->operators[i], is_last));
    return true;
}

static bool finish_operators(const Stage *stage, bool sinks) {
    for (size_t i = 0; i < stage->count; i++) {
        Operator *member = stage->operators[i];
        if (is_sink(member) == sinks && member->class->finish) TRY(member->class->finish(member));
    }
    return true;
}

static void close_operators(const Stage *stage, bool sinks) {
    for (size_t i = 0; i < stage->count; i++) {
        Operator *member = stage->operators[i];
        if (is_sink(member) == sinks && member->class->close) member->class->close(member);
    }
}

/* ---- Stages ---- */

/* An expression may have failed on an earlier row that still waits in an operator. */
static bool report_fault(Run *run, const Stage *stage, Scan *scan) {
    TRY(verify_operators(stage));
    if (!stage->can_fail) return scan_raise(scan);
    for (size_t i = 0; i < stage->count; i++) {
        Operator *member = stage->operators[i];
        if (member->class->flush && member->next) TRY(member->class->flush(member, true));
    }
    return row_errors_raise_before_fault(run, scan) && scan_raise(scan);
}

static bool is_saved(const Run *run, const Stage *stage) {
    return run->checkpoint && stage_can_be_saved(stage);
}

/* A failure in another table's row may not be the first until all is read, so until then nothing is saved. */
static bool save_progress(Run *run, const Stage *stage, ScanEnd end) {
    bool has_failed;
    TRY(row_errors_check(run, false, &has_failed));
    if (!has_failed) TRY(checkpoint_save(run->checkpoint, stage, false));
    if (end == SCAN_PAUSE) return comm_agree(&run->cluster.comm) && env_pause(&run->cluster.env);
    return true;
}

static bool read_table(Run *run, Stage *stage, Scan *scan) {
    for (ScanEnd end = SCAN_ROUND; end != SCAN_DONE;) {
        cluster_enter(&run->cluster, stage->feeds_join ? PHASE_LOOKUPS : PHASE_MAP);
        TRY(scan_run(scan, &end));
        if (end == SCAN_FAULT) return report_fault(run, stage, scan);
        TRY(flush_operators(stage, end == SCAN_DONE));
        if (end == SCAN_SAVE || end == SCAN_PAUSE) TRY(save_progress(run, stage, end));
    }
    return true;
}

/* Where the progress of a scan can be saved, a pause waits for that. Anywhere else it stops the job at once.
 */
static bool run_scan(Run *run, Stage *stage) {
    cluster_enter(&run->cluster, PHASE_LOOKUPS);
    Scan *scan = scan_new(run, stage);
    TRY(scan && begin_stage(run, stage));
    if (is_saved(run, stage)) TRY(checkpoint_restore(run->checkpoint, stage));
    scan->saves = is_saved(run, stage) && !stage->demands.saves_only_at_end;
    if (scan->saves) run->cluster.env.pause = nullptr;
    return read_table(run, stage, scan);
}

/* A source that does not count its waves gives one. */
static bool run_source(Run *run, Stage *stage) {
    Operator *source = run->context.operators[stage->source->index];
    bool is_one_wave = !source->class->prepare;
    cluster_enter(&run->cluster, PHASE_REDUCE);
    stage->demands.waves = is_one_wave;
    TRY(begin_stage(run, stage) && source->class->produce(source));
    if (is_one_wave) TRY(demands_end_wave(&run->cluster, &stage->demands));
    return flush_operators(stage, true);
}

/* A stage is saved as finished only when nothing in it can fail any more. */
static bool run_stage(Run *run, Stage *stage) {
    bool is_scan = stage->source->kind == NODE_SCAN, has_failed;
    run->context.evaluator.error->source_table = is_scan ? stage->source->scan.table : NO_TABLE;
    TRY(is_scan ? run_scan(run, stage) : run_source(run, stage));
    TRY(row_errors_check(run, true, &has_failed) && finish_operators(stage, false));
    close_operators(stage, false);
    if (!is_saved(run, stage)) return true;
    run->cluster.env.pause = nullptr;
    return checkpoint_save(run->checkpoint, stage, true);
}

/* No rows come, in no wave. */
static bool restore_stage(Run *run, Stage *stage) {
    cluster_enter(&run->cluster, PHASE_LOOKUPS);
    for (size_t i = 0; i < stage->count; i++) {
        Operator *member = stage->operators[i];
        Flow flow = {&stage->demands, .is_ordered = true};
        if (is_sink(member) && member->class->begin) TRY(member->class->begin(member, &flow));
    }
    return checkpoint_restore(run->checkpoint, stage);
}

static Treatment treatment_of(const Run *run, const Stage *stage) {
    return run->checkpoint ? checkpoint_treatment(run->checkpoint, stage) : STAGE_RUN;
}

static bool perform_stage(Run *run, Stage *stage) {
    Env *env = &run->cluster.env;
    const volatile sig_atomic_t *pause = env->pause;
    double began = clock_seconds();
    Traffic before = run->cluster.comm.traffic;
    env->memory_users = stage->memory_users;
    TRY(env_proceed(env));
    TRY(treatment_of(run, stage) == STAGE_RUN ? run_stage(run, stage) : restore_stage(run, stage));
    env->pause = pause;
    TRY(finish_operators(stage, true));
    close_operators(stage, true);

    stage->counts = run->context.rows;
    run->context.rows = (RowCounts){};
    if (stage->demands.lines) stage->figures.rows = stage->demands.lines;
    stage->figures.seconds = clock_seconds() - began;
    stage->figures.traffic = traffic_since(&run->cluster.comm, before);
    return true;
}

static void count_readers(const Run *run) {
    for (const Stage *stage = run->stages.items; stage < run->stages.items + run->stages.count; stage++) {
        const Nodes *kept = &stage->source->kept;
        for (size_t i = 0; i < kept->count; i++)
            run->context.operators[kept->items[i]->index]->readers += treatment_of(run, stage) == STAGE_RUN;
    }
}

bool execute(Run *run) {
    Env *env = &run->cluster.env;
    if (run->spec->checkpoint.directory) {
        TRY(checkpoint_open(run, &run->checkpoint));
        env->pause = run->spec->checkpoint.pause;
    }
    count_readers(run);
    for (Stage *stage = run->stages.items; stage < run->stages.items + run->stages.count; stage++)
        if (treatment_of(run, stage) != STAGE_SKIPPED) TRY(perform_stage(run, stage));
    env->memory_users = 0;
    return true;
}
