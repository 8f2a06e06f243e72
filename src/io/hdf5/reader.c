/* Reads blocks of an HDF5 table. Each used dataset has a slice, and a batch is what all slices hold. */
#include "io/hdf5/reader.h"

#include "base/read_ahead.h"
#include "io/hdf5/layout.h"
#include "io/hdf5/twin.h"
#include "io/hdf5/window.h"
#include "io/raw_row.h"

#define SLICE_BYTES (256 * KIB)
#define ALL_SLICES_BYTES (4 * MIB)

enum {
    BATCH_VALUES = 256 * 1024, /* of all columns, so that a wide table has short batches */
    DECODED_TWINS = 32,        /* how many keep the numbers that their check has decoded */
};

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

static bool has_changed(const Reader *reader) {
    return env_fail(reader->env, "%s changed while it was being read", reader->catalog.path);
}

static bool shares_slice(const Hdf5Field *a, const Hdf5Field *b) {
    return a->path == b->path && (a->member >= 0 || (field_has_element_axis(a) && !a->is_joined));
}

/* Leaves only the fields that are read, and counts their datasets. */
static bool choose_fields(Reader *reader, size_t file, size_t *datasets) {
    catalog_match(&reader->catalog, &reader->schema, file, reader->fields);
    bool may_lack = reader->table->spec->dialect.missing_columns == MPJOIN_MISSING_COLUMNS_NULL;
    const Hdf5Field *previous = nullptr;
    *datasets = reader->value_count = 0;
    for (size_t i = 0; i < reader->schema.count; i++) {
        const StoredColumn *column = &reader->schema.columns[i];
        const Hdf5Field *field = reader->fields[i];
        bool is_wanted = reader->used ? reader->used[i] : !column->problem.message;
        if (!is_wanted) reader->fields[i] = nullptr;
        if (!is_wanted || (!field && may_lack)) continue;
        if (field && field->problem.message) return problem_raise(reader->env, field->problem);
        if (!field || field->length != reader->table->files[file].extent) return has_changed(reader);
        size_t parts = field->twin || field->mask ? 2 : 1;
        reader->value_count += parts;
        if (!previous || !shares_slice(previous, field)) *datasets += parts;
        previous = field;
    }
    return true;
}

static bool open_slice(Reader *reader, Slice **slice, const Member *members, size_t count) {
    if (!*slice) TRY(*slice = env_alloc(reader->env, sizeof(Slice)));
    SliceRequest request = reader->share;
    request.members = members;
    request.count = count;
    return slice_open(*slice, &reader->catalog, &reader->budget, request);
}

/* Opens one slice for a column and for all later ones in its dataset. */
static bool open_shared(Reader *reader, size_t first) {
    FieldSource *owner = &reader->columns[first].values;
    size_t most = reader->fields[first]->member < 0 ? reader->fields[first]->elements : reader->schema.count,
           count = 0;
    Member *members = arena_alloc(reader->env, &reader->catalog.arena, most * sizeof *members);
    if (!owner->own) owner->own = env_alloc(reader->env, sizeof(Slice));
    TRY(members && owner->own);
    for (size_t i = first; i < reader->schema.count; i++) {
        FieldSource *source = &reader->columns[i].values;
        if (!reader->fields[i] || !shares_slice(reader->fields[first], reader->fields[i])) continue;
        source->field = reader->fields[i];
        source->slice = owner->own;
        members[count++] = (Member){source->field, &source->packing, &source->offset};
    }
    reader->active[reader->active_count++] = owner;
    return open_slice(reader, &owner->own, members, count);
}

static bool open_plain(Reader *reader, FieldSource *source, Slice **slice, Hdf5Field field) {
    struct {
        Hdf5Field field;
        Member member;
    } *kept = arena_alloc(reader->env, &reader->catalog.arena, sizeof *kept);
    TRY(kept && field.path);
    kept->field = field;
    kept->member = (Member){&kept->field, &source->packing, &source->offset};
    return open_slice(reader, slice, &kept->member, 1);
}

