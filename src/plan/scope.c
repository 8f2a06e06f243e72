#include "plan/scope.h"

#include <string.h>
#include <strings.h>

#include "base/list.h"

enum { MAX_COLUMNS_ASKED = 4096, MAX_CANDIDATES = 64 };

typedef struct {
    ColumnRef items[MAX_CANDIDATES];
    size_t count;
} Candidates;

static void add_candidate(Candidates *found, size_t table, size_t column) {
    if (found->count < MAX_CANDIDATES) found->items[found->count++] = (ColumnRef){table, column};
}

static bool same_column(ColumnRef a, ColumnRef b) {
    return a.table == b.table && a.column == b.column;
}

static const char *name_of(const Scope *scope, ColumnRef column) {
    return scope->schemas[column.table].columns.items[column.column];
}

/* Adds the columns that the table's index lacks. */
static bool index_columns(const Scope *scope, size_t table) {
    const Names *columns = &scope->schemas[table].columns;
    for (HashIndex *index = &scope->by_name[table]; index->count < columns->count;)
        TRY(hash_index_add(scope->env, index, names_hash(columns->items[index->count])));
    return true;
}

bool scope_index(Scope *scope, size_t table_count) {
    TRY(scope->by_name = env_alloc(scope->env, table_count * sizeof *scope->by_name));
    for (size_t table = 0; table < table_count; table++)
        TRY(index_columns(scope, table));
    return true;
}

static const KeyPair *pair_with_right(const Scope *scope, ColumnRef column) {
    for (size_t i = 0; i < scope->pair_count; i++)
        if (same_column(scope->pairs[i].right, column)) return &scope->pairs[i];
    return nullptr;
}

bool scope_columns(const Scope *scope, ColumnRef **columns, size_t *count) {
    Buffer list = {};
    for (size_t table = scope->first; table < scope->end; table++)
        for (ColumnRef column = {table, 0}; column.column < scope->schemas[table].columns.count;
             column.column++)
            if (!pair_with_right(scope, column))
                TRY(buffer_append(scope->env, &list, &column, sizeof column));
    *columns = (ColumnRef *)list.data;
    *count = list.size / sizeof(ColumnRef);
    return true;
}

static bool print_column(const Scope *scope, ColumnRef column, bool qualified, Buffer *list) {
    return buffer_print(scope->env, list, "%s%s%s%s", list->size ? ", " : "",
                        qualified ? scope->schemas[column.table].name : "", qualified ? "." : "",
                        name_of(scope, column));
}

/* Ends a message with the columns in view. */
static bool refuse_listing(const Scope *scope, const char *problem) {
    TRY(problem);
    Buffer list = {};
    for (size_t table = scope->first; table < scope->end; table++)
        for (size_t column = 0; column < scope->schemas[table].columns.count; column++)
            TRY(print_column(scope, (ColumnRef){table, column}, scope->has_joins, &list));
    return env_refuse(scope->env, "%s; the columns are %.1500s%s", problem, list.size ? list.data : "none",
                      list.size > 1500 ? "..." : "");
}

static bool in_view(const Scope *scope, const Syntax *name, size_t table) {
    return !name->table || names_match(name->table, scope->schemas[table].name);
}

/* An exact spelling outranks a loose one. */
static void find_by_header(const Scope *scope, size_t table, const char *name, Candidates *found) {
    size_t before = found->count;
    for (int loosely = 0; loosely < 2 && found->count == before; loosely++)
        for (HashSearch search = hash_search(&scope->by_name[table], names_hash(name));
             hash_search_next(&search);) {
            const char *header = name_of(scope, (ColumnRef){table, search.item});
            if (loosely ? names_match(header, name) : !strcmp(header, name))
                add_candidate(found, table, search.item);
        }
}

/* A header outranks a position. */
static void find_in_table(const Scope *scope, size_t table, const char *name, Candidates *found) {
    size_t before = found->count, position = name_position(name);
    find_by_header(scope, table, name, found);
    if (found->count == before && position && position <= scope->schemas[table].columns.count)
        add_candidate(found, table, position - 1);
}

static bool find_by_role(const Scope *scope, const Syntax *name, Candidates *found,
                         const mpjoin_role **role) {
    for (size_t table = scope->first; table < scope->end; table++) {
        const mpjoin_role *own =
            in_view(scope, name, table) ? role_named(&scope->schemas[table], name->word) : nullptr;
        size_t column = NO_COLUMN;
        if (own) TRY(role_find(scope->env, &scope->schemas[table], own, &column));
        const Schema *schema = &scope->schemas[table];
        if (column != NO_COLUMN) /* its header may stand twice */
            find_in_table(scope, table, schema->columns.items[column], found);
        if (own && (!*role || own->advice)) *role = own;
    }
    return true;
}

