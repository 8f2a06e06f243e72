#include "io/hdf5/netcdf.h"

#include <stdckdint.h>

#include "io/files/path.h"
#include "io/hdf5/columns.h"
#include "io/hdf5/variables.h"

#define MAX_CELLS (UINT64_C(1) << 44)

static bool same_dimensions(const Variable *a, const Variable *b) {
    return a->rank == b->rank && !memcmp(a->dimensions, b->dimensions, (size_t)a->rank * sizeof(size_t));
}

/* Finds the axis of `shape` for each of the variable's. False if one is not among them. */
static bool place_axes(const Variable *variable, const Variable *shape, GridPlace *place) {
    *place = (GridPlace){.is_in_grid = true, .rank = variable->rank};
    unsigned taken = 0;
    for (int i = 0; i < variable->rank; i++) {
        int axis = 0;
        while (axis < shape->rank &&
               (taken >> axis & 1 || shape->dimensions[axis] != variable->dimensions[i]))
            axis++;
        TRY(axis < shape->rank);
        taken |= 1u << axis;
        place->axes[i] = (uint8_t)axis;
    }
    return true;
}

/* In any order. */
static bool shares_cells(const Variable *variable, const Variable *shape) {
    return variable->rank == shape->rank && place_axes(variable, shape, &(GridPlace){});
}

static bool has_word(const char *words, const char *word) {
    size_t size = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[size] || at[size] == ' ')) return true;
    return false;
}

/* Whether some variable names it as a coordinate; with `shape`, one that has those cells. */
static bool is_coordinate(const VariableGroup *group, const Variable *variable, const Variable *shape) {
    for (size_t i = 0; i < group->variable_count; i++) {
        const Variable *user = &group->variables[i];
        if (has_word(user->coordinates, variable->name) && user != variable &&
            (!shape || shares_cells(user, shape)))
            return true;
    }
    return false;
}

/* The coordinate whose edges it holds, or NULL. */
static const Variable *bounded_by(const VariableGroup *group, const Variable *variable) {
    for (size_t i = 0; i < group->variable_count; i++)
        if (!strcmp(group->variables[i].bounds, variable->name)) return &group->variables[i];
    return nullptr;
}

/* ---- Finding tables ---- */

static bool is_data(const VariableGroup *group, const Variable *variable) {
    return !variable->is_dimension && !bounded_by(group, variable) &&
           !is_coordinate(group, variable, nullptr);
}

static bool add_tables(const VariableGroup *group, bool wants_data, Names *tables) {
    const Variable *firsts[MAX_COLUMNS];
    for (size_t i = 0; i < group->variable_count && tables->count < MAX_COLUMNS; i++) {
        const Variable *variable = &group->variables[i];
        bool is_new = variable->rank && !variable->is_placeholder;
        for (size_t known = 0; is_new && known < tables->count; known++)
            is_new = !shares_cells(variable, firsts[known]);
        if (!is_new || (wants_data && !is_data(group, variable))) continue;
        firsts[tables->count] = variable;
        TRY(names_add(group->catalog->env, tables, variable->path));
    }
    return true;
}

bool netcdf_find_tables(Hdf5Catalog *catalog, const char *path, bool takes_any, Names *tables,
                        bool *is_netcdf) {
    VariableGroup group;
    *tables = (Names){};
    TRY(variables_read(catalog, path, &group));
    *is_netcdf = group.is_netcdf;
    if (group.is_netcdf) TRY(add_tables(&group, true, tables));
    if (group.is_netcdf && !tables->count && takes_any) TRY(add_tables(&group, false, tables));
    return true;
}

/* ---- One table ---- */

static bool measure_cells(const VariableGroup *group, const Variable *shape, Box *cells) {
    *cells = (Box){.rank = shape->rank};
    uint64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        cells->count[axis] = group->dimensions[shape->dimensions[axis]].length;
        if (ckd_mul(&count, count, cells->count[axis]) || count > MAX_CELLS)
            return env_fail(group->catalog->env, "%s: %s has more than the limit of 2^44 cells",
                            group->catalog->file_name, shape->path);
    }
    return true;
}

