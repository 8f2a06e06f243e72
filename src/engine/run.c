/* mpjoin_run(): open the tables and outputs, plan, execute, publish. */
#include <stdio.h>

#include "engine/budget.h"
#include "engine/checkpoint.h"
#include "engine/execute.h"
#include "engine/preview.h"
#include "engine/rejects.h"
#include "engine/stats.h"
#include "engine/wording.h"
#include "plan/lower.h"
#include "plan/rewrites.h"
#include "simd/isa.h"

#define LEAST_ROUND (16 * MIB)

enum { OUTPUT_REJECTS = OUTPUT_TOP_ROWS + 1, OUTPUT_STATS, OUTPUT_COUNT };

const char *mpjoin_version(void) {
    return MPJOIN_VERSION;
}

static bool open_table(Run *run, const ParsedJob *job, size_t index, Schema *schema) {
    Table *table = &run->tables[index];
    const mpjoin_words *words = &run->spec->words;
    *table = (Table){.spec = job_table(job, index),
                     .name = job->table_names[index],
                     .words = !index && words->split && !words->column ? words : nullptr};
    for (size_t i = 1; i <= run->spec->join_count; i++) /* those not yet open have no files */
        TRY(table_check_pipes(&run->cluster.env, table, &run->tables[i]));
    Mentions mentions = {};
    TRY(job_mentions(&run->cluster.env, job, index, &mentions.names, &mentions.by_position));
    mentions.every_column = !job->select.count && (!job->totals || run->spec->steps.map);
    TRY(table_open(&run->cluster.comm, table, &mentions) &&
        progress_open(&run->context.progress[index], &run->cluster.store, table));
    const char *const *paths = table->spec->paths;
    *schema = (Schema){.name = table->name,
                       .spec = table->spec,
                       .columns = table->columns,
                       .has_names = table->has_names,
                       .first_row = table->first_row,
                       .notations = table->notations,
                       .types = table->types,
                       .kinds = table->kinds,
                       .has_exact_floats = run->spec->exact_floats,
                       .path = paths && !paths[1] ? paths[0] : table->name,
                       .estimated_rows = table->estimated_rows,
                       .estimated_bytes = table->estimated_bytes};
    return true;
}

/* Line by line, so that a line break in a name cannot forge a line. */
static void append_line(char *text, size_t capacity, const char *line) {
    size_t length = strlen(text);
    if (length + 2 >= capacity) return;
    length += escape_for_terminal(text + length, capacity - length - 1, line, strlen(line));
    memcpy(text + length, "\n", 2);
}

static const char *strategy_name(size_t repartitioned, size_t joins) {
    return !joins ? "none" : !repartitioned ? "broadcast" : repartitioned == joins ? "repartition" : "mixed";
}

static const char *expected_strategy(const Plan *plan) {
    size_t joins = 0, repartitioned = 0;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        if (plan->nodes.items[i]->kind != NODE_JOIN) continue;
        joins++;
        repartitioned += plan->nodes.items[i]->join->expects_repartition;
    }
    return strategy_name(repartitioned, joins);
}

static bool describe_plan(Run *run) {
    mpjoin_outcome *outcome = run->outcome;
    for (size_t i = 0; i < run->plan.table_count; i++) {
        const char *line =
            env_print(&run->cluster.env, "%s: %s", run->tables[i].name, run->tables[i].description);
        TRY(line);
        append_line(outcome->tables, sizeof outcome->tables, line);
    }
    outcome->strategy = expected_strategy(&run->plan);
    Names lines = {};
    TRY(stages_explain(&run->context, &run->stages, &lines));
    for (size_t i = 0; i < lines.count; i++)
        append_line(outcome->plan, sizeof outcome->plan, lines.items[i]);
    return true;
}

/* The joined tables come first, as they are read first. */
static bool open_tables(Run *run, const ParsedJob *job, Schema **schemas) {
    Env *env = &run->cluster.env;
    size_t count = job->table_count;
    run->context.schemas = *schemas = env_alloc(env, count * sizeof(Schema));
    run->context.progress = env_alloc(env, count * sizeof(ScanProgress));
    run->tables = env_alloc(env, count * sizeof(Table));
    TRY(*schemas && run->context.progress && run->tables);
    for (size_t i = 1; i <= count; i++)
        TRY(open_table(run, job, i % count, &(*schemas)[i % count]));
    return true;
}

