/* In a query, a search goes down to each use of the table. From there the conditions are collected on the way
 * back up, through joins and through subqueries that only pass rows on. */
#include "engine/path_conditions.h"

#include <strings.h>

#include "base/list.h"
#include "engine/mentions.h"
#include "io/files/folders.h"
#include "plan/binder.h"
#include "syntax/walk.h"

enum { MOST_STEPS = 100000 }; /* `with` tables that use each other twice multiply the uses */

static bool same_name(const char *a, const char *b) {
    return a && b && !strcasecmp(a, b);
}

const NameBinding *binding_of(const NameBindings *bindings, const Syntax *column) {
    for (size_t i = 0; column->kind == SYNTAX_COLUMN && i < bindings->count; i++) {
        const NameBinding *binding = &bindings->items[i];
        if (same_name(binding->name, column->word) &&
            (column->table ? same_name(binding->table, column->table) : binding->may_be_bare))
            return binding;
    }
    return nullptr;
}

static bool add_binding(Env *env, NameBindings *bindings, NameBinding binding) {
    return LIST_APPEND(env, bindings->items, bindings->count, binding);
}

/* A hidden key is the same for all files, so it rules out none of use. */
static bool list_bindings(Env *env, const ConditionSink *sink, const char *table, NameBindings *bindings) {
    const PathColumns *columns = &sink->table->path_columns;
    *bindings = (NameBindings){};
    for (size_t i = 0; i < columns->count; i++) {
        const PathColumn *column = &columns->items[i];
        if (column->is_filename ? sink->has_filename : !column->is_hidden)
            TRY(add_binding(env, bindings, (NameBinding){table, column->name, i, true, column->is_hidden}));
    }
    return true;
}

/* ---- Jobs ---- */

/* A role outranks a column's name. */
static bool may_be_role(const ParsedJob *job, size_t index, const char *name) {
    bool is_role = false;
    for (size_t table = 0; table < job->table_count; table++) {
        const mpjoin_role *role = role_named(&(Schema){.spec = job_table(job, table)}, name);
        if (role && table == index)
            return strcspn(role->headers, ",") != strlen(name) ||
                   strncasecmp(role->headers, name, strlen(name)) != 0;
        is_role |= role != nullptr;
    }
    return is_role;
}

/* The bare name of a join's key means the left column, and a bare filename means any table's real one. */
static bool may_mean_other_table(const ParsedJob *job, const Table *tables, size_t index,
                                 const NameBinding *binding) {
    for (size_t table = 1; table < job->table_count; table++) {
        if (index && (binding->is_implicit || strcasestr(job->plan->joins[table - 1].on, binding->name)))
            return true;
        if (binding->is_implicit && has_own_column(&tables[table], binding->name)) return true;
    }
    return false;
}

static bool job_drops_rows_of(const ParsedJob *job, size_t index) {
    for (size_t i = 0; i + 1 < job->table_count; i++) {
        mpjoin_how how = job->plan->joins[i].how;
        if (how == MPJOIN_RIGHT || how == MPJOIN_FULL || (i + 1 == index && how != MPJOIN_INNER))
            return false;
    }
    return job->where.count;
}

bool conditions_in_job(Env *env, const ParsedJob *job, const Table *tables, size_t index,
                       ConditionSink *sink) {
    NameBindings bindings;
    TRY(list_bindings(env, sink, job->table_names[index], &bindings));
    for (size_t i = 0; i < bindings.count; i++) {
        NameBinding *binding = &bindings.items[i];
        binding->may_be_bare = !may_mean_other_table(job, tables, index, binding);
        if (may_be_role(job, index, binding->name) || (job->text.count && names_match(binding->name, "word")))
            binding->name = nullptr;
    }
    if (job_drops_rows_of(job, index)) TRY(sink->add(sink, job->where.items[0].expression, &bindings, false));
    return sink->end_use(sink);
}

/* ---- Up from one use in a query ---- */

/* A step of the way down: a select, or an item of its `from`. */
typedef struct Step {
    const struct Step *above; /* NULL where no condition above can be used */
    const Query *select;
    const From *from;
    bool is_right;   /* it is the right side of the join above it */
    bool sees_outer; /* the columns of other queries' tables are in view */
} Step;

typedef struct {
    Env *env;
    const From *table;
    ConditionSink *sink;
    size_t steps;
} Search;

