/* Turns rows of integers, floats and strings into columns. */
#include "io/hdf5/values.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "simd/convert.h"
#include "simd/decode_kernels.h"

/* Copies the values into an array of a wider type. */
#define WIDEN(Stored, values, to)                                                                            \
    for (size_t row = 0; row < (values).count; row++) {                                                      \
        Stored value;                                                                                        \
        memcpy(&value, (values).first + row * (values).stride, sizeof value);                                \
        (to)[row] = value;                                                                                   \
    }

/* ---- Integers ---- */

static void widen_integers(StoredValues values, int64_t *restrict to) {
    bool is_signed = values.field->storage == STORED_SIGNED;
    size_t size = values.field->size;
    if (size == 8) {
        WIDEN(int64_t, values, to)
    } else if (size == 4) {
        WIDEN(uint32_t, values, to)
    } else if (size == 2) {
        WIDEN(uint16_t, values, to)
    } else {
        WIDEN(uint8_t, values, to)
    }
    if (!is_signed || size == 8) return;
    int64_t sign = INT64_C(1) << (8 * size - 1);
    for (size_t row = 0; row < values.count; row++)
        to[row] = (to[row] ^ sign) - sign;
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

static bool load_plain_integers(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out) {
    bool as_stored = values.field->size == 8 && values.stride == 8;
    if (!as_stored) widen_integers(values, out->ints);
    decode_kernels(env)->take(out, as_stored ? (const void *)values.first : out->ints, values.count, 0);
    out->is_number = as_numbers;
    bool may_overflow = values.field->storage == STORED_UNSIGNED && values.field->size == 8;
    if (!out->has_missing && !(may_overflow && has_top_bit(out->ints, values.count))) return true;
    return print_integers(env, arena, values, out);
}

/* Returns whether any value is a fill value, and puts 0 for those. */
static bool mark_integer_fills(StoredValues values, int64_t *ints, bool *is_fill) {
    bool has_fill = false;
    memset(is_fill, 0, values.count);
    for (size_t i = 0; i < values.packing->fill_count; i++)
        for (size_t row = 0; row < values.count; row++)
            is_fill[row] |= ints[row] == values.packing->fills[i].integer;
    for (size_t row = 0; row < values.count; row++) {
        has_fill |= is_fill[row];
        ints[row] = is_fill[row] ? 0 : ints[row];
    }
    return has_fill;
}

static void make_missing(Column *numbers, const bool *is_fill, size_t count) {
    numbers->has_missing = true;
    for (size_t row = 0; row < count; row++) {
        if (!is_fill[row]) continue;
        numbers->ints[row] = MISSING_INT;
        numbers->cells[row] = (Cell){};
    }
}

static bool load_packed_integers(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out) {
    int64_t ints[BATCH_ROWS + BATCH_PADDING];
    bool is_fill[BATCH_ROWS];
    widen_integers(values, ints);
    bool has_fill = mark_integer_fills(values, ints, is_fill);
    Field wide = {.storage = values.field->storage, .size = sizeof *ints};
    StoredValues widened = {&wide, nullptr, (const char *)ints, sizeof *ints, values.count};
    Undecoded none = {.count = 0};
    TRY(load_plain_integers(env, arena, widened, true, out));
    if (!out->is_number) TRY(decode_numbers(env, arena, out->cells, values.count, MARK_POINT, out, &none));
    if (has_fill) make_missing(out, is_fill, values.count);
    TRY(packing_scale(env, arena, values.packing, values.count, out));
    if (as_numbers) return true;
    return format_reals(env, arena, nullptr, values.count, &none, out);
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

static void widen_floats(StoredValues values, Real *restrict to) {
    if (values.field->size == sizeof(float)) {
        WIDEN(float, values, to)
    } else if (values.stride == sizeof(double)) {
        memcpy(to, values.first, values.count * sizeof(double));
    } else {
        WIDEN(double, values, to)
    }
    for (size_t i = 0; i < values.packing->fill_count; i++) {
        double fill = values.packing->fills[i].real;
        for (size_t row = 0; row < values.count; row++)
            to[row] = to[row] == fill ? (double)NAN : to[row];
    }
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
    widen_floats(values, doubles);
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
    widen_floats(values, out->reals);
    column_set_floats(out);
    if (type == own.type) return true;
    TRY(print_column(env, arena, out, values.count, own, out->cells));
    column_set_cells(out, false);
    return true;
}

/* For a column whose other files hold wider floats. A narrower float stands for its shortest decimal, so that
 * it prints as it would alone. */
static void turn_into_floats(const Env *env, Column *numbers, size_t count, Type type) {
    Real reals[BATCH_ROWS + BATCH_PADDING] = {};
    numbers_to_floats(env, numbers, count, &(Column){.reals = reals});
    for (size_t row = 0; row < count; row++)
        numbers->reals[row] = round_to_type(reals[row], type);
    column_set_floats(numbers);
}

static bool load_numbers(Env *env, Arena *arena, StoredValues values, Type type, Column *out) {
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
