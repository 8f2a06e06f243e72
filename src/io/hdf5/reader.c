/* Reads blocks of an HDF5 table. Each used dataset has a slice, and a batch is what all slices hold. */
#include "io/hdf5/reader.h"

#include "io/hdf5/layout.h"
#include "io/hdf5/slice.h"
#include "io/hdf5/values.h"
#include "simd/decode.h"

#define SLICE_BYTES (256 * KIB)
#define ALL_SLICES_BYTES (4 * MIB)

/* A column, in the open file. */
typedef struct {
    const Field *field; /* NULL if it is not read */
    Slice *slice;       /* a compound table has one for all columns */
    size_t offset;
    Slice own;
    Slice bytes; /* of a ragged column, whose `slice` has the offsets */
} Source;

typedef struct Reader {
    Env *env;
    const Table *table;
    const bool *used; /* NULL for whatever can be read */
    Catalog catalog;
    size_t file; /* that is open, or SIZE_MAX */
    Source *sources;
    size_t *active; /* the columns that own a slice */
    size_t active_count;
    Block block;
    uint64_t row; /* the current batch's first */
    size_t count;
    uint64_t bytes_read;
    Arena arena;

    /* For raw rows, which need all columns: */
    struct Reader *whole;
    Column *scratch;
    Buffer line;
} Reader;

/* ---- Opening ---- */

static void *open_reader(Env *env, Table *table, const bool *used) {
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader) return NULL;
    *reader = (Reader){env, table, used, {.env = env, .handles = handles_open(env)}, .file = SIZE_MAX};
    reader->sources = env_alloc(env, table->columns.count * sizeof(Source));
    reader->active = env_alloc(env, table->columns.count * sizeof(size_t));
    return reader->catalog.handles && reader->sources && reader->active ? reader : NULL;
}

static bool has_columns(const Catalog *catalog, const Names *columns) {
    for (size_t i = 0; i < catalog->width && catalog->width == columns->count; i++)
        if (strcmp(catalog->fields[i].name, columns->items[i]) != 0) return false;
    return catalog->width == columns->count;
}

static bool choose_fields(Reader *reader) {
    Catalog *catalog = &reader->catalog;
    reader->active_count = 0;
    for (size_t i = 0; i < catalog->width; i++) {
        const Field *field = &catalog->fields[i];
        bool is_usable = field->storage != STORED_UNUSABLE;
        bool is_used =
            reader->used ? reader->used[i] : is_usable && !dataset_lacks_filter(catalog, field->path);
        if (is_used && !is_usable) {
            env_record(reader->env, MPJOIN_FAILED, "%s: the column \"%s\" cannot be used: it is %s",
                       catalog->path, field->name, field->obstacle);
            env_hint(reader->env,
                     "Columns are integers, floats or strings. Use only those, as with --select.");
            return false;
        }
        reader->sources[i].field = is_used ? field : NULL;
        if (is_used) reader->active[reader->active_count++] = i;
    }
    return true;
}

static bool open_compound(Reader *reader) {
    size_t count = reader->active_count;
    Arena *arena = &reader->catalog.arena;
    const Field **fields = (const Field **)arena_alloc(reader->env, arena, count * sizeof(Field *));
    size_t *offsets = arena_alloc(reader->env, arena, count * sizeof *offsets);
    TRY(fields && offsets);
    for (size_t i = 0; i < count; i++)
        fields[i] = reader->sources[reader->active[i]].field;
    Slice *slice = &reader->sources[reader->active[0]].own;
    TRY(slice_open(slice, &reader->catalog, fields[0]->path, fields, count, offsets, SLICE_BYTES));
    for (size_t i = 0; i < count; i++) {
        reader->sources[reader->active[i]].slice = slice;
        reader->sources[reader->active[i]].offset = offsets[i];
    }
    reader->active_count = 1;
    return true;
}

static bool open_part(Catalog *catalog, Slice *slice, const char *path, Field part, size_t bytes) {
    size_t offset;
    return path && slice_open(slice, catalog, path, &(const Field *){&part}, 1, &offset, bytes);
}

static bool open_source(Catalog *catalog, Source *source, size_t bytes) {
    const Field *field = source->field;
    source->slice = &source->own;
    source->offset = 0;
    if (field->storage != STORED_RAGGED) return open_part(catalog, &source->own, field->path, *field, bytes);
    return open_part(catalog, &source->own, catalog_join(catalog, field->path, RAGGED_OFFSETS),
                     (Field){.member = -1, .storage = STORED_SIGNED, .size = 8}, bytes) &&
           open_part(catalog, &source->bytes, catalog_join(catalog, field->path, RAGGED_BYTES),
                     (Field){.member = -1, .storage = STORED_UNSIGNED, .size = 1}, bytes);
}

