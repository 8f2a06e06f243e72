/* Pairing each --join with its --on and --as. */
#include "cli/lookups.h"

#include "cli/values.h"
#include "plan/table_name.h"

bool lookups_own(const Job *job, const Option *option) {
    if (option == option_named("on")) return job_lists(job, option_named("join"));
    return option->place == IN_LOOKUP;
}

bool lookups_apply(Request *request, const Setting *setting) {
    Env *env = request->env;
    const Option *option = setting->option;
    size_t *count = &request->plan.join_count;
    if (option == option_named("join")) {
        const char *path = nullptr;
        return parse_text(env, option, setting->text, (void *)&path) &&
               job_set_table(request, &request->joins[(*count)++].table, nullptr, path);
    }
    if (*count == 0) return env_refuse(env, "--%s must follow the --join that it belongs to", option->name);
    mpjoin_join *join = &request->joins[*count - 1];
    const char **field = option == option_named("on") ? &join->on : &join->table.name;
    if (*field)
        return env_refuse(env, "--%s is given twice for --join %s", option->name, join->table.paths[0]);
    return parse_text(env, option, setting->text, (void *)field);
}

bool lookups_finish(Request *request) {
    for (size_t i = 0; i < request->plan.join_count; i++) {
        mpjoin_table *table = &request->joins[i].table;
        if (!request->joins[i].on)
            return env_refuse(request->env, "--join %s needs an --on after it", table->paths[0]);
        if (!table->name) TRY(table->name = table_name_after_path(request->env, table->paths[0]));
    }
    return true;
}
