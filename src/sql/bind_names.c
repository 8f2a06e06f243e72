/* What a name means in a clause: a column of the query or of one around it, a group's key, or an alias. */
#include <strings.h>

#include "base/list.h"
#include "sql/binding.h"

enum { LONGEST_LIST = 1200 };

bool columns_add(Env *env, NamedColumns *columns, NamedColumn column) {
    return column.value && LIST_APPEND(env, columns->items, columns->count, column);
}

bool refuse_at(const Surroundings *around, Span place, const char *format, ...) {
    Env *env = env_around(around);
    va_list arguments;
    va_start(arguments, format);
    const char *message = env_vprint(env, format, arguments);
    va_end(arguments);
    TRY(message && !env_failed(env));
    env_record(env, MPJOIN_BAD_USAGE, "%s", message);
    syntax_point_at(env, around->text, place);
    return false;
}

/* On one line. */
char *span_text(Env *env, Span span) {
    char *text = env_alloc(env, (size_t)span.length + 1), *end = text;
    for (const char *at = span.text; text && at < span.text + span.length; at++) {
        bool is_blank = strchr(" \t\r\n", *at);
        if (!is_blank || (end > text && end[-1] != ' ')) *end++ = is_blank ? ' ' : *at;
    }
    return text;
}

/* ---- Columns ---- */

/* Each way is tried in all queries, from the inside out, before the next. */
typedef enum { BY_SPELLING, LOOSELY, BY_POSITION, IMPLICITLY, IN_EMPTY_FILE, WAY_COUNT } Way;

static bool in_table(const NamedColumn *column, const char *table) {
    return table ? column->table && !strcasecmp(column->table, table) : !column->is_hidden;
}

static bool has_name(const NamedColumn *column, const char *name, Way way) {
    if (!column->name) return way == IN_EMPTY_FILE;
    if (column->is_implicit) return way == IMPLICITLY && !strcasecmp(column->name, name);
    if (way == BY_SPELLING) return !strcasecmp(column->name, name);
    if (way == LOOSELY) return names_match(column->name, name);
    return way == BY_POSITION && column->position && column->position == name_position(name);
}

/* Of user.city, the dot may be part of the name. */
static bool is_named(const NamedColumn *column, const Syntax *name, const char *dotted, Way way) {
    if (in_table(column, name->table) && has_name(column, name->word, way)) return true;
    return dotted && way <= LOOSELY && !column->is_hidden && has_name(column, dotted, way);
}

static bool refuse_ambiguous(const Surroundings *around, const Syntax *name, const NamedColumn *a,
                             const NamedColumn *b) {
    if (!a->table || !b->table || !strcasecmp(a->table, b->table))
        return refuse_at(around, name->span, "%.200s is ambiguous: two columns have that name", name->word);
    return refuse_at(around, name->span, "%.200s is ambiguous: write %.200s.%.200s or %.200s.%.200s",
                     name->word, a->table, a->name, b->table, b->name);
}

/* A file without content has no rows to contradict any name. */
static bool invent_column(const Surroundings *around, NamedColumns *columns, const char *name,
                          NamedColumn **found) {
    Plan *plan = around->algebra->plan;
    NamedColumn column = **found;
    Names *names = &plan->schemas[column.value->table].columns;
    column.name = name;
    column.value = expr_stored(&plan->pool, column.value->table, names->count, TYPE_FIELD);
    TRY(names_add(plan->pool.env, names, name) && columns_add(plan->pool.env, columns, column));
    *found = &columns->items[columns->count - 1];
    return true;
}

/* Among one table's columns, the very spelling outranks another letter case. `found` is NULL if there is
 * none. */
static bool search_columns(const Surroundings *around, NamedColumns *columns, const Syntax *name, Way way,
                           NamedColumn **found) {
    const char *dotted =
        name->table ? env_print(env_around(around), "%s.%s", name->table, name->word) : nullptr;
    *found = nullptr;
    for (size_t i = 0; i < columns->count; i++) {
        NamedColumn *column = &columns->items[i];
        if (!is_named(column, name, dotted, way)) continue;
        NamedColumn *first = *found;
        *found = column;
        if (way == IN_EMPTY_FILE) return invent_column(around, columns, name->word, found);
        if (!first) continue;
        bool first_is_exact = !strcmp(first->name, name->word), is_exact = !strcmp(column->name, name->word);
        if (first->table != column->table || first_is_exact == is_exact)
            return refuse_ambiguous(around, name, first, column);
        if (first_is_exact) *found = first;
    }
    return !env_failed(env_around(around));
}

static bool list_names(Env *env, const NamedColumns *columns, const char *table, Names *names) {
    for (const NamedColumn *column = columns->items; column < columns->items + columns->count; column++)
        if (column->name && !column->is_implicit && in_table(column, table))
            TRY(names_add(env, names, column->name));
    return true;
}

