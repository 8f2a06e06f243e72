#include "engine/catalog.h"

#include <strings.h>

#include "engine/mentions.h"
#include "engine/partition_pruning.h"
#include "engine/selectivity.h"
#include "engine/tables.h"
#include "io/files/walk.h"
#include "io/open.h"
#include "plan/table_name.h"

typedef struct {
    Catalog base;
    Run *run;
    Env *env;
    const mpjoin_plan *spec;
    const Query *query;
    Names paths, stems; /* of the directory's entries */
    const From **froms; /* by table of the run */
} RunCatalog;

/* ---- The directory ---- */

/* Rank 0 lists it, and sends the paths with a NUL after each. */
static bool list_directory(RunCatalog *catalog) {
    Env *env = catalog->env;
    Comm *comm = &catalog->run->cluster.comm;
    Walk walk = {.env = env};
    Names entries = {};
    Buffer list = {};
    if (comm->rank == 0) TRY(walk_entries(&walk, catalog->spec->table_directory, &entries));
    for (size_t i = 0; i < entries.count; i++)
        TRY(buffer_append_string(env, &list, entries.items[i]));
    arena_free(env, &walk.paths);
    TRY(comm_broadcast(comm, 0, &list));
    for (size_t at = 0; at < list.size; at += strlen(list.data + at) + 1) {
        const char *stem = table_name_after_path(env, list.data + at);
        TRY(stem && names_add(env, &catalog->paths, list.data + at) && names_add(env, &catalog->stems, stem));
    }
    return true;
}

static bool point_at(const RunCatalog *catalog, const From *from) {
    syntax_point_at(catalog->env, catalog->spec->query, from->span);
    return false;
}

static bool refuse_ambiguous(const RunCatalog *catalog, const From *from, const char *a, const char *b) {
    env_record(catalog->env, MPJOIN_BAD_USAGE, "the table \"%.200s\" is ambiguous: it may be %s or %s",
               from->word, a, b);
    env_hint(catalog->env, "Choose one with --table NAME=PATH, or write its path in single quotes.");
    return point_at(catalog, from);
}

/* A stem that differs only in letter case outranks one that matches loosely. Sets `path` to NULL for none. */
static bool find_in_directory(const RunCatalog *catalog, const From *from, const char **path) {
    *path = nullptr;
    for (int loosely = 0; loosely < 2 && !*path; loosely++)
        for (size_t i = 0; i < catalog->stems.count; i++) {
            const char *stem = catalog->stems.items[i];
            if (loosely ? !names_match(stem, from->word) : strcasecmp(stem, from->word) != 0) continue;
            if (*path) return refuse_ambiguous(catalog, from, *path, catalog->paths.items[i]);
            *path = catalog->paths.items[i];
        }
    return true;
}

/* ---- From a name or a path to a table ---- */

/* The plan's table of that name: one with rows, or else one that only holds a dialect. */
static const mpjoin_table *named_table(const mpjoin_plan *spec, const char *name, bool with_rows) {
    for (size_t i = 0; i < spec->table_count; i++) {
        const mpjoin_table *table = &spec->tables[i];
        if ((table_source_count(table) != 0) == with_rows && names_match(table->name, name)) return table;
    }
    return nullptr;
}

static bool list_known_names(const RunCatalog *catalog, Names *names) {
    const mpjoin_plan *spec = catalog->spec;
    for (size_t i = 0; i < spec->table_count; i++)
        if (table_source_count(&spec->tables[i])) TRY(names_add(catalog->env, names, spec->tables[i].name));
    for (size_t i = 0; i < catalog->stems.count; i++)
        TRY(names_add(catalog->env, names, catalog->stems.items[i]));
    return true;
}

/* Ends a message with the nearest name or, failing that, with a few of them. */
static bool refuse_name(Env *env, const char *name, const char *purpose, const Names *known) {
    enum { MOST_LISTED = 12 };
    const char *nearest = names_nearest(known, name);
    Buffer advice = {};
    TRY(buffer_print(env, &advice, "%s", purpose));
    if (nearest) TRY(buffer_print(env, &advice, "; did you mean \"%s\"?", nearest));
    for (size_t i = 0; !nearest && i < min_size(known->count, MOST_LISTED); i++)
        TRY(buffer_print(env, &advice, "%s%s", i ? ", " : "; the tables are ", known->items[i]));
    if (!nearest && known->count > MOST_LISTED) TRY(buffer_print(env, &advice, ", ..."));
    return env_refuse(env, "no table is named \"%.200s\"%s", name, advice.data);
}

static bool refuse_unknown(const RunCatalog *catalog, const From *from) {
    Names known = {};
    TRY(list_known_names(catalog, &known));
    for (size_t i = 0; i < catalog->query->with_count; i++)
        if (!names_match(catalog->query->with[i].name, from->word))
            TRY(names_add(catalog->env, &known, catalog->query->with[i].name));
    refuse_name(catalog->env, from->word, "", &known);
    env_hint(catalog->env,
             "Name it with --table NAME=PATH or --tables DIR, or write a path in single quotes.");
    return point_at(catalog, from);
}

