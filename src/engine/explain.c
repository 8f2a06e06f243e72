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
