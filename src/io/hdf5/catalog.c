/* Opens an HDF5 table and lists its columns. */
#include "io/hdf5/catalog.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/hdf5/layout.h"
#include "io/listing.h"

static char *copy_text(Catalog *catalog, const char *text, size_t size) {
    char *copy = arena_alloc(catalog->env, &catalog->arena, size + 1);
    if (copy) *(char *)mempcpy(copy, text, size) = '\0';
    return copy;
}

char *catalog_join(Catalog *catalog, const char *group, const char *name) {
    size_t size = strlen(group) + strlen(name) + 2;
    char *path = arena_alloc(catalog->env, &catalog->arena, size);
    if (path) snprintf(path, size, "%s/%s", strcmp(group, "/") ? group : "", name);
    return path;
}

bool catalog_damaged(const Catalog *catalog) {
    env_record(catalog->env, MPJOIN_FAILED, "%s: the HDF5 file is damaged or cut short", catalog->file_name);
    env_hint(catalog->env, "Or it has a broken link, or a newer format than HDF5 %d.%d reads.", H5_VERS_MAJOR,
             H5_VERS_MINOR);
    return false;
}

Object catalog_inspect(Catalog *catalog, const char *path) {
    Object object = {.id = hold(catalog->handles, H5Oopen(catalog->file, path, H5P_DEFAULT))};
    if (object.id < 0) return object;
    object.is_group = H5Iget_type(object.id) == H5I_GROUP;
    object.is_dataset = H5Iget_type(object.id) == H5I_DATASET;
    if (!object.is_dataset) return object;
    object.type = hold(catalog->handles, H5Dget_type(object.id));
    object.is_compound = H5Tget_class(object.type) == H5T_COMPOUND;
    hsize_t extents[H5S_MAX_RANK] = {0};
    object.dimensions =
        H5Sget_simple_extent_dims(hold(catalog->handles, H5Dget_space(object.id)), extents, NULL);
    object.length = extents[0];
    if (object.type < 0 || object.dimensions < 0) object.id = H5I_INVALID_HID;
    return object;
}

static void note_chunks(Catalog *catalog, hid_t dataset) {
    hid_t creation = hold(catalog->handles, H5Dget_create_plist(dataset));
    hsize_t rows;
    if (H5Pget_nfilters(creation) > 0 && H5Pget_chunk(creation, 1, &rows) == 1)
        catalog->chunk_rows = max_size(catalog->chunk_rows, rows);
}

static Field *add_field(Catalog *catalog, const char *name, const char *path) {
    Field field = {.name = copy_text(catalog, name, strlen(name)), .path = path, .member = -1};
    if (!field.name || !buffer_append(catalog->env, &catalog->field_list, &field, sizeof field)) return NULL;
    catalog->fields = (Field *)catalog->field_list.data;
    if (catalog->width < MAX_COLUMNS) return &catalog->fields[catalog->width++];
    env_record(catalog->env, MPJOIN_FAILED, "%s: more than the limit of 4,096 columns", catalog->path);
    return NULL;
}

/* ---- One dataset ---- */

static bool list_member(Catalog *catalog, hid_t compound, unsigned member) {
    char *name = H5Tget_member_name(compound, member);
    if (!name) return catalog_damaged(catalog);
    Field *field = add_field(catalog, name, catalog->table);
    H5free_memory(name);
    TRY(field);
    field->member = (int)member;
    hid_t type = hold(catalog->handles, H5Tget_member_type(compound, member));
    field_classify(field, type);
    return H5Tget_member_offset(compound, member) + H5Tget_size(type) <= H5Tget_size(compound) ||
           catalog_damaged(catalog);
}

static bool list_dataset(Catalog *catalog, Object dataset) {
    if (dataset.dimensions != 1)
        return env_fail(catalog->env, "%s is no table: it has %d dimensions, not one", catalog->path,
                        dataset.dimensions);
    catalog->rows = dataset.length;
    catalog->is_compound = dataset.is_compound;
    note_chunks(catalog, dataset.id);
    if (dataset.is_compound) {
        int members = H5Tget_nmembers(dataset.type);
        for (int i = 0; i < members; i++)
            TRY(list_member(catalog, dataset.type, (unsigned)i));
        return members > 0 || catalog_damaged(catalog);
    }
    Field *field = add_field(catalog, strrchr(catalog->table, '/') + 1, catalog->table);
    TRY(field);
    field_classify(field, dataset.type);
    return true;
}

/* ---- A group ---- */

typedef struct {
    Catalog *catalog;
    bool is_ours;
    const char *measure; /* the column that set the number of rows */
    Buffer lengths;      /* by field */
} Listing;

