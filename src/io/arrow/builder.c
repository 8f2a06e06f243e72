#include "io/arrow/builder.h"

#include <stdio.h>

#include "base/decimal_big.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "io/columnar/result_types.h"
#include "io/output/piece.h"
#include "simd/encode.h"

/* ---- Types ---- */

PRINTF_LIKE(3) static void set_format(ColumnBuilder *builder, size_t width, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(builder->format, sizeof builder->format, format, arguments);
    va_end(arguments);
    builder->width = width;
}

static char unit_letter(unsigned scale) {
    return "smun"[scale / PLACES_PER_TIME_UNIT];
}

static void describe_number(ColumnBuilder *builder, Declared declared) {
    if (declared.precision) {
        set_format(builder, sizeof(Int128), "d:%u,%u", declared.precision, builder->scale);
        return;
    }
    size_t width = declared.bits / 8U;
    set_format(builder, width, "%c", (declared.is_unsigned ? "CSIL" : "csil")[bit_length(width) - 1]);
}

static void describe_field(ColumnBuilder *builder, const ColumnarField *field) {
    builder->type = field->type;
    builder->scale = field->scale;
    switch (field->type) {
    case TYPE_BOOLEAN: set_format(builder, 0, "b"); break;
    case TYPE_NUMBER: describe_number(builder, field->declared); break;
    case TYPE_FLOAT: set_format(builder, field->size, "g"); break;
    case TYPE_SINGLE: set_format(builder, field->size, "f"); break;
    case TYPE_HALF: set_format(builder, field->size, "e"); break;
    case TYPE_DATE: set_format(builder, field->size, "tdD"); break;
    case TYPE_INTERVAL: set_format(builder, field->size, "tt%c", unit_letter(field->scale)); break;
    case TYPE_TIMESTAMP:
        set_format(builder, field->size, "ts%c:%s", unit_letter(field->scale),
                   field->declared.is_utc ? "UTC" : "");
        break;
    default: set_format(builder, 0, field->logical == LOGICAL_STRING ? "u" : "z");
    }
}

/* Intervals that an int64 cannot count stay text. */
static void describe_duration(ColumnBuilder *builder, const ColumnProfile *profile, Declared declared) {
    bool is_fine = profile->places > MICROSECOND_PLACES || declared.scale == TIMESTAMP_PLACES;
    unsigned scale = is_fine ? TIMESTAMP_PLACES : MICROSECOND_PLACES;
    uint64_t most_seconds = (uint64_t)(INT64_MAX / powers_of_ten[scale]);
    if (profile->places > scale || max_size(profile->above, profile->below) >= most_seconds) return;
    builder->type = TYPE_INTERVAL;
    builder->scale = scale;
    set_format(builder, sizeof(int64_t), "tD%c", unit_letter(scale));
}

bool builder_open(ColumnBuilder *builder, const Staging *staging, size_t column) {
    const OutputColumn *result = &staging->columns[column];
    ColumnarField field;
    TRY(choose_field(staging, column, &field));
    *builder = (ColumnBuilder){.result = result};
    describe_field(builder, &field);
    if (result->style.type == TYPE_INTERVAL && builder->type == TYPE_TEXT)
        describe_duration(builder, &staging->profiles[column], result->declared);
    return true;
}

/* ---- Values ---- */

bool builder_begin(Env *env, ColumnBuilder *builder) {
    builder->rows = builder->null_count = 0;
    for (size_t i = 0; i < MOST_BUFFERS; i++)
        builder->buffers[i].size = 0;
    if (builder->type != TYPE_TEXT) return true;
    return buffer_append(env, &builder->buffers[BUFFER_VALUES], &(int32_t){0}, sizeof(int32_t));
}

/* Eight flags at a time, which a multiplication gathers into a byte. `flags` is padded with false. */
static bool append_bits(Env *env, Buffer *bits, size_t first, const bool *flags, size_t count) {
    TRY(buffer_reserve(env, bits, count / 8 + 2));
    uint8_t *at = (uint8_t *)bits->data + first / 8;
    unsigned pending = first % 8 ? *at : 0;
    for (size_t row = 0; row < count; row += 8, pending >>= 8) {
        uint64_t eight;
        memcpy(&eight, flags + row, sizeof eight);
        pending |= (unsigned)(eight * 0x0102040810204080 >> 56) << first % 8;
        *at++ = (uint8_t)pending;
    }
    *at = (uint8_t)pending;
    bits->size = (first + count + 7) / 8;
    return true;
}