typedef struct {
    Search *search;
    NameBindings bindings;
    bool must_reject_null;
} Climb;

static bool add_condition(const Climb *climb, const Syntax *condition) {
    ConditionSink *sink = climb->search->sink;
    return !condition || sink->add(sink, condition, &climb->bindings, climb->must_reject_null);
}

static bool is_using(const From *join, const char *name) {
    for (size_t i = 0; i < join->using.count; i++)
        if (names_match(join->using.items[i]->word, name)) return true;
    return false;
}

static bool pass_join(Climb *climb, const From *join, bool is_right) {
    mpjoin_how how = join->how;
    bool is_kept =
        how == MPJOIN_FULL || (is_right ? how == MPJOIN_RIGHT : how == MPJOIN_LEFT || how == MPJOIN_ANTI);
    bool gives_merged = how != MPJOIN_FULL && is_right == (how == MPJOIN_RIGHT);
    for (size_t i = 0; i < climb->bindings.count; i++) {
        NameBinding *binding = &climb->bindings.items[i];
        if (binding->is_implicit || (!gives_merged && is_using(join, binding->name)))
            binding->may_be_bare = false;
    }
    if (!is_kept) TRY(add_condition(climb, join->on));
    if (is_right && (how == MPJOIN_SEMI || how == MPJOIN_ANTI)) climb->bindings.count = 0;
    climb->must_reject_null |= how == MPJOIN_FULL || how == (is_right ? MPJOIN_LEFT : MPJOIN_RIGHT);
    return true;
}

static size_t count_items_named(const Query *select, const char *name) {
    size_t count = 0;
    for (const Item *item = select->select.items; item < select->select.items + select->select.count; item++)
        count += same_name(item->alias, name) || (!item->alias && same_name(item->expression->word, name));
    return count;
}

static bool has_alias(const Query *select, const char *name) {
    for (size_t i = 0; i < select->select.count; i++)
        if (same_name(select->select.items[i].alias, name)) return true;
    return false;
}

static bool reads_one_row(void *, const Syntax *syntax) {
    return !syntax->over && !syntax_is_aggregate(syntax);
}

/* Whether no row of the result depends on another. A star over a join may hide another table's column of the
 * same name. */
static bool only_passes_rows(const Query *select) {
    for (size_t i = 0; i < select->select.count; i++) {
        const Syntax *item = select->select.items[i].expression;
        if (item->kind == SYNTAX_STAR ? select->from->kind == FROM_JOIN
                                      : !syntax_walk(item, reads_one_row, nullptr))
            return false;
    }
    return !select->is_distinct && !select->group_by.count && !select->groups_by_all && !select->having &&
           !select->qualify && !select->order.count && !select->offset && select->limit == UINT64_MAX;
}

static bool star_includes(const Syntax *star, const NameBinding *binding) {
    for (size_t i = 0; i < star->arguments.count; i++)
        if (names_match(star->arguments.items[i]->word, binding->name)) return false;
    return !binding->is_implicit &&
           (star->table ? same_name(star->table, binding->table) : binding->may_be_bare);
}

/* Adds the names under which one item of a select gives path columns. */
static bool add_results(const Climb *climb, const Query *select, const Item *item, NameBindings *results) {
    const Syntax *syntax = item->expression;
    for (size_t i = 0; i < climb->bindings.count; i++) {
        const NameBinding *binding = &climb->bindings.items[i];
        NameBinding result = {.name = item->alias ? item->alias : binding->name,
                              .column = binding->column,
                              .may_be_bare = true};
        bool is_given = syntax->kind == SYNTAX_STAR
                            ? star_includes(syntax, binding) && !count_items_named(select, result.name)
                            : binding_of(&climb->bindings, syntax) == binding &&
                                  count_items_named(select, result.name) == 1;
        if (is_given) TRY(add_binding(climb->search->env, results, result));
    }
    return true;
}

/* An alias, or a real column of an outer query, outranks filename. */
static bool pass_select(Climb *climb, const Step *step) {
    const Query *select = step->select;
    for (size_t i = 0; i < climb->bindings.count; i++) {
        NameBinding *binding = &climb->bindings.items[i];
        if (binding->is_implicit && (step->sees_outer || has_alias(select, binding->name)))
            binding->may_be_bare = false;
    }
    TRY(add_condition(climb, select->where));
    NameBindings results = {};
    for (size_t i = 0; step->above && i < select->select.count; i++)
        TRY(add_results(climb, select, &select->select.items[i], &results));
    env_free(climb->search->env, climb->bindings.items);
    climb->bindings = results;
    if (!only_passes_rows(select)) climb->bindings.count = 0;
    return true;
}

