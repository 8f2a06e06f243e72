#include "io/hdf5/variables.h"

#include <limits.h>

#include "io/files/path.h"
#include "io/hdf5/attribute.h"

#define PLACEHOLDER_NAME "This is a netCDF dimension but not a netCDF variable"
#define RENAMED_PREFIX "_nc4_non_coord_" /* of a variable that has the name of a dimension */

bool is_variable(Hdf5Catalog *catalog, hid_t dataset) {
    return has_attribute(dataset, "DIMENSION_LIST") ||
           !strcmp(attribute_text(catalog, dataset, "CLASS"), "DIMENSION_SCALE");
}

/* Makes room for one more item, in a list that doubles at each power of two. */
static void *grow(Hdf5Catalog *catalog, void *items, size_t count, size_t size) {
    if (count & (count - 1)) return items;
    void *larger = arena_alloc(catalog->env, &catalog->arena, max_size(1, 2 * count) * size);
    if (larger && count) memcpy(larger, items, count * size);
    return larger;
}

/* ---- Dimensions ---- */

static bool has_characters(Object dataset) {
    return H5Tget_class(dataset.type) == H5T_STRING && H5Tget_size(dataset.type) == 1;
}

static bool add_dimension(VariableGroup *group, hobj_ref_t reference, const char *path, Object scale) {
    Hdf5Catalog *catalog = group->catalog;
    TRY(group->dimensions = grow(catalog, group->dimensions, group->dimension_count, sizeof(Dimension)));
    Dimension *dimension = &group->dimensions[group->dimension_count++];
    bool has_values = !starts_with(attribute_text(catalog, scale.id, "NAME"), PLACEHOLDER_NAME);
    *dimension = (Dimension){.reference = reference, .path = path, .id = -1, .length = scale.length};
    if (scale.dimensions == 2 && has_characters(scale)) dimension->string_length = scale.extents[1];
    dimension->has_coordinates = has_values && (scale.dimensions == 1 || dimension->string_length);
    dimension->holds_values = dimension->has_coordinates;
    attribute_integers(catalog, scale.id, "_Netcdf4Dimid", &dimension->id, 1);
    return true;
}

/* One of another group has to be searched for by HDF5, which is slow. */
static bool find_dimension(VariableGroup *group, hobj_ref_t reference, size_t *index) {
    Hdf5Catalog *catalog = group->catalog;
    for (*index = 0; *index < group->dimension_count; ++*index)
        if (group->dimensions[*index].reference == reference) return true;
    char name[PATH_MAX] = "";
    if (H5Rget_name(catalog->file, H5R_OBJECT, &reference, name, sizeof name) <= 0) {
        group->is_netcdf = false; /* as after a copy to another file */
        return true;
    }
    const char *path = catalog_copy(catalog, name, strlen(name));
    Object scale;
    return path && catalog_inspect(catalog, path, &scale) && add_dimension(group, reference, path, scale);
}

static bool read_dimension_list(VariableGroup *group, Variable *variable, hid_t dataset) {
    hobj_ref_t references[MAX_AXES + 1] = {};
    group->is_netcdf =
        attribute_references(group->catalog, dataset, "DIMENSION_LIST", references, (size_t)variable->rank);
    for (int axis = 0; axis < variable->rank && group->is_netcdf; axis++)
        TRY(find_dimension(group, references[axis], &variable->dimensions[axis]));
    return true;
}

/* A scale cannot have scales. So netCDF lists the further dimensions of one by their numbers. */
static bool read_own_dimensions(VariableGroup *group, Variable *variable, hid_t dataset) {
    int64_t ids[MAX_AXES + 1];
    size_t count = attribute_integers(group->catalog, dataset, "_Netcdf4Coordinates", ids, COUNT_OF(ids));
    for (int axis = 1; axis < variable->rank; axis++) {
        size_t index = 0;
        while ((size_t)axis < count && index < group->dimension_count &&
               group->dimensions[index].id != ids[axis])
            index++;
        group->is_netcdf &= (size_t)axis < count && index < group->dimension_count;
        variable->dimensions[axis] = index;
    }
    return true;
}

/* ---- Variables ---- */

