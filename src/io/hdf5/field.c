/* Maps HDF5's types to the few forms in which values are read. */
#include "io/hdf5/field.h"

#include <assert.h>

#include "io/table.h"

enum { HALF_MANTISSA_BITS = 10 };

static const char *classify_whole(Hdf5Field *field, bool is_signed) {
    if (field->size > sizeof(int64_t)) return "an integer of more than 64 bits";
    while (field->size & (field->size - 1))
        field->size++;
    field->storage = is_signed ? STORED_SIGNED : STORED_UNSIGNED;
    return nullptr;
}

static const char *classify_float(Hdf5Field *field, hid_t type) {
    if (field->size > sizeof(double)) return "a float of more than 64 bits";
    size_t mantissa_bits = 0;
    H5Tget_fields(type, nullptr, nullptr, nullptr, nullptr, &mantissa_bits);
    field->storage = field->size == 2 && mantissa_bits == HALF_MANTISSA_BITS ? STORED_HALF : STORED_FLOAT;
    field->size = field->size <= sizeof(float) ? sizeof(float) : sizeof(double);
    return nullptr;
}

static const char *classify_string(Hdf5Field *field, hid_t type) {
    if (field->size > MAX_ROW_BYTES) return "text that is wider than the limit of 8 MiB for a row";
    field->storage = H5Tis_variable_str(type) > 0 ? STORED_VARIABLE : STORED_FIXED;
    /* Room for the reference, which a pointer to the string then replaces. */
    if (field->storage == STORED_VARIABLE) field->size = sizeof(HeapReference);
    field->padding = field->is_joined ? H5T_STR_NULLTERM : H5Tget_strpad(type);
    return nullptr;
}

static bool has_member(hid_t enumeration, const char *name, uint8_t value) {
    int index = H5Tget_member_index(enumeration, name);
    uint8_t stored;
    return index >= 0 && H5Tget_member_value(enumeration, (unsigned)index, &stored) >= 0 && stored == value;
}

/* PyTables stores a boolean as a bit field of one byte, and h5py as an enumeration. */
static bool is_boolean(hid_t type) {
    if (H5Tget_size(type) != 1) return false;
    if (H5Tget_class(type) == H5T_BITFIELD) return true;
    return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 && has_member(type, "FALSE", 0) &&
           has_member(type, "TRUE", 1);
}

static const char *classify(Hdf5Field *field, hid_t type) {
    if (!field->size) return "damaged";
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_ENUM: return classify_whole(field, H5Tget_sign(type) == H5T_SGN_2);
    case H5T_BITFIELD: return classify_whole(field, false);
    case H5T_FLOAT: return classify_float(field, type);
    case H5T_STRING: return classify_string(field, type);
    case H5T_ARRAY:
    case H5T_VLEN: return "an array";
    case H5T_COMPOUND: return "a compound";
    default: return "of a type that is neither a number nor text";
    }
}

const char *field_classify(Hdf5Field *field, hid_t type) {
    field->storage = STORED_UNUSABLE;
    field->size = H5Tget_size(type);
    field->is_boolean = is_boolean(type);
    if (field->is_joined) field->size = field->elements;
    return classify(field, type);
}

Type field_float_type(const Hdf5Field *field) {
    assert(field_is_float(field));
    if (field->storage == STORED_HALF) return TYPE_HALF;
    return field->size == sizeof(float) ? TYPE_SINGLE : TYPE_FLOAT;
}

Type field_type(const Hdf5Field *field) {
    if (field->labels) return field_type(field->labels);
    if (field->tagged) return field->tagged;
    if (field->time.type) return field->time.type;
    if (field->scales_to_floats) return TYPE_FLOAT;
    if (!field_is_number(field) || (field->twin && !field->is_packed)) return TYPE_FIELD;
    if (field->is_exact || field->is_scaled) return TYPE_NUMBER;
    if (field_is_float(field)) return field_float_type(field);
    return field->is_boolean ? TYPE_BOOLEAN : TYPE_NUMBER;
}

Declared field_declared(const Hdf5Field *field) {
    field = field_shown(field);
    if (field_type(field) != TYPE_NUMBER || !field_is_integer(field) || field->is_scaled) return (Declared){};
    return (Declared){.bits = (uint8_t)(8 * field->size), .is_unsigned = field->storage == STORED_UNSIGNED};
}

static hid_t whole_type(const Hdf5Field *field, hid_t type) {
    const hid_t types[][4] = {
        {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64},
        {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64},
        {H5T_NATIVE_B8, H5T_NATIVE_B16, H5T_NATIVE_B32, H5T_NATIVE_B64},
    };
    size_t family = H5Tget_class(type) == H5T_BITFIELD ? 2 : field->storage == STORED_UNSIGNED;
    return types[family][(field->size > 1) + (field->size > 2) + (field->size > 4)];
}

hid_t field_memory_type(const Hdf5Field *field, hid_t type) {
    if (field_is_integer(field)) {
        /* HDF5 turns an enumeration into an integer without minding its byte order. */
        if (H5Tget_class(type) == H5T_ENUM) return H5Tget_native_type(type, H5T_DIR_ASCEND);
        return H5Tcopy(whole_type(field, type));
    }
    if (field_is_float(field))
        return H5Tcopy(field->size == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    return H5Tcopy(type);
}
