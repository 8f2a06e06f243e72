#include "plan/results.h"

#include "base/list.h"
#include "plan/binder.h"

/* A call with a source, as that of arg_min, unpacks a total and has no choices. */
static bool is_copied_column(const Expr *expr) {
    if (expr->kind == EXPR_CALL && expr->is_copy && !expr->source)
        return is_copied_column(first_choice(expr));
    return expr->kind == EXPR_STORED;
}

int result_places(const mpjoin_plan *spec, const Expr *value) {
    return spec->fixed_decimals && !is_year(value) && !is_copied_column(value) ? (int)spec->decimals
                                                                               : DECIMAL_SHORTEST;
}

/* The first result with this name, or NULL. */
static Result *result_named(const ResultSet *set, const char *name) {
    for (HashSearch search = hash_search(&set->by_name, names_hash(name)); hash_search_next(&search);) {
        Result *result = &set->list.items[set->named[search.item]];
        if (names_match(result->name, name)) return result;
    }
    return nullptr;
}

static bool name_result(ResultSet *set, size_t index, const char *name) {
    Env *env = set->plan->pool.env;
    size_t *named = env_grow_list(env, set->named, set->by_name.count, sizeof *named);
    TRY(named);
    set->named = named;
    named[set->by_name.count] = index;
    set->list.items[index].name = name;
    return hash_index_add(env, &set->by_name, names_hash(name));
}

/* A joined table's column whose name is taken gets the table's name behind it. */
static bool avoid_clash(const ResultSet *set, const Result *result, const char **name) {
    while (result->table && result_named(set, *name)) {
        *name = env_print(set->plan->pool.env, "%s_%s", *name, set->plan->schemas[result->table].name);
        TRY(*name);
    }
    return true;
}

bool results_add(ResultSet *set, Result result) {
    TRY(result.value && avoid_clash(set, &result, &result.name));
    const Result *earlier = result_named(set, result.name);
    if (earlier) {
        const char *renamed = earlier->name;
        TRY(avoid_clash(set, earlier, &renamed));
        if (renamed != earlier->name) TRY(name_result(set, (size_t)(earlier - set->list.items), renamed));
    }
    return LIST_APPEND(set->plan->pool.env, set->list.items, set->list.count, result) &&
           name_result(set, set->list.count - 1, result.name);
}

bool results_add_unique(ResultSet *set, Result result) {
    const char *name = result.name;
    for (Result *first = result_named(set, name); result_named(set, result.name);)
        TRY(result.name = env_print(set->plan->pool.env, "%s_%zu", name, ++first->namesakes));
    return results_add(set, result);
}

bool results_find(const ResultSet *set, const char *option, const Item *item, size_t *found) {
    Env *env = set->plan->pool.env;
    const Syntax *syntax = item->expression;
    const char *name = syntax_is_name(syntax) ? syntax->word : item->text;
    if (syntax->table) { /* the dot may be part of the name, or the name may have clashed */
        const char *renamed = env_print(env, "%s_%s", name, syntax->table);
        TRY(renamed);
        if (result_named(set, item->text))
            name = item->text;
        else if (result_named(set, renamed))
            name = renamed;
    }
    const Result *named = result_named(set, name);
    size_t position = syntax->kind == SYNTAX_COLUMN ? name_position(name) : syntax_position(syntax);
    *found = named ? (size_t)(named - set->list.items) : position - 1;
    if (*found < set->list.count) return true;
    Buffer list = {};
    for (size_t i = 0; i < set->list.count; i++)
        TRY(buffer_print(env, &list, "%s%s", i ? ", " : "", set->list.items[i].name));
    return env_refuse(env, "%s: the result has no column %s; its columns are %s", option, item->text,
                      list.data);
}
