#include "io/hdf5/plain_table.h"

#include <stdlib.h>

#include "io/hdf5/attribute.h"
#include "io/hdf5/columns.h"
#include "io/hdf5/group_columns.h"
#include "io/hdf5/layout.h"
#include "io/hdf5/matrix.h"
#include "io/hdf5/twin.h"

/* ---- One field. An error here becomes the field's problem. ---- */

static bool describe_ragged(Hdf5Catalog *catalog, Hdf5Field *field) {
    const char *path = catalog_join(catalog, field->path, RAGGED_OFFSETS);
    Object offsets;
    TRY(path && catalog_inspect(catalog, path, &offsets));
    if (offsets.dimensions != 1 || !offsets.length) return catalog_damaged(catalog);
    field->storage = STORED_RAGGED;
    field->size = sizeof(int64_t);
    field->length = offsets.length - 1;
    return true;
}

static bool describe_field(Hdf5Catalog *catalog, Hdf5Field *field, Object object) {
    if (object.is_group) return describe_ragged(catalog, field);
    if (has_attribute(object.id, "MATLAB_empty")) { /* its values are the array's dimensions */
        field->is_nested = true;
        field->length = 0;
        return catalog_unusable(catalog, field, "an empty array");
    }
    field->is_nested = object.dimensions != 1 || object.is_compound;
    if (object.dimensions == 2 && !object.is_compound)
        return matrix_describe(catalog, field, object) && catalog_describe(catalog, field, object);
    if (field->is_nested) {
        /* No job can read it, but its files must not be overwritten either. */
        if (!catalog_measure(catalog, field, object)) TRY(catalog_set_aside(catalog, &field->problem));
        field->length = object.length;
        return catalog_unusable(catalog, field,
                                object.is_compound ? "a compound" : "an array of more than two dimensions");
    }
    return catalog_describe(catalog, field, object);
}

static bool add_twin(Hdf5Catalog *catalog, Hdf5Field *field, const char *link) {
    const char *group = catalog_join(catalog, catalog->table, EXACT_GROUP);
    const char *path = group ? catalog_join(catalog, group, link) : nullptr;
    TRY(path);
    if (!catalog_has_link(catalog, group) || !catalog_has_link(catalog, path)) return true;
    Hdf5Field *twin = field->twin = catalog_new_part(catalog, field, path);
    TRY(twin);
    Object object;
    TRY(catalog_inspect(catalog, path, &object) && describe_field(catalog, twin, object));
    if (field_is_number(field) && !field_is_number(twin) && twin->length == field->length &&
        !field->is_nested && !twin->is_nested)
        return true;
    const char *complaint = twin_complaint(catalog->env, field);
    return complaint && env_fail(catalog->env, "%s: %s", catalog->path, complaint);
}

/* ---- One dataset ---- */

/* `whole` has the dataset's length and problem. */
static bool list_member(Hdf5Catalog *catalog, Object compound, const Hdf5Field *whole, unsigned member) {
    char *name = H5Tget_member_name(compound.type, member);
    if (!name) return catalog_damaged(catalog);
    Hdf5Field *field = catalog_add_field(catalog, name, catalog->table);
    H5free_memory(name);
    TRY(field);
    field->member = (int)member;
    field->member_name = field->name;
    field->length = whole->length;
    field->problem = whole->problem;
    hid_t type = hold(catalog->handles, H5Tget_member_type(compound.type, member));
    if (H5Tget_member_offset(compound.type, member) + H5Tget_size(type) > H5Tget_size(compound.type))
        return catalog_damaged(catalog);
    hsize_t elements;
    if (H5Tget_class(type) == H5T_ARRAY && H5Tget_array_ndims(type) == 1 &&
        H5Tget_array_dims2(type, &elements) == 1) {
        field->elements = elements;
        type = hold(catalog->handles, H5Tget_super(type));
    }
    if (catalog_classify(catalog, field, compound.id, type)) return true;
    return catalog_set_aside(catalog, &field->problem);
}

