#include "plan/request.h"

#include "plan/table_name.h"
#include "plan/value.h"

#define LEAST_MEMORY (64 * MIB)

const mpjoin_table *request_table(const Request *request, size_t table) {
    return table ? &request->plan->joins[table - 1].table : &request->plan->input;
}

static const char *default_name(Env *env, const mpjoin_table *table, size_t index) {
    if (!index) return "input";
    if (!table->paths || !table->paths[0]) return env_print(env, "table%zu", index + 1);
    return table_name_after_path(env, table->paths[0]);
}

static bool name_tables(Env *env, Request *request) {
    Names names = {};
    for (size_t i = 0; i < request->table_count; i++) {
        const mpjoin_table *table = request_table(request, i);
        const char *name = table->name ? table->name : default_name(env, table, i);
        TRY(name);
        if (names_contain(&names, name))
            return env_refuse(env, "two tables are named %s: give one another name with --as", name);
        if ((table->paths && table->paths[0]) + !!table->arrays + !!table->generate != 1)
            return env_refuse(env, "the table %s needs one of paths, arrays and a generate function", name);
        TRY(names_add(env, &names, name));
    }
    request->table_names = names.items;
    return true;
}

static const char *fault_in_joins(const mpjoin_plan *plan) {
    if (plan->join_count >= MAX_TABLES) return "a job may join at most 30 tables";
    for (size_t i = 0; i < plan->join_count; i++) {
        if (!plan->joins[i].on) return "each joined table needs --on";
        if (plan->joins[i].how != MPJOIN_LOOKUP && plan->join_count > 1) return "only lookups can be chained";
        if (plan->joins[i].how != MPJOIN_LOOKUP && plan->checkpoint.directory)
            return "--checkpoint is only for sales, aggregate, wordcount and topn, whose joins are lookups";
    }
    return nullptr;
}

static const char *fault_in_steps(const mpjoin_plan *plan) {
    const mpjoin_steps *steps = &plan->steps;
    if (!steps->map)
        return steps->combine || steps->reduce ? "a combiner or a reduce function needs a map" : nullptr;
    if (plan->by || plan->aggregates) return "a plan has either aggregates or a map function";
    if (steps->combine && !steps->value_size) return "a combiner needs a value_size";
    return plan->checkpoint.directory ? "a plan with a map function cannot checkpoint" : nullptr;
}

static const char *fault_in_top(const mpjoin_plan *plan, bool totals) {
    const mpjoin_top *top = &plan->top;
    bool own_output = top->output.path || top->output.receive;
    if (!top->count && own_output) return "--top-output needs --top";
    if (!top->count && (top->order || top->per || top->ascending))
        return "--order, --per and --ascending need --top";
    if (top->count && !top->order && (!totals || plan->steps.map)) return "the top rows need --order";
    return own_output && !totals ? "--top-output is only for totals" : nullptr;
}

static const char *fault_in_plan(const mpjoin_plan *plan, bool totals) {
    if (plan->memory && plan->memory < LEAST_MEMORY) return "--memory must be 64M at least";
    if (plan->fixed_decimals && plan->decimals > DECIMAL_MAX_DIGITS) return "--decimals may be 400 at most";
    if (plan->select && totals && !plan->steps.map) return "--select is not for totals";
    if (plan->words.split && !totals) return "words need aggregates or a map function";
    if (plan->words.column && plan->words.keyed) return "--keyed is for plain text; with --text, use --by";
    if (plan->checkpoint.directory && !totals && !plan->top.count)
        return "--checkpoint is only for totals and top rows: sales, aggregate, wordcount and topn";
    if (!plan->checkpoint.directory && plan->checkpoint.every > 0)
        return "--checkpoint-every needs --checkpoint";
    const char *fault = fault_in_joins(plan);
    if (!fault) fault = fault_in_steps(plan);
    return fault ? fault : fault_in_top(plan, totals);
}

static bool parse_single(Env *env, const char *option, const char *text, ItemList *list) {
    TRY(syntax_parse(env, option, text, list));
    return list->count <= 1 ||
           env_refuse(env, "%s \"%s\": expected one expression, not a list", option, text);
}

