/* Turns rows of integers, floats and strings into columns. */
#include "io/hdf5/values.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "io/recast.h"
#include "simd/convert.h"
#include "simd/select.h"
#include "simd/stored.h"

/* ---- Integers ---- */

static StoredRun run_of(StoredValues values) {
    return (StoredRun){
        .first = values.first, .size = values.field->size, .stride = values.stride, .count = values.count};
}

static void widen_integers(const Env *env, StoredValues values, int64_t *to) {
    stored_kernels(env)->widen_integers(run_of(values), values.field->storage == STORED_SIGNED, to);
}

static bool has_top_bit(const int64_t *ints, size_t count) {
    int64_t all = 0;
    for (size_t row = 0; row < count; row++)
        all |= ints[row];
    return all < 0;
}

/* For the values that a narrow column cannot hold. */
static bool print_integers(Env *env, Arena *arena, StoredValues values, Column *out) {
    enum { ROOM = sizeof "-9223372036854775808" };
    char *text = arena_alloc(env, arena, values.count * ROOM);
    TRY(text);
    for (size_t row = 0; row < values.count; row++, text += ROOM) {
        int size = values.field->storage == STORED_SIGNED
                       ? snprintf(text, ROOM, "%" PRId64, out->ints[row])
                       : snprintf(text, ROOM, "%" PRIu64, (uint64_t)out->ints[row]);
        cell_store(&out->cells[row], text, (size_t)size);
    }
    column_set_cells(out, false);
    return true;
}

static bool is_fill(const Packing *packing, int64_t value) {
    for (size_t i = 0; i < packing->fill_count; i++)
        if (packing->fills[i].integer == value) return true;
    return false;
}

/* For a batch with a value that a narrow column cannot hold. `out` has the stored bits. */
static bool load_wide_integers(Env *env, Arena *arena, StoredValues values, Column *out) {
    TRY(print_integers(env, arena, values, out));
    for (size_t row = 0; row < values.count; row++)
        if (is_fill(values.packing, out->ints[row])) out->cells[row] = (Cell){};
    return decode_numbers(env, arena, out->cells, values.count, MARK_POINT, out, &(Undecoded){.count = 0});
}

static bool load_plain_integers(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out) {
    bool as_stored = values.field->size == 8 && values.stride == 8;
    if (!as_stored) widen_integers(env, values, out->ints);
    stored_kernels(env)->take(out, as_stored ? (const void *)values.first : out->ints, values.count, 0);
    out->is_number = as_numbers;
    bool may_overflow = values.field->storage == STORED_UNSIGNED && values.field->size == 8;
    if (!out->has_missing && !(may_overflow && has_top_bit(out->ints, values.count))) return true;
    return as_numbers ? load_wide_integers(env, arena, values, out) : print_integers(env, arena, values, out);
}

/* Exact numbers in any form, before they are scaled. */
static bool load_unscaled_integers(Env *env, Arena *arena, StoredValues values, Column *out) {
    const Packing *packing = values.packing;
    size_t size = values.field->size;
    widen_integers(env, values, out->ints);
    bool is_wide = size == sizeof(int64_t) && values.field->storage == STORED_UNSIGNED &&
                   has_top_bit(out->ints, values.count);
    for (size_t row = 0; size == sizeof(int64_t) && row < values.count; row++)
        is_wide |= out->ints[row] == MISSING_INT;
    if (is_wide) return load_wide_integers(env, arena, values, out);
    for (size_t i = 0; i < packing->fill_count; i++)
        stored_kernels(env)->blank_integers(out->ints, values.count, packing->fills[i].integer);
    for (size_t row = 0; packing->is_unsigned && row < values.count; row++)
        if (out->ints[row] != MISSING_INT) out->ints[row] &= (INT64_C(1) << 8 * size) - 1;
    stored_kernels(env)->take(out, out->ints, values.count, 0);
    return true;
}

static bool load_packed_integers(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out) {
    TRY(load_unscaled_integers(env, arena, values, out) &&
        packing_scale(env, arena, values.packing, values.count, out));
    if (as_numbers) return true;
    return format_reals(env, arena, nullptr, values.count, &(Undecoded){.count = 0}, out);
}

static bool load_integers(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out) {
    if (packing_changes_values(values.packing))
        return load_packed_integers(env, arena, values, as_numbers, out);
    return load_plain_integers(env, arena, values, as_numbers, out);
}

/* A bit field or an enumeration may hold other values than 0 and 1. */
static bool load_booleans(Env *env, Arena *arena, StoredValues values, Column *out) {
    TRY(load_integers(env, arena, values, true, out));
    bool has_other = !out->narrow;
    for (size_t row = 0; out->narrow && row < values.count; row++)
        has_other |= out->ints[row] != MISSING_INT && (uint64_t)out->ints[row] > 1;
    if (!has_other) return true;
    TRY(load_integers(env, arena, values, false, out) && column_cells(env, arena, out, values.count));
    column_set_cells(out, false);
    return true;
}

