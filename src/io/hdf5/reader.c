/* Reads blocks of an HDF5 table. Each used dataset has a slice, and a batch is what all slices hold. */
#include "io/hdf5/reader.h"

#include "base/read_ahead.h"
#include "io/hdf5/twin.h"
#include "io/hdf5/window.h"
#include "io/raw_row.h"

/* ---- Opening ---- */

static bool check_used_columns(const Reader *reader) {
    for (size_t i = 0; reader->used && i < reader->schema.count; i++) {
        Problem problem = reader->schema.columns[i].problem;
        if (reader->used[i] && problem.message) return problem_raise(reader->env, problem);
    }
    return true;
}

static bool set_up(Reader *reader) {
    Env *env = reader->env;
    TRY(schema_unpack(env, reader->table, &reader->schema) && check_used_columns(reader));
    size_t count = reader->schema.count;
    reader->fields = (const Hdf5Field **)env_alloc(env, count * sizeof(Hdf5Field *));
    reader->columns = env_alloc(env, count * sizeof(ColumnReader));
    reader->active = (FieldSource **)env_alloc(env, 3 * count * sizeof(FieldSource *));
    reader->text = columns_new(env, 1);
    reader->numbers = columns_new(env, 1);
    TRY(reader->fields && reader->columns && reader->active && reader->text && reader->numbers &&
        catalog_init(&reader->catalog, env, nullptr));
    for (size_t i = 0; i < count; i++)
        TRY(names_add(env, &reader->catalog.wanted, reader->schema.columns[i].name));
    return true;
}

static void *open_reader(Env *env, Table *table, const bool *used) {
    Reader *reader = env_alloc(env, sizeof *reader);
    if (!reader) return nullptr;
    *reader = (Reader){env, table, used, .file = SIZE_MAX};
    return set_up(reader) ? reader : nullptr;
}

static void narrow(void *state, RangeTest *test) {
    ((Reader *)state)->test = test;
}

static bool seek(void *state, Block block) {
    Reader *reader = state;
    if (block.file != reader->file) TRY(reader_open_file(reader, block.file));
    block.end = min_size(block.end, reader->table->files[block.file].extent);
    reader->block = block;
    reader->walk = (TileWalk){.grid = &reader->catalog.grid, .next = block.begin, .end = block.end};
    reader->row = block.begin;
    reader->end = is_grid(reader) ? 0 : block.end; /* a grid has no window yet */
    reader->count = 0;
    reader->bytes_read = 0;
    return true;
}

static void free_source(FieldSource *source) {
    slice_free(source->own);
    slice_free(source->bytes);
}

static void close_reader(void *state) {
    for (Reader *reader = state; reader; reader = reader->whole) {
        reader_close_sources(reader);
        for (size_t i = 0; i < reader->schema.count; i++) {
            free_source(&reader->columns[i].values);
            free_source(&reader->columns[i].twin);
            free_source(&reader->columns[i].part);
            buffer_free(reader->env, &reader->columns[i].entries.memory);
            arena_free(reader->env, &reader->columns[i].entries.arena);
        }
        catalog_close(&reader->catalog);
        arena_free(reader->env, &reader->arena);
        buffer_free(reader->env, &reader->line);
    }
}

/* ---- Loading ---- */

static const uint64_t *ragged_offsets(const Reader *reader, const FieldSource *source) {
    return (const uint64_t *)slice_row(source->slice, reader->row);
}

static StoredValues batch_values(const Reader *reader, const FieldSource *source) {
    static const Packing none = {};
    if (source->field->constant)
        return (StoredValues){.field = source->field,
                              .packing = &none,
                              .first = (const char *)source->field->constant,
                              .count = reader->count};
    const char *first = slice_row(source->slice, reader->row) + source->offset;
    return (StoredValues){source->field, &source->packing, first, source->slice->stride, reader->count};
}

static bool load_source(Reader *reader, const FieldSource *source, Type type, Column *out) {
    if (source->is_lookup) return window_load_spread(reader, source, type, out);
    if (source->field->storage != STORED_RAGGED) {
        StoredValues values = batch_values(reader, source);
        if (source->slice && source->slice->view.mapping)
            read_ahead_column(reader->env, values.first, values.count, values.stride);
        return values_load(reader->env, &reader->arena, values, type, out);
    }
    const uint64_t *offsets = ragged_offsets(reader, source);
    for (size_t row = 0; row < reader->count; row++) {
        size_t size = offsets[row + 1] - offsets[row];
        out->cells[row] = (Cell){};
        if (size) cell_store(&out->cells[row], slice_row(source->bytes, offsets[row]), size);
    }
    column_set_cells(out, false);
    return true;
}