bool catalog_list_compound(Hdf5Catalog *catalog, Object compound) {
    catalog->is_compound = true;
    Hdf5Field whole = {.path = catalog->table, .length = UNKNOWN_LENGTH};
    if (!catalog_measure(catalog, &whole, compound)) TRY(catalog_set_aside(catalog, &whole.problem));
    int members = H5Tget_nmembers(compound.type);
    if (members <= 0) return catalog_damaged(catalog);
    for (int i = 0; i < members; i++)
        TRY(list_member(catalog, compound, &whole, (unsigned)i));
    return matrix_expand_fields(catalog);
}

bool catalog_list_dataset(Hdf5Catalog *catalog, Object dataset) {
    if (dataset.dimensions < 1 || dataset.dimensions > (dataset.is_compound ? 1 : 2))
        return env_fail(catalog->env, "%s is no table: it has %d dimensions, not one%s", catalog->path,
                        dataset.dimensions, dataset.is_compound ? "" : " or two");
    if (dataset.is_compound) return catalog_list_compound(catalog, dataset);
    Hdf5Field *field = catalog_add_field(catalog, strrchr(catalog->table, '/') + 1, catalog->table);
    TRY(field);
    if (!describe_field(catalog, field, dataset)) TRY(catalog_set_aside(catalog, &field->problem));
    return matrix_expand_fields(catalog);
}

/* ---- A group ---- */

static bool is_ragged_column(Hdf5Catalog *catalog, const char *link, const char *path) {
    if (!catalog->version || !strcmp(link, EXACT_GROUP)) return false;
    const char *offsets = catalog_join(catalog, path, RAGGED_OFFSETS);
    return offsets && catalog_has_link(catalog, offsets);
}

static bool describe_link(Hdf5Catalog *catalog, Hdf5Field *field, const char *link, Object object) {
    TRY(describe_field(catalog, field, object));
    if (catalog->version) return add_twin(catalog, field, link);
    return add_old_categories(catalog, field, object.id);
}

/* What cannot be opened counts as a column, so that `*` does not leave it out in silence. */
static bool list_link(Hdf5Catalog *catalog, const char *link, void *) {
    const char *path = catalog_join(catalog, catalog->table, link);
    TRY(path);
    Object object;
    bool is_open = catalog_inspect(catalog, path, &object);
    if (is_open && object.is_group && is_group_column(catalog, path, object.id))
        return group_column_list(catalog, path, object.id);
    if (is_open && !(object.is_group ? is_ragged_column(catalog, link, path) : object.dimensions > 0))
        return !env_failed(catalog->env);
    Hdf5Field *field = catalog_add_field(catalog, link, path);
    TRY(field);
    if (catalog->version) layout_unescape(field->name);
    if (is_open && describe_link(catalog, field, link, object)) return true;
    return catalog_set_aside(catalog, &field->problem);
}

static int by_position(const void *a, const void *b) {
    size_t left = name_position(((const Hdf5Field *)a)->name),
           right = name_position(((const Hdf5Field *)b)->name);
    return (left > right) - (left < right);
}

/* In name order c10 would come before c2. */
static void sort_if_numbered(Hdf5Catalog *catalog) {
    for (size_t i = 0; i < catalog->width; i++)
        if (!catalog->fields[i].is_nested && !name_position(catalog->fields[i].name)) return;
    if (catalog->width) qsort(catalog->fields, catalog->width, sizeof(Hdf5Field), by_position);
}

/* NeXus names the dataset that the others only describe. An array of another length is no column as a rule,
 * but this one must not be left out in silence. */
static bool require_signal(Hdf5Catalog *catalog, hid_t group) {
    const char *signal = attribute_text(catalog, group, "signal");
    for (size_t i = 0; *signal && i < catalog->width; i++) {
        Hdf5Field *field = &catalog->fields[i];
        if (!field->is_nested || strcmp(field->name, signal) != 0) continue;
        field->is_nested = false;
        field->length = UNKNOWN_LENGTH;
    }
    return !env_failed(catalog->env);
}

bool catalog_list_group(Hdf5Catalog *catalog, hid_t group) {
    TRY(catalog_visit_links(catalog, group, list_link, nullptr));
    if (catalog_link_order(catalog, group) == H5_INDEX_NAME) sort_if_numbered(catalog);
    arrange_anndata(catalog, group);
    return matrix_expand_fields(catalog) && require_signal(catalog, group);
}