static bool open_ragged(Reader *reader, FieldSource *source) {
    const char *group = source->field->path;
    Hdf5Field offsets = {nullptr, catalog_join(&reader->catalog, group, RAGGED_OFFSETS), -1, STORED_SIGNED,
                         .size = 8};
    Hdf5Field text = {nullptr, catalog_join(&reader->catalog, group, RAGGED_BYTES), -1, STORED_UNSIGNED,
                      .size = 1};
    return open_plain(reader, source, &source->own, offsets) &&
           open_plain(reader, source, &source->bytes, text);
}

static bool open_source(Reader *reader, FieldSource *source, const Hdf5Field *field) {
    source->field = field;
    source->slice = nullptr;
    if (!field->path) return true;
    TRY(field->storage == STORED_RAGGED ? open_ragged(reader, source)
                                        : open_plain(reader, source, &source->own, *field));
    source->slice = source->own;
    reader->active[reader->active_count++] = source;
    return true;
}

static bool open_part(Reader *reader, FieldSource *part, const Hdf5Field *field) {
    part->is_lookup = field->labels != nullptr;
    if (field->labels) return open_source(reader, part, field->labels) && slice_cover_all(part->slice);
    return !field->mask || open_source(reader, part, field->mask);
}

static bool open_column(Reader *reader, size_t index) {
    ColumnReader *column = &reader->columns[index];
    const Hdf5Field *field = reader->fields[index];
    column->values.is_lookup = field->place.is_spread;
    if (!column->values.field)
        TRY(shares_slice(field, field) ? open_shared(reader, index)
                                       : open_source(reader, &column->values, field));
    TRY(open_part(reader, &column->part, field));
    /* A twin has the text of the values as they are stored, so it is of no use once attributes change them.
     */
    if (!field->twin || packing_changes_values(&column->values.packing)) return true;
    if (reader->twin_count++ < DECODED_TWINS && !column->decoded)
        TRY(column->decoded = columns_new(reader->env, 1));
    return open_source(reader, &column->twin, field->twin);
}

static void close_sources(Reader *reader) {
    for (size_t i = 0; i < reader->active_count; i++) {
        slice_close(reader->active[i]->own);
        slice_close(reader->active[i]->bytes);
    }
    for (size_t i = 0; i < reader->schema.count; i++)
        reader->columns[i].values.field = reader->columns[i].twin.field = nullptr;
    reader->active_count = reader->twin_count = 0;
    reader->file = SIZE_MAX;
}

static bool open_file(Reader *reader, size_t file) {
    close_sources(reader);
    reader->budget = slice_budget(reader->env);
    size_t datasets;
    TRY(catalog_open(&reader->catalog, reader->table->files[file].path) &&
        choose_fields(reader, file, &datasets));
    datasets = max_size(1, datasets);
    reader->share.bytes = min_size(SLICE_BYTES, ALL_SLICES_BYTES / datasets);
    reader->share.most_bytes = reader->budget.bytes / datasets;
    for (size_t i = 0; i < reader->schema.count; i++)
        if (reader->fields[i]) TRY(open_column(reader, i));
    size_t values = max_size(1, reader->value_count);
    reader->batch_rows = reader->used ? min_size(BATCH_ROWS, BATCH_VALUES / values) : 1;
    reader->file = file;
    return true;
}

static void narrow(void *state, RangeTest *test) {
    ((Reader *)state)->test = test;
}

static bool seek(void *state, Block block) {
    Reader *reader = state;
    if (block.file != reader->file) TRY(open_file(reader, block.file));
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
        close_sources(reader);
        for (size_t i = 0; i < reader->schema.count; i++) {
            free_source(&reader->columns[i].values);
            free_source(&reader->columns[i].twin);
            free_source(&reader->columns[i].part);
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
                            .raw_row = raw_row,
                            .close = close_reader};
