#include "io/hdf5/typing.h"

#include "io/kinds.h"

/* ---- Types ---- */

static uint32_t bit_of(Type type) {
    return 1u << type;
}

/* Whether some files have times, and others another type. */
static bool mixes_times(uint32_t types) {
    uint32_t times = bit_of(TYPE_DATE) | bit_of(TYPE_TIMESTAMP) | bit_of(TYPE_INTERVAL);
    return types & times && types & (types - 1);
}

void seen_types_add(SeenTypes *seen, const Hdf5Field *field) {
    if (field->problem.message || (seen->has_rows && !field->length)) return;
    if (!seen->has_rows && field->length) *seen = (SeenTypes){.has_rows = true};
    Type type = field_type(field);
    Declared declared = field_declared(field);
    if (!seen->types) seen->declared = declared;
    if (memcmp(&seen->declared, &declared, sizeof declared) != 0) seen->declared = (Declared){};
    field = field_shown(field);
    /* A grid is scaled exactly only where that is quick, so its other files may give floats. */
    bool is_small_integer = field_is_integer(field) && field->size <= sizeof(int32_t) &&
                            (!field->is_scaled || field->place.is_in_grid);
    seen->types |= bit_of(type);
    seen->has_strings |= (type == TYPE_FIELD && !field_is_number(field)) || mixes_times(seen->types);
    seen->has_points |= field_is_float(field) || field->is_scaled || field->twin;
    seen->exceeds_float |= type == TYPE_NUMBER && !is_small_integer;
}

/* The narrowest type that holds every file's values unchanged. Fields hold anything, as text. */
static Type common_type(SeenTypes seen) {
    uint32_t exact = bit_of(TYPE_BOOLEAN) | bit_of(TYPE_NUMBER);
    if (!seen.types || seen.types & bit_of(TYPE_FIELD) || mixes_times(seen.types)) return TYPE_FIELD;
    if (!(seen.types & (seen.types - 1))) return (Type)__builtin_ctz(seen.types);
    if (seen.types == exact) return TYPE_NUMBER;
    return seen.exceeds_float ? TYPE_FIELD : TYPE_FLOAT;
}

/* ---- Kinds and notations: only strings need a look at their first rows ---- */

typedef struct {
    Env *env;
    Table *table;
    StoredSchema *schema;
    size_t *columns; /* to sample */
    size_t count;
    bool *wanted;       /* by column, in one attempt */
    KindCounts *counts; /* by column */
    bool uses_all;      /* so the first problem will stop the job */
    bool has_problem;
} Sampler;

static bool is_mentioned(const Mentions *mentions, const char *name) {
    return mentions->every_column || mentions->by_position || names_contain(&mentions->names, name);
}

/* The columns of strings that the job mentions, or else the others. */
static bool choose_columns(Sampler *sampler, const Mentions *mentions, const SeenTypes *seen,
                           bool mentioned) {
    sampler->count = 0;
    const char *renaming = sampler->table->spec->dialect.columns;
    Names given = {};
    if (renaming) TRY(names_split(sampler->env, renaming, &given));
    for (size_t i = 0; i < sampler->schema->count; i++) {
        const StoredColumn *column = &sampler->schema->columns[i];
        const char *name = i < given.count ? given.items[i] : column->name;
        if (seen[i].has_strings && !column->problem.message && is_mentioned(mentions, name) == mentioned)
            sampler->columns[sampler->count++] = i;
    }
    return true;
}

static bool try_columns(Sampler *sampler, const size_t *columns, size_t count) {
    memset(sampler->wanted, false, sampler->schema->count);
    for (size_t i = 0; i < count; i++) {
        sampler->wanted[columns[i]] = true;
        sampler->counts[columns[i]] = (KindCounts){};
    }
    return kinds_count_first_rows(sampler->env, sampler->table, 0, sampler->wanted, sampler->counts);
}

/* A damaged column must stop only a job that uses it. So after an error the columns are halved until it is
 * found. */
static bool sample(Sampler *sampler, const size_t *columns, size_t count) {
    Env *env = sampler->env;
    if (!count || (sampler->has_problem && sampler->uses_all)) return true;
    if (try_columns(sampler, columns, count)) return true;
    if (env->error.status != MPJOIN_FAILED) return false;
    Error error = env->error;
    env->error = (Error){};
    if (count > 1)
        return sample(sampler, columns, count / 2) && sample(sampler, columns + count / 2, count - count / 2);
    sampler->has_problem = true;
    return problem_keep(env, &sampler->schema->columns[*columns].problem,
                        (Problem){error.message, error.hint});
}

static bool needs_other_columns(const Sampler *sampler) {
    for (size_t i = 0; i < sampler->count; i++)
        if (kind_lacks_signs(sampler->counts[sampler->columns[i]])) return true;
    return false;
}

bool hdf5_set_types(Env *env, Table *table, const Mentions *mentions, StoredSchema *schema,
                    const SeenTypes *seen) {
    size_t width = schema->count;
    Sampler sampler = {env, table, schema, .uses_all = mentions->every_column};
    sampler.columns = env_alloc(env, width * sizeof(size_t));
    sampler.wanted = env_alloc(env, width * sizeof(bool));
    sampler.counts = env_alloc(env, width * sizeof(KindCounts));
    table->types = env_alloc(env, width * sizeof(Type));
    table->declared = (DeclaredTypes){.items = env_alloc(env, width * sizeof(Declared)), .count = width};
    TRY(sampler.columns && sampler.wanted && sampler.counts && table->types && table->declared.items);
    for (size_t i = 0; i < width; i++) {
        table->types[i] = schema->columns[i].problem.message ? TYPE_FIELD : common_type(seen[i]);
        table->declared.items[i] = seen[i].declared;
    }
    TRY(choose_columns(&sampler, mentions, seen, true) && sample(&sampler, sampler.columns, sampler.count));
    if (needs_other_columns(&sampler))
        TRY(choose_columns(&sampler, mentions, seen, false) &&
            sample(&sampler, sampler.columns, sampler.count));
    if (sampler.has_problem) TRY(schema_pack(env, schema, table));
    TRY(kinds_set(env, table, sampler.counts, '\0'));
    /* Fields that are stored as numbers were not sampled. */
    for (size_t i = 0; i < width; i++)
        if (!seen[i].has_strings && table->kinds[i] == TYPE_NULL) table->kinds[i] = TYPE_NUMBER;
    /* Stored numbers print with a point, whatever mark the strings show. The job's mark is for strings. */
    for (size_t i = 0; i < width; i++)
        if (!seen[i].has_strings || (seen[i].has_points && !table->spec->dialect.decimal))
            table->notations[i].mark = MARK_POINT;
    return true;
}