/* Where variables differ in their chunks, the smaller ones may straddle tiles. */
static Box largest_chunk(const VariableGroup *group, const Variable *shape, const Box *cells) {
    Box chunk = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        hsize_t size = 1;
        for (size_t i = 0; i < group->variable_count; i++)
            if (same_dimensions(&group->variables[i], shape))
                size = max_size(size, group->variables[i].chunk[axis]);
        chunk.count[axis] = min_size(size, cells->count[axis]);
    }
    return chunk;
}

static bool add_variable(const VariableGroup *group, const Variable *variable, const char *name,
                         GridPlace place) {
    Hdf5Catalog *catalog = group->catalog;
    Hdf5Field *field = catalog_add_field(catalog, name, variable->path);
    TRY(field);
    field->place = place;
    field->is_joined = variable->string_length > 0;
    field->elements = variable->string_length;
    const Variable *bounded = bounded_by(group, variable);
    size_t mark = handles_mark(catalog->handles);
    Object dataset, parent;
    bool is_usable =
        catalog_inspect(catalog, variable->path, &dataset) && catalog_describe(catalog, field, dataset);
    if (is_usable && bounded && !field->time.type) { /* bounds need not repeat their coordinate's units */
        is_usable = catalog_inspect(catalog, bounded->path, &parent);
        if (is_usable) catalog_read_time_units(catalog, field, parent.id);
    }
    handles_release(catalog->handles, mark);
    return is_usable || catalog_set_aside(catalog, &field->problem);
}

static bool add_dimension(const VariableGroup *group, const Variable *shape, int axis) {
    const Dimension *dimension = &group->dimensions[shape->dimensions[axis]];
    const char *name = path_name(dimension->path);
    GridPlace place = {.is_in_grid = true, .is_spread = true, .rank = 1, .axes = {(uint8_t)axis}};
    if (dimension->has_coordinates)
        return add_variable(
            group,
            &(Variable){.name = name, .path = dimension->path, .string_length = dimension->string_length},
            name, place);
    Hdf5Field *field = catalog_add_field(group->catalog, name, nullptr);
    TRY(field);
    field->place = place;
    field->storage = STORED_SIGNED;
    field->size = sizeof(int64_t);
    return true;
}

static bool add_columns(const VariableGroup *group, const Variable *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        TRY(add_dimension(group, shape, axis));
    for (size_t i = 0; i < group->variable_count; i++) {
        const Variable *variable = &group->variables[i];
        GridPlace place;
        if (variable->is_dimension || !place_axes(variable, shape, &place)) continue;
        place.is_spread = !same_dimensions(variable, shape);
        if (variable->rank == shape->rank || is_coordinate(group, variable, shape))
            TRY(add_variable(group, variable, variable->name, place));
    }
    return true;
}

static bool list_grid(const VariableGroup *group, const Variable *shape) {
    Hdf5Catalog *catalog = group->catalog;
    Box cells;
    TRY(measure_cells(group, shape, &cells) && add_columns(group, shape));
    Box chunk = largest_chunk(group, shape, &cells);
    catalog->grid = grid_of(&cells, &chunk);
    catalog->chunk_rows = box_cells(&chunk) > 1 ? box_cells(&catalog->grid.tile) : 1;
    uint64_t units = grid_units(&catalog->grid);
    for (size_t i = 0; i < catalog->width; i++)
        catalog->fields[i].length = units;
    return true;
}

bool netcdf_list_table(Hdf5Catalog *catalog, bool *is_netcdf) {
    VariableGroup group;
    const char *parent = catalog_parent(catalog, catalog->table);
    TRY(parent && variables_read(catalog, parent, &group));
    const Variable *named = nullptr; /* a variable may have the name of a dimension that is none */
    for (size_t i = 0; group.is_netcdf && i < group.variable_count; i++) {
        const Variable *variable = &group.variables[i];
        bool is_named =
            !strcmp(variable->path, catalog->table) || !strcmp(variable->name, path_name(catalog->table));
        if (is_named && (!named || named->is_placeholder)) named = variable;
    }
    *is_netcdf = named && named->rank;
    return !*is_netcdf || list_grid(&group, named);
}