bool scope_has(const Scope *scope, const char *name) {
    Candidates found = {};
    for (size_t table = scope->first; table < scope->end; table++)
        find_by_header(scope, table, name, &found);
    return found.count != 0;
}

static void drop_joined_twins(const Scope *scope, Candidates *found) {
    Candidates all = *found;
    found->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        bool twin = false;
        for (const KeyPair *pair = pair_with_right(scope, all.items[i]); pair;
             pair = pair_with_right(scope, pair->left))
            for (size_t j = 0; j < all.count; j++)
                twin |= same_column(pair->left, all.items[j]);
        if (!twin) found->items[found->count++] = all.items[i];
    }
}

/* Every table has a filename, so that of the first one in view is meant. */
static void find_hidden(const Scope *scope, const Syntax *name, Candidates *found) {
    for (size_t table = scope->first; table < scope->end && !found->count; table++) {
        const Schema *schema = &scope->schemas[table];
        for (size_t i = schema->columns.count; i < schema->columns.count + schema->hidden_count; i++)
            if (in_view(scope, name, table) && !strcasecmp(schema->columns.items[i], name->word))
                add_candidate(found, table, i);
    }
}

/* A table without content has no rows to contradict any name. */
static bool invent_column(Env *env, Schema *schema, const char *name, size_t position, size_t *column) {
    while (schema->columns.count < position) {
        const char *numbered = env_print(env, "c%zu", schema->columns.count + 1);
        TRY(numbered && names_add(env, &schema->columns, numbered));
    }
    *column = position ? position - 1 : schema->columns.count;
    if (!position) TRY(names_add(env, &schema->columns, name));
    return true;
}

static bool find_in_void(const Scope *scope, const Syntax *name, size_t position, Candidates *found) {
    for (size_t table = scope->first; table < scope->end && !found->count; table++) {
        if (!scope->schemas[table].is_void || !in_view(scope, name, table) || position > MAX_COLUMNS_ASKED)
            continue;
        size_t column;
        TRY(invent_column(scope->env, &scope->schemas[table], name->word, position, &column));
        TRY(index_columns(scope, table));
        add_candidate(found, table, column);
    }
    return true;
}

static bool refuse_unknown(const Scope *scope, const Syntax *name, const mpjoin_role *role) {
    Env *env = scope->env;
    for (size_t table = scope->first; table < scope->end; table++)
        if (scope->schemas[table].misfit && in_view(scope, name, table))
            return env_refuse(env, "%s", scope->schemas[table].misfit);
    if (!role) {
        refuse_listing(scope, env_print(env, "there is no column %.*s", name->span.length, name->span.text));
        if (syntax_position(name))
            env_hint(env, "A bare number is a position, from 1. As a name, it needs double quotes: '\"%s\"'.",
                     name->word);
        else if (!strncasecmp(name->word, "distinct ", strlen("distinct ")))
            env_hint(env, "For the distinct values, group by the column with aggregate --by.");
        return false;
    }
    refuse_listing(scope, env_print(env, "there is no column for %s (one of %s)", role->name, role->headers));
    env_hint(
        env,
        "Name the columns with --columns TABLE=a,b,c, or say which to use with --on, --by and --revenue. "
        "If the header is further down, pass --skip TABLE=LINES.");
    return false;
}

static bool refuse_ambiguous(const Scope *scope, const Syntax *name, const Candidates *found,
                             const mpjoin_role *role) {
    Buffer list = {};
    for (size_t i = 0; i < found->count; i++)
        TRY(print_column(scope, found->items[i], true, &list));
    bool one_table = found->items[0].table == found->items[found->count - 1].table;
    const char *advice = one_table ? "use its position, as c1, c2, ..." : "put the table's name in front";
    return env_refuse(scope->env, "%s may be any of %s: %s", name->word, list.data,
                      role && role->advice && !one_table ? role->advice : advice);
}

/* How many of a table's columns, up to `last`, are right keys. */
static size_t count_right_keys(const Scope *scope, size_t table, size_t last) {
    size_t count = 0;
    for (size_t i = 0; i < scope->pair_count; i++) {
        ColumnRef key = scope->pairs[i].right;
        count += key.table == table && key.column <= last && pair_with_right(scope, key) == &scope->pairs[i];
    }
    return count;
}

