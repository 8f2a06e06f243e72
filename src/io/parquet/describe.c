/* A look at every footer of a Parquet table: its rows, its columns and their types. The ranks share the
 * reading, and rank 0 merges what they find. */
#include "io/kinds.h"
#include "io/parquet/file.h"
#include "io/parquet/reader.h"
#include "io/stored_schema.h"

#define LARGEST_WHOLE_GROUP (64 * MIB)

enum { LEAST_VALUE_BYTES = 4, MOST_VALUE_BYTES = 1 << 16, WHOLE_GROUPS_PER_RANK = 4 };

typedef struct {
    Env *env;
    Table *table;
    StoredSchema schema;
    bool has_values[MAX_COLUMNS]; /* by column: a file with rows has given it a type */
    /* Of the file that is being merged: */
    const TableFile *file;
    ColumnarField *fields; /* with only what a finding has */
    Names names;
    size_t places[MAX_COLUMNS]; /* by column: its field */
} Survey;

/* ---- Columns ---- */

/* TYPE_ANY if there is none that holds both. */
static Type common_type(Type a, Type b) {
    if (a == b || b == TYPE_NULL) return a;
    if (a == TYPE_NULL) return b;
    if (type_is_numeric(a) && type_is_numeric(b)) return TYPE_FLOAT;
    return type_is_time(a) && type_is_time(b) ? TYPE_TIMESTAMP : TYPE_ANY;
}

static void merge_declared(Declared *declared, const ColumnarField *field, bool is_first) {
    if (is_first) *declared = field->declared;
    if (field->type != TYPE_NULL && memcmp(declared, &field->declared, sizeof *declared) != 0)
        *declared = (Declared){};
}

/* The writer of a file without rows has often had to guess its types. So those stand only until rows come. */
static bool merge_field(Survey *survey, size_t column, const ColumnarField *field) {
    Problem *problem = &survey->schema.columns[column].problem;
    Type *type = &survey->table->types[column];
    const char *path = survey->file->path;
    if (problem->message) return true;
    if (!survey->file->extent) {
        if (*type != TYPE_NULL || field->refusal) return true;
    } else if (field->type != TYPE_NULL && !survey->has_values[column]) {
        survey->has_values[column] = true;
        *type = TYPE_NULL;
    }
    Type common = common_type(*type, field->type);
    if (field->refusal) {
        problem->message = env_print(survey->env, "%s: column \"%s\" %s, which mpjoin cannot read", path,
                                     field->name, field->refusal);
        problem->hint = "The other columns can be read: name those that the job needs.";
    } else if (common == TYPE_ANY) {
        problem->message = env_print(survey->env, "%s: column \"%s\" is %s, but %s in the files before it",
                                     path, field->name, type_name(field->type), type_name(*type));
    } else {
        merge_declared(&survey->table->declared.items[column], field, *type == TYPE_NULL);
        *type = common;
        return true;
    }
    return problem->message != nullptr;
}

static bool merge_columns(Survey *survey, size_t index) {
    StoredSchema *schema = &survey->schema;
    bool is_known[MAX_COLUMNS] = {false};
    schema_match_names(schema, &survey->names, index, survey->places);
    for (size_t i = 0; i < schema->count; i++) {
        if (survey->places[i] == NO_PLACE) {
            TRY(schema_note_absence(survey->env, survey->table, &schema->columns[i], index));
            continue;
        }
        is_known[survey->places[i]] = true;
        TRY(merge_field(survey, i, &survey->fields[survey->places[i]]));
    }
    for (size_t i = 0; i < survey->names.count; i++) {
        if (is_known[i]) continue;
        TRY(schema_add_column(survey->env, schema, survey->table, survey->fields[i].name, index));
        survey->table->types[schema->count - 1] = TYPE_NULL;
        TRY(merge_field(survey, schema->count - 1, &survey->fields[i]));
    }
    return true;
}

/* A column that cannot be read counts as fields, which any use accepts, so that the reader gets to say why.
 */
static bool settle_types(Survey *survey) {
    Table *table = survey->table;
    for (size_t i = 0; i < survey->schema.count; i++)
        if (table->types[i] == TYPE_NULL)
            table->types[i] = survey->schema.columns[i].problem.message ? TYPE_FIELD : TYPE_NUMBER;
    KindCounts *counts = env_alloc(survey->env, survey->schema.count * sizeof *counts);
    return counts && kinds_set(survey->env, table, counts, 0);
}

/* ---- Files ---- */

/* The rows of each group but the last, if they are alike and not too large for a block; otherwise 1. */
static uint64_t common_group_rows(const ParquetFile *file) {
    for (size_t i = 0; i < file->group_count; i++)
        if (file->groups[i].first_row != i * file->groups[0].rows ||
            file->groups[i].bytes > LARGEST_WHOLE_GROUP)
            return 1;
    return file->group_count ? file->groups[0].rows : 1;
}

/* A dictionary makes values smaller than the work that they take. */
static uint64_t estimate_bytes(const ParquetFile *file) {
    uint64_t bytes = 0;
    for (const RowGroup *group = file->groups; group < file->groups + file->group_count; group++)
        bytes += group->rows * max_size(min_size(group->bytes / group->rows, MOST_VALUE_BYTES),
                                        file->names.count * LEAST_VALUE_BYTES);
    return bytes;
}

