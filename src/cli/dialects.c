/* Handing each override to the tables that it is meant for. */
#include "cli/dialects.h"

#include <string.h>

#include "base/buffer.h"
#include "base/names.h"

static mpjoin_table *table_at(Request *request, size_t index) {
    return index == 0 ? &request->plan.input : &request->joins[index - 1].table;
}

/* The '=' after a table's name. One at the very start is a value: `--delimiter =`. */
static const char *end_of_table_name(const char *text) {
    return *text ? strchr(text + 1, '=') : nullptr;
}

static bool refuse_table(Request *request, const Setting *setting, const char *name) {
    Buffer names = {};
    for (size_t i = 0; i <= request->plan.join_count; i++)
        TRY(buffer_print(request->env, &names, "%s%s", i ? ", " : "", table_at(request, i)->name));
    return env_refuse(request->env, "--%s: no table is named \"%.200s\" (the tables: %s)",
                      setting->option->name, name, names.data);
}

static bool apply(Request *request, const Setting *setting) {
    const Option *option = setting->option;
    const mpjoin_words *words = &request->plan.words;
    if (words->split != MPJOIN_SPLIT_NONE && !words->column && strcmp(option->name, "encoding") != 0)
        return env_refuse(request->env, "--%s is for tables: name the column of words with --text",
                          option->name);

    const char *value = setting->text, *equals = end_of_table_name(value), *name = nullptr;
    if (equals) {
        TRY(name = env_print(request->env, "%.*s", (int)(equals - value), value));
        value = equals + 1;
    }
    bool found = false;
    for (size_t i = 0; i <= request->plan.join_count; i++) {
        mpjoin_table *table = table_at(request, i);
        if (name && !names_match(name, table->name)) continue;
        TRY(option->parse(request->env, option, value, (char *)&table->dialect + option->offset));
        found = true;
    }
    if (!found) return refuse_table(request, setting, name);
    return true;
}

static bool apply_each(Request *request, bool for_one_table) {
    for (size_t i = 0; i < request->setting_count; i++) {
        const Setting *setting = &request->settings[i];
        if (setting->option->place != IN_DIALECT) continue;
        if ((end_of_table_name(setting->text) != nullptr) == for_one_table) TRY(apply(request, setting));
    }
    return true;
}

bool dialects_apply(Request *request) {
    return apply_each(request, false) && apply_each(request, true);
}