static bool decode_twin(Reader *reader, const ColumnReader *column, Column *numbers, size_t *agreeing) {
    return load_source(reader, &column->twin, TYPE_FIELD, reader->text) &&
           twin_compare(reader->env, &reader->arena, reader->text, batch_values(reader, &column->values),
                        numbers, agreeing);
}

static void copy_numbers(Column *to, const Column *from, size_t count) {
    if (from->narrow) {
        memcpy(to->ints, from->ints, count * sizeof *to->ints);
        column_set_ints(to, from->scale, from->bits, from->has_missing);
    } else {
        memcpy(to->cells, from->cells, count * sizeof *to->cells);
        column_set_cells(to, true);
    }
}

static bool load_labelled(Reader *reader, const ColumnReader *column, Type type, Column *out) {
    const Column *codes = reader->numbers;
    uint64_t indexes[BATCH_ROWS];
    TRY(load_source(reader, &column->values, TYPE_NUMBER, reader->numbers));
    for (size_t row = 0; row < reader->count; row++) {
        if (!codes->narrow || codes->ints[row] >= (int64_t)column->part.slice->length)
            return env_fail(reader->env, "%s: the column \"%s\" has a code for which there is no category",
                            reader->catalog.path, column->values.field->name);
        indexes[row] = codes->ints[row] < 0 ? NO_INDEX : (uint64_t)codes->ints[row];
    }
    return values_pick(reader->env, &reader->arena, lookup_values(&column->part), indexes, reader->count,
                       type, out);
}

static bool load_masked(Reader *reader, const ColumnReader *column, Type type, Column *out) {
    const char *mask = batch_values(reader, &column->part).first;
    uint64_t indexes[BATCH_ROWS];
    for (size_t row = 0; row < reader->count; row++)
        indexes[row] = mask[row] ? NO_INDEX : row;
    return values_pick(reader->env, &reader->arena, batch_values(reader, &column->values), indexes,
                       reader->count, type, out);
}

static bool load(void *state, size_t index, Type type, Column *out) {
    Reader *reader = state;
    const ColumnReader *column = &reader->columns[index];
    if (!column->values.field) {
        memset(out->cells, 0, reader->count * sizeof(Cell));
        column_set_cells(out, false);
        return true;
    }
    if (column->values.field->labels) return load_labelled(reader, column, type, out);
    if (column->values.field->mask) return load_masked(reader, column, type, out);
    if (!column->twin.field || column->is_stale) return load_source(reader, &column->values, type, out);
    if (type != TYPE_NUMBER) return load_source(reader, &column->twin, TYPE_FIELD, out);
    size_t agreeing;
    if (!column->decoded) return decode_twin(reader, column, out, &agreeing);
    copy_numbers(out, column->decoded, reader->count);
    return true;
}

/* Plain numbers, of which any bits are a value or NULL. */
static bool has_own_type(void *state, size_t index) {
    const Reader *reader = state;
    const FieldSource *source = &reader->columns[index].values;
    const Hdf5Field *field = source->field;
    if (!field || !source->slice || source->packing.is_scaled) return false;
    if (!field_is_number(field) || field->twin || field->labels || field->mask || field->time.type)
        return false;
    return reader->table->types[index] == field_type(field) &&
           field_type(field) == (field_is_float(field) ? field_float_type(field) : TYPE_NUMBER);
}