static void *open_footers(Env *env, const Table *, const Buffer *) {
    ParquetFile *file = env_alloc(env, sizeof *file);
    return file && parquet_file_init(file, env) ? file : nullptr;
}

static void close_footers(Env *env, void *file) {
    parquet_file_close(file);
    env_free(env, file);
}

/* The finding has the file's estimated bytes and, for each field, its types, its name and its refusal. */
static bool read_footer(Env *env, void *state, TableFile *listed, Finding *finding) {
    ParquetFile *file = state;
    if (listed->format != FILE_PARQUET)
        return env_fail(env, "%s is not a Parquet file, and one table cannot mix Parquet and other formats",
                        listed->path);
    TRY(parquet_file_open(file, listed));
    listed->extent = file->rows;
    listed->grain = common_group_rows(file);
    finding->amount = estimate_bytes(file);
    Buffer *bytes = &finding->bytes;
    for (const ColumnarField *field = file->fields; field < file->fields + file->names.count; field++)
        TRY(buffer_append(env, bytes, &field->type, sizeof field->type) &&
            buffer_append(env, bytes, &field->declared, sizeof field->declared) &&
            buffer_append_string(env, bytes, field->name) &&
            buffer_append_string(env, bytes, field->refusal ? field->refusal : ""));
    return true;
}

const FileTask footer_task = {open_footers, read_footer, close_footers};

/* The fields borrow from the bytes. */
static void unpack_fields(Survey *survey, const Buffer *bytes) {
    survey->names.count = 0;
    for (const char *at = bytes->data; at < bytes->data + bytes->size;) {
        ColumnarField *field = &survey->fields[survey->names.count];
        memcpy(&field->type, at, sizeof field->type);
        memcpy(&field->declared, at + sizeof field->type, sizeof field->declared);
        field->name = survey->names.items[survey->names.count++] = at +=
            sizeof field->type + sizeof field->declared;
        at += strlen(at) + 1;
        field->refusal = *at ? at : nullptr;
        at += strlen(at) + 1;
    }
}

static bool merge_footer(void *context, TableFile *file, const Finding *finding) {
    Survey *survey = context;
    Table *table = survey->table;
    table->estimated_rows += file->extent;
    table->estimated_bytes += finding->amount;
    survey->file = file;
    unpack_fields(survey, &finding->bytes);
    return merge_columns(survey, (size_t)(file - table->files));
}

/* A glob may match Spark's empty _SUCCESS. */
static void drop_markers(Table *table) {
    size_t count = table->file_count;
    table->file_count = 0;
    for (const TableFile *file = table->files; file < table->files + count; file++)
        if (file->bytes || file->is_pipe || *path_name(file->path) != '_')
            table->files[table->file_count++] = *file;
}

/* Ranks that share a row group each decode its dictionaries, and the pages where their blocks meet. So blocks
 * are whole groups where there are enough of those to keep all ranks busy. */
static void split_large_groups(Table *table, size_t ranks) {
    for (TableFile *file = table->files; file < table->files + table->file_count; file++)
        if (file->grain > table->estimated_rows / (WHOLE_GROUPS_PER_RANK * ranks)) file->grain = 1;
}

/* Columns named c1, c2 and so on came from a table without a header, and are treated like one's. */
static bool find_names(Env *env, Table *table) {
    for (size_t i = 0; i < table->columns.count; i++)
        table->has_names |= name_position(table->columns.items[i]) != i + 1;
    for (size_t i = 0; !table->has_names && i < table->file_count; i++)
        if (table->files[i].extent) return parquet_read_first_row(env, table, i);
    return true;
}

bool parquet_describe(Env *env, Table *table, size_t ranks) {
    if (table_is_plain_text(table)) return table_refuse_as_text(env, table);
    Survey *survey = env_alloc(env, sizeof *survey);
    TRY(survey);
    survey->fields = env_alloc(env, MAX_COLUMNS * sizeof(ColumnarField));
    survey->names.items = (const char **)env_alloc(env, MAX_COLUMNS * sizeof(char *));
    TRY(survey->fields && survey->names.items);
    survey->env = env;
    survey->table = table;
    survey->schema.columns = env_alloc(env, MAX_COLUMNS * sizeof(StoredColumn));
    table->types = env_alloc(env, MAX_COLUMNS * sizeof(Type));
    table->declared.items = env_alloc(env, MAX_COLUMNS * sizeof(Declared));
    TRY(survey->schema.columns && table->types && table->declared.items);
    table->format = &parquet_format;
    table->description = "Parquet";
    table->estimated_rows = table->estimated_bytes = 0;
    drop_markers(table);
    TaskRequest request = {.task = &footer_task, .merge = merge_footer, .context = survey};
    TRY(team_examine(env, table, &request, table->files, table->file_count));
    env_free(env, survey->fields);
    env_free(env, (void *)survey->names.items);
    table->declared.count = survey->schema.count;
    table->unit_bytes = max_size(1, table->estimated_bytes / max_size(1, table->estimated_rows));
    split_large_groups(table, ranks);
    return settle_types(survey) && schema_pack(env, &survey->schema, table) && find_names(env, table);
}