static size_t find_present(const Column *values, size_t count, bool *is_present) {
    size_t present = 0;
    if (values->narrow && !values->has_missing) {
        memset(is_present, true, count);
        return count;
    }
    for (size_t row = 0; row < count; row++) {
        is_present[row] = values->is_float ? !isnan(values->reals[row])
                          : values->narrow ? values->ints[row] != MISSING_INT
                                           : !cell_is_empty(values->cells[row]);
        present += is_present[row];
    }
    return present;
}

static bool add_texts(Env *env, ColumnBuilder *builder, const Cell *texts, size_t count) {
    Buffer *offsets = &builder->buffers[BUFFER_VALUES], *bytes = &builder->buffers[BUFFER_BYTES];
    TRY(buffer_reserve(env, bytes, encode_kernels(env)->cells_size(texts, count)));
    int32_t ends[BATCH_ROWS];
    char *at = bytes->data + bytes->size;
    for (size_t row = 0; row < count; row++) {
        if (UNLIKELY(!*cell_data(&texts[row])) && builder->result->style.type == TYPE_TEXT) {
            Cell text = text_bytes(texts[row]);
            at = cell_put(at, &text);
        } else {
            at = cell_put(at, &texts[row]);
        }
        ends[row] = (int32_t)(at - bytes->data);
    }
    bytes->size = (size_t)(at - bytes->data);
    return buffer_append(env, offsets, ends, count * sizeof *ends);
}

static bool add_booleans(Env *env, ColumnBuilder *builder, const Column *values, size_t count) {
    bool flags[BATCH_ROWS + BATCH_PADDING] = {};
    for (size_t row = 0; row < count; row++)
        flags[row] = values->ints[row] == 1;
    return append_bits(env, &builder->buffers[BUFFER_VALUES], builder->rows, flags, count);
}

static void store_floats(Type type, const Real *values, size_t count, char *out) {
    for (size_t row = 0; row < count; row++) {
        if (type == TYPE_SINGLE) {
            memcpy(out + row * sizeof(float), &(float){(float)values[row]}, sizeof(float));
        } else {
            uint16_t bits = isnan(values[row]) ? 0 : real_half_bits(real_round_to_half(values[row]));
            memcpy(out + row * sizeof bits, &bits, sizeof bits);
        }
    }
}

/* Each integer is stored whole, and the next overwrites what its type does not have. */
static void store_integers(const ColumnBuilder *builder, const Column *values, size_t count, char *out) {
    bool is_scaled = values->narrow && values->scale == builder->scale;
    for (size_t row = 0; row < count; row++) {
        Cell number = column_number(values, row);
        Int128 value = cell_is_empty(number)        ? 0
                       : builder->type == TYPE_DATE ? date_to_days(values->ints[row])
                       : is_scaled                  ? values->ints[row]
                                                    : decimal_mantissa(number, builder->scale);
        memcpy(out + row * builder->width, &value, sizeof value);
    }
}

static bool add_fixed(Env *env, ColumnBuilder *builder, const Column *values, size_t count) {
    Buffer *buffer = &builder->buffers[BUFFER_VALUES];
    bool is_stored_alike = builder->width == sizeof(int64_t) &&
                           (values->is_float || (values->narrow && values->scale == builder->scale));
    if (is_stored_alike) return buffer_append(env, buffer, values->ints, count * builder->width);
    TRY(buffer_reserve(env, buffer, count * builder->width));
    if (values->is_float)
        store_floats(builder->type, values->reals, count, buffer->data + buffer->size);
    else
        store_integers(builder, values, count, buffer->data + buffer->size);
    buffer->size += count * builder->width;
    return true;
}

bool builder_add(Env *env, ColumnBuilder *builder, const Column *values, size_t count) {
    bool is_present[BATCH_ROWS + BATCH_PADDING] = {};
    builder->null_count += count - find_present(values, count, is_present);
    TRY(append_bits(env, &builder->buffers[BUFFER_VALIDITY], builder->rows, is_present, count));
    if (builder->type == TYPE_TEXT)
        TRY(add_texts(env, builder, values->cells, count));
    else if (builder->type == TYPE_BOOLEAN)
        TRY(add_booleans(env, builder, values, count));
    else
        TRY(add_fixed(env, builder, values, count));
    builder->rows += count;
    return true;
}
