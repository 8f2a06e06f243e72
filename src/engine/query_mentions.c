/* A mentioned name can make a first row a header, so only the names that are likely the table's are listed. A
 * name that may or may not be its own sets `every_column`, so that no column is left undescribed. */
#include "engine/mentions.h"

#include <strings.h>

#include "plan/table_name.h"
#include "syntax/walk.h"

typedef struct {
    Env *env;
    const From *table;
    Mentions *mentions;
    size_t references;
} Mentioner;

/* The names in view in one query. */
typedef struct Level {
    Mentioner *out;
    const struct Level *outer;
    const Query *query;
    WithScope with;
    Names qualifiers; /* what its `from` calls the table; none if it does not read it */
    Names aliases;    /* that it gives to columns */
} Level;

static bool mention_query(Mentioner *out, const Level *outer, const Query *query);

bool same_table(const From *a, const From *b) {
    if (a->kind != b->kind) return false;
    return a->kind == FROM_PATH ? !strcmp(a->word, b->word) : names_match(a->word, b->word);
}

const CommonTable *with_table_named(const WithScope *scope, const From *from, WithScope *declared) {
    for (; scope && from->kind == FROM_NAME; scope = scope->outer)
        for (*declared = *scope; declared->count--;)
            if (!strcasecmp(scope->query->with[declared->count].name, from->word))
                return &scope->query->with[declared->count];
    return nullptr;
}

/* ---- Expressions ---- */

static bool add_name(Mentioner *out, const char *name) {
    out->mentions->by_position |= name_position(name) != 0;
    if (names_contain(&out->mentions->names, name)) return true;
    return names_add(out->env, &out->mentions->names, name);
}

/* Whether a column or a star could be the table's at this level. */
static bool may_read_table(const Level *level, const Syntax *name) {
    return name->table ? names_contain(&level->qualifiers, name->table) : level->qualifiers.count != 0;
}

static bool mention_column(const Level *level, const Syntax *column) {
    Mentioner *out = level->out;
    bool is_likely = true;
    for (; level; level = level->outer) {
        if (!column->table) is_likely &= !names_contain(&level->aliases, column->word);
        if (may_read_table(level, column)) {
            if (is_likely) return add_name(out, column->word);
            out->mentions->every_column = true;
        }
        if (!column->table && level->query->from) is_likely = false;
    }
    return true;
}

/* A SyntaxVisitor, for a Level. */
static bool mention_part(void *context, const Syntax *syntax) {
    const Level *level = context;
    if (syntax->kind == SYNTAX_COLUMN) return mention_column(level, syntax);
    if (syntax->kind == SYNTAX_STAR) level->out->mentions->every_column |= may_read_table(level, syntax);
    return !syntax->query || mention_query(level->out, level, syntax->query);
}

static bool mention(Level *level, const Syntax *syntax) {
    return syntax_walk(syntax, mention_part, level);
}

/* An item of `group by` or `order by` that is just an alias is none of the table's columns. */
static bool mention_key(Level *level, const Syntax *key) {
    bool is_alias =
        key && key->kind == SYNTAX_COLUMN && !key->table && names_contain(&level->aliases, key->word);
    return is_alias || mention(level, key);
}

/* ---- Queries ---- */

static bool find_references(Level *level, const From *from) {
    Mentioner *out = level->out;
    if (from->kind == FROM_JOIN)
        return find_references(level, from->left) && find_references(level, from->right);
    for (size_t i = 0; i < from->columns.count; i++)
        TRY(names_add(out->env, &level->aliases, from->columns.items[i]));
    if (from->kind == FROM_QUERY || !same_table(from, out->table)) return true;
    if (with_table_named(&level->with, from, &(WithScope){})) return true;
    out->references++;
    if (from->columns.count) {
        out->mentions->every_column = true;
        return true;
    }
    const char *qualifier = from->alias ? from->alias : from->word;
    if (!from->alias && from->kind == FROM_PATH) TRY(qualifier = table_name_after_path(out->env, from->word));
    return names_add(out->env, &level->qualifiers, qualifier);
}

static bool mention_from(Level *level, const From *from) {
    if (from->kind == FROM_QUERY) return mention_query(level->out, level, from->query);
    if (from->kind != FROM_JOIN) return true;
    return mention_from(level, from->left) && mention_from(level, from->right) && mention(level, from->on) &&
           syntax_walk_list(from->using, mention_part, level);
}

static bool mention_select(Level *level) {
    const Query *query = level->query;
    if (query->from) TRY(find_references(level, query->from) && mention_from(level, query->from));
    for (size_t i = 0; i < query->select.count; i++) {
        const Item *item = &query->select.items[i];
        TRY(mention(level, item->expression));
        if (item->alias) TRY(names_add(level->out->env, &level->aliases, item->alias));
    }
    for (size_t i = 0; i < query->group_by.count; i++)
        TRY(mention_key(level, query->group_by.items[i]));
    return mention(level, query->where) && mention(level, query->having) && mention(level, query->qualify);
}

static bool mention_query(Mentioner *out, const Level *outer, const Query *query) {
    Level level = {
        .out = out, .outer = outer, .query = query, .with = {outer ? &outer->with : nullptr, query, 0}};
    for (; level.with.count < query->with_count; level.with.count++)
        TRY(mention_query(out, &level, query->with[level.with.count].query));
    if (query->kind == QUERY_SELECT) TRY(mention_select(&level));
    for (size_t i = 0; i < query->row_count; i++)
        TRY(syntax_walk_list(query->rows[i], mention_part, &level));
    if (query->left) TRY(mention_query(out, &level, query->left) && mention_query(out, &level, query->right));
    for (size_t i = 0; i < query->order.count; i++)
        TRY(mention_key(&level, query->order.items[i].expression));
    env_free(out->env, (void *)level.qualifiers.items);
    env_free(out->env, (void *)level.aliases.items);
    return true;
}

bool query_mentions(Env *env, const Query *query, const From *table, Mentions *mentions, size_t *references) {
    *mentions = (Mentions){};
    Mentioner out = {.env = env, .table = table, .mentions = mentions};
    TRY(mention_query(&out, nullptr, query));
    if (references) *references = out.references;
    return true;
}
