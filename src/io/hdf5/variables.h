/* The variables and dimensions of a NetCDF-4 group.
 *
 * A dimension is one of HDF5's dimension scales. It is also a variable, with the coordinates along it, unless
 * its NAME says otherwise. Any other variable refers to its dimensions in DIMENSION_LIST.
 */
#pragma once

#include "io/hdf5/catalog.h"

typedef struct {
    hobj_ref_t reference;
    const char *path;
    int64_t id;      /* netCDF's own number for it, or -1 */
    uint64_t length; /* of an unlimited one: the most that any variable has */
    bool has_coordinates;
    size_t string_length; /* if those are strings of characters */
    bool holds_values;    /* it is more than the length of some strings */
} Dimension;

typedef struct {
    const char *name, *path;
    int rank; /* not counting the dimension of its characters */
    size_t dimensions[MAX_AXES + 1];
    hsize_t chunk[MAX_AXES + 1]; /* zeros if it has no chunks */
    bool is_dimension;           /* the coordinates of its only dimension */
    bool is_placeholder;         /* a dimension that is no variable */
    bool has_characters;         /* its values are single ones */
    size_t string_length;        /* if those make strings along a last dimension */
    const char *coordinates;     /* the names of the variables that say where its cells are */
    const char *bounds;          /* the name of the one with the edges of its cells */
} Variable;

typedef struct {
    Hdf5Catalog *catalog;
    const char *path;
    bool is_netcdf;
    Variable *variables;
    size_t variable_count;
    Dimension *dimensions; /* also those of other groups that its variables use */
    size_t dimension_count;
} VariableGroup;

/* Whether the dataset is a dimension or has some. */
bool is_variable(Hdf5Catalog *catalog, hid_t dataset);

/* The result lives until the catalog's next file. */
bool variables_read(Hdf5Catalog *catalog, const char *path, VariableGroup *group);
