#include "io/hdf5/columns.h"

#include <stdlib.h>

#include "io/hdf5/attribute.h"
#include "io/hdf5/group_columns.h"
#include "io/hdf5/layout.h"
#include "io/hdf5/matrix.h"
#include "io/hdf5/twin.h"

/* ---- One field. An error here becomes the field's problem. ---- */

static bool is_checking(const Hdf5Catalog *catalog) {
    return catalog->opener->backing != nullptr;
}

bool catalog_unusable(const Hdf5Catalog *catalog, const Hdf5Field *field, const char *obstacle) {
    env_record(catalog->env, MPJOIN_FAILED, "%s: the column \"%s\" cannot be used: it is %s", catalog->path,
               field->name, obstacle);
    env_hint(catalog->env, "Columns are integers, floats or strings. Use only those, as with --select.");
    return false;
}

/* The length of a dataset that lacks a source may be wrong, so it is set only after the check. */
static bool check_storage(Hdf5Catalog *catalog, Hdf5Field *field, Object object) {
    Dataset *dataset = &catalog->checked;
    if (!dataset_adopt(dataset, catalog->opener, object.id, field->path))
        return catalog_cannot_open(catalog, field->path);
    TRY(dataset_check_backing(dataset));
    field->length = object.extents[field->is_transposed];
    catalog->chunk_rows = max_size(catalog->chunk_rows, dataset_chunk(dataset).count[field->is_transposed]);
    if (object.length || !object.dimensions)
        return dataset_check_filters(dataset) && dataset_check_chunk_size(dataset);
    return true;
}

static bool measure(Hdf5Catalog *catalog, Hdf5Field *field, Object object) {
    if (!is_checking(catalog)) {
        field->length = object.extents[field->is_transposed];
        return true;
    }
    bool is_sound = check_storage(catalog, field, object);
    dataset_close(&catalog->checked);
    return is_sound;
}

static bool holds_exact_numbers(const Hdf5Catalog *catalog, const Hdf5Field *field, hid_t dataset) {
    if (!field_is_float(field) || field_float_type(field) != TYPE_FLOAT || field->member >= 0) return false;
    return catalog->version == FIRST_LAYOUT_VERSION || H5Aexists(dataset, EXACT_ATTRIBUTE) > 0;
}

void catalog_read_time_units(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset) {
    if (!field_is_number(field) || field->member >= 0 || !has_attribute(dataset, "units")) return;
    field->time = time_scale_of_cf(attribute_text(catalog, dataset, "units"),
                                   attribute_text(catalog, dataset, "calendar"));
    catalog->is_packed |= field->time.type != TYPE_FIELD;
}

/* The attribute may have outlived its dataset's type, as after an edit in h5py. */
static Type tagged_type(Hdf5Catalog *catalog, const Hdf5Field *field, hid_t dataset) {
    Type type = layout_type_named(attribute_text(catalog, dataset, TYPE_ATTRIBUTE));
    return (type == TYPE_BOOLEAN ? field_is_integer(field) : !field_is_number(field)) ? type : TYPE_FIELD;
}

static bool classify(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset, hid_t type) {
    const char *obstacle = field_classify(field, type);
    if (obstacle) return catalog_unusable(catalog, field, obstacle);
    field->is_exact = holds_exact_numbers(catalog, field, dataset);
    field->tagged = tagged_type(catalog, field, dataset);
    catalog_read_time_units(catalog, field, dataset);
    if (!is_checking(catalog)) return true;
    Packing packing;
    TRY(packing_read(catalog->env, &catalog->arena, catalog->handles, dataset, field, &packing));
    field->is_scaled = packing.is_scaled;
    field->scales_to_floats = packing.scales_to_floats;
    field->is_packed = packing_changes_values(&packing);
    catalog->is_packed |= field->is_packed;
    return true;
}

bool catalog_describe(Hdf5Catalog *catalog, Hdf5Field *field, Object dataset) {
    hid_t type = dataset.type;
    if (field->member >= 0) type = hold(catalog->handles, H5Tget_member_type(type, (unsigned)field->member));
    return measure(catalog, field, dataset) && classify(catalog, field, dataset.id, type);
}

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
        if (!measure(catalog, field, object)) TRY(catalog_set_aside(catalog, &field->problem));
        field->length = object.length;
        return catalog_unusable(catalog, field,
                                object.is_compound ? "a compound" : "an array of more than two dimensions");
    }
    return catalog_describe(catalog, field, object);
}

bool catalog_has_link(const Hdf5Catalog *catalog, const char *path) {
    return H5Lexists(catalog->file, path, catalog->opener->uncached) != 0; /* opening it reports a failure */
}

Hdf5Field *catalog_new_part(Hdf5Catalog *catalog, const Hdf5Field *owner, const char *path) {
    Hdf5Field *part = arena_alloc(catalog->env, &catalog->arena, sizeof *part);
    if (part) *part = (Hdf5Field){.name = owner->name, .path = path, .member = -1};
    return part;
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

Hdf5Field *catalog_add_field(Hdf5Catalog *catalog, const char *name, const char *path) {
    Hdf5Field field = {catalog_copy(catalog, name, strlen(name)), path, .member = -1,
                       .length = UNKNOWN_LENGTH};
    if (!field.name || !buffer_append(catalog->env, &catalog->field_list, &field, sizeof field))
        return nullptr;
    catalog->fields = (Hdf5Field *)catalog->field_list.data;
    if (catalog->width < MAX_COLUMNS) return &catalog->fields[catalog->width++];
    env_record(catalog->env, MPJOIN_FAILED, "%s: more than the limit of 4,096 columns", catalog->path);
    return nullptr;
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
    if (classify(catalog, field, compound.id, type)) return true;
    return catalog_set_aside(catalog, &field->problem);
}

bool catalog_list_compound(Hdf5Catalog *catalog, Object compound) {
    catalog->is_compound = true;
    Hdf5Field whole = {.path = catalog->table, .length = UNKNOWN_LENGTH};
    if (!measure(catalog, &whole, compound)) TRY(catalog_set_aside(catalog, &whole.problem));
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
static bool list_link(Hdf5Catalog *catalog, const char *link, void *context) {
    (void)context;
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

void catalog_arrange(Hdf5Catalog *catalog, size_t first, Names names) {
    for (size_t i = 0; i < names.count; i++) {
        size_t at = first;
        while (at < catalog->width && strcmp(catalog->fields[at].name, names.items[i]) != 0)
            at++;
        if (at >= catalog->width) continue;
        Hdf5Field field = catalog->fields[at];
        memmove(catalog->fields + first + 1, catalog->fields + first, (at - first) * sizeof field);
        catalog->fields[first++] = field;
    }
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