static bool refuse_unknown(const Surroundings *around, const Syntax *name, const Names *known) {
    Env *env = env_around(around);
    if (name->table && !known->count)
        return refuse_at(around, name->span, "there is no table %.200s here, and no column %.200s.%.200s",
                         name->table, name->table, name->word);
    const char *nearest = names_nearest(known, name->word);
    Buffer advice = {};
    TRY(nearest ? buffer_print(env, &advice, "; did you mean %s?", nearest)
                : buffer_print(env, &advice, "%s", ""));
    for (size_t i = 0; !nearest && i < known->count && advice.size < LONGEST_LIST; i++)
        TRY(buffer_print(env, &advice, "%s%s", i ? ", " : "; the columns are ", known->items[i]));
    if (*name->span.text == '"' && !name->table)
        env_hint(env, "Double quotes make a name. Text needs single quotes.");
    return refuse_at(around, name->span, "there is no column %.*s%s%s", span_first_line(name->span),
                     name->span.text, advice.data, advice.size < LONGEST_LIST ? "" : ", ...");
}

NamedColumn *find_column(const Surroundings *around, BoundTable *table, const Syntax *name) {
    NamedColumn *found = nullptr;
    for (Way way = 0; way < WAY_COUNT && !found; way++)
        if (!search_columns(around, &table->columns, name, way, &found)) return nullptr;
    Names known = {};
    if (!found && list_names(env_around(around), &table->columns, name->table, &known))
        refuse_unknown(around, name, &known);
    return found;
}

const NamedColumn *first_column_named(const QueryBlock *block, const Syntax *name) {
    for (size_t i = 0; i < block->from.columns.count; i++)
        if (is_named(&block->from.columns.items[i], name, nullptr, BY_SPELLING))
            return &block->from.columns.items[i];
    return nullptr;
}

SelectItem *find_alias(const Clause *clause, const Syntax *name) {
    if (name->kind != SYNTAX_COLUMN || name->table) return nullptr;
    for (SelectItem *item = clause->block->items; item < clause->block->items + clause->aliases; item++)
        if (item->has_alias && !strcasecmp(item->column.name, name->word)) return item;
    return nullptr;
}

/* ---- Groups ---- */

static const Expr *key_column(const QueryBlock *block, const Expr *value) {
    for (size_t i = 0; i < block->key_columns.count; i++)
        if (block->grouping.keys.items[i] == value) return block->key_columns.items[i];
    return value->kind == EXPR_CONSTANT ? value : nullptr;
}

static const Expr *refuse_ungrouped(const Clause *clause, Span place, const char *name) {
    refuse_at(&clause->block->around, place,
              "%.200s must be in group by, or stand inside a total such as sum or max", name);
    return nullptr;
}

static bool same_column(QueryBlock *block, const Syntax *a, const Syntax *b) {
    NamedColumn *found[2] = {};
    for (size_t i = 0; i < 2; i++)
        for (Way way = 0; way < IN_EMPTY_FILE && !found[i]; way++)
            TRY(search_columns(&block->around, &block->from.columns, i ? b : a, way, &found[i]));
    if (found[0] || found[1]) return found[0] && found[1] && found[0]->value == found[1]->value;
    return !a->table == !b->table && (!a->table || !strcasecmp(a->table, b->table)) &&
           !strcasecmp(a->word, b->word);
}

/* Of a key, which has no totals or windows, and another expression. */
static bool same_syntax(QueryBlock *block, const Syntax *key, const Syntax *other) {
    if (key == other) return true;
    if (key->kind != other->kind || key->arguments.count != other->arguments.count || other->over)
        return false;
    if (key->kind == SYNTAX_COLUMN) return same_column(block, key, other);
    if (key->query)
        return key->span.length == other->span.length &&
               !memcmp(key->span.text, other->span.text, (size_t)key->span.length);
    if (!same_word(key, other)) return false;
    for (size_t i = 0; i < key->arguments.count; i++)
        if (!same_syntax(block, key->arguments.items[i], other->arguments.items[i])) return false;
    return true;
}

/* The column of the key that is written so, or NULL. Columns and constants are left to be bound as such. */
static const Expr *find_key(QueryBlock *block, const Syntax *syntax) {
    if (!syntax->arguments.count && !syntax->query) return nullptr;
    for (size_t i = 0; i < block->key_syntax.count; i++)
        if (same_syntax(block, block->key_syntax.items[i], syntax)) return block->key_columns.items[i];
    return nullptr;
}

/* ---- Names ---- */

static const Expr *refuse_in_clause(Binder *binder, const Syntax *syntax, const char *what) {
    return refuse_syntax(
        binder, syntax,
        env_print(binder->scope.env, "is %s, which cannot stand in %s", what, binder->clause->name));
}

