/* Follows the format strings of Arrow's C data interface. */
#include "io/arrow/field.h"

#include <stdlib.h>

#include "base/names.h"
#include "io/table.h"

typedef struct {
    const char *format; /* one that ends in a colon is followed by a time zone */
    Type type;
    ArrowLayout layout;
    size_t width;
    unsigned scale;
} FlatType;

/* An integer's letter is a capital if it is unsigned. */
static const FlatType flat_types[] = {
    {"n", TYPE_NULL, LAYOUT_NULLS, 0, 0},         {"b", TYPE_BOOLEAN, LAYOUT_BITS, 0, 0},
    {"c", TYPE_NUMBER, LAYOUT_SHORT, 1, 0},       {"C", TYPE_NUMBER, LAYOUT_SHORT, 1, 0},
    {"s", TYPE_NUMBER, LAYOUT_SHORT, 2, 0},       {"S", TYPE_NUMBER, LAYOUT_SHORT, 2, 0},
    {"i", TYPE_NUMBER, LAYOUT_PLAIN, 4, 0},       {"I", TYPE_NUMBER, LAYOUT_PLAIN, 4, 0},
    {"l", TYPE_NUMBER, LAYOUT_PLAIN, 8, 0},       {"L", TYPE_NUMBER, LAYOUT_PLAIN, 8, 0},
    {"e", TYPE_HALF, LAYOUT_PLAIN, 2, 0},         {"f", TYPE_SINGLE, LAYOUT_PLAIN, 4, 0},
    {"g", TYPE_FLOAT, LAYOUT_PLAIN, 8, 0},        {"u", TYPE_TEXT, LAYOUT_OFFSETS, 4, 0},
    {"z", TYPE_TEXT, LAYOUT_OFFSETS, 4, 0},       {"U", TYPE_TEXT, LAYOUT_OFFSETS, 8, 0},
    {"Z", TYPE_TEXT, LAYOUT_OFFSETS, 8, 0},       {"vu", TYPE_TEXT, LAYOUT_VIEWS, 16, 0},
    {"vz", TYPE_TEXT, LAYOUT_VIEWS, 16, 0},       {"tdD", TYPE_DATE, LAYOUT_PLAIN, 4, 0},
    {"tdm", TYPE_DATE, LAYOUT_MILLIS, 8, 0},      {"tts", TYPE_INTERVAL, LAYOUT_PLAIN, 4, 0},
    {"ttm", TYPE_INTERVAL, LAYOUT_PLAIN, 4, 3},   {"ttu", TYPE_INTERVAL, LAYOUT_PLAIN, 8, 6},
    {"ttn", TYPE_INTERVAL, LAYOUT_PLAIN, 8, 9},   {"tDs", TYPE_INTERVAL, LAYOUT_PLAIN, 8, 0},
    {"tDm", TYPE_INTERVAL, LAYOUT_PLAIN, 8, 3},   {"tDu", TYPE_INTERVAL, LAYOUT_PLAIN, 8, 6},
    {"tDn", TYPE_INTERVAL, LAYOUT_PLAIN, 8, 9},   {"tss:", TYPE_TIMESTAMP, LAYOUT_PLAIN, 8, 0},
    {"tsm:", TYPE_TIMESTAMP, LAYOUT_PLAIN, 8, 3}, {"tsu:", TYPE_TIMESTAMP, LAYOUT_PLAIN, 8, 6},
    {"tsn:", TYPE_TIMESTAMP, LAYOUT_PLAIN, 8, 9},
};

