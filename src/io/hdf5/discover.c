/* Searches a file for its tables: compound datasets, and groups that hold plain one-dimensional ones. */
#include <string.h>

#include "base/names.h"
#include "io/hdf5/catalog.h"

enum { TABLES_LISTED = 20, MAX_LINK_DEPTH = 8 };

typedef struct {
    Catalog *catalog;
    const char *root;
    const char *tables[TABLES_LISTED];
    size_t count;
    bool has_more;
    unsigned depth;          /* of external links to groups, above `root` */
    const char *last_resort; /* the first group with a broken external link */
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

static bool note_object(Search *search, char *path, bool is_external) {
    Catalog *catalog = search->catalog;
    size_t mark = handles_mark(catalog->handles);
    Object object;
    bool is_open = catalog_inspect(catalog, path, &object);
    handles_release(catalog->handles, mark);
    if (!is_open) return note_unopened(search, path, is_external);
    if (object.is_group && is_external) return search_linked_group(search, path);
    if (object.dimensions == 1) note_table(search, object.is_compound ? path : cut_to_parent(path));
    return true;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    Search *search = context;
    char *path = catalog_join(search->catalog, search->root, name);
    if (!path) return -1;
    /* A soft link leads to what is found anyway, and PyTables keeps its indexes under _i_. */
    if (link->type == H5L_TYPE_SOFT || strstr(path, "/_i_")) return 0;
    return note_object(search, path, link->type != H5L_TYPE_HARD) ? search->has_more : -1;
}

static bool search_below(Search *search, const char *root) {
    Catalog *catalog = search->catalog;
    const char *outer = search->root;
    search->root = root;
    herr_t status = H5Lvisit_by_name(catalog->file, root, H5_INDEX_NAME, H5_ITER_INC, visit, search,
                                     catalog->opener->uncached);
    search->root = outer;
    if (status < 0 && !env_failed(catalog->env)) return catalog_damaged(catalog);
    return status >= 0;
}

static bool list_tables(const Search *search) {
    const Catalog *catalog = search->catalog;
    Buffer list = {};
    for (size_t i = 0; i < search->count; i++)
        TRY(buffer_print(catalog->env, &list, "%s%s", i ? ", " : "", search->tables[i]));
    return env_refuse(catalog->env, "%s holds several tables: %s%s (name one, as in %s:%s)", catalog->path,
                      list.data, search->has_more ? ", ..." : "", catalog->file_name, search->tables[0]);
}

bool catalog_discover(Catalog *catalog, const char *root) {
    Search search = {.catalog = catalog};
    TRY(search_below(&search, root));
    if (!search.count && search.last_resort) note_table(&search, search.last_resort);
    if (!search.count)
        return env_fail(catalog->env, "%s holds no table: it has no one-dimensional dataset", catalog->path);
    catalog->table = search.tables[0];
    if (search.count == 1) return true;
    return list_tables(&search);
}