/* One of the columns that scope_columns() lists, found without the list. */
static bool column_at(const Scope *scope, size_t index, ColumnRef *found) {
    for (size_t table = scope->first; table < scope->end; table++) {
        size_t width = scope->schemas[table].columns.count, column = index, keys = 0;
        for (size_t before = SIZE_MAX; keys != before; column = index + keys) {
            before = keys;
            keys = count_right_keys(scope, table, column);
        }
        *found = (ColumnRef){table, column};
        if (column < width) return true;
        index = column - width;
    }
    return false;
}

static bool find_by_position(const Scope *scope, const Syntax *syntax, ColumnRef *found) {
    size_t position = syntax_position(syntax);
    Candidates invented = {};
    if (scope->schemas[scope->first].is_void) TRY(find_in_void(scope, syntax, position, &invented));
    Scope view = *scope;
    if (scope->first) view.pair_count = 0; /* the right side of a join counts all of its columns */
    if (position < UINT32_MAX && column_at(&view, position - 1, found)) return true;
    refuse_unknown(scope, syntax, nullptr);
    return false;
}

/* Reads Sepal.Length as one name, if there is such a column and no table named Sepal. */
static bool undot(const Scope *scope, Syntax *name) {
    for (size_t table = scope->first; table < scope->end; table++)
        if (in_view(scope, name, table)) return true;
    Syntax whole;
    TRY(syntax_as_one_name(scope->env, name, &whole));
    if (scope_has(scope, whole.word)) *name = whole;
    return true;
}

const Syntax *scope_read_dashes(const Scope *scope, const Syntax *syntax, Syntax *column) {
    const Syntax *first = syntax;
    while (syntax_calls(first, "-"))
        first = first->arguments.items[0];
    if (first == syntax || !syntax_is_name(first) || scope_has(scope, first->word)) return syntax;
    if (!syntax_as_one_name(scope->env, syntax, column)) return nullptr;
    return scope_has(scope, column->word) ? column : syntax;
}

bool scope_find(const Scope *scope, const Syntax *written, ColumnRef *found, const char **label) {
    Syntax name = *written;
    const Syntax *syntax = &name;
    TRY(undot(scope, &name));
    if (syntax_position(syntax)) {
        TRY(find_by_position(scope, syntax, found));
        *label = name_of(scope, *found);
        return true;
    }
    Candidates candidates = {};
    const mpjoin_role *role = nullptr;
    TRY(find_by_role(scope, syntax, &candidates, &role));
    bool by_role = candidates.count != 0;
    for (size_t table = scope->first; !by_role && table < scope->end; table++)
        if (in_view(scope, syntax, table) &&
            (!role || syntax->table || role_named(&scope->schemas[table], role->name)))
            find_in_table(scope, table, syntax->word, &candidates);
    drop_joined_twins(scope, &candidates);
    find_hidden(scope, syntax, &candidates);
    TRY(find_in_void(scope, syntax, name_position(syntax->word), &candidates));
    if (!candidates.count) return refuse_unknown(scope, syntax, role);
    if (candidates.count > 1) return refuse_ambiguous(scope, syntax, &candidates, role);
    *found = candidates.items[0];
    *label = by_role ? role->name : name_of(scope, *found);
    return true;
}

static bool find_key(const Scope *scope, const Syntax *key, ColumnRef *found) {
    Syntax dashed = *key;
    if (syntax_calls(key, "-")) TRY(syntax_as_one_name(scope->env, key, &dashed));
    if (syntax_calls(key, "and"))
        return env_refuse(scope->env, "--on: %.*s: put commas between several keys", key->span.length,
                          key->span.text);
    if (!syntax_is_name(&dashed) && !syntax_position(key))
        return env_refuse(scope->env, "--on: %.*s is not a column, or two with = between them",
                          key->span.length, key->span.text);
    const char *label;
    return scope_find(scope, &dashed, found, &label);
}

bool scope_add_pair(Scope *scope, const Syntax *key) {
    Scope right = *scope;
    right.first = scope->end;
    right.end = scope->end + 1;
    bool two_sides = syntax_calls(key, "=");
    const Syntax *left_key = two_sides ? key->arguments.items[0] : key,
                 *right_key = two_sides ? key->arguments.items[1] : key;
    if (two_sides && left_key->table && in_view(scope, left_key, right.first)) {
        left_key = key->arguments.items[1];
        right_key = key->arguments.items[0];
    }
    KeyPair pair;
    TRY(find_key(scope, left_key, &pair.left) && find_key(&right, right_key, &pair.right));
    if (key->kind == SYNTAX_COLUMN) TRY(roles_prefer_shared(scope->env, scope->schemas, key->word, &pair));
    return LIST_APPEND(scope->env, scope->pairs, scope->pair_count, pair);
}
