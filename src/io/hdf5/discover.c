/* Searches a file for its tables: compound datasets, groups that hold plain one-dimensional ones, and what
 * the libraries of netcdf.h, pandas.h and group_columns.h write. */
#include <string.h>

#include "base/names.h"
#include "io/hdf5/group_columns.h"
#include "io/hdf5/netcdf.h"
#include "io/hdf5/pandas.h"
#include "io/hdf5/variables.h"

enum { TABLES_LISTED = 20, MAX_LINK_DEPTH = 8 };

typedef struct {
    Hdf5Catalog *catalog;
    const char *root;
    const char *tables[TABLES_LISTED];
    size_t count;
    bool has_more;
    unsigned depth;          /* of external links to groups, above `root` */
    const char *last_resort; /* the first group with a broken external link */
    bool takes_any;          /* matrices and coordinates make tables too, as there are no others */
    const char *explained;   /* the last group whose contents are no tables of their own */
    const char *examined;    /* the last group that was tried as one of NetCDF */
    bool is_netcdf;          /* and whether it is */
} Search;

static void note_table(Search *search, const char *path) {
    for (size_t i = 0; i < search->count; i++)
        if (!strcmp(search->tables[i], path)) return;
    if (search->count < TABLES_LISTED)
        search->tables[search->count++] = path;
    else
        search->has_more = true;
}

static const char *cut_to_parent(char *path) {
    char *slash = strrchr(path, '/');
    slash[slash == path] = '\0';
    return path;
}

static bool search_below(Search *search, const char *root);

/* HDF5's own traversal does not follow links. */
static bool search_linked_group(Search *search, const char *path) {
    if (search->depth == MAX_LINK_DEPTH) return true;
    search->depth++;
    TRY(search_below(search, path));
    search->depth--;
    return true;
}

/* What cannot be opened may be a column. Its error waits for a job that uses it. */
static bool note_unopened(Search *search, char *path, bool is_external) {
    Problem problem;
    TRY(catalog_set_aside(search->catalog, &problem));
    if (!is_external)
        note_table(search, cut_to_parent(path));
    else if (!search->last_resort)
        search->last_resort = cut_to_parent(path);
    return true;
}

static bool is_below(const char *path, const char *group) {
    return group && starts_with(path, group) && path[strlen(group)] == '/';
}

static void note_group(Search *search, char *path, hid_t group) {
    if (is_pandas_store(group)) {
        if (is_below(path, search->explained) && strstr(path, "/meta/")) return; /* a column's categories */
        note_table(search, search->explained = path);
    } else if (!is_below(path, search->explained) && is_group_column(search->catalog, path, group)) {
        search->explained = catalog_copy(search->catalog, path, strlen(path));
        note_table(search, is_sparse_matrix(search->catalog, group) ? path : cut_to_parent(path));
    }
}

static bool note_grids(Search *search, const char *variable) {
    const char *group = catalog_parent(search->catalog, variable);
    TRY(group);
    if (search->examined && !strcmp(search->examined, group)) return true;
    search->examined = group;
    Names tables;
    TRY(netcdf_find_tables(search->catalog, group, search->takes_any, &tables, &search->is_netcdf));
    for (size_t i = 0; i < tables.count; i++)
        note_table(search, tables.items[i]);
    return true;
}

static bool note_dataset(Search *search, char *path, Object dataset) {
    if (is_variable(search->catalog, dataset.id)) {
        TRY(note_grids(search, path));
        if (search->is_netcdf) return true;
    }
    if (dataset.dimensions == 1) note_table(search, dataset.is_compound ? path : cut_to_parent(path));
    if (dataset.dimensions == 2 && search->takes_any) note_table(search, cut_to_parent(path));
    return true;
}

static bool note_object(Search *search, char *path, bool is_external) {
    Hdf5Catalog *catalog = search->catalog;
    Object object;
    if (!catalog_inspect(catalog, path, &object)) return note_unopened(search, path, is_external);
    if (object.is_group && is_external) return search_linked_group(search, path);
    if (object.is_group) note_group(search, path, object.id);
    if (object.is_dataset && !is_below(path, search->explained)) return note_dataset(search, path, object);
    return !env_failed(catalog->env);
}

/* PyTables keeps its indexes under _i_, and MATLAB the contents of cells and objects under #. */
static bool is_internal(const char *path) {
    return strstr(path, "/_i_") || starts_with(path, "/#") || strstr(path, "/" OLD_CATEGORIES_GROUP "/");
}

static herr_t visit(hid_t, const char *name, const H5L_info_t *link, void *context) {
    Search *search = context;
    char *path = catalog_join(search->catalog, search->root, name);
    if (!path) return -1;
    if (link->type == H5L_TYPE_SOFT || is_internal(path)) return 0; /* such a link's target is found anyway */
    size_t mark = handles_mark(search->catalog->handles);
    bool is_noted = note_object(search, path, link->type != H5L_TYPE_HARD);
    handles_release(search->catalog->handles, mark);
    return is_noted ? search->has_more : -1;
}

static bool search_below(Search *search, const char *root) {
    Hdf5Catalog *catalog = search->catalog;
    const char *outer = search->root;
    search->root = root;
    herr_t status = H5Lvisit_by_name(catalog->file, root, H5_INDEX_NAME, H5_ITER_INC, visit, search,
                                     catalog->opener->uncached);
    search->root = outer;
    if (status < 0 && !env_failed(catalog->env)) return catalog_damaged(catalog);
    return status >= 0;
}

static bool list_tables(const Search *search) {
    const Hdf5Catalog *catalog = search->catalog;
    Buffer list = {};
    for (size_t i = 0; i < search->count; i++)
        TRY(buffer_print(catalog->env, &list, "%s%s", i ? ", " : "", search->tables[i]));
    return env_refuse(catalog->env, "%s holds several tables: %s%s (name one, as in %s:%s)", catalog->path,
                      list.data, search->has_more ? ", ..." : "", catalog->file_name, search->tables[0]);
}

bool catalog_discover(Hdf5Catalog *catalog, const char *root) {
    Search search = {.catalog = catalog};
    TRY(search_below(&search, root));
    if (!search.count && search.last_resort) note_table(&search, search.last_resort);
    if (!search.count) {
        search = (Search){.catalog = catalog, .takes_any = true};
        TRY(search_below(&search, root));
    }
    if (!search.count)
        return env_fail(catalog->env, "%s holds no table: it has no dataset of one or two dimensions",
                        catalog->path);
    catalog->table = search.tables[0];
    if (search.count == 1) return true;
    return list_tables(&search);
}