static bool add_variable(VariableGroup *group, const char *path, Object dataset) {
    Hdf5Catalog *catalog = group->catalog;
    TRY(group->variables = grow(catalog, group->variables, group->variable_count, sizeof(Variable)));
    Variable *variable = &group->variables[group->variable_count++];
    *variable = (Variable){.name = path_name(path), .path = path, .rank = dataset.dimensions};
    if (starts_with(variable->name, RENAMED_PREFIX)) variable->name += strlen(RENAMED_PREFIX);
    variable->has_characters = has_characters(dataset);
    variable->coordinates = attribute_text(catalog, dataset.id, "coordinates");
    variable->bounds = attribute_text(catalog, dataset.id, "bounds");
    if (!*variable->bounds) variable->bounds = attribute_text(catalog, dataset.id, "climatology");
    hid_t creation = hold(catalog->handles, H5Dget_create_plist(dataset.id));
    if (H5Pget_layout(creation) == H5D_CHUNKED) H5Pget_chunk(creation, MAX_AXES + 1, variable->chunk);
    if (!variable->rank || has_attribute(dataset.id, "DIMENSION_LIST")) return true;
    hobj_ref_t reference;
    if (H5Rcreate(&reference, catalog->file, path, H5R_OBJECT, H5I_INVALID_HID) < 0)
        return catalog_damaged(catalog);
    variable->dimensions[0] = group->dimension_count;
    TRY(add_dimension(group, reference, path, dataset));
    variable->is_dimension = variable->rank == 1 || group->dimensions[variable->dimensions[0]].string_length;
    if (variable->is_dimension) variable->rank = 1;
    variable->is_placeholder =
        variable->is_dimension && !group->dimensions[variable->dimensions[0]].has_coordinates;
    return true;
}

/* What cannot be opened is left to the listing of plain groups, which makes it a column. */
static bool visit_link(Hdf5Catalog *catalog, const char *link, void *context) {
    VariableGroup *group = context;
    if (!group->is_netcdf) return true;
    const char *path = catalog_join(catalog, group->path, link);
    Object object;
    TRY(path);
    if (!catalog_inspect(catalog, path, &object)) {
        group->is_netcdf = false;
        return catalog_set_aside(catalog, &(Problem){});
    }
    if (!object.is_dataset) return true;
    if (object.dimensions)
        group->is_netcdf = object.dimensions <= MAX_AXES && is_variable(catalog, object.id);
    return !group->is_netcdf || add_variable(group, path, object);
}

static bool link_dimensions(VariableGroup *group, Variable *variable) {
    Object dataset;
    TRY(catalog_inspect(group->catalog, variable->path, &dataset));
    TRY(has_attribute(dataset.id, "DIMENSION_LIST") ? read_dimension_list(group, variable, dataset.id)
                                                    : read_own_dimensions(group, variable, dataset.id));
    for (int axis = 0; group->is_netcdf && axis < variable->rank; axis++) {
        Dimension *dimension = &group->dimensions[variable->dimensions[axis]];
        dimension->length = max_size(dimension->length, dataset.extents[axis]);
        dimension->holds_values |= !variable->has_characters || axis + 1 < variable->rank;
    }
    return true;
}

/* As in xarray, characters are joined along a last dimension that serves nothing else. */
static void join_characters(const VariableGroup *group, Variable *variable) {
    if (!variable->has_characters || !variable->rank) return;
    const Dimension *last = &group->dimensions[variable->dimensions[variable->rank - 1]];
    if (last->holds_values || !last->length) return;
    variable->string_length = last->length;
    variable->rank--;
}

bool variables_read(Hdf5Catalog *catalog, const char *path, VariableGroup *group) {
    *group = (VariableGroup){.catalog = catalog, .path = path, .is_netcdf = true};
    Object object;
    size_t mark = handles_mark(catalog->handles);
    TRY(catalog_inspect(catalog, path, &object) &&
        catalog_visit_links(catalog, object.id, visit_link, group));
    for (size_t i = 0; i < group->variable_count && group->is_netcdf; i++) {
        handles_release(catalog->handles, mark);
        Variable *variable = &group->variables[i];
        if (variable->rank && !variable->is_dimension) TRY(link_dimensions(group, variable));
    }
    handles_release(catalog->handles, mark);
    for (size_t i = 0; i < group->variable_count && group->is_netcdf; i++)
        join_characters(group, &group->variables[i]);
    return !env_failed(catalog->env);
}
