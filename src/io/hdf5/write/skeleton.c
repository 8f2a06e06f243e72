/* Has HDF5 lay out a file in memory, with all of its own records in one block ahead of the rows. */
#include "io/hdf5/write/skeleton.h"

#include <string.h>

#include "io/hdf5/handles.h"
#include "io/hdf5/layout.h"

enum {
    MAX_COMMAND_BYTES = 60000, /* a larger attribute would not stay in the block */
    OBJECT_BYTES = 640,        /* bounds an object's header and its link, the name aside */
    PAGE_BYTES = 4096,
};

typedef struct {
    const Skeleton *skeleton;
    Handles *handles;
    hid_t file, exact;
    hid_t links, groups, datasets; /* how each is created */
    char *image;
    size_t capacity;
    uint64_t rows_begin; /* the lowest address of any row */
} Builder;

/* ---- HDF5's memory for the file: one buffer of ours, which outlives it ---- */

static void *image_resize(void *, size_t size, H5FD_file_image_op_t, void *context) {
    const Builder *builder = context;
    return size <= builder->capacity ? builder->image : nullptr;
}

static void *image_allocate(size_t size, H5FD_file_image_op_t operation, void *context) {
    return image_resize(nullptr, size, operation, context);
}

static herr_t image_keep(void *, H5FD_file_image_op_t, void *) {
    return 0;
}

static void *context_share(void *context) {
    return context;
}

static herr_t context_keep(void *) {
    return 0;
}

/* ---- Creating ---- */

