/* Handing each override to the tables that it is meant for. */
#include "cli/dialects.h"

#include <string.h>

#include "base/buffer.h"
#include "base/names.h"
#include "cli/values.h"

/* The input, and then either the joined tables or those of a query. */
static size_t count_tables(const Request *request) {
    return 1 + request->plan.join_count + request->tables.count;
}

static mpjoin_table *table_at(Request *request, size_t index) {
    if (index == 0) return &request->plan.input;
    return request->plan.query ? &request->tables.items[index - 1] : &request->joins[index - 1].table;
}

/* Which stems a query has is known only to the library, which gets a table without a path for each name. */
static bool add_stem(Request *request, const char *name) {
    TableList *tables = &request->tables;
    for (size_t i = 0; i < tables->count; i++)
        if (!tables->items[i].paths && names_match(tables->items[i].name, name)) return true;
    return table_list_add(request->env, tables,
                          (mpjoin_table){.name = name, .dialect = request->plan.input.dialect});
}

/* The '=' after a table's name. One at the very start is a value: `--delimiter =`. */
static const char *end_of_table_name(const char *text) {
    return *text ? strchr(text + 1, '=') : nullptr;
}

static bool refuse_table(Request *request, const Setting *setting, const char *name) {
    Buffer names = {};
    for (size_t i = 0; i < count_tables(request); i++)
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
        if (request->plan.query) TRY(add_stem(request, name));
    }
    bool found = false;
    for (size_t i = 0; i < count_tables(request); i++) {
        mpjoin_table *table = table_at(request, i);
        if (name && !(table->name && names_match(name, table->name))) continue;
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
    TRY(apply_each(request, false) && apply_each(request, true));
    request->plan.tables = request->tables.items;
    request->plan.table_count = request->tables.count;
    return true;
}
