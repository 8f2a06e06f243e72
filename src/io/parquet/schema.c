/* Follows LogicalTypes.md. An annotation that is not known leaves the physical type's values. */
#include "io/parquet/schema.h"

#include "base/timestamp.h"
#include "io/parquet/format.h"
#include "io/parquet/thrift.h"
#include "io/table.h"

static unsigned read_scale(ThriftField *field) {
    return (unsigned)min_size(thrift_count(field), DECIMAL_MAX_DIGITS + 1);
}

static uint8_t read_small(ThriftField *field) {
    return (uint8_t)min_size((uint64_t)thrift_integer(field), UINT8_MAX);
}

static unsigned read_time_unit(ByteReader *in) {
    unsigned places = 0;
    FOR_FIELDS (unit, in)
        places = (unsigned)unit.id * PLACES_PER_TIME_UNIT;
    return places;
}

static void read_logical_type(ByteReader *in, ColumnarField *field) {
    FOR_FIELDS (member, in) {
        LogicalType type =
            member.id > 0 && member.id <= LOGICAL_FLOAT16 ? (LogicalType)member.id : LOGICAL_NONE;
        field->logical = type;
        FOR_FIELDS (detail, thrift_struct(&member)) {
            if (type == LOGICAL_DECIMAL && detail.id == 1) field->scale = read_scale(&detail);
            if (type == LOGICAL_DECIMAL && detail.id == 2) field->declared.precision = read_small(&detail);
            if (type == LOGICAL_TIMESTAMP && detail.id == 1) field->declared.is_utc = thrift_bool(&detail);
            if (type == LOGICAL_INTEGER && detail.id == 2) field->is_unsigned = !thrift_bool(&detail);
            if ((type == LOGICAL_TIME || type == LOGICAL_TIMESTAMP) && detail.id == 2)
                field->scale = read_time_unit(thrift_struct(&detail));
        }
    }
}

static void apply_converted_type(int64_t converted, ColumnarField *field) {
    field->is_unsigned = converted >= CONVERTED_UINT_8 && converted <= CONVERTED_UINT_64;
    if (converted == CONVERTED_DECIMAL) field->logical = LOGICAL_DECIMAL;
    if (converted == CONVERTED_DATE) field->logical = LOGICAL_DATE;
    if (converted == CONVERTED_INTERVAL) field->logical = LOGICAL_INTERVAL;
    if (converted < CONVERTED_TIME_MILLIS || converted > CONVERTED_TIMESTAMP_MICROS) return;
    field->logical = converted <= CONVERTED_TIME_MICROS ? LOGICAL_TIME : LOGICAL_TIMESTAMP;
    bool is_millis = converted == CONVERTED_TIME_MILLIS || converted == CONVERTED_TIMESTAMP_MILLIS;
    field->scale = is_millis ? PLACES_PER_TIME_UNIT : 2 * PLACES_PER_TIME_UNIT;
}

/* TYPE_ANY if the annotation does not go with the physical type. */
static Type annotated_type(const ColumnarField *field, Type plain) {
    bool is_integer = plain == TYPE_NUMBER, is_fixed = field->physical == PHYSICAL_FIXED_BYTE_ARRAY;
    bool is_time = is_integer && field->scale <= TIMESTAMP_PLACES;
    switch (field->logical) {
    case LOGICAL_DECIMAL:
        return (is_integer || plain == TYPE_TEXT) && field->scale <= DECIMAL_MAX_DIGITS ? TYPE_NUMBER
                                                                                        : TYPE_ANY;
    case LOGICAL_DATE: return field->physical == PHYSICAL_INT32 ? TYPE_DATE : TYPE_ANY;
    case LOGICAL_TIME: return is_time ? TYPE_INTERVAL : TYPE_ANY;
    case LOGICAL_TIMESTAMP: return is_time || plain == TYPE_TIMESTAMP ? TYPE_TIMESTAMP : TYPE_ANY;
    case LOGICAL_UUID: return is_fixed && field->size == 16 ? TYPE_TEXT : TYPE_ANY;
    case LOGICAL_FLOAT16: return is_fixed && field->size == 2 ? TYPE_HALF : TYPE_ANY;
    case LOGICAL_NULL: return TYPE_NULL;
    default: return plain;
    }
}

