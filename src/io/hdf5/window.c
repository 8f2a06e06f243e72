#include "io/hdf5/window.h"

#include "expr/keys.h"
#include "io/recast.h"
#include "simd/convert.h"

/* ---- Variables that are spread ---- */

/* The part of the tile that a spread variable has, along its own axes. */
static Box tile_part(const Reader *reader, const GridPlace *place) {
    Box part = {.rank = place->rank};
    for (int i = 0; i < place->rank; i++) {
        part.start[i] = reader->walk.tile.start[place->axes[i]];
        part.count[i] = reader->walk.tile.count[place->axes[i]];
    }
    return part;
}

/* Where `count` cells of `box`, from `first` on, have their values in the variable's part. The box lies in
 * the tile. */
static void find_in_part(const Reader *reader, const GridPlace *place, const Box *box, uint64_t first,
                         size_t count, uint64_t *indexes) {
    Box part = tile_part(reader, place);
    uint64_t own[MAX_AXES + 1], strides[MAX_AXES] = {};
    box_strides(&part, own);
    for (int i = 0; i < place->rank; i++)
        strides[place->axes[i]] = own[i];
    box_offsets(box, &reader->walk.tile, strides, first, count, indexes);
}

static bool pick_from_part(Reader *reader, const FieldSource *source, Arena *arena, const uint64_t *indexes,
                           size_t count, Type type, Column *out) {
    Box part = tile_part(reader, &source->field->place);
    if (source->slice) {
        slice_enter(source->slice, &part);
        return slice_cover_all(source->slice) &&
               values_pick(reader->env, arena, lookup_values(source), indexes, count, type, out);
    }
    for (size_t row = 0; row < count; row++)
        out->ints[row] = (int64_t)(part.start[0] + indexes[row]);
    column_set_ints(out, 0, bit_length(part.start[0] + part.count[0]), false);
    return column_recast(reader->env, arena, out, count, TYPE_NUMBER, type);
}

static bool load_spread(Reader *reader, const FieldSource *source, const Box *box, uint64_t first,
                        size_t count, Type type, Column *out) {
    uint64_t indexes[BATCH_ROWS];
    find_in_part(reader, &source->field->place, box, first, count, indexes);
    return pick_from_part(reader, source, &reader->arena, indexes, count, type, out);
}

bool window_load_spread(Reader *reader, const FieldSource *source, Type type, Column *out) {
    return load_spread(reader, source, &reader->window, reader->row, reader->count, type, out);
}

bool window_load_rows(Reader *reader, size_t column, const uint32_t *rows, size_t count, Column *out) {
    const FieldSource *source = &reader->columns[column].values;
    uint64_t all[BATCH_ROWS], indexes[BATCH_ROWS];
    find_in_part(reader, &source->field->place, &reader->window, reader->row, reader->count, all);
    for (size_t i = 0; i < count; i++)
        indexes[i] = rows[i] == NO_ROW ? NO_INDEX : all[rows[i]];
    return pick_from_part(reader, source, &reader->arena, indexes, count, reader->table->types[column], out);
}

/* ---- The same in the dictionary form ---- */

enum { MOST_ENTRIES = 16384, LEAST_ROWS_PER_ENTRY = 4 };

static bool make_entries(Reader *reader, size_t column, const Box *part) {
    Env *env = reader->env;
    PartEntries *entries = &reader->columns[column].entries;
    size_t total = box_cells(part);
    TRY(buffer_reserve(env, &entries->memory, dictionary_bytes(total)));
    arena_reset(env, &entries->arena);
    dictionary_start(&entries->dictionary, entries->memory.data, box_cells(&reader->walk.tile));
    for (size_t first = 0; first < total; first += BATCH_ROWS) {
        uint64_t indexes[BATCH_ROWS];
        size_t count = min_size(BATCH_ROWS, total - first);
        for (size_t i = 0; i < count; i++)
            indexes[i] = first + i;
        TRY(pick_from_part(reader, &reader->columns[column].values, &entries->arena, indexes, count,
                           reader->table->types[column], reader->numbers) &&
            dictionary_append(env, &entries->arena, &entries->dictionary, reader->numbers, count));
    }
    entries->file = reader->file;
    entries->part = *part;
    return true;
}

bool window_load_codes(Reader *reader, size_t column, Codes *out) {
    const GridPlace *place = &reader->columns[column].values.field->place;
    const PartEntries *entries = &reader->columns[column].entries;
    Box part = tile_part(reader, place);
    if (!part.rank ||
        box_cells(&part) > min_size(MOST_ENTRIES, box_cells(&reader->walk.tile) / LEAST_ROWS_PER_ENTRY))
        return true;
    if (entries->file != reader->file || !box_equal(&entries->part, &part))
        TRY(make_entries(reader, column, &part));
    uint64_t indexes[BATCH_ROWS];
    uint32_t *codes = codes_alloc(reader->env, &reader->arena, reader->count);
    TRY(codes);
    find_in_part(reader, place, &reader->window, reader->row, reader->count, indexes);
    for (size_t row = 0, count = reader->count; row < count; row++)
        codes[row] = (uint32_t)indexes[row];
    *out = (Codes){.dictionary = &entries->dictionary, .codes = codes};
    return true;
}

