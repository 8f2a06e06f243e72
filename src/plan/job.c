#include "plan/job.h"

#include "base/decimal.h"
#include "plan/table_name.h"

#define LEAST_MEMORY (64 * MIB)

enum { MAX_TABLES = 31 };

const mpjoin_table *job_table(const ParsedJob *job, size_t table) {
    return table ? &job->plan->joins[table - 1].table : &job->plan->input;
}

int table_source_count(const mpjoin_table *table) {
    return (table->paths && table->paths[0]) + !!table->arrays + !!table->generate + !!table->arrow;
}

static bool refuse_sources(Env *env, const char *name) {
    return env_refuse(env, "the table %s needs one of paths, arrays, a generate function and an Arrow stream",
                      name);
}

static const char *default_name(Env *env, const mpjoin_table *table, size_t index) {
    if (!index) return "input";
    if (!table->paths || !table->paths[0]) return env_print(env, "table%zu", index + 1);
    return table_name_after_path(env, table->paths[0]);
}

static bool name_tables(Env *env, ParsedJob *job) {
    Names names = {};
    for (size_t i = 0; i < job->table_count; i++) {
        const mpjoin_table *table = job_table(job, i);
        const char *name = table->name ? table->name : default_name(env, table, i);
        TRY(name);
        if (names_contain(&names, name))
            return env_refuse(env, "two tables are named %s: give one another name with --as", name);
        if (table_source_count(table) != 1) return refuse_sources(env, name);
        TRY(names_add(env, &names, name));
    }
    job->table_names = names.items;
    return true;
}

static const char *fault_in_joins(const mpjoin_plan *plan) {
    if (plan->join_count >= MAX_TABLES) return "a job may join at most 30 tables";
    for (size_t i = 0; i < plan->join_count; i++) {
        if (!plan->joins[i].on) return "each joined table needs --on";
        if (plan->joins[i].how != MPJOIN_LOOKUP && plan->join_count > 1) return "only lookups can be chained";
    }
    return nullptr;
}

static const char *fault_in_steps(const mpjoin_plan *plan) {
    const mpjoin_steps *steps = &plan->steps;
    if (!steps->map)
        return steps->combine || steps->reduce ? "a combiner or a reduce function needs a map" : nullptr;
    if (plan->by || plan->aggregates) return "a plan has either aggregates or a map function";
    return steps->combine && !steps->value_size ? "a combiner needs a value_size" : nullptr;
}

static const char *fault_in_top(const mpjoin_plan *plan, bool totals) {
    const mpjoin_top *top = &plan->top;
    bool own_output = output_is_set(&top->output);
    if (!top->count && own_output) return "--top-output needs --top";
    if (!top->count && (top->order || top->per || top->ascending))
        return "--order, --per and --ascending need --top";
    if (top->count && !top->order && (!totals || plan->steps.map)) return "the top rows need --order";
    return own_output && !totals ? "--top-output is only for totals" : nullptr;
}

static const char *fault_in_settings(const mpjoin_plan *plan) {
    if (plan->memory && plan->memory < LEAST_MEMORY) return "--memory must be 64M at least";
    if (plan->fixed_decimals && plan->decimals > DECIMAL_MAX_DIGITS) return "--decimals may be 400 at most";
    if (!plan->checkpoint.directory && plan->checkpoint.every > 0)
        return "--checkpoint-every needs --checkpoint";
    return nullptr;
}

static const char *fault_in_plan(const mpjoin_plan *plan, bool totals) {
    if (plan->table_count || plan->table_directory) return "--table and --tables are for a query";
    if (plan->select && totals && !plan->steps.map) return "--select is not for totals";
    if (plan->words.split && !totals) return "words need aggregates or a map function";
    if (plan->words.column && plan->words.keyed) return "--keyed is for plain text; with --text, use --by";
    if (plan->checkpoint.directory && !totals && !plan->top.count && !plan->commands.mapper)
        return "--checkpoint is only for totals and top rows: sales, aggregate, wordcount and topn";
    const char *fault = fault_in_joins(plan);
    if (!fault) fault = fault_in_steps(plan);
    return fault ? fault : fault_in_top(plan, totals);
}

