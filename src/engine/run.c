/* mpjoin_run(): open the tables and outputs, plan, execute, publish. */
#include <stdio.h>

#include "commands/runner.h"
#include "engine/budget.h"
#include "engine/catalog.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/execute.h"
#include "engine/explain.h"
#include "engine/preview.h"
#include "engine/rejects.h"
#include "engine/same_plan.h"
#include "engine/stats.h"
#include "engine/tables.h"
#include "engine/wording.h"
#include "plan/commands.h"
#include "plan/lower.h"
#include "plan/rewrites.h"
#include "simd/isa.h"

#define LEAST_ROUND (16 * MIB)

enum { OUTPUT_REJECTS = OUTPUT_TOP_ROWS + 1, OUTPUT_STATS, OUTPUT_COUNT };

const char *mpjoin_version(void) {
    return MPJOIN_VERSION;
}

static bool settle_resources(Run *run) {
    Cluster *cluster = &run->cluster;
    if (run->borrows_columns) return true; /* the first try has done it */
    TRY(isa_choose(&cluster->env) && budget_settle(run));
    uint64_t first_isa = cluster->comm.rank == 0 ? cluster->env.isa : 0;
    TRY(comm_reduce(&cluster->comm, REDUCE_OR, &first_isa, 1));
    run->outcome->isa = isa_name((Isa)first_isa);
    return true;
}

static bool plan_from_job(Run *run, Planner *planner) {
    Env *env = &run->cluster.env;
    ParsedJob job;
    Schema *schemas;
    return job_parse(env, run->spec, &job) && settle_resources(run) &&
           tables_open_for_job(run, &job, &schemas) && planner(env, &job, schemas, &run->plan);
}

static bool plan_from_query(Run *run) {
    const Query *query;
    TRY(job_parse_query(&run->cluster.env, run->spec, run->spec->query, &query) && settle_resources(run));
    Catalog *catalog = catalog_new(run, query);
    return catalog && plan_query(run->spec, query, catalog, &run->plan) && catalog_check_dialects(catalog);
}

static bool make_plan(Run *run, Planner *planner) {
    return run->spec->query ? plan_from_query(run) : plan_from_job(run, planner);
}

/* A filter may leave a table no file to learn its columns from. They then count as numbers where their use
 * does not say, so the binder may refuse max(name) > 'a'. It does so on all ranks alike, and gets a second
 * try with the columns of a file that was ruled out. */
static bool plan_with_columns(Run *run, Planner *planner) {
    Env *env = &run->cluster.env;
    if (make_plan(run, planner)) return true;
    TRY(env->error.status == MPJOIN_BAD_USAGE && run->lacks_columns && !run->cannot_reopen);
    env->error = (Error){};
    env->memory_reserved = 0;
    run->borrows_columns = true;
    return make_plan(run, planner);
}

static bool prepare(Run *run, Planner *planner) {
    OperatorContext *context = &run->context;
    Env *env = &run->cluster.env;
    TRY(check_commands(env, run->spec));
    TRY(plan_check_same(&run->cluster.comm, run->spec));
    TRY(plan_with_columns(run, planner));
    context->cluster = &run->cluster;
    if (run->spec->commands.mapper) TRY(context->runner = runner_new(env, run->spec->checkpoint.directory));
    context->is_query = run->spec->query;
    context->join_budget.room = env_share(env);
    context->least_round = run->block_limit ? run->block_limit : LEAST_ROUND;
    TRY(context->collections = env_alloc(env, COLLECTION_COUNT * sizeof(CollectedRows)));
    TRY(plan_optimize(&run->plan, context->join_budget) &&
        evaluator_open(&context->evaluator, env, &run->plan.pool));
    return stages_build(context, &run->plan, &run->stages) && plan_explain(run);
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
        if (i == OUTPUT_RESULT || output_is_set(&specs[i])) TRY(output_open(site, &specs[i], &outputs[i]));
    if (plan->commands.mapper) TRY(output_make_verbatim(outputs[OUTPUT_RESULT]));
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
    if (run->context.joins) /* else a checkpoint may have had their results */
        run->outcome->strategy = strategy_name(run->context.repartitioned_joins, run->context.joins);
    cluster_enter(cluster, PHASE_WRITE);
    if (outputs[OUTPUT_REJECTS]) TRY(rejects_write(run, outputs[OUTPUT_REJECTS]));
    for (size_t i = 0; i < OUTPUT_STATS; i++)
        if (outputs[i]) TRY(output_finish(outputs[i]));
    Runner *runner = run->context.runner;
    if (runner) TRY(reports_gather(runner_reports(runner), &cluster->comm, run->outcome));
    TRY(stats_gather(run, outputs[OUTPUT_STATS]) && share_outcome(run));
    cluster->env.pause = nullptr;
    TRY(output_publish(site, outputs, OUTPUT_COUNT));
    if (run->checkpoint && cluster->comm.rank == 0) checkpoint_remove(run->checkpoint);
    return true;
}

static void report_progress(void *context) {
    const Run *run = context;
    Runner *runner = run->context.runner;
    mpjoin_progress progress = {phase_name(run->cluster.phase), run->bytes_done, run->bytes_total,
                                clock_seconds() - run->began, runner ? runner_reports(runner)->status : ""};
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