/* ---- Floats ---- */

static void widen_floats(const Env *env, StoredValues values, Real *to) {
    const StoredKernels *kernels = stored_kernels(env);
    kernels->widen_floats(run_of(values), to);
    for (size_t i = 0; i < values.packing->fill_count; i++)
        kernels->blank_floats(to, values.count, values.packing->fills[i].real);
}

static bool decode_halves(Env *env, Arena *arena, const double *halves, size_t count, Column *out,
                          Undecoded *infinite) {
    for (size_t row = 0; row < count; row++) {
        if (isinf(halves[row])) infinite->rows[infinite->count++] = (uint32_t)row;
        TRY(real_to_decimal(env, arena, halves[row], DIGITS_OF_HALF, &out->cells[row]));
    }
    column_narrow(out, count);
    return true;
}

/* Each as the shortest decimal that gives it back in the type's precision. */
static bool decode(Env *env, Arena *arena, const double *doubles, size_t count, Type type, Column *out,
                   Undecoded *infinite) {
    infinite->count = 0;
    if (type == TYPE_FLOAT) return decode_doubles(env, arena, doubles, count, out, infinite);
    if (type == TYPE_HALF) return decode_halves(env, arena, doubles, count, out, infinite);
    float floats[BATCH_ROWS + 2 * BATCH_PADDING] = {};
    for (size_t row = 0; row < count; row++)
        floats[row] = (float)doubles[row];
    return decode_floats(env, arena, floats, count, out, infinite);
}

static bool load_decimals(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out) {
    double doubles[BATCH_ROWS + BATCH_PADDING] = {};
    Undecoded infinite;
    widen_floats(env, values, doubles);
    TRY(decode(env, arena, doubles, values.count, field_float_type(values.field), out, &infinite));
    TRY(packing_scale(env, arena, values.packing, values.count, out));
    if (as_numbers && !infinite.count) return true;
    for (size_t i = 0; values.packing->is_scaled && i < infinite.count; i++)
        doubles[infinite.rows[i]] *= decimal_approximate(values.packing->scale);
    return format_reals(env, arena, doubles, values.count, &infinite, out);
}

static bool load_floats(Env *env, Arena *arena, StoredValues values, Type type, Column *out) {
    Style own = {field_float_type(values.field), DECIMAL_SHORTEST, false};
    if (values.field->is_exact || values.packing->is_scaled || (type != own.type && type != TYPE_FIELD))
        return load_decimals(env, arena, values, type != TYPE_FIELD, out);
    widen_floats(env, values, out->reals);
    column_set_floats(out);
    if (type == own.type) return true;
    TRY(print_column(env, arena, out, values.count, own, out->cells));
    column_set_cells(out, false);
    return true;
}

static void make_floats(const Env *env, Column *numbers, size_t count) {
    if (numbers->is_float) return;
    Real reals[BATCH_ROWS + BATCH_PADDING];
    numbers_to_floats(env, numbers, count, &(Column){.reals = reals});
    memcpy(numbers->reals, reals, count * sizeof *reals);
    column_set_floats(numbers);
}

/* For a column whose other files hold wider floats. A narrower float stands for its shortest decimal, so that
 * it prints as it would alone. */
static void turn_into_floats(const Env *env, Column *numbers, size_t count, Type type) {
    make_floats(env, numbers, count);
    for (size_t row = 0; row < count; row++)
        numbers->reals[row] = round_to_type(numbers->reals[row], type);
}

/* As floats where a float is stored or scaling gives one, and else as exact numbers. */
static bool load_measures(Env *env, Arena *arena, StoredValues values, Column *out) {
    const Packing *packing = values.packing;
    if (field_is_float(values.field)) {
        widen_floats(env, values, out->reals);
        column_set_floats(out);
    } else {
        TRY(load_unscaled_integers(env, arena, values, out));
    }
    if (!packing->is_scaled) return true;
    make_floats(env, out, values.count);
    stored_kernels(env)->scale_floats(out->reals, values.count, packing->real_scale, packing->real_offset);
    return true;
}

static bool load_times(Env *env, Arena *arena, StoredValues values, Type type, Column *out) {
    const TimeScale *time = &values.field->time;
    TRY(load_measures(env, arena, values, out));
    if (!out->narrow) make_floats(env, out, values.count);
    Type precision = field_is_float(values.field) ? field_float_type(values.field) : TYPE_FLOAT;
    TRY(times_from_numbers(env, arena, time, precision, values.count, out));
    return !out->is_number || column_recast(env, arena, out, values.count, time->type, type);
}

