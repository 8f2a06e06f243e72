/* Reads the attributes of packing.h. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "io/hdf5/attribute.h"
#include "io/hdf5/values.h"
#include "simd/convert.h"

/* One attribute, read as a column would be. */
typedef struct {
    Env *env;
    Arena *arena;
    Handles *handles;
    hid_t dataset;
    const Hdf5Field *owner;
    const char *name;
    Hdf5Field field;
    size_t count; /* 0 if there is no such attribute */
    Column text, numbers;
    Undecoded bad;
} Attribute;

/* ---- Reading attributes ---- */

static bool attribute_fails(const Attribute *attribute, const char *complaint) {
    char file_name[PATH_MAX] = "";
    H5Fget_name(attribute->dataset, file_name, sizeof file_name);
    env_record(attribute->env, MPJOIN_FAILED, "%s: the attribute %s of %s %s", file_name, attribute->name,
               attribute->owner->path, complaint);
    env_hint(attribute->env, "Correct or delete the attribute.");
    return false;
}

/* HDF5 allocates strings of variable length, without the slack that cells need behind them. */
static bool move_strings(Attribute *attribute, char **strings) {
    for (size_t i = 0; i < attribute->count; i++) {
        char *string = strings[i];
        size_t size = string ? strlen(string) + 1 : 0;
        strings[i] = size ? arena_alloc(attribute->env, attribute->arena, size) : nullptr;
        if (strings[i]) memcpy(strings[i], string, size);
        H5free_memory(string);
    }
    return !env_failed(attribute->env);
}

/* The attribute of a compound dataset may be a compound too, with a value for each member. */
static bool choose_type(Attribute *attribute, hid_t stored, hid_t *type) {
    Handles *handles = attribute->handles;
    const char *member = attribute->owner->member_name;
    bool is_compound = attribute->owner->member >= 0 && H5Tget_class(stored) == H5T_COMPOUND;
    if (is_compound)
        stored = hold(handles, H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, member)));
    TRY(!field_classify(&attribute->field, stored));
    hid_t plain = *type = hold(handles, field_memory_type(&attribute->field, stored));
    if (!is_compound) return true;
    *type = hold(handles, H5Tcreate(H5T_COMPOUND, H5Tget_size(plain)));
    return H5Tinsert(*type, member, 0, plain) >= 0;
}

static bool load_attribute(Attribute *attribute, hid_t id) {
    Env *env = attribute->env;
    hid_t type;
    if (!choose_type(attribute, hold(attribute->handles, H5Aget_type(id)), &type))
        return attribute_fails(attribute, "is neither a number nor text");
    size_t stride = H5Tget_size(type), count = attribute->count;
    void *stored = arena_alloc(env, attribute->arena, count * stride);
    TRY(stored);
    if (H5Aread(id, type, stored) < 0) return attribute_fails(attribute, "is damaged");
    if (attribute->field.storage == STORED_VARIABLE) TRY(move_strings(attribute, (char **)stored));
    attribute->field.is_exact = true;
    StoredValues values = {&attribute->field, &(Packing){}, stored, stride, count};
    return values_load(env, attribute->arena, values, TYPE_FIELD, &attribute->text) &&
           column_cells(env, attribute->arena, &attribute->text, count) &&
           decode_numbers(env, attribute->arena, attribute->text.cells, count, MARK_POINT,
                          &attribute->numbers, &attribute->bad);
}

static bool read_attribute(Attribute *attribute, const char *name) {
    Handles *handles = attribute->handles;
    attribute->name = name;
    attribute->count = 0;
    if (H5Aexists(attribute->dataset, name) == 0) return true;
    hid_t id = hold(handles, H5Aopen(attribute->dataset, name, H5P_DEFAULT));
    hssize_t count = H5Sget_simple_extent_npoints(hold(handles, H5Aget_space(id)));
    if (count < 0) return attribute_fails(attribute, "is damaged");
    if (count > BATCH_ROWS) return attribute_fails(attribute, "has more than 512 values");
    attribute->count = (size_t)count;
    if (count) return load_attribute(attribute, id);
    return true;
}

/* ---- Missing values ---- */

/* A value that the field's type cannot hold, such as a fraction, marks no row. */
static bool add_integer_fill(Attribute *attribute, size_t index, Packing *packing) {
    char digits[sizeof "-9223372036854775808"] = "", *end;
    Cell text;
    TRY(decimal_to_text(attribute->env, attribute->arena, column_number(&attribute->numbers, index),
                        DECIMAL_SHORTEST, &text));
    if (cell_is_empty(text) || cell_size(text) >= sizeof digits) return true;
    memcpy(digits, cell_data(&text), cell_size(text));
    bool is_signed = attribute->owner->storage == STORED_SIGNED;
    errno = 0;
    int64_t value = is_signed ? strtoll(digits, &end, 10) : (int64_t)strtoull(digits, &end, 10);
    int64_t range = packing->is_unsigned ? INT64_C(1) << 8 * attribute->owner->size : 0;
    if (value >= range / 2 && value < range) value -= range; /* as it is stored */
    if (!*end && !errno && (is_signed || digits[0] != '-'))
        packing->fills[packing->fill_count++].integer = value;
    return true;
}

static void add_real(Packing *packing, const Hdf5Field *field, double value) {
    if (!isnan(value))
        packing->fills[packing->fill_count++].real = round_to_type(value, field_float_type(field));
}

/* Writers often give the attribute another precision than the dataset. A float64 dataset may then hold the
 * decimal that a float32 attribute stands for, or that float32 itself. */