static bool check_length(Listing *listing, const Field *field, uint64_t length) {
    Catalog *catalog = listing->catalog;
    if (!listing->measure) {
        listing->measure = field->path;
        catalog->rows = length;
    }
    if (length == catalog->rows) return true;
    env_record(catalog->env, MPJOIN_FAILED,
               "%s: the columns differ in length: %s has %" PRIu64 " rows, and %s has %" PRIu64,
               catalog->path, listing->measure, catalog->rows, field->path, length);
    env_hint(catalog->env, "To read one dataset alone, name it: %s:%s", catalog->file_name, field->path);
    return false;
}

static bool open_ragged(Listing *listing, Field *field) {
    const char *path = catalog_join(listing->catalog, field->path, RAGGED_OFFSETS);
    TRY(path);
    Object offsets = catalog_inspect(listing->catalog, path);
    if (offsets.dimensions != 1 || !offsets.length) return catalog_damaged(listing->catalog);
    field->storage = STORED_RAGGED;
    field->size = sizeof(int64_t);
    return check_length(listing, field, offsets.length - 1);
}

/* The group above `path` exists. If it cannot be searched, the Env fails. */
static bool has_link(const Catalog *catalog, const char *path) {
    htri_t exists = path ? H5Lexists(catalog->file, path, H5P_DEFAULT) : 0;
    return exists > 0 || (exists < 0 && catalog_damaged(catalog));
}

/* Where a column has its text under exact/, that is read in its place. */
static bool prefer_exact(Catalog *catalog, Field *field, const char *link, Object *object) {
    const char *group = catalog_join(catalog, catalog->table, EXACT_GROUP);
    const char *path = has_link(catalog, group) ? catalog_join(catalog, group, link) : NULL;
    if (!has_link(catalog, path)) return !env_failed(catalog->env);
    field->path = path;
    field->is_exact = true;
    *object = catalog_inspect(catalog, path);
    return object->id >= 0 || catalog_damaged(catalog);
}

static bool list_link(Listing *listing, const char *link) {
    Catalog *catalog = listing->catalog;
    const char *path = catalog_join(catalog, catalog->table, link);
    TRY(path);
    Object object = catalog_inspect(catalog, path);
    bool is_ragged = listing->is_ours && object.is_group && strcmp(link, EXACT_GROUP) != 0 &&
                     has_link(catalog, catalog_join(catalog, path, RAGGED_OFFSETS));
    if (object.id >= 0 && !object.dimensions && !is_ragged) return !env_failed(catalog->env);
    Field *field = add_field(catalog, link, path);
    TRY(field);
    uint64_t length = object.id < 0 ? UINT64_MAX : object.length;
    TRY(buffer_append(catalog->env, &listing->lengths, &length, sizeof length));
    if (listing->is_ours) {
        layout_unescape(field->name);
        if (object.dimensions == 1) TRY(check_length(listing, field, object.length));
        TRY(prefer_exact(catalog, field, link, &object));
    }
    if (object.is_group) return open_ragged(listing, field);
    field->obstacle = object.id < 0        ? "damaged, or a broken link"
                      : object.is_compound ? "a compound"
                                           : "an array";
    if (object.id < 0 || object.dimensions != 1 || object.is_compound) return !env_failed(catalog->env);
    field_classify(field, object.type);
    note_chunks(catalog, object.id);
    ((uint64_t *)listing->lengths.data)[catalog->width - 1] = UINT64_MAX;
    return check_length(listing, field, object.length);
}

static herr_t visit_link(hid_t group, const char *link, const H5L_info_t *info, void *context) {
    (void)group;
    (void)info;
    Listing *listing = context;
    size_t mark = handles_mark(listing->catalog->handles);
    bool listed = list_link(listing, link);
    handles_release(listing->catalog->handles, mark);
    return listed ? 0 : -1;
}

/* An array or a compound counts as a column, though an unusable one, only if it is as long as the others. */
static void drop_strangers(Listing *listing) {
    Catalog *catalog = listing->catalog;
    const uint64_t *lengths = (const uint64_t *)listing->lengths.data;
    size_t kept = 0;
    for (size_t i = 0; listing->measure && i < catalog->width; i++)
        if (catalog->fields[i].storage == STORED_RAGGED || lengths[i] == UINT64_MAX ||
            lengths[i] == catalog->rows)
            catalog->fields[kept++] = catalog->fields[i];
    catalog->width = kept;
}

static int by_position(const void *a, const void *b) {
    size_t left = name_position(((const Field *)a)->name), right = name_position(((const Field *)b)->name);
    return (left > right) - (left < right);
}

/* In name order c10 would come before c2. */
static void sort_if_numbered(Catalog *catalog) {
    for (size_t i = 0; i < catalog->width; i++)
        if (!name_position(catalog->fields[i].name)) return;
    if (catalog->width) qsort(catalog->fields, catalog->width, sizeof(Field), by_position);
}

