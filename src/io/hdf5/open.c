/* Finds a file's table, and picks the code that knows its layout. */
#include <inttypes.h>

#include "io/hdf5/group_columns.h"
#include "io/hdf5/layout.h"
#include "io/hdf5/netcdf.h"
#include "io/hdf5/pandas.h"
#include "io/hdf5/plain_table.h"
#include "io/hdf5/variables.h"

static bool check_version(Hdf5Catalog *catalog, hid_t group) {
    hid_t attribute = hold(catalog->handles, H5Aopen(group, VERSION_ATTRIBUTE, H5P_DEFAULT));
    int64_t version;
    if (H5Sget_simple_extent_npoints(hold(catalog->handles, H5Aget_space(attribute))) != 1 ||
        H5Aread(attribute, H5T_NATIVE_INT64, &version) < 0)
        return catalog_damaged(catalog);
    catalog->version = version;
    if (version >= FIRST_LAYOUT_VERSION && version <= LAYOUT_VERSION) return true;
    return env_fail(catalog->env,
                    "%s has format version %" PRId64 ", and this mpjoin reads versions %d to %d",
                    catalog->path, version, FIRST_LAYOUT_VERSION, LAYOUT_VERSION);
}

static bool is_result(hid_t group) {
    return H5Aexists(group, VERSION_ATTRIBUTE) != 0; /* check_version() reports a failure */
}

/* A dataset may be named alone, though its group says what it means. */
static bool list_named_dataset(Hdf5Catalog *catalog, Object dataset) {
    const char *parent = catalog_parent(catalog, catalog->table);
    Object group;
    bool is_netcdf = false;
    TRY(parent && catalog_inspect(catalog, parent, &group));
    if (dataset.is_compound && is_pandas_store(group.id)) return pandas_list_table(catalog, parent, group.id);
    if (is_result(group.id)) TRY(check_version(catalog, group.id));
    if (is_variable(catalog, dataset.id)) TRY(netcdf_list_table(catalog, &is_netcdf));
    return is_netcdf || catalog_list_dataset(catalog, dataset);
}

/* A NetCDF group gets no fields: it may hold several tables, each of which is named by a variable. */
static bool list_table(Hdf5Catalog *catalog, Object table) {
    catalog->width = catalog->field_list.size = 0;
    catalog->version = 0;
    if (!table.is_group) return list_named_dataset(catalog, table);
    if (is_pandas_store(table.id)) return pandas_list_table(catalog, catalog->table, table.id);
    if (is_group_column(catalog, catalog->table, table.id))
        return group_column_list(catalog, catalog->table, table.id);
    Names grids;
    bool is_netcdf;
    TRY(netcdf_find_tables(catalog, catalog->table, true, &grids, &is_netcdf));
    if (is_result(table.id)) TRY(check_version(catalog, table.id));
    return grids.count || catalog_list_group(catalog, table.id);
}

static bool has_plain_column(const Hdf5Catalog *catalog) {
    for (size_t i = 0; i < catalog->width; i++)
        if (!catalog->fields[i].is_nested) return true;
    return false;
}

static bool open_table(Hdf5Catalog *catalog, bool is_named) {
    Object table;
    if (is_named && H5Lexists(catalog->file, catalog->table, catalog->opener->uncached) <= 0)
        return env_refuse(catalog->env, "%s holds nothing named %s", catalog->file_name, catalog->table);
    TRY(catalog_inspect(catalog, catalog->table, &table));
    if (is_named || is_result(table.id)) {
        TRY(list_table(catalog, table));
        if (has_plain_column(catalog) || is_result(table.id)) return true;
    }
    if (table.is_group)
        TRY(catalog_discover(catalog, catalog->table) && catalog_inspect(catalog, catalog->table, &table) &&
            list_table(catalog, table));
    if (catalog->width && !has_plain_column(catalog))
        return problem_raise(catalog->env, catalog->fields[0].problem);
    return true;
}

bool catalog_open(Hdf5Catalog *catalog, const char *path) {
    TRY(catalog_open_file(catalog, path));
    size_t mark = handles_mark(catalog->handles);
    TRY(open_table(catalog, strcmp(path, catalog->file_name) != 0));
    /* While a dataset is open without a cache for its chunks, HDF5 gives it none when it is opened again. */
    handles_release(catalog->handles, mark);
    return !env_failed(catalog->env); /* a damaged attribute is read as an absent one, with an error */
}
