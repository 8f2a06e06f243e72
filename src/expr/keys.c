#include "expr/keys.h"

#include "base/decimal_big.h"
#include "simd/compute.h"
#include "simd/decode.h"
#include "simd/format.h"
#include "simd/reals.h"

void cells_unpack(const Env *env, Cell *cells, Type type, size_t count) {
    if (!type_is_text(type) && !type_is_float(type)) compute_kernels(env)->unpack_numbers(cells, count);
}

void column_adopt_cells(const Env *env, Column *column, Type type, size_t count) {
    if (type_is_text(type)) {
        column_set_cells(column, false);
    } else if (type_is_float(type)) {
        for (size_t i = 0; i < count; i++)
            column->reals[i] = real_of(column->cells[i]);
        column_set_floats(column);
    } else {
        cells_unpack(env, column->cells, type, count);
        compute_kernels(env)->narrow(column, count);
    }
}

const Cell *column_packed(Env *env, Arena *arena, Column *column, size_t count) {
    if (!column->narrow || !column->is_number || column->scale)
        return column_cells(env, arena, column, count);
    Cell *packed = arena_alloc(env, arena, (count + BATCH_PADDING) * sizeof *packed);
    if (!packed) return nullptr;
    return compute_kernels(env)->pack_numbers(column->ints, count, packed)
               ? packed
               : column_cells(env, arena, column, count);
}

static bool drop_big_zeros(Env *env, Arena *arena, Cell *number) {
    mpz_t mantissa;
    int scale = decimal_unpack(*number, mantissa);
    for (; scale && mpz_divisible_ui_p(mantissa, 10); scale--)
        mpz_divexact_ui(mantissa, mantissa, 10);
    bool is_packed = decimal_pack(env, arena, mantissa, scale, number);
    mpz_clear(mantissa);
    return is_packed;
}

static inline bool drop_zeros(Env *env, Arena *arena, Cell *number) {
    if (cell_is_empty(*number)) return true;
    if (!decimal_is_small(*number)) return drop_big_zeros(env, arena, number);
    int64_t mantissa = (int64_t)number->low;
    unsigned scale = decimal_small_scale(*number);
    for (; scale && mantissa % 10 == 0; scale--)
        mantissa /= 10;
    *number = decimal_small(mantissa, scale);
    return true;
}

const Cell *column_keys(Env *env, Arena *arena, Column *column, size_t count) {
    if (!column->is_number) return format_column(env, arena, column, count, DECIMAL_SHORTEST, column->cells);
    if (column->narrow && !column->scale) return column_cells(env, arena, column, count);
    Cell *keys = arena_alloc(env, arena, (count + BATCH_PADDING) * sizeof *keys);
    if (keys && column->is_float) {
        real_kernels(env)->keys(column->reals, count, keys);
        return keys;
    }
    for (size_t i = 0; keys && i < count; i++) {
        keys[i] = column_number(column, i);
        if (!drop_zeros(env, arena, &keys[i])) return nullptr;
    }
    return keys;
}

void keys_as_wholes(const Env *env, bool is_text, const Cell *keys, size_t count, int64_t *numbers) {
    if (is_text) {
        decode_whole_keys(env, keys, count, numbers);
        return;
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = keys[i].high == decimal_small(0, 0).high ? (int64_t)keys[i].low : -1;
}

const int64_t *column_as_wholes(Env *env, Arena *arena, Column *column, size_t count, int64_t *room) {
    if (column->narrow && !column->scale) return column->ints;
    const Cell *keys = column_keys(env, arena, column, count);
    if (!keys) return nullptr;
    keys_as_wholes(env, !column->is_number, keys, count, room);
    return room;
}

int values_compare(Type type, Cell a, Cell b) {
    if (type_is_text(type)) return cell_compare(&a, &b);
    if (type_is_float(type)) return (real_of(a) > real_of(b)) - (real_of(a) < real_of(b));
    return decimal_compare(a, b);
}

/* No float has the rank that NULL gets. */
static Cell float_sort_key(Cell value, bool descending) {
    if (cell_is_empty(value)) return ordinal_cell(UINT64_MAX);
    double real = descending ? -real_of(value) : real_of(value);
    return ordinal_cell((uint64_t)float_rank((int64_t)real_bits(real + 0.0)) ^ (uint64_t)INT64_MIN);
}

/* A first byte sets NULL apart. In reverse the bytes are inverted and followed by two of 0xff, so that a text
 * comes after those that it begins. A zero after each other 0xff keeps that end mark unique. */
static bool text_sort_key(Env *env, Arena *arena, Cell text, bool is_null, bool descending, Cell *key) {
    const uint8_t *bytes = (const uint8_t *)cell_data(&text);
    uint8_t *out = arena_alloc(env, arena, 2 * cell_size(text) + 3);
    TRY(out);
    size_t size = 0;
    out[size++] = is_null;
    for (size_t i = 0; i < cell_size(text); i++) {
        out[size++] = descending ? (uint8_t)~bytes[i] : bytes[i];
        if (descending && !bytes[i]) out[size++] = 0;
    }
    for (int i = 0; descending && i < 2; i++)
        out[size++] = UINT8_MAX;
    cell_store(key, (char *)out, size);
    return true;
}

bool sort_key(Env *env, Arena *arena, Type type, Cell value, bool descending, Cell *key) {
    if (type_is_text(type))
        return text_sort_key(env, arena, value, type == TYPE_TEXT && cell_is_empty(value), descending, key);
    if (!type_is_float(type)) return decimal_sort_key(env, arena, value, descending, key);
    *key = float_sort_key(value, descending);
    return true;
}
