#include "io/hdf5/group_columns.h"

#include "io/files/path.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/columns.h"

static bool cannot_read(const Hdf5Catalog *catalog, const Hdf5Field *field, const char *what,
                        const char *advice) {
    env_record(catalog->env, MPJOIN_FAILED, "%s: the column \"%s\" is %s, which mpjoin does not read",
               catalog->path, field->name, what);
    env_hint(catalog->env, "%s", advice);
    return false;
}

static bool describe_part(Hdf5Catalog *catalog, Hdf5Field *part) {
    Object dataset;
    TRY(part && part->path && catalog_inspect(catalog, part->path, &dataset));
    if (dataset.dimensions == 1) return catalog_describe(catalog, part, dataset);
    return cannot_read(catalog, part, "kept in nested groups or arrays", "Use only the other columns.");
}

/* ---- anndata ---- */

static const char *encoding_of(Hdf5Catalog *catalog, hid_t group) {
    return attribute_text(catalog, group, "encoding-type");
}

static bool is_sparse(const char *encoding) {
    return path_ends_with(encoding, "_matrix");
}

bool is_sparse_matrix(Hdf5Catalog *catalog, hid_t group) {
    return is_sparse(encoding_of(catalog, group));
}

static bool is_anndata_column(Hdf5Catalog *catalog, hid_t group) {
    static const char *const others[] = {"", "anndata", "raw", "dict", "dataframe"};
    const char *encoding = encoding_of(catalog, group);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        TRY(strcmp(encoding, others[i]) != 0);
    return true;
}

/* Categories that are strings may be a masked column themselves, in which none is missing. */
static bool add_labels(Hdf5Catalog *catalog, Hdf5Field *field, const char *path) {
    Object labels;
    TRY(path && catalog_inspect(catalog, path, &labels));
    field->labels =
        catalog_new_part(catalog, field, labels.is_group ? catalog_join(catalog, path, "values") : path);
    TRY(describe_part(catalog, field->labels));
    catalog->is_packed = true;
    return field_is_integer(field) || catalog_damaged(catalog);
}

static bool describe_anndata(Hdf5Catalog *catalog, Hdf5Field *field, const char *encoding) {
    const char *group = field->path;
    if (!strcmp(encoding, "categorical")) {
        field->path = catalog_join(catalog, group, "codes");
        return describe_part(catalog, field) &&
               add_labels(catalog, field, catalog_join(catalog, group, "categories"));
    }
    if (is_sparse(encoding))
        return cannot_read(catalog, field, "a sparse matrix",
                           "Store it dense, with toarray(), or use only the other columns.");
    if (!starts_with(encoding, "nullable-")) {
        const char *what = catalog_print(catalog, "anndata's %s", encoding);
        return what &&
               cannot_read(catalog, field, what,
                           "Write the table with adata.obs.to_parquet(PATH), or use only the other columns.");
    }
    field->path = catalog_join(catalog, group, "values");
    field->mask = catalog_new_part(catalog, field, catalog_join(catalog, group, "mask"));
    TRY(describe_part(catalog, field) && describe_part(catalog, field->mask));
    return (field->mask->length == field->length && field->mask->size == 1) || catalog_damaged(catalog);
}

bool add_old_categories(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset) {
    if (!has_attribute(dataset, "categories")) return true;
    const char *group = catalog_join(catalog, catalog->table, OLD_CATEGORIES_GROUP);
    TRY(group);
    if (!catalog_has_link(catalog, group)) return true;
    return add_labels(catalog, field, catalog_join(catalog, group, field->name));
}

void arrange_anndata(Hdf5Catalog *catalog, hid_t table) {
    Names index = attribute_texts(catalog, table, "_index");
    catalog_arrange(catalog, 0, index);
    catalog_arrange(catalog, index.count, attribute_texts(catalog, table, "column-order"));
}

/* ---- openPMD ---- */

static bool is_particle_record(hid_t group) {
    return has_attribute(group, "unitDimension") && !has_attribute(group, "geometry");
}

/* A component that has one value for all particles is a group with attributes. */
static bool describe_constant(Hdf5Catalog *catalog, Hdf5Field *field, hid_t group) {
    double *value = arena_alloc(catalog->env, &catalog->arena, sizeof *value);
    int64_t length;
    TRY(value);
    if (!attribute_real(catalog, group, "value", value) ||
        !attribute_integers(catalog, group, "shape", &length, 1))
        return cannot_read(catalog, field, "a constant of openPMD without one value and one length",
                           "Use only the other columns.");
    field->path = nullptr;
    field->constant = value;
    field->storage = STORED_FLOAT;
    field->size = sizeof *value;
    field->length = (uint64_t)length;
    return true;
}

static bool describe_component(Hdf5Catalog *catalog, Hdf5Field *field) {
    Object component;
    TRY(catalog_inspect(catalog, field->path, &component));
    return component.is_group ? describe_constant(catalog, field, component.id)
                              : describe_part(catalog, field);
}

static bool add_component(Hdf5Catalog *catalog, const char *name, const char *path) {
    Hdf5Field *field = name && path ? catalog_add_field(catalog, name, path) : nullptr;
    TRY(field);
    return describe_component(catalog, field) || catalog_set_aside(catalog, &field->problem);
}

static bool visit_component(Hdf5Catalog *catalog, const char *link, void *context) {
    const char *record = context;
    return add_component(catalog, catalog_print(catalog, "%s_%s", path_name(record), link),
                         catalog_join(catalog, record, link));
}

/* ---- Any of them ---- */

static bool is_vaex_column(Hdf5Catalog *catalog, const char *path, hid_t group) {
    const char *parent = catalog_parent(catalog, path);
    return parent && path_ends_with(parent, "/columns") &&
           (H5Lexists(group, "data", H5P_DEFAULT) > 0 || H5Lexists(group, "indices", H5P_DEFAULT) > 0);
}

bool is_group_column(Hdf5Catalog *catalog, const char *path, hid_t group) {
    return is_anndata_column(catalog, group) || is_particle_record(group) ||
           is_vaex_column(catalog, path, group);
}

bool group_column_list(Hdf5Catalog *catalog, const char *path, hid_t group) {
    if (is_particle_record(group)) {
        if (has_attribute(group, "value")) return add_component(catalog, path_name(path), path);
        return catalog_visit_links(catalog, group, visit_component, (void *)path);
    }
    Hdf5Field *field = catalog_add_field(catalog, path_name(path), path);
    TRY(field);
    bool is_usable = is_anndata_column(catalog, group)
                         ? describe_anndata(catalog, field, encoding_of(catalog, group))
                         : cannot_read(catalog, field, "a group in the layout of vaex",
                                       "Write the table with frame.export_parquet(PATH).");
    return is_usable || catalog_set_aside(catalog, &field->problem);
}