bool request_read(Env *env, const mpjoin_plan *plan, Request *request) {
    *request = (Request){.plan = plan, .table_count = 1 + plan->join_count};
    request->totals = plan->by || plan->aggregates || plan->steps.map;
    const char *fault = fault_in_plan(plan, request->totals);
    if (fault) return env_refuse(env, "%s", fault);
    TRY(name_tables(env, request) && (request->on = env_alloc(env, plan->join_count * sizeof(ItemList))));
    for (size_t i = 0; i < plan->join_count; i++)
        TRY(syntax_parse(env, "--on", plan->joins[i].on, &request->on[i]));
    const char *aggregates = plan->by && !plan->aggregates ? "count(*) as count" : plan->aggregates;
    return parse_single(env, "--where", plan->where, &request->where) &&
           parse_single(env, "--text", plan->words.column, &request->text) &&
           syntax_parse(env, "--by", plan->by, &request->by) &&
           syntax_parse(env, "--agg", aggregates, &request->aggregates) &&
           syntax_parse(env, "--select", plan->select, &request->select) &&
           parse_single(env, "--order", plan->top.order, &request->order) &&
           syntax_parse(env, "--per", plan->top.per, &request->per);
}

typedef struct {
    Env *env;
    const char *table;
    bool word_is_taken; /* by the words of a column */
    Names *names;
    bool by_position;
} Mentioner;

static bool mention_names(Mentioner *out, const Syntax *syntax) {
    if (!syntax) return true;
    if (syntax->kind == SYNTAX_SUBTRACT) { /* or a name with a dash */
        const char *name = env_print(out->env, "%.*s", syntax->length, syntax->text);
        TRY(name && names_add(out->env, out->names, name));
    }
    if (syntax->kind != SYNTAX_COLUMN) return mention_names(out, syntax->a) && mention_names(out, syntax->b);
    if (syntax->table && !names_match(syntax->table, out->table)) { /* or a name with a dot */
        const char *name = env_print(out->env, "%s.%s", syntax->table, syntax->word);
        return name && names_add(out->env, out->names, name);
    }
    if (out->word_is_taken && !syntax->table && names_match(syntax->word, "word")) return true;
    out->by_position |= name_position(syntax->word) != 0;
    return names_add(out->env, out->names, syntax->word);
}

static bool mention_column(Mentioner *out, const Syntax *syntax) {
    out->by_position |= syntax_position(syntax) != 0;
    return mention_names(out, syntax);
}

static bool mention_list(Mentioner *out, const ItemList *list) {
    for (size_t i = 0; i < list->count; i++)
        TRY(mention_column(out, list->items[i].expression));
    return true;
}

static bool mention_keys(Mentioner *out, const ItemList *on, bool right_side) {
    for (size_t i = 0; i < on->count; i++) {
        const Syntax *key = on->items[i].expression;
        TRY(mention_column(out, key->kind != SYNTAX_COMPARE ? key : right_side ? key->b : key->a));
    }
    return true;
}

static bool mention_roles(Mentioner *out, const mpjoin_role *role) {
    for (; role && role->name; role++) {
        Names headers;
        TRY(names_split(out->env, role->headers, &headers));
        for (size_t i = 0; i < headers.count; i++)
            TRY(names_add(out->env, out->names, headers.items[i]));
    }
    return true;
}

bool request_mentions(Env *env, const Request *request, size_t table, Names *names, bool *by_position) {
    Mentioner out = {.env = env, .table = request->table_names[table], .names = names};
    TRY(mention_roles(&out, request_table(request, table)->roles));
    for (size_t joined = max_size(table, 1); joined < request->table_count; joined++)
        TRY(mention_keys(&out, &request->on[joined - 1], joined == table));
    TRY(mention_list(&out, &request->where) && mention_list(&out, &request->text));
    out.word_is_taken = request->text.count != 0;
    TRY(mention_list(&out, &request->by) && mention_list(&out, &request->aggregates) &&
        mention_list(&out, &request->select));
    TRY(request->totals || (mention_list(&out, &request->order) && mention_list(&out, &request->per)));
    *by_position = out.by_position;
    return true;
}
