#include "io/hdf5/row_type.h"

/* Of one value, also where a member is an array. */
static hid_t stored_type(Handles *handles, hid_t type, const Hdf5Field *field) {
    if (field->member < 0) return type;
    hid_t member = hold(handles, H5Tget_member_type(type, (unsigned)field->member));
    return field->elements ? hold(handles, H5Tget_super(member)) : member;
}

static bool is_native(Handles *handles, hid_t type, const Hdf5Field *field) {
    size_t mark = handles_mark(handles);
    hid_t stored = stored_type(handles, type, field);
    bool is_same = H5Tequal(stored, hold(handles, field_memory_type(field, stored))) > 0;
    handles_release(handles, mark);
    return is_same;
}

bool type_is_flat(Handles *handles, hid_t type) {
    if (H5Tis_variable_str(type) > 0 || H5Tdetect_class(type, H5T_VLEN) ||
        H5Tdetect_class(type, H5T_REFERENCE))
        return false;
    size_t mark = handles_mark(handles);
    bool flat = true;
    if (H5Tget_class(type) == H5T_ARRAY) flat = type_is_flat(handles, hold(handles, H5Tget_super(type)));
    int members = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    for (int i = 0; flat && i < members; i++)
        flat = type_is_flat(handles, hold(handles, H5Tget_member_type(type, (unsigned)i)));
    handles_release(handles, mark);
    return flat;
}

static hid_t wanted_type(const Slice *slice, hid_t type, const Hdf5Field *field) {
    Handles *handles = slice->dataset.handles;
    if (field->storage == STORED_VARIABLE && slice_has_file(slice))
        return hold(handles, heap_reference_type());
    return hold(handles, field_memory_type(field, stored_type(handles, type, field)));
}

/* The elements of an array share their member. */
static bool is_new_member(const Member *members, size_t index) {
    for (size_t i = index; members[index].field->elements && i--;)
        if (members[i].field->member == members[index].field->member) return false;
    return true;
}

static bool insert_member(const Slice *slice, hid_t packed, const Hdf5Field *field, size_t offset) {
    hid_t type = wanted_type(slice, slice->dataset.type, field);
    if (field->elements)
        type = hold(slice->dataset.handles, H5Tarray_create2(type, 1, &(hsize_t){field->elements}));
    return H5Tinsert(packed, field->member_name, offset, type) >= 0;
}

hid_t pack_members(const Slice *slice) {
    const Member *members = slice->request.members;
    if (members[0].field->member < 0) return wanted_type(slice, slice->dataset.type, members[0].field);
    hid_t packed = hold(slice->dataset.handles, H5Tcreate(H5T_COMPOUND, 1));
    for (size_t i = 0, size = 0; i < slice->request.count; i++) {
        const Hdf5Field *field = members[i].field;
        if (!is_new_member(members, i)) continue;
        size_t offset = size;
        size += field->size * max_size(1, field->elements);
        if (H5Tset_size(packed, size) < 0 || !insert_member(slice, packed, field, offset))
            return H5I_INVALID_HID;
    }
    return packed;
}

bool can_use_stored_rows(const Slice *slice) {
    hid_t type = slice->dataset.type;
    TRY(H5Tget_size(type) <= MAX_ROW_BYTES);
    for (size_t i = 0; i < slice->request.count; i++)
        TRY(is_native(slice->dataset.handles, type, slice->request.members[i].field));
    return true;
}

/* A direct read takes whole rows. HDF5 is asked only for the elements from the first wanted to the last. */
static void choose_elements(Slice *slice) {
    const Member *members = slice->request.members;
    slice->first_element = 0;
    slice->element_count = field_has_element_axis(members[0].field) ? members[0].field->elements : 0;
    if (!slice->element_count || slice->address || members[0].field->is_joined) return;
    size_t first = SIZE_MAX, last = 0;
    for (size_t i = 0; i < slice->request.count; i++) {
        first = min_size(first, members[i].field->element);
        last = max_size(last, members[i].field->element);
    }
    slice->first_element = first;
    slice->element_count = last + 1 - first;
}

static size_t offset_in_row(const Slice *slice, const Hdf5Field *field) {
    if (field->member < 0)
        return slice->element_count ? (field->element - slice->first_element) * H5Tget_size(slice->type) : 0;
    unsigned index = (unsigned)H5Tget_member_index(slice->type, field->member_name);
    size_t offset = H5Tget_member_offset(slice->type, index);
    if (!field->element) return offset;
    hid_t array = hold(slice->dataset.handles, H5Tget_member_type(slice->type, index));
    return offset + H5Tget_size(array) / field->elements * field->element;
}

bool lay_out_row(Slice *slice) {
    choose_elements(slice);
    slice->stride = H5Tget_size(slice->type) * max_size(1, slice->element_count);
    size_t mark = handles_mark(slice->dataset.handles);
    for (size_t i = 0; slice->stride && i < slice->request.count; i++) {
        *slice->request.members[i].offset = offset_in_row(slice, slice->request.members[i].field);
        handles_release(slice->dataset.handles, mark);
    }
    return slice->stride > 0;
}