static bool table_at_path(const RunCatalog *catalog, const char *path, Table *table) {
    mpjoin_table *spec = env_alloc(catalog->env, sizeof *spec);
    const char **paths = env_alloc(catalog->env, 2 * sizeof *paths);
    const char *name = table_name_after_path(catalog->env, path);
    TRY(spec && paths && name);
    const mpjoin_table *settings = named_table(catalog->spec, name, false);
    *spec = settings ? *settings : catalog->spec->input;
    paths[0] = path;
    spec->paths = paths;
    *table = (Table){.spec = spec, .name = name};
    return true;
}

static bool find_table(const RunCatalog *catalog, const From *from, Table *table) {
    if (from->kind == FROM_PATH) return table_at_path(catalog, from->word, table);
    const mpjoin_table *spec = named_table(catalog->spec, from->word, true);
    if (spec) {
        *table = (Table){.spec = spec, .name = spec->name};
        return true;
    }
    const char *path;
    TRY(find_in_directory(catalog, from, &path));
    return path ? table_at_path(catalog, path, table) : refuse_unknown(catalog, from);
}

/* ---- Opening ---- */

static bool share_description(const RunCatalog *catalog, const From *from, const Table *opened,
                              Table *table) {
    const TableFile *pipe = table_pipe(opened);
    if (pipe) {
        env_record(catalog->env, MPJOIN_BAD_USAGE, "%s can be read only once, but the query reads it twice",
                   pipe->path);
        env_hint(catalog->env, "Read it into a table of with, or save it to a file first.");
        return point_at(catalog, from);
    }
    *table = *opened;
    return true;
}

static bool describe(const RunCatalog *catalog, const From *from, size_t index) {
    Run *run = catalog->run;
    Table *table = &run->tables[index];
    TRY(find_table(catalog, from, table));
    for (size_t i = 0; i < index; i++) {
        const Table *opened = &run->tables[i];
        if (same_table(catalog->froms[i], from) && !strcmp(opened->name, table->name))
            return share_description(catalog, from, opened, table);
    }
    for (size_t i = 0; i < index; i++)
        if (!table_check_pipes(catalog->env, table, &run->tables[i])) return point_at(catalog, from);
    Mentions mentions;
    TRY(query_mentions(catalog->env, catalog->query, from, &mentions, nullptr));
    TRY(mentions.filter = pruning_for_query(run, catalog->query, from));
    return tables_open(run, table, &mentions);
}

static bool open_table(Catalog *self, const From *from, Plan *plan) {
    RunCatalog *catalog = (RunCatalog *)self;
    size_t index = plan->table_count;
    if (index == MAX_SCANS) {
        env_record(catalog->env, MPJOIN_BAD_USAGE, "a query may read at most %d tables", MAX_SCANS);
        return point_at(catalog, from);
    }
    TRY(describe(catalog, from, index) && tables_admit(catalog->run, index, &plan->schemas[index]));
    catalog->froms[plan->table_count++] = from;
    return true;
}

static bool count_references(Catalog *self, const Query *query, const From *from, size_t *count) {
    Mentions mentions;
    return query_mentions(((RunCatalog *)self)->env, query, from, &mentions, count);
}

static bool sample_table(Catalog *self, size_t table, const Exprs *conditions, const Exprs *columns,
                         ConditionSample *sample) {
    return sample_conditions(((RunCatalog *)self)->run, table, conditions, columns, sample);
}

Catalog *catalog_new(Run *run, const Query *query) {
    Env *env = &run->cluster.env;
    RunCatalog *catalog = env_alloc(env, sizeof *catalog);
    const From **froms = env_alloc(env, MAX_SCANS * sizeof *froms);
    run->plan = (Plan){.pool = {.env = env}};
    if (!catalog || !froms || !tables_reserve(run, MAX_SCANS, &run->plan.schemas)) return nullptr;
    *catalog = (RunCatalog){.base = {open_table, count_references, sample_table},
                            .run = run,
                            .env = env,
                            .spec = run->spec,
                            .query = query,
                            .froms = froms};
    if (run->spec->table_directory && !list_directory(catalog)) return nullptr;
    return &catalog->base;
}

bool catalog_check_dialects(const Catalog *self) {
    const RunCatalog *catalog = (const RunCatalog *)self;
    const Run *run = catalog->run;
    Names known = {};
    TRY(list_known_names(catalog, &known));
    for (size_t i = 0; i < run->plan.table_count; i++)
        if (!names_contain(&known, run->tables[i].name))
            TRY(names_add(catalog->env, &known, run->tables[i].name));
    for (size_t i = 0; i < catalog->spec->table_count; i++) {
        const char *name = catalog->spec->tables[i].name;
        if (!names_contain(&known, name))
            return refuse_name(catalog->env, name, ", but a dialect is given for it", &known);
    }
    return true;
}
