/* mpjoin_run(): open the tables and outputs, plan, execute, publish. */
#include <stdio.h>

#include "engine/budget.h"
#include "engine/checkpoint.h"
#include "engine/execute.h"
#include "engine/progress.h"
#include "engine/rejects.h"
#include "engine/stats.h"
#include "engine/wording.h"
#include "simd/isa.h"

enum { RESULT, TOP_ROWS, REJECTS, STATS, OUTPUT_COUNT };

const char *mpjoin_version(void) {
    return MPJOIN_VERSION;
}

static bool open_table(Run *run, const Request *request, size_t index, Schema *schema) {
    Table *table = &run->tables[index];
    const mpjoin_words *words = &run->plan->words;
    *table = (Table){.spec = request_table(request, index),
                     .name = request->table_names[index],
                     .words = !index && words->split && !words->column ? words : nullptr};
    for (size_t i = 1; i <= run->plan->join_count; i++) /* those not yet open have no files */
        TRY(table_check_pipes(&run->env, table, &run->tables[i]));
    Mentions mentions = {};
    TRY(request_mentions(&run->env, request, index, &mentions.names, &mentions.by_position));
    mentions.every_column = !request->select.count && (!request->totals || run->plan->steps.map);
    TRY(table_open(&run->comm, table, &mentions) && progress_open(&run->progress[index], &run->store, table));
    const char *const *paths = table->spec->paths;
    *schema = (Schema){.name = table->name,
                       .spec = table->spec,
                       .columns = table->columns,
                       .has_names = table->has_names,
                       .first_row = table->first_row,
                       .notations = table->notations,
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

static bool describe_plan(Run *run) {
    mpjoin_outcome *outcome = run->outcome;
    size_t repartitioned = 0;
    for (size_t i = 0; i < run->program.table_count; i++) {
        const char *line = env_print(&run->env, "%s: %s", run->tables[i].name, run->tables[i].description);
        TRY(line);
        append_line(outcome->tables, sizeof outcome->tables, line);
        repartitioned += i && run->program.joins[i - 1].repartition;
    }
    outcome->strategy = strategy_name(repartitioned, run->program.join_count);
    Names stages = {};
    TRY(program_explain(&run->env, &run->program, &stages));
    for (size_t i = 0; i < stages.count; i++)
        append_line(outcome->plan, sizeof outcome->plan, stages.items[i]);
    return true;
}

static bool prepare(Run *run) {
    Env *env = &run->env;
    Request request;
    TRY(request_read(env, run->plan, &request) && isa_choose(env) && budget_settle(run));
    TRY(comm_vote(&run->comm, (Vote){.value = {env->isa}}));
    run->outcome->isa = isa_name((Isa)run->comm.votes[0].value[0]);
    size_t count = request.table_count;
    Schema *schemas = env_alloc(env, count * sizeof *schemas);
    TRY(schemas && (run->tables = env_alloc(env, count * sizeof(Table))) &&
        (run->progress = env_alloc(env, count * sizeof(ScanProgress))));
    for (size_t i = 1; i <= count; i++)
        TRY(open_table(run, &request, i % count, &schemas[i % count]));
    Capacity capacity = {run->comm.size, env_share(env) * (uint64_t)run->fewest_on_node};
    return program_build(env, &request, schemas, capacity, &run->program) &&
           evaluator_open(&run->evaluator, env, &run->program.pool) && describe_plan(run);
}

static bool open_outputs(const Run *run, OutputSite *site, Output **outputs) {
    const mpjoin_plan *plan = run->plan;
    mpjoin_output *specs = env_alloc(site->comm->env, OUTPUT_COUNT * sizeof *specs);
    TRY(specs);
    specs[RESULT] = plan->output;
    specs[TOP_ROWS] = plan->top.output;
    specs[REJECTS].path = plan->rejects;
    specs[STATS] = (mpjoin_output){.path = plan->stats, .format = MPJOIN_FORMAT_TEXT};
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        TRY((i != RESULT && !specs[i].path && !specs[i].receive) ||
            output_open(site, &specs[i], &outputs[i]));
    return true;
}

/* Its texts were made on rank 0. The names of the kernels and the strategy are pointers, and stay. */
static bool share_outcome(Run *run) {
    mpjoin_outcome *outcome = run->outcome;
    size_t first = offsetof(mpjoin_outcome, seconds);
    Buffer shared = {(char *)outcome + first, sizeof *outcome - first, sizeof *outcome - first};
    return comm_broadcast(&run->comm, 0, &shared);
}

static bool run_job(Run *run, OutputSite *site) {
    Output *outputs[OUTPUT_COUNT] = {};
    TRY(prepare(run));
    if (run->plan->explain) return true;
    *site = (OutputSite){&run->comm,
                         &run->store,
                         run->plan->overwrite,
                         run->plan->command,
                         run->tables,
                         run->program.table_count,
                         {0}};
    TRY(open_outputs(run, site, outputs) && execute(run, outputs[RESULT], outputs[TOP_ROWS]));
    run_enter(run, PHASE_WRITE);
    TRY(!outputs[REJECTS] || rejects_write(run, outputs[REJECTS]));
    for (size_t i = 0; i < STATS; i++)
        TRY(!outputs[i] || output_finish(outputs[i]));
    TRY(stats_gather(run, outputs[STATS]) && share_outcome(run));
    run->env.pause = nullptr;
    TRY(output_publish(site, outputs, OUTPUT_COUNT));
    if (run->checkpoint && run->comm.rank == 0) checkpoint_remove(run->checkpoint);
    return true;
}

mpjoin_status mpjoin_run(const mpjoin_plan *plan, MPI_Comm comm, mpjoin_outcome *outcome) {
    *outcome = (mpjoin_outcome){.isa = "", .strategy = "none"};
    Run run = {.plan = plan, .outcome = outcome, .env.cancel = plan->cancel};
    OutputSite site; /* outputs clean up when the Env closes, and need it until then */
    run.began = run.phase_began = clock_seconds();
    bool opened = comm_open(&run.comm, &run.env, comm);
    run.env.heartbeat = plan->progress && run.comm.rank == 0 ? run_report : nullptr;
    run.env.heartbeat_context = &run;
    outcome->ranks = run.comm.size;
    outcome->nodes = run.comm.nodes;
    comm_conclude(&run.comm, opened && run_job(&run, &site));
    comm_close(&run.comm);
    env_close(&run.env);
    outcome->status = run.env.error.status;
    snprintf(outcome->message, sizeof outcome->message, "%s", run.env.error.message);
    snprintf(outcome->hint, sizeof outcome->hint, "%s", run.env.error.hint);
    reword_outcome(plan, &run.env.error, outcome);
    return outcome->status;
}