static bool parse_single(Env *env, const char *option, const char *text, ItemList *list) {
    TRY(syntax_parse_list(env, option, text, list));
    if (list->count > 1)
        return env_refuse(env, "%s \"%s\": expected one expression, not a list", option, text);
    return true;
}

bool job_parse(Env *env, const mpjoin_plan *plan, ParsedJob *job) {
    *job = (ParsedJob){.plan = plan, .table_count = 1 + plan->join_count};
    job->totals = plan->by || plan->aggregates || plan->steps.map;
    const char *fault = fault_in_settings(plan);
    if (!fault) fault = fault_in_plan(plan, job->totals);
    if (fault) return env_refuse(env, "%s", fault);
    TRY(name_tables(env, job) && (job->on = env_alloc(env, plan->join_count * sizeof(ItemList))));
    for (size_t i = 0; i < plan->join_count; i++)
        TRY(syntax_parse_list(env, "--on", plan->joins[i].on, &job->on[i]));
    const char *aggregates = plan->by && !plan->aggregates ? "count(*) as count" : plan->aggregates;
    return parse_single(env, "--where", plan->where, &job->where) &&
           parse_single(env, "--text", plan->words.column, &job->text) &&
           syntax_parse_list(env, "--by", plan->by, &job->by) &&
           syntax_parse_list(env, "--agg", aggregates, &job->aggregates) &&
           syntax_parse_list(env, "--select", plan->select, &job->select) &&
           parse_single(env, "--order", plan->top.order, &job->order) &&
           syntax_parse_list(env, "--per", plan->top.per, &job->per);
}

/* The command line cannot set these beside a query, so they go by their names in C. */
static const char *field_beside_query(const mpjoin_plan *plan) {
    const mpjoin_table *input = &plan->input;
    const mpjoin_top *top = &plan->top;
    const struct {
        const char *name;
        bool is_set;
    } fields[] = {
        {"input", table_source_count(input) || input->name || input->lines || input->roles || input->layouts},
        {"joins", plan->join_count != 0},
        {"unmatched", plan->unmatched != MPJOIN_UNMATCHED_STOP},
        {"where", plan->where != nullptr},
        {"words", plan->words.split || plan->words.lowercase || plan->words.keyed || plan->words.column},
        {"by", plan->by != nullptr},
        {"aggregates", plan->aggregates != nullptr},
        {"steps", plan->steps.map || plan->steps.combine || plan->steps.reduce},
        {"top", top->count || top->order || top->per || top->ascending || output_is_set(&top->output)},
        {"select", plan->select != nullptr},
        {"preview", plan->preview != 0},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].is_set) return fields[i].name;
    return nullptr;
}

/* A name may stand twice: once with rows, and once with the dialect of a path that has it as its stem. */
static bool check_named_tables(Env *env, const mpjoin_plan *plan) {
    if (plan->table_count && !plan->tables) return env_refuse(env, "plan.table_count needs plan.tables");
    for (size_t i = 0; i < plan->table_count; i++) {
        const mpjoin_table *table = &plan->tables[i];
        if (!table->name || !*table->name) return env_refuse(env, "each of plan.tables needs a name");
        if (table_source_count(table) > 1) return refuse_sources(env, table->name);
        for (const mpjoin_table *other = plan->tables; other < table; other++)
            if (table_source_count(other) == table_source_count(table) &&
                names_match(other->name, table->name))
                return env_refuse(env, "two tables are named \"%.200s\"", table->name);
    }
    return true;
}

bool job_parse_query(Env *env, const mpjoin_plan *plan, const char *text, const Query **query) {
    const char *field = field_beside_query(plan), *fault = fault_in_settings(plan);
    if (field) return env_refuse(env, "plan.%s cannot be used with plan.query", field);
    if (fault) return env_refuse(env, "%s", fault);
    if (strnlen(text, MAX_QUERY_BYTES + 1) > MAX_QUERY_BYTES)
        return env_refuse(env, "the query is too long: the limit is 1 MiB");
    return check_named_tables(env, plan) && syntax_parse_query(env, text, query);
}
