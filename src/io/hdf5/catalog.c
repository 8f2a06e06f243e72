/* Opens an HDF5 file and its objects. */
#include "io/hdf5/catalog.h"

#include "io/files/path.h"

char *catalog_copy(Hdf5Catalog *catalog, const char *text, size_t size) {
    char *copy = arena_alloc(catalog->env, &catalog->arena, size + 1);
    if (copy) *(char *)mempcpy(copy, text, size) = '\0';
    return copy;
}

char *catalog_print(Hdf5Catalog *catalog, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = env_vprint(catalog->env, format, arguments);
    va_end(arguments);
    char *copy = text ? catalog_copy(catalog, text, strlen(text)) : nullptr;
    env_free(catalog->env, text);
    return copy;
}

char *catalog_join(Hdf5Catalog *catalog, const char *group, const char *name) {
    return catalog_print(catalog, "%s/%s", strcmp(group, "/") ? group : "", name);
}

char *catalog_parent(Hdf5Catalog *catalog, const char *path) {
    return catalog_copy(catalog, path, max_size(1, (size_t)(strrchr(path, '/') - path)));
}

static bool hint_at_version(const Hdf5Catalog *catalog) {
    env_hint(catalog->env, "Or it has a newer format than HDF5 %d.%d reads.", H5_VERS_MAJOR, H5_VERS_MINOR);
    return false;
}

bool catalog_damaged(const Hdf5Catalog *catalog) {
    env_record(catalog->env, MPJOIN_FAILED, "%s: the HDF5 file is damaged or cut short", catalog->file_name);
    return hint_at_version(catalog);
}

bool catalog_set_aside(Hdf5Catalog *catalog, Problem *problem) {
    Error *error = &catalog->env->error;
    TRY(error->status == MPJOIN_FAILED);
    problem->message = catalog_copy(catalog, error->message, strlen(error->message));
    problem->hint = catalog_copy(catalog, error->hint, strlen(error->hint));
    TRY(problem->message && problem->hint);
    *error = (Error){};
    return true;
}

bool catalog_cannot_open(const Hdf5Catalog *catalog, const char *path) {
    if (env_failed(catalog->env)) return false;
    H5L_info_t link;
    if (H5Lget_info(catalog->file, path, &link, catalog->opener->uncached) >= 0 && link.type != H5L_TYPE_HARD)
        return env_fail(catalog->env, "%s: %s is a broken link", catalog->file_name, path);
    env_record(catalog->env, MPJOIN_FAILED, "%s: %s is damaged", catalog->file_name, path);
    return hint_at_version(catalog);
}

bool catalog_inspect(Hdf5Catalog *catalog, const char *path, Object *object) {
    Handles *handles = catalog->handles;
    Opener *opener = catalog->opener;
    *object =
        (Object){.id = hold(handles, opener_open_object(opener, catalog->file, path, opener->uncached))};
    if (object->id < 0) return catalog_cannot_open(catalog, path);
    object->is_group = H5Iget_type(object->id) == H5I_GROUP;
    object->is_dataset = H5Iget_type(object->id) == H5I_DATASET;
    if (!object->is_dataset) return true;
    object->type = hold(handles, H5Dget_type(object->id));
    object->is_compound = H5Tget_class(object->type) == H5T_COMPOUND;
    object->dimensions =
        H5Sget_simple_extent_dims(hold(handles, H5Dget_space(object->id)), object->extents, nullptr);
    object->length = object->extents[0];
    if (object->type < 0 || object->dimensions < 0) return catalog_cannot_open(catalog, path);
    return true;
}

H5_index_t catalog_link_order(Hdf5Catalog *catalog, hid_t group) {
    unsigned order = 0;
    H5Pget_link_creation_order(hold(catalog->handles, H5Gget_create_plist(group)), &order);
    return order & H5P_CRT_ORDER_TRACKED ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME;
}

typedef struct {
    Hdf5Catalog *catalog;
    LinkVisitor *visit;
    void *context;
} Visit;

static herr_t visit_link(hid_t, const char *link, const H5L_info_t *, void *context) {
    const Visit *visit = context;
    size_t mark = handles_mark(visit->catalog->handles);
    bool goes_on = visit->visit(visit->catalog, link, visit->context);
    handles_release(visit->catalog->handles, mark);
    return goes_on ? 0 : -1;
}

bool catalog_visit_links(Hdf5Catalog *catalog, hid_t group, LinkVisitor *visit, void *context) {
    Visit state = {.catalog = catalog, .visit = visit, .context = context};
    if (H5Literate(group, catalog_link_order(catalog, group), H5_ITER_INC, nullptr, visit_link, &state) >= 0)
        return true;
    return env_failed(catalog->env) ? false : catalog_damaged(catalog);
}

/* ---- The file ---- */

/* Makes "orders/" into "/orders". */
static bool set_table(Hdf5Catalog *catalog, const char *name) {
    char *table = catalog_join(catalog, "/", name + strspn(name, "/"));
    TRY(table);
    for (size_t size = strlen(table); size > 1 && table[size - 1] == '/'; size--)
        table[size - 1] = '\0';
    catalog->table = table;
    return true;
}

bool catalog_init(Hdf5Catalog *catalog, Env *env, Buffer *backing) {
    *catalog = (Hdf5Catalog){.env = env, .opener = opener_new(env, backing), .handles = handles_open(env)};
    return catalog->opener && catalog->handles;
}

bool catalog_open_file(Hdf5Catalog *catalog, const char *path) {
    handles_release(catalog->handles, 0);
    heap_forget(catalog->heap);
    arena_reset(catalog->env, &catalog->arena);
    catalog->path = path;
    catalog->is_compound = catalog->is_packed = false;
    catalog->chunk_rows = 1;
    catalog->grid = (Grid){};
    catalog->raw_file = (HeapFile){};
    size_t length = hdf5_file_length(path);
    if (!length) length = strlen(path);
    TRY(catalog->file_name = catalog_copy(catalog, path, length));
    catalog->file = hold(catalog->handles, opener_open_file(catalog->opener, catalog->file_name));
    bool is_named = path[length] != '\0';
    return catalog->file >= 0 && set_table(catalog, path + length + is_named);
}

void catalog_close(Hdf5Catalog *catalog) {
    handles_release(catalog->handles, 0);
    heap_forget(catalog->heap);
    arena_free(catalog->env, &catalog->arena);
    buffer_free(catalog->env, &catalog->field_list);
    buffer_free(catalog->env, &catalog->scratch);
}

void catalog_match(const Hdf5Catalog *catalog, const StoredSchema *schema, size_t file,
                   const Hdf5Field **fields) {
    const char *names[MAX_COLUMNS];
    size_t places[MAX_COLUMNS];
    for (size_t i = 0; i < catalog->width; i++)
        names[i] = catalog->fields[i].name;
    schema_match_names(schema, &(Names){.items = names, .count = catalog->width}, file, places);
    for (size_t i = 0; i < schema->count; i++)
        fields[i] = places[i] == NO_PLACE ? nullptr : &catalog->fields[places[i]];
}

bool catalog_has_link(const Hdf5Catalog *catalog, const char *path) {
    return H5Lexists(catalog->file, path, catalog->opener->uncached) != 0; /* opening it reports a failure */
}