static bool open_file(Reader *reader, size_t file) {
    const TableFile *listed = &reader->table->files[file];
    Catalog *catalog = &reader->catalog;
    reader->file = SIZE_MAX;
    TRY(catalog_open(catalog, listed->path));
    if (catalog->rows != listed->extent || catalog->width != reader->table->columns.count)
        return env_fail(reader->env, "%s changed while it was being read", listed->path);
    TRY(choose_fields(reader));
    if (catalog->is_compound && reader->active_count) {
        TRY(open_compound(reader));
    } else {
        size_t bytes = min_size(SLICE_BYTES, ALL_SLICES_BYTES / max_size(1, reader->active_count));
        for (size_t i = 0; i < reader->active_count; i++)
            TRY(open_source(catalog, &reader->sources[reader->active[i]], bytes));
    }
    reader->file = file;
    return true;
}

static bool seek(void *state, Block block) {
    Reader *reader = state;
    if (block.file != reader->file) TRY(open_file(reader, block.file));
    block.end = min_size(block.end, reader->catalog.rows);
    reader->block = block;
    reader->row = block.begin;
    reader->count = 0;
    reader->bytes_read = 0;
    return true;
}

static void close_reader(void *state) {
    for (Reader *reader = state; reader; reader = reader->whole) {
        for (size_t i = 0; i < reader->table->columns.count; i++) {
            slice_free(&reader->sources[i].own, reader->env);
            slice_free(&reader->sources[i].bytes, reader->env);
        }
        catalog_close(&reader->catalog);
        arena_free(reader->env, &reader->arena);
        buffer_free(reader->env, &reader->line);
        reader->file = SIZE_MAX;
    }
}

/* ---- Batches ---- */

static const uint64_t *ragged_offsets(const Reader *reader, const Source *source) {
    return (const uint64_t *)slice_row(source->slice, reader->row);
}

/* These two shorten the batch to what the source can hold. */
static bool cover_ragged(Reader *reader, Source *source, bool *is_oversized) {
    TRY(slice_cover(source->slice, reader->row, reader->count + 1, reader->block.end + 1));
    const uint64_t *offsets = ragged_offsets(reader, source);
    for (size_t row = 0; row < reader->count; row++) {
        if (offsets[row + 1] < offsets[row] || offsets[row + 1] > source->bytes.length)
            return catalog_damaged(&reader->catalog);
        if (row && offsets[row + 1] - offsets[0] > source->bytes.capacity) reader->count = row;
    }
    size_t size = offsets[reader->count] - offsets[0];
    *is_oversized = size > MAX_ROW_BYTES;
    reader->bytes_read += size;
    if (source->bytes.rows.capacity > 4 * max_size(size, source->bytes.capacity)) /* after a long value */
        slice_free(&source->bytes, reader->env);
    return !*is_oversized && slice_cover(&source->bytes, offsets[0], size, UINT64_MAX);
}

static bool cover(Reader *reader, Source *source, bool *is_oversized) {
    Slice *slice = source->slice;
    if (source->field->storage == STORED_RAGGED) return cover_ragged(reader, source, is_oversized);
    if (!slice_cover(slice, reader->row, 1, reader->block.end)) {
        *is_oversized = slice->is_oversized;
        return false;
    }
    reader->count = min_size(reader->count, slice->first + slice->count - reader->row);
    return true;
}

static bool next(void *state, RowBatch *batch) {
    Reader *reader = state;
    arena_reset(reader->env, &reader->arena);
    reader->row += reader->count;
    reader->count =
        reader->row < reader->block.end ? min_size(BATCH_ROWS, reader->block.end - reader->row) : 0;
    *batch = (RowBatch){.first_line = reader->row - reader->block.begin, .done = !reader->count};
    size_t row_bytes = 0;
    for (size_t i = 0; reader->count && i < reader->active_count; i++) {
        Source *source = &reader->sources[reader->active[i]];
        row_bytes += source->slice->stride;
        if (cover(reader, source, &batch->fatal)) continue;
        TRY(batch->fatal);
        batch->complaint = "the row is longer than the limit of 8 MiB";
        reader->count = 1;
        break;
    }
    batch->count = batch->complaint ? 0 : reader->count;
    batch->lines_read = batch->first_line + reader->count;
    batch->bytes_read = reader->bytes_read += row_bytes * reader->count;
    return true;
}

static bool load_stored(Reader *reader, const Source *source, bool as_numbers, Column *out) {
    if (source->field->storage != STORED_RAGGED) {
        const char *first = slice_row(source->slice, reader->row) + source->offset;
        Values values = {source->field, first, source->slice->stride, reader->count};
        return values_load(reader->env, &reader->arena, values, as_numbers, out);
    }
    const uint64_t *offsets = ragged_offsets(reader, source);
    for (size_t row = 0; row < reader->count; row++) {
        size_t size = offsets[row + 1] - offsets[row];
        out->cells[row] = (Cell){0};
        if (size) cell_store(&out->cells[row], slice_row(&source->bytes, offsets[row]), size);
    }
    column_set_cells(out, false);
    return true;
}

static bool make_scratch(Reader *reader) {
    return reader->scratch || (reader->scratch = columns_new(reader->env, 1));
}