static bool check_version(Catalog *catalog, hid_t group) {
    hid_t attribute = hold(catalog->handles, H5Aopen(group, VERSION_ATTRIBUTE, H5P_DEFAULT));
    int64_t version;
    if (H5Sget_simple_extent_npoints(hold(catalog->handles, H5Aget_space(attribute))) != 1 ||
        H5Aread(attribute, H5T_NATIVE_INT64, &version) < 0)
        return catalog_damaged(catalog);
    return version == LAYOUT_VERSION ||
           env_fail(catalog->env, "%s has format version %" PRId64 ", and this mpjoin reads version %d",
                    catalog->path, version, LAYOUT_VERSION);
}

static bool is_ours(hid_t group) {
    return H5Aexists(group, VERSION_ATTRIBUTE) != 0; /* check_version() reports a failure */
}

static bool list_group(Catalog *catalog, hid_t group) {
    Listing listing = {.catalog = catalog, .is_ours = is_ours(group)};
    if (listing.is_ours) TRY(check_version(catalog, group));
    unsigned order = 0;
    H5Pget_link_creation_order(hold(catalog->handles, H5Gget_create_plist(group)), &order);
    H5_index_t index = order & H5P_CRT_ORDER_TRACKED ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME;
    if (H5Literate(group, index, H5_ITER_INC, NULL, visit_link, &listing) < 0)
        return catalog_damaged(catalog);
    drop_strangers(&listing);
    buffer_free(catalog->env, &listing.lengths);
    if (index == H5_INDEX_NAME) sort_if_numbered(catalog);
    catalog->field_list.size = catalog->width * sizeof(Field);
    return true;
}

/* ---- The file ---- */

static bool open_file(Catalog *catalog) {
    hid_t access_list = hold(catalog->handles, H5Pcreate(H5P_FILE_ACCESS));
    /* Many parallel file systems have no locks, and thousands of ranks should not queue for one. */
    if (H5Pset_file_locking(access_list, false, true) >= 0)
        catalog->file = hold(catalog->handles, H5Fopen(catalog->file_name, H5F_ACC_RDONLY, access_list));
    if (catalog->file >= 0) return true;
    if (access(catalog->file_name, R_OK))
        return env_fail(catalog->env, "cannot read %s: %s", catalog->file_name, strerror(errno));
    if (H5Fis_hdf5(catalog->file_name) == 0)
        return env_fail(catalog->env, "%s is not an HDF5 file%s", catalog->file_name,
                        hdf5_file_length(catalog->path) ? "" : ", and one table cannot mix HDF5 and text");
    return env_fail(catalog->env, "%s: the HDF5 file is damaged, cut short or still being written",
                    catalog->file_name);
}

/* Makes "orders/" into "/orders". */
static bool set_table(Catalog *catalog, const char *name) {
    char *table = catalog_join(catalog, "/", name + strspn(name, "/"));
    TRY(table);
    for (size_t size = strlen(table); size > 1 && table[size - 1] == '/'; size--)
        table[size - 1] = '\0';
    catalog->table = table;
    return true;
}

static bool list_table(Catalog *catalog, Object table) {
    if (table.id < 0) return catalog_damaged(catalog);
    return table.is_group ? list_group(catalog, table.id) : list_dataset(catalog, table);
}

bool catalog_open(Catalog *catalog, const char *path) {
    handles_release(catalog->handles, 0);
    heap_forget(catalog->heap);
    arena_reset(catalog->env, &catalog->arena);
    *catalog = (Catalog){catalog->env,
                         catalog->handles,
                         catalog->arena,
                         path,
                         .file = H5I_INVALID_HID,
                         .chunk_rows = 1,
                         .field_list = {catalog->field_list.data, 0, catalog->field_list.capacity},
                         .heap = catalog->heap};
    size_t length = hdf5_file_length(path);
    if (!length) length = strlen(path);
    TRY((catalog->file_name = copy_text(catalog, path, length)) && open_file(catalog));
    bool is_named = path[length] != '\0';
    TRY(set_table(catalog, path + length + is_named));
    Object table = catalog_inspect(catalog, catalog->table);
    if (table.id < 0 && is_named && H5Lexists(catalog->file, catalog->table, H5P_DEFAULT) <= 0)
        return env_refuse(catalog->env, "%s holds nothing named %s", catalog->file_name, catalog->table);
    if (is_named || table.id < 0 || is_ours(table.id)) {
        TRY(list_table(catalog, table));
        if (catalog->width || is_ours(table.id)) return true;
    }
    TRY(catalog_discover(catalog, catalog->table));
    return list_table(catalog, catalog_inspect(catalog, catalog->table));
}

void catalog_close(Catalog *catalog) {
    handles_release(catalog->handles, 0);
    heap_forget(catalog->heap);
    arena_free(catalog->env, &catalog->arena);
    buffer_free(catalog->env, &catalog->field_list);
}