static bool load_rows(void *state, size_t index, const uint32_t *rows, size_t count, Column *out) {
    Reader *reader = state;
    if (reader->columns[index].values.is_lookup) return window_load_rows(reader, index, rows, count, out);
    uint64_t indexes[BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        indexes[i] = rows[i];
    return values_pick(reader->env, &reader->arena, batch_values(reader, &reader->columns[index].values),
                       indexes, count, reader->table->types[index], out);
}

static bool load_codes(void *state, size_t index, Codes *out) {
    Reader *reader = state;
    if (reader->columns[index].values.is_lookup) TRY(window_load_codes(reader, index, out));
    return true;
}

static bool claims_no_nulls(void *state, size_t index) {
    const FieldSource *source = &((const Reader *)state)->columns[index].values;
    return field_is_integer(source->field) && !source->packing.fill_count;
}

/* ---- Batches. Each step here may shorten the batch, or find its first row bad. ---- */

static void reject_first_row(Reader *reader, RowBatch *batch, const char *complaint) {
    batch->complaint = complaint;
    batch->fatal = true;
    reader->count = 1;
}

static bool cover_ragged(Reader *reader, FieldSource *source, bool *is_oversized) {
    Slice *bytes = source->bytes;
    TRY(slice_cover(source->slice, reader->row, reader->count + 1, reader->end + 1));
    const uint64_t *offsets = ragged_offsets(reader, source);
    for (size_t row = 0; row < reader->count; row++) {
        if (offsets[row + 1] < offsets[row] || offsets[row + 1] > bytes->length)
            return catalog_damaged(&reader->catalog);
        if (row && offsets[row + 1] - offsets[0] > bytes->capacity) reader->count = row;
    }
    size_t size = offsets[reader->count] - offsets[0];
    *is_oversized = size > MAX_ROW_BYTES;
    reader->bytes_read += size;
    if (bytes->rows.capacity > 4 * max_size(size, bytes->capacity))
        slice_free(bytes); /* after a long value */
    return !*is_oversized && slice_cover(bytes, offsets[0], size, UINT64_MAX);
}

static bool cover(Reader *reader, FieldSource *source, bool *is_oversized) {
    Slice *slice = source->slice;
    if (source->field->storage == STORED_RAGGED) return cover_ragged(reader, source, is_oversized);
    if (!slice_cover(slice, reader->row, 1, reader->end)) {
        *is_oversized = slice->is_oversized;
        return false;
    }
    reader->count = min_size(reader->count, slice->first + slice->count - reader->row);
    return true;
}

static bool cover_all(Reader *reader, RowBatch *batch, size_t *row_bytes) {
    for (size_t i = 0; i < reader->active_count && !batch->complaint; i++) {
        bool is_oversized = false;
        if (reader->active[i]->is_lookup) continue;
        *row_bytes += reader->active[i]->slice->stride;
        if (cover(reader, reader->active[i], &is_oversized)) continue;
        TRY(is_oversized);
        reject_first_row(reader, batch, "the row is longer than the limit of 8 MiB");
    }
    return true;
}

/* Every row is checked, loaded or not, so that the outcome does not depend on how batches are cut. */
static bool check_twins(Reader *reader, RowBatch *batch) {
    for (size_t i = 0; i < reader->schema.count && !batch->complaint; i++) {
        ColumnReader *column = &reader->columns[i];
        size_t agreeing;
        if (!column->twin.field) continue;
        TRY(decode_twin(reader, column, column->decoded ? column->decoded : reader->numbers, &agreeing));
        if (!reader->used) {
            column->is_stale = !agreeing;
        } else if (agreeing) {
            reader->count = agreeing;
        } else {
            reject_first_row(reader, batch, twin_complaint(reader->env, column->values.field));
            TRY(batch->complaint);
        }
    }
    return true;
}

static bool next(void *state, RowBatch *batch) {
    Reader *reader = state;
    read_ahead_finish(reader->env);
    reader->row += reader->count;
    if (is_grid(reader)) TRY(window_advance(reader));
    arena_reset(reader->env, &reader->arena);
    uint64_t left = reader->row < reader->end ? reader->end - reader->row : 0;
    reader->count = min_size(reader->batch_rows, left);
    *batch = (RowBatch){.first_line = reader->row - reader->block.begin, .done = !left};
    size_t row_bytes = 0;
    if (left) TRY(cover_all(reader, batch, &row_bytes));
    if (left && reader->twin_count) TRY(check_twins(reader, batch));
    batch->count = batch->complaint ? 0 : reader->count;
    batch->lines_read = batch->first_line + reader->count;
    if (is_grid(reader)) window_number_lines(reader, batch);
    batch->bytes_read = reader->bytes_read += row_bytes * reader->count;
    return true;
}

/* ---- Whole rows ---- */

/* A row that is bad has only empty fields. So has a column that cannot be read. */
static bool reach_row(Reader *whole, size_t file, uint64_t unit, RawRow *row) {
    RowBatch batch;
    TRY(seek(whole, (Block){file, unit, UINT64_MAX}) && next(whole, &batch));
    *row = (RawRow){whole->env, whole->table, whole, batch.count ? 0 : NO_ROW};
    return true;
}

static bool raw_row(void *state, size_t index, Cell *text) {
    Reader *reader = state;
    if (!reader->whole) TRY(reader->whole = open_reader(reader->env, (Table *)reader->table, nullptr));
    uint64_t unit = is_grid(reader) ? window_unit_of(reader, index) : reader->row + index;
    RawRow row;
    return reach_row(reader->whole, reader->file, unit, &row) && raw_row_join(row, &reader->line, text);
}

bool hdf5_read_first_row(Env *env, Table *table, size_t file) {
    Reader *reader = open_reader(env, table, nullptr);
    RawRow row;
    TRY(reader && reach_row(reader, file, 0, &row));
    for (size_t column = 0; column < table->columns.count; column++)
        TRY(raw_row_keep_field(row, column, &table->first_row));
    close_reader(reader);
    return true;
}

const Format hdf5_format = {.line_word = "row",
                            .open = open_reader,
                            .narrow = narrow,
                            .seek = seek,
                            .next = next,
                            .load = load,
                            .has_own_type = has_own_type,
                            .load_rows = load_rows,
                            .load_codes = load_codes,
                            .claims_no_nulls = claims_no_nulls,
                            .raw_row = raw_row,
                            .close = close_reader};