const Expr *bind_select_item(const Clause *clause, SelectItem *item) {
    QueryBlock *block = clause->block;
    if (item->column.value && !clause->is_on_groups) return item->column.value;
    if (item->column.value) {
        const Expr *key = key_column(block, item->column.value);
        return key ? key : refuse_ungrouped(clause, item->syntax->span, item->column.name);
    }
    const Expr **value = clause->is_on_groups ? &item->on_groups : &item->on_rows;
    Clause own = *clause;
    own.aliases = (size_t)(item - block->items);
    Binder binder = binder_in(&own);
    size_t window_calls = block->window_calls;
    if (*value && item->calls_window && !clause->allows_windows)
        return refuse_in_clause(&binder, item->syntax, "a window function");
    if (!*value) *value = bind_expression(&binder, item->syntax);
    item->calls_window |= block->window_calls != window_calls;
    block->window_calls += item->calls_window;
    return *value;
}

/* On groups, a column that is no key gives way to an alias of its name. */
static const Expr *use_column(const Clause *clause, const Syntax *name, const NamedColumn *column) {
    const Expr *value = clause->is_on_groups ? key_column(clause->block, column->value) : column->value;
    if (value) return value;
    SelectItem *item = find_alias(clause, name);
    return item ? bind_select_item(clause, item) : refuse_ungrouped(clause, name->span, column->name);
}

static const Expr *refuse_unknown_in(const Clause *innermost, const Syntax *name) {
    Env *env = env_around(&innermost->block->around);
    Names known = {};
    for (const Clause *clause = innermost; clause; clause = clause->block->around.outer) {
        if (!list_names(env, &clause->block->from.columns, name->table, &known)) return nullptr;
        for (const SelectItem *item = clause->block->items;
             !name->table && item < clause->block->items + clause->aliases; item++)
            if (item->has_alias && !names_add(env, &known, item->column.name)) return nullptr;
    }
    refuse_unknown(&innermost->block->around, name, &known);
    return nullptr;
}

/* Searches from `first` outwards. A subquery in `from` tries all ways before it looks at the tables beside
 * it. */
static const Expr *bind_name(Clause *innermost, const Clause *first, const Syntax *name) {
    const Clause *end = first->block->around.outer;
    while (end && !end->is_lateral)
        end = end->block->around.outer;
    for (Way way = 0; way < WAY_COUNT; way++)
        for (const Clause *clause = first; clause != end; clause = clause->block->around.outer) {
            NamedColumn *column;
            if (!search_columns(&clause->block->around, &clause->block->from.columns, name, way, &column))
                return nullptr;
            SelectItem *item = column ? nullptr : find_alias(clause, name);
            if (!column && !item) continue;
            ++*(clause == innermost ? &innermost->block->own_names : &innermost->block->outer_names);
            return column ? use_column(clause, name, column) : bind_select_item(clause, item);
        }
    return end ? bind_name(innermost, end, name) : refuse_unknown_in(innermost, name);
}

/* ---- What the binder hands back ---- */

static const Expr *bind_total(Binder *binder, const Syntax *syntax) {
    const Clause *clause = binder->clause;
    QueryBlock *block = clause->block;
    if (!clause->is_on_groups) return refuse_in_clause(binder, syntax, "a total");
    Clause inside = {block, "another total", .aliases = clause->aliases};
    Binder on_rows = binder_in(&inside);
    size_t own_names = block->own_names, outer_names = block->outer_names, totals = block->grouping.count;
    const Expr *value = bind_aggregate(&on_rows, syntax, &block->grouping);
    if (value && block->own_names == own_names && block->outer_names != outer_names)
        return refuse_syntax(binder, syntax, "totals only columns of an outer query, which is not supported");
    if (!value || block->grouping.count == totals) return value;
    const char *text = span_text(binder->scope.env, syntax->span);
    return text && buffer_print(binder->scope.env, &block->totals_text, "%s%s", totals ? ", " : "", text)
               ? value
               : nullptr;
}

static const Expr *bind_window_call(Binder *binder, const Syntax *syntax) {
    if (!binder->clause->allows_windows) return refuse_in_clause(binder, syntax, "a window function");
    Clause inside = *binder->clause;
    inside.block->window_calls++;
    inside.name = "another window function";
    inside.allows_windows = false;
    Binder operands = binder_in(&inside);
    return bind_window(&operands, syntax, &inside.block->windows);
}

static const Expr *bind_in_clause(Binder *binder, const Syntax *syntax, bool *is_taken) {
    Clause *clause = binder->clause;
    const Expr *key = clause->is_on_groups ? find_key(clause->block, syntax) : nullptr;
    *is_taken = true;
    if (key || env_failed(binder->scope.env)) return key;
    if (syntax->kind == SYNTAX_COLUMN) return bind_name(clause, clause, syntax);
    if (syntax->query) return bind_subquery(binder, syntax);
    if (syntax->over) return bind_window_call(binder, syntax);
    if (syntax_is_aggregate(syntax)) return bind_total(binder, syntax);
    *is_taken = false;
    return nullptr;
}

Binder binder_in(Clause *clause) {
    const Surroundings *around = &clause->block->around;
    Plan *plan = around->algebra->plan;
    return (Binder){plan, .scope = {.env = plan->pool.env, .schemas = plan->schemas}, .query = around->text,
                    .bind_in_clause = bind_in_clause, .clause = clause};
}