static size_t command_size(const Skeleton *skeleton) {
    const char *command = skeleton->command;
    size_t size = command ? strnlen(command, MAX_COMMAND_BYTES) : 0;
    while (size && (command[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static size_t block_size(const Skeleton *skeleton) {
    size_t size = 2 * (size_t)PAGE_BYTES + command_size(skeleton);
    for (size_t i = 0; i < skeleton->width; i++) {
        const Shape *shape = &skeleton->shapes[i];
        size_t links = (size_t)(shape->numbers != NUMBERS_NONE) + (shape->text != TEXT_NONE);
        size_t objects = links + (shape->text == TEXT_RAGGED ? 2 : 0);
        size += objects * OBJECT_BYTES + links * 8 * strlen(skeleton->links[i]);
    }
    return size / PAGE_BYTES * PAGE_BYTES;
}

static hid_t new_list(Builder *builder, hid_t kind) {
    return hold(builder->handles, H5Pcreate(kind));
}

/* Readers such as h5py list a group in the order of creation only if that is tracked. */
static bool set_up_group(hid_t creation) {
    return H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED) >= 0 &&
           H5Pset_obj_track_times(creation, false) >= 0;
}

static bool create_file(Builder *builder, const char *name, size_t block) {
    H5FD_file_image_callbacks_t memory = {image_allocate, nullptr,      image_resize, image_keep,
                                          context_share,  context_keep, builder};
    hid_t access = new_list(builder, H5P_FILE_ACCESS), creation = new_list(builder, H5P_FILE_CREATE);
    TRY(H5Pset_fapl_core(access, PAGE_BYTES, false) >= 0 &&
        H5Pset_file_image_callbacks(access, &memory) >= 0);
    TRY(H5Pset_meta_block_size(access, block) >= 0 && H5Pset_small_data_block_size(access, 0) >= 0);
    TRY(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) >= 0 && set_up_group(creation));
    builder->links = new_list(builder, H5P_LINK_CREATE);
    builder->groups = new_list(builder, H5P_GROUP_CREATE);
    builder->datasets = new_list(builder, H5P_DATASET_CREATE);
    TRY(H5Pset_char_encoding(builder->links, H5T_CSET_UTF8) >= 0 && set_up_group(builder->groups));
    TRY(H5Pset_alloc_time(builder->datasets, H5D_ALLOC_TIME_EARLY) >= 0 &&
        H5Pset_fill_time(builder->datasets, H5D_FILL_TIME_NEVER) >= 0 &&
        H5Pset_obj_track_times(builder->datasets, false) >= 0);
    builder->file = H5Fcreate(name, H5F_ACC_EXCL, creation, access);
    return builder->file >= 0;
}

static hid_t string_type(Builder *builder, size_t size) {
    hid_t type = hold(builder->handles, H5Tcopy(H5T_C_S1));
    bool is_set = H5Tset_size(type, size) >= 0 && H5Tset_strpad(type, H5T_STR_NULLPAD) >= 0 &&
                  H5Tset_cset(type, H5T_CSET_UTF8) >= 0;
    return is_set ? type : H5I_INVALID_HID;
}

static bool add_attribute(Builder *builder, hid_t owner, const char *name, hid_t type, const void *value) {
    hid_t scalar = hold(builder->handles, H5Screate(H5S_SCALAR));
    hid_t attribute = H5Acreate2(owner, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(hold(builder->handles, attribute), type, value) >= 0;
}

static hid_t add_group(Builder *builder, hid_t parent, const char *link) {
    return hold(builder->handles, H5Gcreate2(parent, link, builder->links, builder->groups, H5P_DEFAULT));
}

static bool add_dataset(Builder *builder, hid_t parent, const char *link, hid_t type, hsize_t length,
                        uint64_t *address) {
    hid_t space = hold(builder->handles, H5Screate_simple(1, &length, nullptr));
    hid_t dataset = H5Dcreate2(parent, link, type, space, builder->links, builder->datasets, H5P_DEFAULT);
    TRY(hold(builder->handles, dataset) >= 0);
    if (!length) return true;
    *address = H5Dget_offset(dataset);
    builder->rows_begin = min_size(builder->rows_begin, *address);
    return *address != HADDR_UNDEF;
}

static bool add_text(Builder *builder, hid_t parent, const char *link, Shape *shape) {
    uint64_t rows = builder->skeleton->rows, *addresses = shape->addresses;
    if (shape->text == TEXT_FIXED)
        return add_dataset(builder, parent, link, string_type(builder, shape->text_size), rows,
                           &addresses[SET_TEXT]);
    hid_t group = add_group(builder, parent, link);
    return add_dataset(builder, group, RAGGED_BYTES, H5T_STD_U8LE, shape->text_size, &addresses[SET_TEXT]) &&
           add_dataset(builder, group, RAGGED_OFFSETS, H5T_STD_I64LE, rows + 1, &addresses[SET_OFFSETS]);
}

/* IEEE's float of 16 bits, as h5py builds it. HDF5 1.10 has no name for it. */
static hid_t half_type(Builder *builder) {
    hid_t type = hold(builder->handles, H5Tcopy(H5T_IEEE_F32LE));
    bool is_set = H5Tset_fields(type, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(type, 2) >= 0 &&
                  H5Tset_ebias(type, 15) >= 0;
    return is_set ? type : H5I_INVALID_HID;
}

static hid_t boolean_type(Builder *builder) {
    hid_t type = hold(builder->handles, H5Tenum_create(H5T_STD_I8LE));
    bool is_set =
        H5Tenum_insert(type, "FALSE", &(int8_t){0}) >= 0 && H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0;
    return is_set ? type : H5I_INVALID_HID;
}

static hid_t number_type(Builder *builder, NumberForm form) {
    switch (form) {
    case NUMBERS_INT64: return H5T_STD_I64LE;
    case NUMBERS_UINT64: return H5T_STD_U64LE;
    case NUMBERS_BOOLEAN: return boolean_type(builder);
    case NUMBERS_NULLABLE_BOOLEAN: return H5T_STD_I8LE;
    case NUMBERS_FLOAT32: return H5T_IEEE_F32LE;
    case NUMBERS_FLOAT16: return half_type(builder);
    default: return H5T_IEEE_F64LE;
    }
}

static bool add_attributes(Builder *builder, const char *link, const Shape *shape) {
    if (!shape->tagged && shape->numbers != NUMBERS_DECIMAL) return true;
    hid_t dataset = hold(builder->handles, H5Oopen(builder->file, link, H5P_DEFAULT));
    if (!shape->tagged) return add_attribute(builder, dataset, EXACT_ATTRIBUTE, H5T_STD_I8LE, &(int8_t){1});
    const char *name = layout_type_name(shape->tagged);
    TRY(add_attribute(builder, dataset, TYPE_ATTRIBUTE, string_type(builder, strlen(name)), name));
    if (shape->numbers != NUMBERS_NULLABLE_BOOLEAN) return true;
    return add_attribute(builder, dataset, "_FillValue", H5T_STD_I8LE, &(int8_t){MISSING_BOOLEAN});
}

static bool add_column(Builder *builder, const char *link, Shape *shape) {
    if (shape->numbers == NUMBERS_NONE)
        TRY(add_text(builder, builder->file, link, shape));
    else
        TRY(add_dataset(builder, builder->file, link, number_type(builder, shape->numbers),
                        builder->skeleton->rows, &shape->addresses[SET_NUMBERS]));
    return add_attributes(builder, link, shape);
}

static bool add_contents(Builder *builder) {
    const Skeleton *skeleton = builder->skeleton;
    TRY(add_attribute(builder, builder->file, VERSION_ATTRIBUTE, H5T_STD_I64LE, &(int64_t){LAYOUT_VERSION}));
    size_t size = command_size(skeleton);
    if (size)
        TRY(add_attribute(builder, builder->file, COMMAND_ATTRIBUTE, string_type(builder, size),
                          skeleton->command));
    size_t mark = handles_mark(builder->handles);
    for (size_t i = 0; i < skeleton->width; i++) {
        TRY(add_column(builder, skeleton->links[i], &skeleton->shapes[i]));
        handles_release(builder->handles, mark);
    }
    for (size_t i = 0; i < skeleton->width; i++) {
        Shape *shape = &skeleton->shapes[i];
        if (shape->numbers == NUMBERS_NONE || shape->text == TEXT_NONE) continue;
        if (builder->exact < 0) builder->exact = add_group(builder, builder->file, EXACT_GROUP);
        mark = handles_mark(builder->handles);
        TRY(add_text(builder, builder->exact, skeleton->links[i], shape));
        handles_release(builder->handles, mark);
    }
    return true;
}

bool skeleton_write(const Skeleton *skeleton, Draft *draft) {
    Env *env = draft->comm->env;
    size_t block = block_size(skeleton);
    Builder builder = {skeleton,
                       handles_open(env),
                       H5I_INVALID_HID,
                       H5I_INVALID_HID,
                       .capacity = block + PAGE_BYTES,
                       .rows_begin = block + PAGE_BYTES};
    builder.image = env_alloc(env, builder.capacity);
    /* HDF5 would load a file of this name, so it is one that cannot exist. */
    const char *name = env_print(env, "%s/in-memory", draft->path);
    TRY(builder.handles && builder.image && name);
    bool is_built = create_file(&builder, name, block) && add_contents(&builder);
    handles_release(builder.handles, 0);
    if (builder.file >= 0 && H5Fclose(builder.file) < 0) is_built = false;
    if (!is_built) return env_fail(env, "cannot write %s: HDF5 could not lay out the file", draft->name);
    WriteCursor cursor = {};
    TRY(draft_write(draft, &cursor, builder.image, builder.rows_begin) && draft_flush(draft, &cursor));
    env_free(env, builder.image);
    return true;
}
