#include "io/hdf5/pandas.h"

#include "io/files/path.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/columns.h"
#include "io/hdf5/pickle.h"
#include "io/hdf5/plain_table.h"

#define HOW_TO_WRITE                                                                                         \
    "Write it with frame.to_hdf(PATH, key='df', format='table', data_columns=True), or with "                \
    "frame.to_parquet(PATH)."

typedef struct {
    Hdf5Catalog *catalog;
    const char *path;
    hid_t store, table;
} FrameStore;

bool is_pandas_store(hid_t group) {
    return has_attribute(group, "pandas_type");
}

static bool refuse(const FrameStore *store, const char *layout) {
    Env *env = store->catalog->env;
    env_record(env, MPJOIN_FAILED, "%s:%s is a pandas store %s, which mpjoin does not read",
               store->catalog->file_name, store->path, layout);
    env_hint(env, HOW_TO_WRITE);
    return false;
}

/* A member's attribute, such as city_dtype. */
static const char *property(const FrameStore *store, hid_t table, const char *member, const char *suffix) {
    const char *name = catalog_print(store->catalog, "%s_%s", member, suffix);
    return name ? attribute_text(store->catalog, table, name) : "";
}

static Names pickled(const FrameStore *store, const char *attribute) {
    return pickle_items(store->catalog, attribute_text(store->catalog, store->store, attribute));
}

/* The categories are a stored series of their own. */
static bool add_categories(const FrameStore *store, Hdf5Field *field) {
    Hdf5Catalog *catalog = store->catalog;
    const char *path = catalog_print(catalog, "%s/meta/%s/meta/table", store->path, field->member_name);
    Object series;
    TRY(path);
    if (H5Lexists(catalog->file, path, catalog->opener->uncached) <= 0)
        return catalog_unusable(catalog, field, "categorical, and has no categories");
    TRY(catalog_inspect(catalog, path, &series));
    int member = series.is_compound ? H5Tget_member_index(series.type, "values") : -1;
    if (member < 0) return catalog_damaged(catalog);
    TRY(field->labels = catalog_new_part(catalog, field, path));
    field->labels->member = member;
    field->labels->member_name = "values";
    TRY(catalog_describe(catalog, field->labels, series));
    field->labels->time = time_scale_of_numpy(property(store, series.id, "values", "dtype"));
    return field_is_integer(field) || catalog_damaged(catalog);
}

static bool interpret_column(const FrameStore *store, Hdf5Field *field) {
    if (!strcmp(property(store, store->table, field->member_name, "meta"), "category"))
        return add_categories(store, field);
    const char *type = property(store, store->table, field->member_name, "dtype");
    if (field_is_integer(field)) field->time = time_scale_of_numpy(type);
    if (!field_is_number(field))
        field->missing_text = attribute_text(store->catalog, store->store, "nan_rep");
    return true;
}

/* The store's `info` has the index's name and, for periods, their frequency. */
static bool interpret_index(const FrameStore *store, Hdf5Field *field) {
    Hdf5Catalog *catalog = store->catalog;
    const char *kind = property(store, store->table, field->member_name, "kind");
    Names info = pickled(store, "info");
    for (size_t i = 0; i + 1 < info.count; i++)
        if (!strcmp(info.items[i], "index_name") && *info.items[i + 1])
            field->name = (char *)info.items[i + 1];
    if (field->problem.message) {
        if (strcmp(kind, "date") != 0) return true;
        env_record(catalog->env, MPJOIN_FAILED,
                   "%s: the column \"%s\" is a pandas index of date objects, which mpjoin does not read",
                   catalog->path, field->name);
        env_hint(catalog->env, "Convert it with pandas.to_datetime(), or use only the other columns.");
        return false;
    }
    if (field_is_integer(field)) field->time = time_scale_of_numpy(kind);
    if (!field_is_number(field)) field->missing_text = "nan"; /* whatever nan_rep is */
    if (!strcmp(kind, "integer") && strstr(attribute_text(catalog, store->store, "info"), ".offsets\n")) {
        env_record(catalog->env, MPJOIN_FAILED,
                   "%s: the column \"%s\" is a pandas index of periods, which mpjoin does not read",
                   catalog->path, field->name);
        env_hint(catalog->env, "Write frame.to_timestamp() instead, or use only the other columns.");
        return false;
    }
    return true;
}

/* Columns that are not data columns share a member for each type, such as values_block_0. */
static bool name_blocks(const FrameStore *store) {
    Hdf5Catalog *catalog = store->catalog;
    Names names = {};
    for (Hdf5Field *field = catalog->fields; field < catalog->fields + catalog->width; field++) {
        if (!starts_with(field->member_name, "values_block_")) continue;
        if (!field->element)
            names = pickle_items(catalog, property(store, store->table, field->member_name, "kind"));
        if (names.count != max_size(1, field->elements) || !*names.items[field->element])
            return refuse(store, "whose columns are not named by strings");
        field->name = (char *)names.items[field->element];
    }
    return true;
}

static bool interpret_fields(const FrameStore *store) {
    Hdf5Catalog *catalog = store->catalog;
    for (size_t i = 0; i < catalog->width; i++) {
        Hdf5Field *field = &catalog->fields[i];
        size_t mark = handles_mark(catalog->handles);
        bool is_usable =
            i ? field->problem.message || interpret_column(store, field) : interpret_index(store, field);
        handles_release(catalog->handles, mark);
        if (!is_usable) TRY(catalog_set_aside(catalog, &field->problem));
        catalog->is_packed |= field->labels || field->time.type || field->missing_text;
    }
    return true;
}

/* The levels of a MultiIndex are columns, and the first member then only numbers the rows. */
static void arrange(const FrameStore *store, const char *table_type) {
    Hdf5Catalog *catalog = store->catalog;
    Names order = pickled(store, "non_index_axes"); /* the number of an axis, and then the columns */
    if (order.count) catalog_arrange(catalog, 1, (Names){.items = order.items + 1, .count = order.count - 1});
    for (size_t i = 1; i < catalog->width; i++) /* as reset_index() does */
        if (!strcmp(catalog->fields[0].name, "index") && !strcmp(catalog->fields[i].name, "index"))
            catalog->fields[0].name = (char *)"level_0";
    if (strstr(table_type, "multi") && catalog->width > 1)
        memmove(catalog->fields, catalog->fields + 1, --catalog->width * sizeof(Hdf5Field));
}

bool pandas_list_table(Hdf5Catalog *catalog, const char *path, hid_t group) {
    FrameStore store = {.catalog = catalog, .path = path, .store = group};
    const char *table_type = attribute_text(catalog, group, "table_type");
    if (!path_ends_with(attribute_text(catalog, group, "pandas_type"), "_table"))
        return refuse(&store, "in the format \"fixed\"");
    Object table;
    TRY(catalog->table = catalog_join(catalog, path, "table"));
    TRY(catalog_inspect(catalog, catalog->table, &table));
    if (!table.is_compound || table.dimensions != 1) return catalog_damaged(catalog);
    store.table = table.id;
    TRY(catalog_list_compound(catalog, table) && name_blocks(&store) && interpret_fields(&store));
    arrange(&store, table_type);
    return true;
}
