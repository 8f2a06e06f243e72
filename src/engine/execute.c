#include "engine/execute.h"

#include "engine/checkpoint.h"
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

static bool finish_operators(const Stage *stage) {
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->finish) TRY(stage->operators[i]->class->finish(stage->operators[i]));
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->close) stage->operators[i]->class->close(stage->operators[i]);
    return true;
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

/* A failure in another table's row may not be the first until all is read, so until then nothing is saved. */
static bool save_progress(Run *run, const Stage *stage, Checkpoint *checkpoint, ScanEnd end) {
    bool has_failed = false;
    if (stage->can_fail) TRY(row_errors_check(run, end != SCAN_SAVE, &has_failed));
    if (checkpoint && !has_failed) TRY(checkpoint_save(checkpoint));
    return true;
}

/* While the input is read, a pause must save first. Before and after, there is nothing new to save. */
static bool read_table(Run *run, Stage *stage, Scan *scan, Checkpoint *checkpoint) {
    Env *env = &run->cluster.env;
    const volatile sig_atomic_t *pause = env->pause;
    if (checkpoint) env->pause = nullptr;
    ScanEnd end;
    do {
        cluster_enter(&run->cluster, stage->feeds_join ? PHASE_LOOKUPS : PHASE_MAP);
        TRY(scan_run(scan, &end));
        if (end == SCAN_FAULT) return report_fault(run, stage, scan);
        TRY(flush_operators(stage, end == SCAN_DONE));
        if (end != SCAN_ROUND) TRY(save_progress(run, stage, checkpoint, end));
    } while (end == SCAN_ROUND || end == SCAN_SAVE);
    if (end == SCAN_PAUSE) return comm_agree(&run->cluster.comm) && env_pause(env);
    env->pause = pause;
    return true;
}

static bool run_scan(Run *run, Stage *stage) {
    Checkpoint *checkpoint = run->checkpoint && checkpoint_stage(run) == stage ? run->checkpoint : nullptr;
    cluster_enter(&run->cluster, PHASE_LOOKUPS);
    Scan *scan = scan_new(run, stage);
    TRY(scan && begin_stage(run, stage));
    if (checkpoint) TRY(checkpoint_restore(checkpoint));
    scan->saves = checkpoint && !stage->demands.saves_only_at_end;
    return read_table(run, stage, scan, checkpoint);
}

/* A source that does not count its waves gives one. */
static bool run_sink(Run *run, Stage *stage) {
    Operator *source = run->context.operators[stage->source->index];
    bool is_one_wave = !source->class->prepare;
    cluster_enter(&run->cluster, PHASE_REDUCE);
    stage->demands.waves = is_one_wave;
    TRY(begin_stage(run, stage) && source->class->produce(source));
    if (is_one_wave) TRY(demands_end_wave(&run->cluster, &stage->demands));
    bool has_failed;
    TRY(flush_operators(stage, true));
    if (stage->can_fail) TRY(row_errors_check(run, true, &has_failed));
    return true;
}

bool execute(Run *run) {
    Env *env = &run->cluster.env;
    if (run->spec->checkpoint.directory) {
        TRY(checkpoint_open(run, &run->checkpoint));
        env->pause = run->spec->checkpoint.pause;
    }
    for (Stage *stage = run->stages.items; stage < run->stages.items + run->stages.count; stage++) {
        env->memory_users = stage->memory_users;
        run->context.evaluator.error->source_table =
            stage->source->kind == NODE_SCAN ? stage->source->scan.table : NO_TABLE;
        TRY(stage->source->kind == NODE_SCAN ? run_scan(run, stage) : run_sink(run, stage));
        TRY(finish_operators(stage));
    }
    env->memory_users = 0;
    return true;
}
