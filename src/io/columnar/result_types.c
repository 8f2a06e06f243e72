/* A column keeps its declared type if all values fit that. They need not, as after a union. */
#include "io/columnar/result_types.h"

#include "base/timestamp.h"

enum { INT32_DIGITS = 9 };

static ColumnarField stored_as(Type type, PhysicalType physical, LogicalType logical) {
    static const size_t sizes[] = {[PHYSICAL_INT32] = 4,      [PHYSICAL_INT64] = 8,
                                   [PHYSICAL_FLOAT] = 4,      [PHYSICAL_DOUBLE] = 8,
                                   [PHYSICAL_BYTE_ARRAY] = 0, [PHYSICAL_FIXED_BYTE_ARRAY] = 16};
    return (ColumnarField){.type = type,
                           .physical = physical,
                           .logical = logical,
                           .size = type == TYPE_HALF ? 2 : sizes[physical]};
}

static ColumnarField integer_field(unsigned bits, bool is_unsigned) {
    bool is_plain = bits >= 32 && !is_unsigned;
    ColumnarField field = stored_as(TYPE_NUMBER, bits > 32 ? PHYSICAL_INT64 : PHYSICAL_INT32,
                                    is_plain ? LOGICAL_NONE : LOGICAL_INTEGER);
    field.declared = (Declared){.bits = (uint8_t)bits, .is_unsigned = is_unsigned};
    return field;
}

static ColumnarField decimal_field(size_t precision, size_t scale) {
    PhysicalType physical = precision > INT64_DIGITS   ? PHYSICAL_FIXED_BYTE_ARRAY
                            : precision > INT32_DIGITS ? PHYSICAL_INT64
                                                       : PHYSICAL_INT32;
    ColumnarField field = stored_as(TYPE_NUMBER, physical, LOGICAL_DECIMAL);
    field.declared.precision = (uint8_t)precision;
    field.scale = (unsigned)scale;
    return field;
}

static ColumnarField number_field(const ColumnProfile *profile, Declared declared) {
    size_t whole = profile_whole_digits(profile);
    if (declared.bits && profile_fits_integer(profile, declared.bits, declared.is_unsigned))
        return integer_field(declared.bits, declared.is_unsigned);
    if (declared.precision && declared.precision <= INT128_DIGITS && profile->places <= declared.scale &&
        whole + declared.scale <= declared.precision)
        return decimal_field(declared.precision, declared.scale);
    if (profile_fits_integer(profile, 64, false)) return integer_field(64, false);
    return decimal_field(whole + profile->places > INT64_DIGITS ? INT128_DIGITS : INT64_DIGITS,
                         profile->places);
}

static unsigned choose_time_unit(const ColumnProfile *profile, Declared declared) {
    if (profile->places > MICROSECOND_PLACES ||
        (declared.scale == TIMESTAMP_PLACES && !profile->not_nanoseconds))
        return TIMESTAMP_PLACES;
    bool is_millis = declared.scale == MILLISECOND_PLACES && profile->places <= MILLISECOND_PLACES;
    return is_millis ? MILLISECOND_PLACES : MICROSECOND_PLACES;
}

static ColumnarField time_field(const ColumnProfile *profile, Declared declared, Type type) {
    unsigned unit = choose_time_unit(profile, declared);
    bool is_short = type == TYPE_INTERVAL && unit == MILLISECOND_PLACES;
    ColumnarField field = stored_as(type, is_short ? PHYSICAL_INT32 : PHYSICAL_INT64,
                                    type == TYPE_INTERVAL ? LOGICAL_TIME : LOGICAL_TIMESTAMP);
    field.scale = unit;
    field.declared.is_utc = declared.is_utc;
    return field;
}

static ColumnarField field_for(const ColumnProfile *profile, Declared declared, Type type) {
    switch (type) {
    case TYPE_BOOLEAN: return stored_as(type, PHYSICAL_BOOLEAN, LOGICAL_NONE);
    case TYPE_NUMBER: return number_field(profile, declared);
    case TYPE_FLOAT: return stored_as(type, PHYSICAL_DOUBLE, LOGICAL_NONE);
    case TYPE_SINGLE: return stored_as(type, PHYSICAL_FLOAT, LOGICAL_NONE);
    case TYPE_HALF: return stored_as(type, PHYSICAL_FIXED_BYTE_ARRAY, LOGICAL_FLOAT16);
    case TYPE_DATE: return stored_as(type, PHYSICAL_INT32, LOGICAL_DATE);
    case TYPE_TIMESTAMP: return time_field(profile, declared, type);
    case TYPE_INTERVAL:
        if (declared.is_time_of_day && !profile->below && profile->above < SECONDS_PER_DAY)
            return time_field(profile, declared, type);
        [[fallthrough]];
    default:
        return stored_as(TYPE_TEXT, PHYSICAL_BYTE_ARRAY,
                         profile->not_utf8 || declared.is_binary ? LOGICAL_NONE : LOGICAL_STRING);
    }
}

bool choose_field(const Staging *staging, size_t column, ColumnarField *field) {
    const OutputColumn *result = &staging->columns[column];
    const ColumnProfile *profile = &staging->profiles[column];
    *field = field_for(profile, result->declared, profile_type(profile, result));
    field->name = result->name;
    if (field->type == TYPE_TIMESTAMP && field->scale == TIMESTAMP_PLACES && profile->not_nanoseconds)
        return env_fail(
            staging->env,
            "%s: column \"%s\" has times with nanoseconds, which can be stored only from 1678 to 2261",
            staging->name, field->name);
    return true;
}

static bool has_name(const ColumnarField *fields, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(fields[i].name, name)) return true;
    return false;
}

bool make_names_unique(Env *env, ColumnarField *fields, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *name = fields[i].name;
        for (size_t rivals = i; has_name(fields, rivals, name); rivals = count)
            TRY(name = env_print(env, "%s_%zu", name, i + 1));
        fields[i].name = name;
    }
    return true;
}
