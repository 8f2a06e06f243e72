#include "engine/explain.h"

#include <math.h>

static bool print_estimate(Env *env, const Node *node, Buffer *line) {
    double rows = ceil(node->estimated_rows);
    if (rows > 0) TRY(buffer_print(env, line, " (about %.15g row%s)", rows, rows > 1 ? "s" : ""));
    return true;
}

static bool print_kept(Env *env, const Stages *stages, const Nodes *kept, Buffer *line) {
    if (kept->count) TRY(buffer_print(env, line, " of stage%s", kept->count > 1 ? "s" : ""));
    for (size_t i = 0; i < kept->count; i++)
        TRY(buffer_print(env, line, "%s %zu", i ? "," : "", stages->by_node[kept->items[i]->index] + 1));
    return true;
}

static bool print_readers(Env *env, const Stages *stages, const Node *sink, Buffer *line) {
    const char *lead = ", for stage";
    for (const Stage *stage = stages->items; stage < stages->items + stages->count; stage++)
        for (size_t i = 0; i < stage->inputs.count; i++) {
            if (stage->inputs.items[i] != sink) continue;
            TRY(buffer_print(env, line, "%s %zu", lead, stage->index + 1));
            lead = " and";
        }
    return true;
}

static bool explain_source(const OperatorContext *context, const Stages *stages, const Node *source,
                           Buffer *line) {
    Env *env = &context->cluster->env;
    const Operator *producer = context->operators[source->index];
    if (source->kind == NODE_SCAN)
        TRY(buffer_print(env, line, "read %s, a slice on each rank",
                         context->schemas[source->scan.table].name));
    else
        TRY(producer->class->explain(producer, true, line) && print_kept(env, stages, &source->kept, line));
    return print_estimate(env, source, line);
}

static bool explain_operator(const Stages *stages, const Operator *member, Buffer *line) {
    Env *env = operator_env(member);
    const Node *node = member->node, *build = node_awaits(node);
    TRY(member->class->explain(member, false, line));
    if (!line->size) return true;
    if (is_sink(member)) return print_readers(env, stages, node, line);
    if (build) TRY(buffer_print(env, line, ", from stage %zu", stages->by_node[build->index] + 1));
    return print_estimate(env, node, line);
}

bool stage_explain(const OperatorContext *context, const Stages *stages, const Stage *stage, Names *lines) {
    Env *env = &context->cluster->env;
    Buffer line = {};
    TRY(explain_source(context, stages, stage->source, &line) && names_add(env, lines, line.data));
    for (size_t i = 0; i < stage->count; i++) {
        line = (Buffer){};
        TRY(explain_operator(stages, stage->operators[i], &line));
        if (line.size) TRY(names_add(env, lines, line.data));
    }
    return true;
}

/* ---- The whole plan, in the run's outcome ---- */

/* Line by line, so that a line break in a name cannot forge a line. */
static void append_line(char *text, size_t capacity, const char *line) {
    size_t length = strlen(text);
    if (length + 2 >= capacity) return;
    length += escape_for_terminal(text + length, capacity - length - 1, line, strlen(line));
    memcpy(text + length, "\n", 2);
}

const char *strategy_name(size_t repartitioned, size_t joins) {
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

/* The references to one table in a query share their files. */
static bool is_first_reference(const Run *run, size_t table) {
    for (size_t i = 0; i < table; i++)
        if (run->tables[i].files == run->tables[table].files) return false;
    return true;
}

static bool pass_line(Run *run, const char *line) {
    size_t capacity = strlen("\\xNN") * (strlen(line) + 1);
    char *escaped = env_alloc(&run->cluster.env, capacity);
    TRY(escaped);
    escape_for_terminal(escaped, capacity, line, strlen(line));
    run->spec->plan_line(run->spec->plan_line_context, escaped);
    return true;
}

static bool describe_stage(Run *run, const Stage *stage) {
    Env *env = &run->cluster.env;
    Names lines = {};
    TRY(stage_explain(&run->context, &run->stages, stage, &lines));
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = i ? env_print(env, "   %s", lines.items[i])
                             : env_print(env, "%zu. %s", stage->index + 1, lines.items[i]);
        TRY(line);
        append_line(run->outcome->plan, sizeof run->outcome->plan, line);
        if (run->spec->plan_line && run->cluster.comm.rank == 0) TRY(pass_line(run, line));
    }
    return true;
}

bool plan_explain(Run *run) {
    mpjoin_outcome *outcome = run->outcome;
    for (size_t i = 0; i < run->plan.table_count; i++) {
        if (!is_first_reference(run, i)) continue;
        const char *line =
            env_print(&run->cluster.env, "%s: %s", run->tables[i].name, run->tables[i].description);
        TRY(line);
        append_line(outcome->tables, sizeof outcome->tables, line);
    }
    outcome->strategy = expected_strategy(&run->plan);
    for (size_t i = 0; i < run->stages.count; i++)
        TRY(describe_stage(run, &run->stages.items[i]));
    return true;
}