static bool load(void *state, size_t column, Reading reading, Column *out) {
    Reader *reader = state;
    const Source *source = &reader->sources[column];
    if (reading != AS_NUMBER || !source->field->is_exact)
        return load_stored(reader, source, reading == AS_NUMBER, out);
    /* Exact text has a decimal point, whatever mark the table's other text has. */
    TRY(make_scratch(reader) && load_stored(reader, source, false, reader->scratch));
    Undecoded bad;
    if (reader->scratch->narrow) return load_stored(reader, source, true, out);
    TRY(decode_numbers(reader->env, &reader->arena, reader->scratch->cells, reader->count, MARK_POINT, out,
                       &bad));
    return !bad.count || load_stored(reader, source, false, out);
}

/* ---- Whole rows ---- */

static bool reach_row(Reader *reader, size_t file, uint64_t row, RowBatch *batch) {
    TRY(seek(reader, (Block){file, row, UINT64_MAX}) && make_scratch(reader) && next(reader, batch));
    reader->count = 1;
    return true;
}

/* Empty for a column that cannot be read. */
static bool spell_field(Reader *reader, const RowBatch *batch, size_t column, Cell *text) {
    *text = (Cell){0};
    if (!batch->count || !reader->sources[column].field) return true;
    Cell room[1 + BATCH_PADDING];
    TRY(load(reader, column, AS_TEXT, reader->scratch));
    const Cell *cells = column_text(reader->env, &reader->arena, reader->scratch, 1, DECIMAL_SHORTEST, room);
    TRY(cells);
    *text = *cells;
    return true;
}

static bool raw_row(void *state, size_t row, Cell *text) {
    Reader *reader = state;
    if (!reader->whole) TRY(reader->whole = open_reader(reader->env, (Table *)reader->table, NULL));
    RowBatch batch;
    TRY(reach_row(reader->whole, reader->file, reader->row + row, &batch));
    reader->line.size = 0;
    for (size_t column = 0; column < reader->table->columns.count; column++) {
        Cell field;
        TRY(spell_field(reader->whole, &batch, column, &field));
        TRY(buffer_append(reader->env, &reader->line, "\t", column > 0));
        TRY(buffer_append(reader->env, &reader->line, cell_data(&field), cell_size(field)));
    }
    *text = cell_of(reader->line.data, reader->line.size);
    return true;
}

const Format hdf5_format = {"row", open_reader, seek, next, load, raw_row, close_reader};

/* ---- Describing ---- */

static bool describe_columns(Env *env, Table *table, const Catalog *catalog) {
    table->unit_bytes = 0;
    for (size_t i = 0; i < catalog->width; i++) {
        const char *name = env_print(env, "%s", catalog->fields[i].name);
        TRY(name && names_add(env, &table->columns, name));
        table->has_names |= name_position(name) != i + 1;
        table->unit_bytes += catalog->fields[i].size;
    }
    table->unit_bytes = max_size(1, table->unit_bytes);
    return (table->description = env_print(
                env, "HDF5, the %s %s", catalog->is_compound ? "compound dataset" : "table", catalog->table));
}

static bool describe_files(Env *env, Table *table) {
    Catalog catalog = {.env = env, .handles = handles_open(env)};
    TRY(catalog.handles);
    for (size_t i = 0; i < table->file_count; i++) {
        TableFile *file = &table->files[i];
        if (file->is_pipe) return env_refuse(env, "%s: HDF5 cannot be read from a pipe", file->path);
        TRY(catalog_open(&catalog, file->path));
        if (!i) TRY(describe_columns(env, table, &catalog));
        if (!has_columns(&catalog, &table->columns))
            return env_fail(env, "%s does not have the same columns as %s", file->path, table->files[0].path);
        file->extent = catalog.rows;
        file->grain = catalog.chunk_rows;
        file->is_stream = false;
        file->owner = ANY_RANK;
        table->estimated_rows += catalog.rows;
    }
    catalog_close(&catalog);
    return true;
}

static bool read_first_row(Env *env, Table *table, size_t file) {
    Reader *reader = open_reader(env, table, NULL);
    RowBatch batch;
    TRY(reader && reach_row(reader, file, 0, &batch));
    for (size_t column = 0; column < table->columns.count; column++) {
        Cell field;
        TRY(spell_field(reader, &batch, column, &field));
        const char *text = env_print(env, "%.*s", (int)cell_size(field), cell_data(&field));
        TRY(text && names_add(env, &table->first_row, text));
    }
    close_reader(reader);
    return true;
}

bool hdf5_describe(Env *env, Table *table) {
    if (table->words || table->spec->lines)
        return env_refuse(
            env, "%s is a table, not plain text (to count the words in a column, pass --text COLUMN)",
            table->files[0].path);
    table->format = &hdf5_format;
    TRY(describe_files(env, table));
    table->estimated_bytes = table->estimated_rows * table->unit_bytes;
    for (size_t i = 0; !table->has_names && i < table->file_count; i++)
        if (table->files[i].extent) return read_first_row(env, table, i);
    return true;
}