static bool load_numbers(Env *env, Arena *arena, StoredValues values, Type type, Column *out) {
    if (values.field->time.type) return load_times(env, arena, values, type, out);
    if (values.packing->scales_to_floats)
        return load_measures(env, arena, values, out) &&
               column_recast(env, arena, out, values.count, TYPE_FLOAT, type);
    if (field_is_float(values.field))
        TRY(load_floats(env, arena, values, type, out));
    else if (type == TYPE_BOOLEAN)
        TRY(load_booleans(env, arena, values, out));
    else
        TRY(load_integers(env, arena, values, type != TYPE_FIELD, out));
    if (type_is_float(type) && out->is_number && !out->is_float)
        turn_into_floats(env, out, values.count, type);
    return true;
}

/* ---- Strings ---- */

static size_t size_before_zeros(const char *bytes, size_t size) {
    for (; size >= 8; size -= 8) {
        uint64_t word;
        memcpy(&word, bytes + size - 8, sizeof word);
        if (word) return size - (size_t)__builtin_clzll(word) / 8;
    }
    while (size && !bytes[size - 1])
        size--;
    return size;
}

/* A short string that is padded with zeros already has the form of a cell, and only needs its size. */
static void load_short_strings(StoredValues values, Cell *cells) {
    Cell keep;
    memcpy(&keep, &cell_shapes[values.field->size].keep, sizeof keep);
    for (size_t row = 0; row < values.count; row++) {
        Cell cell;
        memcpy(&cell, values.first + row * values.stride, sizeof cell);
        cell = (Cell){cell.low & keep.low, cell.high & keep.high};
        uint64_t bits = cell.high ? 64 + bit_length(cell.high) : bit_length(cell.low);
        cells[row] = (Cell){cell.low, cell.high | (bits + 7) / 8 << CELL_TAG_SHIFT};
    }
}

static void load_fixed_strings(StoredValues values, Cell *cells) {
    H5T_str_t padding = values.field->padding;
    if (padding == H5T_STR_NULLPAD && values.field->size <= CELL_INLINE) {
        load_short_strings(values, cells);
        return;
    }
    for (size_t row = 0; row < values.count; row++) {
        const char *bytes = values.first + row * values.stride;
        size_t size = (padding == H5T_STR_NULLTERM ? strnlen : size_before_zeros)(bytes, values.field->size);
        while (padding == H5T_STR_SPACEPAD && size && bytes[size - 1] == ' ')
            size--;
        cell_store(&cells[row], bytes, size);
    }
}

static void load_variable_strings(StoredValues values, Cell *cells) {
    for (size_t row = 0; row < values.count; row++) {
        const char *string;
        memcpy((void *)&string, values.first + row * values.stride, sizeof string);
        cells[row] = (Cell){};
        if (string) cell_store(&cells[row], string, strlen(string));
    }
}

static void blank_string_fills(StoredValues values, Cell *cells) {
    for (size_t i = 0; i < values.packing->fill_count; i++)
        for (size_t row = 0; row < values.count; row++)
            if (cell_equal(cells[row], values.packing->fills[i].text)) cells[row] = (Cell){};
}

bool values_load(Env *env, Arena *arena, StoredValues values, Type type, Column *out) {
    assert(values.count <= BATCH_ROWS);
    if (field_is_number(values.field)) return load_numbers(env, arena, values, type, out);
    if (values.field->storage == STORED_FIXED)
        load_fixed_strings(values, out->cells);
    else
        load_variable_strings(values, out->cells);
    blank_string_fills(values, out->cells);
    column_set_cells(out, false);
    return true;
}

/* A run of rows with one index costs one value. */
bool values_pick(Env *env, Arena *arena, StoredValues all, const uint64_t *indexes, size_t count, Type type,
                 Column *out) {
    size_t size = all.field->size, distinct = 0;
    char *picked = arena_alloc(env, arena, count * size);
    TRY(picked);
    uint32_t rows[BATCH_ROWS];
    for (size_t row = 0; row < count; row++) {
        if (indexes[row] == NO_INDEX) {
            rows[row] = NO_ROW;
            continue;
        }
        assert(indexes[row] < all.count);
        if (!row || indexes[row] != indexes[row - 1])
            copy_value(picked + size * distinct++, all.first + indexes[row] * all.stride, size);
        rows[row] = (uint32_t)distinct - 1;
    }
    StoredValues values = {
        .field = all.field, .packing = all.packing, .first = picked, .stride = size, .count = distinct};
    if (distinct == count) return values_load(env, arena, values, type, out);
    ColumnRoom room;
    Column few = COLUMN_IN(room);
    return values_load(env, arena, values, type, &few) && column_gather(env, arena, out, &few, rows, count);
}
