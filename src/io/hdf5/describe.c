/* Rank 0's look at every file of an HDF5 table: its rows, its columns, and the files behind them. */
#include <inttypes.h>

#include "io/hdf5/patterns.h"
#include "io/hdf5/reader.h"
#include "io/hdf5/typing.h"

typedef struct {
    Env *env;
    Table *table;
    Hdf5Catalog catalog;
    StoredSchema schema;
    SeenTypes *types;         /* by column */
    const Hdf5Field **fields; /* by column, in the open file */
} Survey;

/* ---- Rows ---- */

static bool lengths_differ(const Hdf5Catalog *catalog, const Hdf5Field *a, const Hdf5Field *b) {
    env_record(catalog->env, MPJOIN_FAILED,
               "%s: the columns differ in length: %s has %" PRIu64 " rows, and %s has %" PRIu64,
               catalog->path, a->path ? a->path : a->name, a->length, b->path ? b->path : b->name, b->length);
    if (b->path)
        env_hint(catalog->env, "To read one dataset alone, name it: %s:%s", catalog->file_name, b->path);
    return false;
}

/* If no column has a length that can be trusted, even a job that only counts rows must stop. */
static bool count_rows(const Hdf5Catalog *catalog, uint64_t *rows) {
    const Hdf5Field *measured = nullptr, *broken = nullptr;
    for (size_t i = 0; i < catalog->width; i++) {
        const Hdf5Field *field = &catalog->fields[i];
        if (field->is_nested) continue;
        if (field->length == UNKNOWN_LENGTH)
            broken = broken ? broken : field;
        else if (!measured)
            measured = field;
        else if (field->length != measured->length)
            return lengths_differ(catalog, measured, field);
    }
    if (!measured && broken) return problem_raise(catalog->env, broken->problem);
    *rows = measured ? measured->length : 0;
    return true;
}

/* ---- Columns ---- */

static bool add_column(Survey *survey, const Hdf5Field *field, size_t file) {
    Env *env = survey->env;
    Table *table = survey->table;
    TRY(schema_add_column(env, &survey->schema, table, field->name, file));
    StoredColumn *column = &survey->schema.columns[survey->schema.count - 1];
    table->has_names |= name_position(column->name) != survey->schema.count;
    table->unit_bytes += field->size + (field->twin ? field->twin->size : 0);
    seen_types_add(&survey->types[survey->schema.count - 1], field);
    return problem_keep(env, &column->problem, field->problem);
}

/* An array or a compound counts as a column, though an unusable one, only if it is as long as the others. */
static bool is_no_column(const Hdf5Field *field, uint64_t rows) {
    return field->is_nested && field->length != rows;
}

static bool merge_columns(Survey *survey, size_t file) {
    const Hdf5Catalog *catalog = &survey->catalog;
    uint64_t rows = survey->table->files[file].extent;
    bool is_known[MAX_COLUMNS] = {false};
    catalog_match(catalog, &survey->schema, file, survey->fields);
    for (size_t i = 0; i < survey->schema.count; i++) {
        const Hdf5Field *field = survey->fields[i];
        StoredColumn *column = &survey->schema.columns[i];
        if (!field) {
            TRY(schema_note_absence(survey->env, survey->table, column, file));
            continue;
        }
        is_known[field - catalog->fields] = true;
        seen_types_add(&survey->types[i], field);
        TRY(problem_keep(survey->env, &column->problem, field->problem));
    }
    for (size_t i = 0; i < catalog->width; i++)
        if (!is_known[i] && !is_no_column(&catalog->fields[i], rows))
            TRY(add_column(survey, &catalog->fields[i], file));
    return true;
}

/* ---- Files ---- */

static bool describe_file(Survey *survey, size_t index) {
    Table *table = survey->table;
    TableFile *file = &table->files[index];
    Hdf5Catalog *catalog = &survey->catalog;
    if (file->is_pipe) return env_refuse(survey->env, "%s: HDF5 cannot be read from a pipe", file->path);
    if (file->format != FILE_HDF5)
        return env_fail(survey->env, "%s is not an HDF5 file, and one table cannot mix HDF5 and text",
                        file->path);
    TRY(catalog_open(catalog, file->path) && count_rows(catalog, &file->extent));
    file->grain = catalog->chunk_rows;
    file->is_stream = false;
    file->owner = ANY_RANK;
    table->estimated_rows += catalog->grid.cells.rank ? box_cells(&catalog->grid.cells) : file->extent;
    table->is_packed |= catalog->is_packed;
    const char *form = catalog->grid.cells.rank ? "grid of"
                       : catalog->is_compound   ? "compound dataset"
                                                : "table";
    if (index == 0) TRY(table->description = env_print(survey->env, "HDF5, the %s %s", form, catalog->table));
    return merge_columns(survey, index);
}

static bool describe_files(Env *env, Table *table, const Mentions *mentions) {
    Survey *survey = env_alloc(env, sizeof *survey);
    Buffer *backing = env_alloc(env, sizeof *backing);
    TRY(survey && backing);
    *survey = (Survey){.env = env, .table = table};
    survey->schema.columns = env_alloc(env, MAX_COLUMNS * sizeof(StoredColumn));
    survey->fields = (const Hdf5Field **)env_alloc(env, MAX_COLUMNS * sizeof(Hdf5Field *));
    survey->types = env_alloc(env, MAX_COLUMNS * sizeof(SeenTypes));
    TRY(survey->schema.columns && survey->fields && survey->types &&
        catalog_init(&survey->catalog, env, backing) && expand_table_patterns(&survey->catalog, table));
    survey->catalog.wanted = mentions->names;
    table->unit_bytes = 0;
    for (size_t i = 0; i < table->file_count; i++)
        TRY(describe_file(survey, i));
    catalog_close(&survey->catalog);
    table->backing = (TableFile *)backing->data;
    table->backing_count = backing->size / sizeof(TableFile);
    table->unit_bytes = max_size(1, table->unit_bytes);
    table->estimated_bytes = table->estimated_rows * table->unit_bytes;
    return schema_pack(env, &survey->schema, table) &&
           hdf5_set_types(env, table, mentions, &survey->schema, survey->types);
}

bool hdf5_describe(Env *env, Table *table, const Mentions *mentions) {
    if (table_is_plain_text(table)) return table_refuse_as_text(env, table);
    table->format = &hdf5_format;
    TRY(describe_files(env, table, mentions));
    for (size_t i = 0; !table->has_names && i < table->file_count; i++)
        if (table->files[i].extent) return hdf5_read_first_row(env, table, i);
    return true;
}