static void settle_type(ColumnarField *field, uint64_t length) {
    static const struct {
        Type type;
        size_t size;
    } plain[] = {[PHYSICAL_BOOLEAN] = {TYPE_BOOLEAN, 0}, [PHYSICAL_INT32] = {TYPE_NUMBER, 4},
                 [PHYSICAL_INT64] = {TYPE_NUMBER, 8},    [PHYSICAL_INT96] = {TYPE_TIMESTAMP, 12},
                 [PHYSICAL_FLOAT] = {TYPE_SINGLE, 4},    [PHYSICAL_DOUBLE] = {TYPE_FLOAT, 8},
                 [PHYSICAL_BYTE_ARRAY] = {TYPE_TEXT, 0}, [PHYSICAL_FIXED_BYTE_ARRAY] = {TYPE_TEXT, 0}};
    bool is_fixed = field->physical == PHYSICAL_FIXED_BYTE_ARRAY;
    if (field->logical != LOGICAL_DECIMAL && field->logical != LOGICAL_TIME &&
        field->logical != LOGICAL_TIMESTAMP)
        field->scale = 0;
    field->size = is_fixed ? length : plain[field->physical].size;
    field->type = annotated_type(field, plain[field->physical].type);
    if (field->type == TYPE_ANY || (is_fixed && (!length || length > MAX_ROW_BYTES)))
        field->refusal = "has a type that is not valid";
    if (field->logical == LOGICAL_INTERVAL) field->refusal = "holds intervals of months and days";
}

/* Writers give an integer's width in both kinds of annotation. */
static void settle_declared(ColumnarField *field, int64_t converted) {
    Declared *declared = &field->declared;
    bool is_sized = converted >= CONVERTED_UINT_8 && converted <= CONVERTED_INT_64;
    bool is_string =
        converted == CONVERTED_UTF8 || converted == CONVERTED_ENUM || converted == CONVERTED_JSON;
    if (field->logical != LOGICAL_DECIMAL) declared->precision = 0;
    if (field->type == TYPE_NUMBER && field->logical != LOGICAL_DECIMAL)
        declared->bits =
            (uint8_t)(is_sized ? (size_t)8 << (converted - CONVERTED_UINT_8) % 4 : 8 * field->size);
    declared->scale = (uint8_t)min_size(field->scale, UINT8_MAX);
    declared->is_unsigned = field->is_unsigned;
    declared->is_time_of_day = field->logical == LOGICAL_TIME;
    declared->is_binary = field->type == TYPE_TEXT && field->logical == LOGICAL_NONE && !is_string;
}

SchemaElement schema_element_read(ByteReader *in) {
    SchemaElement element = {};
    ColumnarField *field = &element.field;
    uint64_t physical = UINT64_MAX, length = 0, repetition = REPETITION_REQUIRED;
    int64_t converted = -1;
    FOR_FIELDS (part, in) {
        if (part.id == 1) physical = thrift_count(&part);
        if (part.id == 2) length = (uint64_t)thrift_integer(&part);
        if (part.id == 3) repetition = thrift_count(&part);
        if (part.id == 4) element.name = thrift_binary(&part);
        if (part.id == 5) element.children = thrift_count(&part);
        if (part.id == 6) converted = thrift_integer(&part);
        if (part.id == 7) field->scale = (unsigned)min_size((uint64_t)thrift_integer(&part), UINT16_MAX);
        if (part.id == 8) field->declared.precision = read_small(&part);
        if (part.id == 10) read_logical_type(thrift_struct(&part), field);
    }
    if (!element.name.at) bytes_fail(in);
    if (field->logical == LOGICAL_NONE) apply_converted_type(converted, field);
    element.is_leaf = !element.children && physical != UINT64_MAX;
    field->is_optional = repetition == REPETITION_OPTIONAL;
    if (!element.is_leaf || repetition >= REPETITION_REPEATED) {
        field->refusal = "is nested (a list, a map or a struct)";
    } else if (physical > PHYSICAL_FIXED_BYTE_ARRAY) {
        field->refusal = "has a type that is not known";
    } else {
        field->physical = (PhysicalType)physical;
        settle_type(field, length);
        settle_declared(field, converted);
    }
    if (field->refusal) field->type = TYPE_NULL;
    return element;
}
