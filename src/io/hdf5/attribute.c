#include "io/hdf5/attribute.h"

#include <assert.h>

typedef struct {
    hid_t id, type;
    size_t count;
} Attribute;

/* Its count is 0 if it is absent or damaged. */
static Attribute open_attribute(Handles *handles, hid_t object, const char *name) {
    if (!has_attribute(object, name)) return (Attribute){};
    hid_t id = hold(handles, H5Aopen(object, name, H5P_DEFAULT)), type = hold(handles, H5Aget_type(id));
    hssize_t count = H5Sget_simple_extent_npoints(hold(handles, H5Aget_space(id)));
    return (Attribute){.id = id, .type = type, .count = count < 0 ? 0 : (size_t)count};
}

/* Values of variable length, whose items have `item_size` bytes. Each gets zeros behind it. HDF5 itself
 * may hang on a damaged heap. */
static bool read_from_heap(Hdf5Catalog *catalog, Attribute attribute, uint32_t item_size,
                           const char **values) {
    Handles *handles = catalog->handles;
    if (!catalog->heap) TRY(catalog->heap = heap_new(catalog->env));
    HeapFile file = heap_file_of(handles, hold(handles, H5Iget_file_id(attribute.id)));
    HeapReference *references =
        arena_alloc(catalog->env, &catalog->arena, attribute.count * sizeof *references);
    bool is_read = references && H5Aread(attribute.id, hold(handles, heap_reference_type()), references) >= 0;
    for (size_t i = 0; is_read && i < attribute.count; i++) {
        uint64_t size = (uint64_t)references[i].size * item_size;
        char *value = size <= min_size(file.end, MAX_ROW_BYTES)
                          ? arena_alloc(catalog->env, &catalog->arena, size + sizeof(hobj_ref_t))
                          : nullptr;
        references[i].size = (uint32_t)size;
        is_read = value && heap_read(catalog->heap, &file, references[i], value);
        if (is_read) memset(value + size, 0, sizeof(hobj_ref_t));
        values[i] = value;
    }
    heap_forget(catalog->heap); /* the file may be one behind a link, which soon closes */
    if (!is_read && !env_failed(catalog->env)) catalog_damaged(catalog);
    return is_read;
}

static bool read_fixed_texts(Hdf5Catalog *catalog, Attribute attribute, const char **texts) {
    size_t size = H5Tget_size(attribute.type);
    TRY(size <= MAX_ROW_BYTES);
    char *stored = arena_alloc(catalog->env, &catalog->arena, attribute.count * size);
    TRY(stored && H5Aread(attribute.id, attribute.type, stored) >= 0);
    for (size_t i = 0; i < attribute.count; i++)
        TRY(texts[i] = catalog_copy(catalog, stored + i * size, size));
    return true;
}

static bool read_texts(Hdf5Catalog *catalog, Attribute attribute, Names *texts) {
    TRY(attribute.count && attribute.count <= MAX_COLUMNS && H5Tget_class(attribute.type) == H5T_STRING);
    texts->count = attribute.count;
    TRY(texts->items =
            (const char **)arena_alloc(catalog->env, &catalog->arena, texts->count * sizeof(char *)));
    if (H5Tis_variable_str(attribute.type) > 0) return read_from_heap(catalog, attribute, 1, texts->items);
    return read_fixed_texts(catalog, attribute, texts->items);
}

Names attribute_texts(Hdf5Catalog *catalog, hid_t object, const char *name) {
    size_t mark = handles_mark(catalog->handles);
    Names texts;
    bool is_read = read_texts(catalog, open_attribute(catalog->handles, object, name), &texts);
    handles_release(catalog->handles, mark);
    return is_read ? texts : (Names){};
}

const char *attribute_text(Hdf5Catalog *catalog, hid_t object, const char *name) {
    Names texts = attribute_texts(catalog, object, name);
    return texts.count ? texts.items[0] : "";
}

bool attribute_references(Hdf5Catalog *catalog, hid_t object, const char *name, hobj_ref_t *firsts,
                          size_t count) {
    const char *lists[MAX_AXES + 1];
    assert(count <= COUNT_OF(lists));
    Attribute attribute = open_attribute(catalog->handles, object, name);
    TRY(attribute.count == count && H5Tget_class(attribute.type) == H5T_VLEN);
    size_t size = H5Tget_size(hold(catalog->handles, H5Tget_super(attribute.type)));
    TRY(size == sizeof *firsts && read_from_heap(catalog, attribute, sizeof *firsts, lists));
    for (size_t i = 0; i < count; i++) {
        memcpy(&firsts[i], lists[i], sizeof *firsts);
        TRY(firsts[i]);
    }
    return true;
}

/* HDF5 converts any number, and nothing else. */
static size_t read_numbers(Hdf5Catalog *catalog, hid_t object, const char *name, hid_t type, void *values,
                           size_t room) {
    size_t mark = handles_mark(catalog->handles);
    Attribute attribute = open_attribute(catalog->handles, object, name);
    bool is_read = attribute.count && attribute.count <= room && H5Aread(attribute.id, type, values) >= 0;
    handles_release(catalog->handles, mark);
    return is_read ? attribute.count : 0;
}

bool attribute_real(Hdf5Catalog *catalog, hid_t object, const char *name, double *value) {
    return read_numbers(catalog, object, name, H5T_NATIVE_DOUBLE, value, 1) == 1;
}

size_t attribute_integers(Hdf5Catalog *catalog, hid_t object, const char *name, int64_t *values,
                          size_t room) {
    return read_numbers(catalog, object, name, H5T_NATIVE_INT64, values, room);
}
