/* Reads blocks of a Parquet table. A batch ends where any of its columns' pages does, so that its values can
 * borrow from the pages, and a column is decoded only when it is loaded. */
#include "io/parquet/reader.h"

#include "io/parquet/chunk.h"
#include "io/parquet/statistics.h"
#include "io/raw_row.h"
#include "io/recast.h"
#include "io/stored_schema.h"

#define NO_FILE_OPEN SIZE_MAX

/* Of all columns, so that a table of many columns or long values has short batches. */
enum { BATCH_VALUES = 256 * 1024, BATCH_BYTES = 4 * MIB };

typedef struct {
    const ColumnarField *field; /* in the open file; NULL if it is not read, or all its values are NULL */
    ChunkReader *chunk;         /* NULL if it is not read */
} ColumnReader;

typedef struct Reader {
    Env *env;
    const Table *table;
    StoredSchema schema;
    ColumnReader *columns;
    size_t *wanted, wanted_count; /* the columns that are read */
    size_t *places;               /* by column: scratch for matching names */

    RangeTest *test;     /* optional */
    ColumnRange *ranges; /* by column: scratch for it */

    PageSource source;
    size_t file;
    ChunkInfo *chunks;     /* of the open group, by leaf */
    const RowGroup *group; /* NULL if none is open */
    bool is_ruled_out;     /* by its statistics */

    Block block;
    uint64_t row; /* the current batch's first */
    size_t count;
    Arena arena;

    /* For raw rows, which need all columns: */
    struct Reader *whole;
    Buffer line;
} Reader;

/* ---- Opening ---- */

/* Without `used`, it takes all columns that can be read. */
static bool choose_columns(Reader *reader, const bool *used) {
    for (size_t i = 0; i < reader->schema.count; i++) {
        Problem problem = reader->schema.columns[i].problem;
        if (used ? !used[i] : problem.message != nullptr) continue;
        if (problem.message) return problem_raise(reader->env, problem);
        TRY(reader->columns[i].chunk = env_alloc(reader->env, sizeof(ChunkReader)));
        reader->wanted[reader->wanted_count++] = i;
    }
    return true;
}

static bool set_up(Reader *reader, const bool *used) {
    Env *env = reader->env;
    TRY(schema_unpack(env, reader->table, &reader->schema));
    reader->columns = env_alloc(env, reader->schema.count * sizeof(ColumnReader));
    reader->wanted = env_alloc(env, reader->schema.count * sizeof(size_t));
    reader->places = env_alloc(env, reader->schema.count * sizeof(size_t));
    reader->ranges = env_alloc(env, reader->schema.count * sizeof(ColumnRange));
    TRY(reader->columns && reader->wanted && reader->places && reader->ranges);
    return choose_columns(reader, used) && parquet_file_init(&reader->source.file, env);
}

static void *open_reader(Env *env, Table *table, const bool *used) {
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader) return nullptr;
    *reader = (Reader){.env = env, .table = table, .source = {.pool = {.env = env}}, .file = NO_FILE_OPEN};
    return set_up(reader, used) ? reader : nullptr;
}

static void narrow(void *state, RangeTest *test) {
    ((Reader *)state)->test = test;
}

static bool has_changed(const Reader *reader) {
    return env_fail(reader->env, "%s changed while it was being read", reader->source.file.path);
}

static bool open_file(Reader *reader, size_t index) {
    ParquetFile *file = &reader->source.file;
    reader->file = NO_FILE_OPEN;
    reader->group = nullptr;
    TRY(parquet_file_open(file, &reader->table->files[index]));
    if (file->rows != reader->table->files[index].extent) return has_changed(reader);
    schema_match_names(&reader->schema, &file->names, index, reader->places);
    for (size_t i = 0; i < reader->wanted_count; i++) {
        size_t column = reader->wanted[i], place = reader->places[column];
        const ColumnarField *field = place == NO_PLACE ? nullptr : &file->fields[place];
        if (field && field->refusal && file->rows) return has_changed(reader);
        reader->columns[column].field = field && field->type != TYPE_NULL ? field : nullptr;
    }
    TRY(reader->chunks = arena_alloc(reader->env, &file->arena, file->leaf_count * sizeof(ChunkInfo)));
    reader->file = index;
    return true;
}

