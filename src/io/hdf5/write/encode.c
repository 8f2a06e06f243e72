#include "io/hdf5/write/encode.h"

#include <errno.h>
#include <stdlib.h>

#include "simd/format.h"

/* A rounded float32 may need more digits than a float32 gives back. */
NumberForm float_form(Style style) {
    if (!type_is_float(style.type)) return NUMBERS_NONE;
    if (style.type == TYPE_FLOAT || style.places != DECIMAL_SHORTEST) return NUMBERS_FLOAT64;
    return style.type == TYPE_SINGLE ? NUMBERS_FLOAT32 : NUMBERS_FLOAT16;
}

bool parse_stored_integer(Cell text, int64_t *value) {
    char digits[sizeof "-9223372036854775808"] = "", *end;
    if (cell_is_empty(text) || cell_size(text) >= sizeof digits) return false;
    memcpy(digits, cell_data(&text), cell_size(text));
    errno = 0;
    *value = digits[0] == '-' ? strtoll(digits, &end, 10) : (int64_t)strtoull(digits, &end, 10);
    return !*end && !errno;
}

/* The bits of a NaN depend on the processor and on the row's way, so one stands for all. */
static double plain_nan(double value) {
    return isnan(value) ? (double)NAN : value;
}

static void store_floats(const Real *reals, size_t count, NumberForm form, char *restrict to) {
    if (form == NUMBERS_FLOAT64) {
        for (size_t row = 0; row < count; row++)
            memcpy(to + row * sizeof(double), &(double){plain_nan(reals[row])}, sizeof(double));
    } else if (form == NUMBERS_FLOAT32) {
        for (size_t row = 0; row < count; row++)
            memcpy(to + row * sizeof(float), &(float){(float)plain_nan(reals[row])}, sizeof(float));
    } else {
        for (size_t row = 0; row < count; row++) {
            uint16_t bits = real_half_bits(real_round_to_half(plain_nan(reals[row])));
            memcpy(to + row * sizeof bits, &bits, sizeof bits);
        }
    }
}

const Cell *encode_text(const Hdf5Encoder *encoder, Column *staged, size_t count) {
    return format_column(encoder->env, encoder->arena, staged, count, DECIMAL_SHORTEST, encoder->out->cells);
}

static const int64_t *encode_integers(const Hdf5Encoder *encoder, Column *numbers, size_t count) {
    if (numbers->narrow) {
        for (size_t row = 0; numbers->scale && row < count; row++)
            numbers->ints[row] /= powers_of_ten[numbers->scale];
        return numbers->ints;
    }
    const Cell *text = encode_text(encoder, numbers, count);
    if (!text) return nullptr;
    for (size_t row = 0; row < count; row++)
        parse_stored_integer(text[row], &numbers->ints[row]);
    return numbers->ints;
}

static void store_booleans(const Column *numbers, size_t count, int8_t *to) {
    for (size_t row = 0; row < count; row++) {
        Cell number = column_number(numbers, row);
        to[row] = (int8_t)(cell_is_empty(number) ? MISSING_BOOLEAN : number.low != 0);
    }
}

const void *encode_numbers(const Hdf5Encoder *encoder, Column *staged, size_t count, NumberForm form) {
    Column *numbers = staged, *out = encoder->out;
    if (!staged->narrow && !staged->is_float) {
        Undecoded bad;
        numbers = encoder->numbers;
        if (!decode_numbers(encoder->env, encoder->arena, staged->cells, count, MARK_POINT, numbers, &bad))
            return nullptr;
    }
    switch (form) {
    case NUMBERS_INT64:
    case NUMBERS_UINT64: return encode_integers(encoder, numbers, count);
    case NUMBERS_DECIMAL: numbers_to_floats(encoder->env, numbers, count, out); break;
    case NUMBERS_BOOLEAN:
    case NUMBERS_NULLABLE_BOOLEAN: store_booleans(numbers, count, (int8_t *)out->ints); break;
    default: store_floats(numbers->reals, count, form, (char *)out->ints);
    }
    return out->ints;
}
