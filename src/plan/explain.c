#include "plan/program.h"

/* Ends the line in `out`, and starts another. */
static bool end_line(Env *env, Buffer *out, Names *lines) {
    TRY(names_add(env, lines, out->data));
    *out = (Buffer){};
    return true;
}

static bool print_fields(Env *env, const Program *program, const Values *fields, Buffer *out) {
    for (size_t i = 0; i < fields->count; i++) {
        const Value *field = fields->items[i];
        const Schema *schema = &program->schemas[field->table];
        TRY(buffer_print(env, out, "%s%s.%s", i ? ", " : "", schema->name,
                         schema->columns.items[field->detail]));
    }
    return true;
}

static bool print_join(Env *env, const Program *program, const JoinPlan *join, Buffer *out) {
    static const char *const kinds[] = {"look up",   "inner join", "left join", "right join",
                                        "full join", "semi join",  "anti join"};
    return buffer_print(env, out, "%s %s on ", kinds[join->how], program->schemas[join->table].name) &&
           print_fields(env, program, &join->left_keys, out) && buffer_print(env, out, " = ") &&
           print_fields(env, program, &join->right_keys, out) &&
           buffer_print(env, out, ": by %s, %s", join->repartition ? "repartition" : "broadcast",
                        join->reason);
}

static bool print_totals(Env *env, const mpjoin_plan *plan, Buffer *out) {
    if (plan->steps.map)
        return buffer_print(env, out, "map%s, shuffle by key, reduce",
                            plan->steps.combine ? ", combine" : "");
    return buffer_print(env, out, "total %s%s%s: combine on each rank, shuffle by key, reduce",
                        plan->aggregates ? plan->aggregates : "count(*)", plan->by ? " by " : "",
                        plan->by ? plan->by : "");
}

static bool print_top(Env *env, const Program *program, Buffer *out) {
    const mpjoin_top *top = &program->plan->top;
    return buffer_print(env, out, "keep the top %llu by %s, %s first%s%s", (unsigned long long)top->count,
                        program->totals ? program->results.items[program->top.ranked].name : top->order,
                        top->ascending ? "smallest" : "largest", top->per ? ", per " : "",
                        top->per ? top->per : "");
}

static bool print_results(Env *env, const Results *results, Buffer *out) {
    TRY(buffer_print(env, out, "write"));
    for (size_t i = 0; i < results->count; i++)
        TRY(buffer_print(env, out, "%s %s", i ? "," : "", results->items[i].name));
    return true;
}

bool program_explain(Env *env, const Program *program, Names *lines) {
    const mpjoin_plan *plan = program->plan;
    Buffer out = {};
    TRY(buffer_print(env, &out, "read %s, a slice on each rank", program->schemas[0].name) &&
        end_line(env, &out, lines));
    TRY(!program->combines_first || names_add(env, lines, "combine its rows by key before the lookups"));
    for (size_t i = 0; i < program->join_count; i++)
        TRY(print_join(env, program, &program->joins[i], &out) && end_line(env, &out, lines));
    TRY(!plan->where ||
        (buffer_print(env, &out, "keep the rows where %s", plan->where) && end_line(env, &out, lines)));
    TRY(!program->text ||
        (buffer_print(env, &out, "split %s into words", plan->words.column) && end_line(env, &out, lines)));
    TRY(!program->totals || (print_totals(env, plan, &out) && end_line(env, &out, lines)));
    TRY(!program->top.count || (print_top(env, program, &out) && end_line(env, &out, lines)));
    return print_results(env, &program->results, &out) && end_line(env, &out, lines);
}