static void name_table(Climb *climb, const From *from, const char *name) {
    for (size_t i = 0; i < climb->bindings.count; i++)
        climb->bindings.items[i].table = from->alias ? from->alias : name;
    if (from->columns.count) climb->bindings.count = 0;
}

static bool climb_from(Search *search, const Step *use) {
    Climb climb = {.search = search};
    TRY(list_bindings(search->env, search->sink, nullptr, &climb.bindings));
    name_table(&climb, use->from, search->sink->table->name);
    for (const Step *below = use, *step; climb.bindings.count && (step = below->above); below = step)
        if (step->select)
            TRY(pass_select(&climb, step));
        else if (step->from->kind == FROM_JOIN)
            TRY(pass_join(&climb, step->from, below->is_right));
        else
            name_table(&climb, step->from, step->from->word);
    env_free(search->env, climb.bindings.items);
    return search->sink->end_use(search->sink);
}

/* ---- Down to each use ---- */

static bool search_query(Search *search, const WithScope *outer, const Query *query, const Step *above,
                         bool sees_outer);

/* Where the expressions of one query stand. */
typedef struct {
    Search *search;
    WithScope with;
} QueryScope;

/* A SyntaxVisitor, for a QueryScope. */
static bool search_subquery(void *context, const Syntax *syntax) {
    QueryScope *scope = context;
    return !syntax->query || search_query(scope->search, &scope->with, syntax->query, nullptr, true);
}

static bool search_expressions(QueryScope *scope, const Query *query) {
    for (size_t i = 0; i < query->select.count; i++)
        TRY(syntax_walk(query->select.items[i].expression, search_subquery, scope));
    for (size_t i = 0; i < query->row_count; i++)
        TRY(syntax_walk_list(query->rows[i], search_subquery, scope));
    const Syntax *conditions[] = {query->where, query->having, query->qualify};
    return syntax_walk_list((SyntaxList){.items = conditions, .count = COUNT_OF(conditions)}, search_subquery,
                            scope) &&
           syntax_walk_list(query->group_by, search_subquery, scope) &&
           syntax_walk_order(query->order, search_subquery, scope);
}

static bool search_from(QueryScope *scope, const From *from, const Step *above, bool is_right) {
    Search *search = scope->search;
    Step step = {
        .above = above, .from = from, .is_right = is_right, .sees_outer = above->sees_outer || is_right};
    if (from->kind == FROM_QUERY)
        return search_query(search, &scope->with, from->query, &step, step.sees_outer);
    if (from->kind == FROM_JOIN)
        return search_from(scope, from->left, &step, false) && search_from(scope, from->right, &step, true) &&
               syntax_walk(from->on, search_subquery, scope);
    WithScope declared;
    const CommonTable *with = with_table_named(&scope->with, from, &declared);
    if (with)
        return search_query(search, &declared, with->query, with->columns.count ? nullptr : &step,
                            step.sees_outer);
    return !same_table(from, search->table) || climb_from(search, &step);
}

static bool search_query(Search *search, const WithScope *outer, const Query *query, const Step *above,
                         bool sees_outer) {
    if (search->steps++ >= MOST_STEPS) return true;
    QueryScope scope = {.search = search, .with = {outer, query, query->with_count}};
    Step step = {.above = above, .select = query, .sees_outer = sees_outer};
    if (query->from) TRY(search_from(&scope, query->from, &step, false));
    if (query->left)
        TRY(search_query(search, &scope.with, query->left, nullptr, sees_outer) &&
            search_query(search, &scope.with, query->right, nullptr, sees_outer));
    return search_expressions(&scope, query);
}

/* A search that is cut short ends with a use that has no condition. */
bool conditions_in_query(Env *env, const Query *query, const From *from, ConditionSink *sink) {
    Search search = {.env = env, .table = from, .sink = sink};
    TRY(search_query(&search, nullptr, query, nullptr, false));
    return search.steps <= MOST_STEPS || sink->end_use(sink);
}