static const RowGroup *find_group(const ParquetFile *file, uint64_t row) {
    size_t low = 0;
    for (size_t high = file->group_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (file->groups[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return &file->groups[low];
}

static bool is_ruled_out(Reader *reader) {
    if (!reader->test) return false;
    for (size_t i = 0; i < reader->wanted_count; i++) {
        const ColumnarField *field = reader->columns[reader->wanted[i]].field;
        reader->ranges[reader->wanted[i]] = field ? statistics_range(&reader->source.file, &reader->arena,
                                                                     field, &reader->chunks[field->leaf])
                                                  : (ColumnRange){};
    }
    return reader->test->rules_out(reader->test, reader->ranges, reader->schema.count);
}

static bool open_group(Reader *reader) {
    const RowGroup *group = find_group(&reader->source.file, reader->row);
    reader->group = nullptr;
    TRY(parquet_file_chunks(&reader->source.file, group, reader->chunks));
    for (size_t i = 0; i < reader->wanted_count; i++) {
        const ColumnReader *column = &reader->columns[reader->wanted[i]];
        if (column->field)
            TRY(chunk_open(column->chunk, &reader->source, column->field,
                           &reader->chunks[column->field->leaf], group->rows));
    }
    reader->group = group;
    reader->is_ruled_out = is_ruled_out(reader);
    return !env_failed(reader->env);
}

/* A later block in the same row group goes on with its dictionaries and pages. */
static bool seek(void *state, Block block) {
    Reader *reader = state;
    if (block.file != reader->file) TRY(open_file(reader, block.file));
    if (block.begin < reader->row) reader->group = nullptr;
    block.end = min_size(block.end, reader->source.file.rows);
    reader->block = block;
    reader->row = block.begin;
    reader->count = 0;
    reader->source.file.bytes_read = 0;
    return true;
}

static void close_reader(void *state) {
    for (Reader *reader = state; reader; reader = reader->whole) {
        for (size_t i = 0; i < reader->wanted_count; i++)
            chunk_free(reader->columns[reader->wanted[i]].chunk, &reader->source.pool);
        parquet_file_close(&reader->source.file);
        buffer_free(reader->env, &reader->source.header);
        page_buffer_free(&reader->source.pool, &reader->source.stored);
        arena_free(reader->env, &reader->arena);
        buffer_free(reader->env, &reader->line);
        reader->file = NO_FILE_OPEN;
    }
}

/* The Env does not own what is mapped. */
static bool spill_to(void *state, Store *store) {
    Reader *reader = state;
    reader->source.pool.store = store;
    return env_defer(reader->env, close_reader, reader);
}

/* ---- Batches ---- */

static uint64_t group_end(const RowGroup *group) {
    return group->first_row + group->rows;
}

static bool cut_batch(Reader *reader) {
    if (!reader->group || reader->row >= group_end(reader->group)) TRY(open_group(reader));
    uint64_t row = reader->row - reader->group->first_row;
    uint64_t end = min_size(reader->block.end, group_end(reader->group));
    if (reader->is_ruled_out) {
        reader->row = end;
        return true;
    }
    size_t count = min_size(BATCH_ROWS, BATCH_VALUES / max_size(1, reader->wanted_count));
    count = min_size(count, end - reader->row);
    size_t row_bytes = 1;
    for (size_t i = 0; i < reader->wanted_count; i++) {
        const ColumnReader *column = &reader->columns[reader->wanted[i]];
        if (!column->field) continue;
        TRY(chunk_reach(column->chunk, row));
        count = min_size(count, column->chunk->page_end - row);
        row_bytes += column->chunk->row_bytes;
    }
    reader->count = min_size(count, BATCH_BYTES / row_bytes + 1);
    return true;
}

static bool next(void *state, RowBatch *batch) {
    Reader *reader = state;
    arena_reset(reader->env, &reader->arena);
    reader->row += reader->count;
    reader->count = 0;
    bool is_done = reader->row >= reader->block.end;
    if (!is_done) TRY(cut_batch(reader));
    uint64_t line = reader->row - reader->block.begin;
    *batch = (RowBatch){.count = reader->count,
                        .first_line = line,
                        .done = is_done,
                        .lines_read = line + reader->count,
                        .bytes_read = reader->source.file.bytes_read};
    return true;
}

/* ---- Loading ---- */

static ChunkBatch current_batch(Reader *reader) {
    return (ChunkBatch){
        .arena = &reader->arena, .row = reader->row - reader->group->first_row, .count = reader->count};
}

/* A file may store a narrower type than the table has. The caller then gets that by parsing the text. */
static bool load(void *state, size_t index, Type type, Column *out) {
    Reader *reader = state;
    const ColumnReader *column = &reader->columns[index];
    if (!column->field) {
        column_fill_nulls(out, reader->count, type);
        return true;
    }
    TRY(chunk_read(column->chunk, current_batch(reader), nullptr, 0, out));
    return column_recast(reader->env, &reader->arena, out, reader->count, column->field->type, type);
}

static bool has_own_type(void *state, size_t index) {
    const Reader *reader = state;
    const ColumnarField *field = reader->columns[index].field;
    return field && field->type == reader->table->types[index];
}

static bool load_rows(void *state, size_t index, const uint32_t *rows, size_t count, Column *out) {
    Reader *reader = state;
    return chunk_read(reader->columns[index].chunk, current_batch(reader), rows, count, out);
}

static bool load_codes(void *state, size_t index, Codes *out) {
    Reader *reader = state;
    return chunk_read_codes(reader->columns[index].chunk, current_batch(reader), out);
}

/* Statistics do not count NaN. */
static bool claims_no_nulls(void *state, size_t index) {
    const Reader *reader = state;
    const ColumnarField *field = reader->columns[index].field;
    return !type_is_float(field->type) &&
           (!field->is_optional || reader->chunks[field->leaf].counts_no_nulls);
}

/* ---- Whole rows ---- */

/* A column that cannot be read is empty. */
static bool raw_row(void *state, size_t row, Cell *text) {
    Reader *reader = state;
    if (!reader->whole) TRY(reader->whole = open_reader(reader->env, (Table *)reader->table, nullptr));
    reader->whole->source.pool.store = reader->source.pool.store;
    RowBatch batch;
    TRY(seek(reader->whole, (Block){reader->file, reader->row + row, reader->row + row + 1}));
    TRY(next(reader->whole, &batch));
    return raw_row_join((RawRow){reader->env, reader->table, reader->whole, 0}, &reader->line, text);
}

bool parquet_read_first_row(Env *env, Table *table, size_t file) {
    Reader *reader = open_reader(env, table, nullptr);
    RowBatch batch;
    TRY(reader && seek(reader, (Block){file, 0, 1}) && next(reader, &batch));
    for (size_t column = 0; column < table->columns.count; column++) {
        TRY(raw_row_keep_field((RawRow){env, table, reader, 0}, column, &table->first_row));
        if (reader->columns[column].chunk) chunk_free(reader->columns[column].chunk, &reader->source.pool);
    }
    close_reader(reader);
    return true;
}

const Format parquet_format = {.line_word = "row",
                               .has_sound_values = true,
                               .spells_booleans = true,
                               .open = open_reader,
                               .narrow = narrow,
                               .spill_to = spill_to,
                               .seek = seek,
                               .next = next,
                               .load = load,
                               .has_own_type = has_own_type,
                               .load_rows = load_rows,
                               .load_codes = load_codes,
                               .claims_no_nulls = claims_no_nulls,
                               .raw_row = raw_row,
                               .close = close_reader};