static void add_real_fills(Attribute *attribute, Packing *packing) {
    Real reals[BATCH_ROWS + BATCH_PADDING] = {};
    numbers_to_floats(attribute->env, &attribute->numbers, attribute->count, &(Column){.reals = reals});
    for (size_t i = 0; i < attribute->count; i++) {
        if (cell_equal(attribute->text.cells[i], cell_of("inf", 3))) reals[i] = INFINITY;
        if (cell_equal(attribute->text.cells[i], cell_of("-inf", 4))) reals[i] = -INFINITY;
        add_real(packing, attribute->owner, reals[i]);
        if (field_is_float(&attribute->field) && attribute->field.size < attribute->owner->size)
            add_real(packing, attribute->owner, round_to_type(reals[i], field_float_type(&attribute->field)));
    }
}

static bool reserve_fills(Attribute *attribute, size_t more, Packing *packing) {
    Fill *fills = arena_alloc(attribute->env, attribute->arena, (packing->fill_count + more) * sizeof *fills);
    TRY(fills);
    if (packing->fill_count) memcpy(fills, packing->fills, packing->fill_count * sizeof *fills);
    packing->fills = fills;
    return true;
}

/* NetCDF puts these where nothing was written. Those of bytes and unsigned types are likely to be data. */
static void add_default_fill(Packing *packing, const Hdf5Field *field) {
    if (field->storage == STORED_FLOAT) add_real(packing, field, 0x1.ep122);
    if (field->storage != STORED_SIGNED || field->size == 1) return;
    int64_t greatest = INT64_MAX >> (64 - 8 * field->size);
    packing->fills[packing->fill_count++].integer = -greatest + (field->size == sizeof(int64_t));
}

/* Those that no attribute names. */
static bool add_implied_fills(Attribute *attribute, Packing *packing) {
    const Hdf5Field *field = attribute->owner;
    if (!field->missing_text && !field->time.type && !field->place.is_in_grid) return true;
    TRY(reserve_fills(attribute, 2, packing));
    if (field->missing_text)
        packing->fills[packing->fill_count++].text =
            cell_of(field->missing_text, strlen(field->missing_text));
    /* xarray stores a duration as a number with `units`. */
    bool may_be_time =
        field->time.type || (field->place.is_in_grid && has_attribute(attribute->dataset, "units"));
    if (may_be_time && field->storage == STORED_SIGNED)
        packing->fills[packing->fill_count++].integer = INT64_MIN; /* NumPy's NaT */
    if (field->place.is_in_grid && !has_attribute(attribute->dataset, "_FillValue") && !packing->is_unsigned)
        add_default_fill(packing, field);
    return true;
}

static bool add_fills(Attribute *attribute, const char *name, Packing *packing) {
    TRY(read_attribute(attribute, name));
    if (!attribute->count) return true;
    TRY(reserve_fills(attribute, 2 * attribute->count, packing));
    if (field_is_float(attribute->owner)) {
        add_real_fills(attribute, packing);
        return true;
    }
    for (size_t i = 0; i < attribute->count; i++) {
        if (field_is_integer(attribute->owner))
            TRY(add_integer_fill(attribute, i, packing));
        else if (!cell_is_empty(attribute->text.cells[i]))
            packing->fills[packing->fill_count++].text = attribute->text.cells[i];
    }
    return true;
}

/* ---- Scaling ---- */

static bool read_coefficient(Attribute *attribute, const char *name, int64_t neutral, Packing *packing,
                             Cell *number) {
    TRY(read_attribute(attribute, name));
    *number = attribute->count ? column_number(&attribute->numbers, 0) : decimal_small(neutral, 0);
    if (attribute->count > 1 || cell_is_empty(*number))
        return attribute_fails(attribute, "is not one finite number");
    packing->is_scaled |= decimal_compare(*number, decimal_small(neutral, 0)) != 0;
    return true;
}

static bool read_scaling(Attribute *attribute, Packing *packing) {
    const Hdf5Field *field = attribute->owner;
    TRY(read_coefficient(attribute, "scale_factor", 1, packing, &packing->scale) &&
        read_coefficient(attribute, "add_offset", 0, packing, &packing->offset));
    packing->scales_to_floats =
        packing->is_scaled && field->place.is_in_grid &&
        (field_is_float(field) || !packing_stays_narrow(packing, 8 * (unsigned)field->size));
    packing->real_scale = real_from_decimal(packing->scale);
    packing->real_offset = real_from_decimal(packing->offset);
    return true;
}

static bool read_signedness(Attribute *attribute, Packing *packing) {
    const Hdf5Field *field = attribute->owner;
    if (!field->place.is_in_grid || field->storage != STORED_SIGNED || field->size == sizeof(int64_t))
        return true;
    TRY(read_attribute(attribute, "_Unsigned"));
    packing->is_unsigned = attribute->count && (cell_equal(attribute->text.cells[0], cell_of("true", 4)) ||
                                                cell_equal(attribute->text.cells[0], cell_of("True", 4)));
    return true;
}

static bool read_attributes(Attribute *attribute, Packing *packing) {
    TRY(read_signedness(attribute, packing) && add_implied_fills(attribute, packing));
    TRY(add_fills(attribute, "_FillValue", packing) && add_fills(attribute, "missing_value", packing));
    return !field_is_number(attribute->owner) || read_scaling(attribute, packing);
}

bool packing_read(Env *env, Arena *arena, Handles *handles, hid_t dataset, const Hdf5Field *field,
                  Packing *packing) {
    *packing = (Packing){};
    ColumnRoom text, numbers;
    Attribute attribute = {
        env, arena, handles, dataset, field, .text = COLUMN_IN(text), .numbers = COLUMN_IN(numbers)};
    size_t mark = handles_mark(handles);
    bool is_read = read_attributes(&attribute, packing);
    handles_release(handles, mark);
    return is_read;
}