/* From "d:PRECISION,SCALE" and perhaps ",BITS". */
static FlatType decimal_type(const char *format) {
    char *end = strchr(format, ',');
    long scale = end ? strtol(end + 1, &end, 10) : -1;
    long bits = end && *end == ',' ? strtol(end + 1, nullptr, 10) : 128;
    if (scale < 0 || scale > DECIMAL_MAX_DIGITS || (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return (FlatType){};
    return (FlatType){format, TYPE_NUMBER, bits <= 64 ? LAYOUT_PLAIN : LAYOUT_DECIMAL, (size_t)bits / 8,
                      (unsigned)scale};
}

/* The result has no `format` if that is not known. */
static FlatType flat_type(const char *format) {
    if (starts_with(format, "d:")) return decimal_type(format);
    size_t width = starts_with(format, "w:") ? strtoull(format + 2, nullptr, 10) : 0;
    if (width && width <= MAX_ROW_BYTES) return (FlatType){format, TYPE_TEXT, LAYOUT_PLAIN, width, 0};
    for (const FlatType *type = flat_types; type < flat_types + COUNT_OF(flat_types); type++)
        if (strchr(type->format, ':') ? starts_with(format, type->format) : !strcmp(format, type->format))
            return *type;
    return (FlatType){};
}

static bool is_unsigned(FlatType type) {
    return type.type == TYPE_NUMBER && strchr("CSIL", *type.format);
}

static PhysicalType physical_type(Type type, size_t size) {
    if (type == TYPE_FLOAT) return PHYSICAL_DOUBLE;
    if (type == TYPE_SINGLE) return PHYSICAL_FLOAT;
    if (type == TYPE_TEXT || type == TYPE_HALF || size > sizeof(int64_t)) return PHYSICAL_FIXED_BYTE_ARRAY;
    return size == sizeof(int32_t) ? PHYSICAL_INT32 : PHYSICAL_INT64;
}

static Declared declared_of(FlatType type) {
    bool is_decimal = starts_with(type.format, "d:"), is_integer = type.type == TYPE_NUMBER && !is_decimal;
    size_t precision = is_decimal ? strtoull(type.format + 2, nullptr, 10) : 0;
    return (Declared){.bits = is_integer ? (uint8_t)(8 * type.width) : 0,
                      .precision = (uint8_t)min_size(precision, UINT8_MAX),
                      .scale = (uint8_t)min_size(type.scale, UINT8_MAX),
                      .is_unsigned = is_unsigned(type),
                      .is_time_of_day = starts_with(type.format, "tt"),
                      .is_binary = type.type == TYPE_TEXT && !strpbrk(type.format, "uU")};
}

static void set_type(ArrowField *field, FlatType type) {
    size_t size = type.layout == LAYOUT_SHORT || type.layout == LAYOUT_MILLIS ? sizeof(int32_t) : type.width;
    field->layout = type.layout;
    field->width = type.width;
    field->is_unsigned = is_unsigned(type);
    field->plain = (ColumnarField){.type = type.type,
                                   .physical = physical_type(type.type, size),
                                   .size = size,
                                   .scale = type.scale,
                                   .declared = declared_of(type),
                                   .is_unsigned = field->is_unsigned};
}

/* Metadata is a count, and then each key and value after its size. */
static Cell take_text(const char **at) {
    uint32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size + size;
    return cell_of(*at - size, size);
}

static bool is_extension(const struct ArrowSchema *schema, const char *name) {
    static const char name_key[] = "ARROW:extension:name";
    if (!schema->metadata) return false;
    int32_t count;
    memcpy(&count, schema->metadata, sizeof count);
    for (const char *at = schema->metadata + sizeof count; count > 0; count--) {
        Cell key = take_text(&at), value = take_text(&at);
        if (cell_equal(key, cell_of(name_key, strlen(name_key))))
            return cell_equal(value, cell_of(name, strlen(name)));
    }
    return false;
}

static bool read_values(Env *env, const struct ArrowSchema *schema, ArrowField *field) {
    FlatType type = flat_type(schema->format);
    if (*schema->format == '+' || schema->dictionary)
        field->refusal = "is nested (a list, a map or a struct)";
    else if (starts_with(schema->format, "ti") && strlen(schema->format) == strlen("tiM"))
        field->refusal = "holds intervals of months and days";
    else if (is_extension(schema, "pandas.period")) /* its integers would pass for the values */
        field->refusal = "holds periods of pandas";
    else if (!type.format)
        TRY(field->refusal = env_print(env, "has the type \"%.100s\"", schema->format));
    else
        set_type(field, type);
    field->plain.declared.is_utc = type.type == TYPE_TIMESTAMP && schema->format[strlen("tss:")];
    if (!strcmp(schema->format, "w:16") && is_extension(schema, "arrow.uuid")) {
        field->plain.logical = LOGICAL_UUID;
        field->plain.declared.is_binary = false;
    }
    return true;
}

static bool read_indexed(Env *env, const char *index_format, const struct ArrowSchema *values,
                         ArrowField *field) {
    FlatType index = flat_type(index_format);
    field->index_width = index.width;
    field->has_unsigned_index = is_unsigned(index);
    if (index.type != TYPE_NUMBER || index_format[1]) field->refusal = "has a type that is not valid";
    return read_values(env, values, field);
}

bool arrow_field_read(Env *env, const struct ArrowSchema *schema, ArrowField *field) {
    *field = (ArrowField){.name = env_print(env, "%s", schema->name ? schema->name : "")};
    TRY(field->name);
    if (schema->dictionary) {
        field->storage = STORED_IN_DICTIONARY;
        return read_indexed(env, schema->format, schema->dictionary, field);
    }
    if (!strcmp(schema->format, "+r") && schema->n_children == 2) {
        field->storage = STORED_IN_RUNS;
        return read_indexed(env, schema->children[0]->format, schema->children[1], field);
    }
    return read_values(env, schema, field);
}

ArrowField arrow_field_of_array(const mpjoin_array *array) {
    ArrowField field = {.name = array->name, .layout = LAYOUT_POINTERS, .plain.type = TYPE_FIELD};
    if (array->type != MPJOIN_STRING) set_type(&field, flat_type(array->type == MPJOIN_INT64 ? "l" : "g"));
    return field;
}