/* ---- The window ---- */

/* Whether a row with one of these values of a coordinate may be of use. A missing one may. */
static bool is_admitted(Reader *reader, size_t column, const Column *values, size_t first, size_t count) {
    ColumnRange range = {.type = reader->table->types[column]};
    for (size_t row = first; row < first + count; row++) {
        Cell value = column_number(values, row);
        if (cell_is_empty(value)) return true;
        if (row == first || values_compare(range.type, value, range.least) < 0) range.least = value;
        if (row == first || values_compare(range.type, value, range.greatest) > 0) range.greatest = value;
    }
    reader->ranges[column] = range;
    bool is_ruled_out = reader->test->rules_out(reader->test, reader->ranges, reader->schema.count);
    reader->ranges[column] = (ColumnRange){};
    return !is_ruled_out;
}

/* A value of the wrong type is missing. NULL on failure. */
static const Column *load_coordinate(Reader *reader, size_t column, const Box *line, uint64_t first,
                                     size_t count) {
    Type type = reader->table->types[column];
    Column *values = reader->numbers;
    arena_reset(reader->env, &reader->arena);
    if (!load_spread(reader, &reader->columns[column].values, line, first, count, type, values))
        return nullptr;
    if (values->is_number || values->narrow) return values;
    return parse_column(reader->env, &reader->arena, values->cells, count, type,
                        reader->table->notations[column], reader->text, &(Undecoded){.count = 0})
               ? reader->text
               : nullptr;
}

/* Drops the values that are ruled out from one end of the window, along a coordinate's axis. */
static bool trim_window(Reader *reader, size_t column, bool at_end) {
    int axis = reader->columns[column].values.field->place.axes[0];
    Box *window = &reader->window;
    while (window->count[axis]) {
        Box line = *window;
        for (int i = 0; i < line.rank; i++)
            if (i != axis) line.count[i] = 1;
        size_t count = min_size(BATCH_ROWS, line.count[axis]);
        const Column *values =
            load_coordinate(reader, column, &line, at_end ? line.count[axis] - count : 0, count);
        TRY(values);
        size_t dropped = is_admitted(reader, column, values, 0, count) ? 0 : count;
        while (dropped < count &&
               !is_admitted(reader, column, values, at_end ? count - 1 - dropped : dropped, 1))
            dropped++;
        window->start[axis] += at_end ? 0 : dropped;
        window->count[axis] -= dropped;
        if (dropped < count) break;
    }
    return true;
}

static bool is_coordinate(const Reader *reader, size_t column) {
    const Hdf5Field *field = reader->columns[column].values.field;
    return field && field->place.is_spread && field->place.rank == 1 && field_is_number(field) &&
           !type_is_text(reader->table->types[column]);
}

static bool enter_tile(Reader *reader) {
    const TileWalk *walk = &reader->walk;
    reader->window = walk->tile;
    if (!reader->ranges)
        TRY(reader->ranges = env_alloc(reader->env, reader->schema.count * sizeof(ColumnRange)));
    for (size_t column = 0; reader->test && column < reader->schema.count && box_cells(&reader->window);
         column++)
        if (is_coordinate(reader, column))
            TRY(trim_window(reader, column, false) && trim_window(reader, column, true));
    reader->row = box_cells_before(&reader->window, &walk->tile, walk->from);
    reader->end = box_cells_before(&reader->window, &walk->tile, walk->to);
    for (size_t i = 0; i < reader->active_count; i++)
        if (!reader->active[i]->is_lookup) slice_enter(reader->active[i]->slice, &reader->window);
    return true;
}

bool window_advance(Reader *reader) {
    while (reader->row >= reader->end && tile_walk_step(&reader->walk))
        TRY(enter_tile(reader));
    return true;
}

/* ---- Lines ---- */

/* The numbers in the tile of so many of the window's cells. */
static void number_cells(const Reader *reader, uint64_t first, size_t count, uint64_t *numbers) {
    uint64_t strides[MAX_AXES + 1];
    box_strides(&reader->walk.tile, strides);
    box_offsets(&reader->window, &reader->walk.tile, strides, first, count, numbers);
}

void window_number_lines(Reader *reader, RowBatch *batch) {
    const TileWalk *walk = &reader->walk;
    uint64_t base = walk->cells_before - walk->from;
    batch->first_line = base + (batch->done ? 0 : reader->row);
    batch->lines_read = batch->first_line + reader->count;
    if (batch->done || box_equal(&reader->window, &walk->tile)) return;
    number_cells(reader, reader->row, reader->count, reader->lines);
    for (size_t row = 0; row < reader->count; row++)
        reader->lines[row] += base;
    batch->lines = reader->lines;
    batch->first_line = reader->lines[0];
    batch->lines_read = reader->lines[reader->count - 1] + 1;
}

uint64_t window_unit_of(const Reader *reader, size_t row) {
    uint64_t number;
    number_cells(reader, reader->row + row, 1, &number);
    return reader->walk.tile_unit + number;
}
