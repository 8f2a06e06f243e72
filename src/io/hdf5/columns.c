#include "io/hdf5/columns.h"

#include "io/hdf5/attribute.h"
#include "io/hdf5/layout.h"
#include "io/hdf5/packing.h"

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

bool catalog_measure(Hdf5Catalog *catalog, Hdf5Field *field, Object object) {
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

bool catalog_classify(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset, hid_t type) {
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
    return catalog_measure(catalog, field, dataset) && catalog_classify(catalog, field, dataset.id, type);
}

Hdf5Field *catalog_new_part(Hdf5Catalog *catalog, const Hdf5Field *owner, const char *path) {
    Hdf5Field *part = arena_alloc(catalog->env, &catalog->arena, sizeof *part);
    if (part) *part = (Hdf5Field){.name = owner->name, .path = path, .member = -1};
    return part;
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
