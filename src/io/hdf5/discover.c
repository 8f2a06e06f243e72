/* Searches a file for its tables: compound datasets, and groups that hold plain one-dimensional ones. */
#include <string.h>

#include "base/names.h"
#include "io/hdf5/catalog.h"

enum { TABLES_LISTED = 20 };

typedef struct {
    Catalog *catalog;
    const char *root;
    const char *tables[TABLES_LISTED];
    size_t count;
    bool has_more;
} Search;

static void note_table(Search *search, const char *path) {
    for (size_t i = 0; i < search->count; i++)
        if (!strcmp(search->tables[i], path)) return;
    if (search->count < TABLES_LISTED)
        search->tables[search->count++] = path;
    else
        search->has_more = true;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    Search *search = context;
    Catalog *catalog = search->catalog;
    char *path = catalog_join(catalog, search->root, name);
    if (!path) return -1;
    if (link->type != H5L_TYPE_HARD || strstr(path, "/_i_")) return 0; /* PyTables keeps its indexes there */
    size_t mark = handles_mark(catalog->handles);
    Object object = catalog_inspect(catalog, path);
    handles_release(catalog->handles, mark);
    if (object.id < 0 || env_failed(catalog->env)) return -1;
    if (object.dimensions != 1) return 0;
    if (!object.is_compound) {
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
    }
    note_table(search, path);
    return search->has_more;
}

static bool list_tables(const Search *search) {
    const Catalog *catalog = search->catalog;
    Buffer list = {0};
    for (size_t i = 0; i < search->count; i++)
        TRY(buffer_print(catalog->env, &list, "%s%s", i ? ", " : "", search->tables[i]));
    return env_refuse(catalog->env, "%s holds several tables: %s%s (name one, as in %s:%s)", catalog->path,
                      list.data, search->has_more ? ", ..." : "", catalog->file_name, search->tables[0]);
}

bool catalog_discover(Catalog *catalog, const char *root) {
    Search search = {.catalog = catalog, .root = root};
    if (H5Lvisit_by_name(catalog->file, root, H5_INDEX_NAME, H5_ITER_INC, visit, &search, H5P_DEFAULT) < 0)
        return catalog_damaged(catalog);
    if (!search.count)
        return env_fail(catalog->env, "%s holds no table: it has no one-dimensional dataset", catalog->path);
    catalog->table = search.tables[0];
    return search.count == 1 || list_tables(&search);
}