static bool prepare(Run *run, Planner *planner) {
    Cluster *cluster = &run->cluster;
    OperatorContext *context = &run->context;
    Env *env = &cluster->env;
    ParsedJob job;
    Schema *schemas;
    TRY(job_parse(env, run->spec, &job) && isa_choose(env) && budget_settle(run));
    TRY(comm_vote(&cluster->comm, (Vote){.value = {env->isa}}));
    run->outcome->isa = isa_name((Isa)cluster->comm.votes[0].value[0]);
    TRY(open_tables(run, &job, &schemas));
    context->cluster = cluster;
    context->join_budget.room = env_share(env);
    context->least_round = run->block_limit ? run->block_limit : LEAST_ROUND;
    context->collections = env_alloc(env, COLLECTION_COUNT * sizeof(CollectedRows));
    TRY(context->collections && planner(env, &job, schemas, &run->plan));
    TRY(plan_optimize(&run->plan, context->join_budget) &&
        evaluator_open(&context->evaluator, env, &run->plan.pool));
    return stages_build(context, &run->plan, &run->stages) && describe_plan(run);
}

static bool open_outputs(const Run *run, OutputSite *site, Output **outputs) {
    const mpjoin_plan *plan = run->spec;
    mpjoin_output *specs = env_alloc(site->comm->env, OUTPUT_COUNT * sizeof *specs);
    TRY(specs);
    specs[OUTPUT_RESULT] = plan->output;
    specs[OUTPUT_TOP_ROWS] = plan->top.output;
    specs[OUTPUT_REJECTS].path = plan->rejects;
    specs[OUTPUT_STATS] = (mpjoin_output){.path = plan->stats, .format = MPJOIN_FORMAT_TEXT};
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        if (i == OUTPUT_RESULT || specs[i].path || specs[i].receive)
            TRY(output_open(site, &specs[i], &outputs[i]));
    return true;
}

/* Its texts were made on rank 0. The names of the kernels and the strategy are pointers, and stay. */
static bool share_outcome(Run *run) {
    mpjoin_outcome *outcome = run->outcome;
    size_t first = offsetof(mpjoin_outcome, seconds);
    Buffer shared = {(char *)outcome + first, sizeof *outcome - first, sizeof *outcome - first};
    return comm_broadcast(&run->cluster.comm, 0, &shared);
}

static bool run_job(Run *run, Planner *planner, OutputSite *site) {
    Cluster *cluster = &run->cluster;
    const mpjoin_plan *spec = run->spec;
    TRY(prepare(run, planner));
    if (spec->explain) return true;
    Output **outputs = run->context.outputs = env_alloc(&cluster->env, OUTPUT_COUNT * sizeof(Output *));
    *site = (OutputSite){&cluster->comm, &cluster->store, spec->overwrite,
                         spec->command,  run->tables,     .input_count = run->plan.table_count};
    TRY(outputs && open_outputs(run, site, outputs) && execute(run) && preview_render(run));
    run->outcome->strategy = strategy_name(run->context.repartitioned_joins, run->context.joins);
    cluster_enter(cluster, PHASE_WRITE);
    if (outputs[OUTPUT_REJECTS]) TRY(rejects_write(run, outputs[OUTPUT_REJECTS]));
    for (size_t i = 0; i < OUTPUT_STATS; i++)
        if (outputs[i]) TRY(output_finish(outputs[i]));
    TRY(stats_gather(run, outputs[OUTPUT_STATS]) && share_outcome(run));
    cluster->env.pause = nullptr;
    TRY(output_publish(site, outputs, OUTPUT_COUNT));
    if (run->checkpoint && cluster->comm.rank == 0) checkpoint_remove(run->checkpoint);
    return true;
}

static void report_progress(void *context) {
    const Run *run = context;
    mpjoin_progress progress = {phase_name(run->cluster.phase), run->bytes_done, run->bytes_total,
                                clock_seconds() - run->began};
    run->spec->progress(run->spec->progress_context, &progress);
}

mpjoin_status run_planned(const mpjoin_plan *spec, MPI_Comm comm, mpjoin_outcome *outcome, Planner *planner) {
    *outcome = (mpjoin_outcome){.isa = "", .strategy = "none"};
    Run run = {.spec = spec, .outcome = outcome, .cluster.env.cancel = spec->cancel};
    Cluster *cluster = &run.cluster;
    Env *env = &cluster->env;
    OutputSite site; /* outputs clean up when the Env closes, and need it until then */
    run.began = cluster->phase_began = clock_seconds();
    bool opened = comm_open(&cluster->comm, env, comm);
    env->heartbeat = spec->progress && cluster->comm.rank == 0 ? report_progress : nullptr;
    env->heartbeat_context = &run;
    outcome->ranks = cluster->comm.size;
    outcome->nodes = cluster->comm.nodes;
    comm_conclude(&cluster->comm, opened && run_job(&run, planner, &site));
    comm_close(&cluster->comm);
    env_close(env);
    outcome->status = env->error.status;
    snprintf(outcome->message, sizeof outcome->message, "%s", env->error.message);
    snprintf(outcome->hint, sizeof outcome->hint, "%s", env->error.hint);
    reword_outcome(spec, &env->error, outcome);
    return outcome->status;
}

mpjoin_status mpjoin_run(const mpjoin_plan *plan, MPI_Comm comm, mpjoin_outcome *outcome) {
    return run_planned(plan, comm, outcome, plan_lower);
}
