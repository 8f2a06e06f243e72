/* Reads ranges of a dataset: with pread() where nothing needs converting, and through HDF5 otherwise. */
#include "io/hdf5/slice.h"

#include <errno.h>
#include <unistd.h>

#include "io/table.h"

/* ---- Opening ---- */

static hid_t stored_type(Handles *handles, hid_t type, const Field *field) {
    return field->member < 0 ? type : hold(handles, H5Tget_member_type(type, (unsigned)field->member));
}

static bool is_native(Handles *handles, hid_t type, const Field *field) {
    size_t mark = handles_mark(handles);
    hid_t stored = stored_type(handles, type, field);
    bool is_same = H5Tequal(stored, hold(handles, field_memory_type(field, stored))) > 0;
    handles_release(handles, mark);
    return is_same;
}

/* Values of variable length lie elsewhere, and take other room in the file than in memory. */
static bool is_flat(Handles *handles, hid_t type) {
    if (H5Tis_variable_str(type) > 0 || H5Tdetect_class(type, H5T_VLEN) ||
        H5Tdetect_class(type, H5T_REFERENCE))
        return false;
    size_t mark = handles_mark(handles);
    bool flat = true;
    if (H5Tget_class(type) == H5T_ARRAY) flat = is_flat(handles, hold(handles, H5Tget_super(type)));
    int members = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    for (int i = 0; flat && i < members; i++)
        flat = is_flat(handles, hold(handles, H5Tget_member_type(type, (unsigned)i)));
    handles_release(handles, mark);
    return flat;
}

/* Whether we may read its rows and strings without HDF5. */
static bool has_file(const Slice *slice) {
    return slice->file.descriptor >= 0;
}

static hid_t wanted_type(const Slice *slice, hid_t type, const Field *field) {
    Handles *handles = slice->catalog->handles;
    if (field->storage == STORED_VARIABLE && has_file(slice)) return hold(handles, heap_reference_type());
    return hold(handles, field_memory_type(field, stored_type(handles, type, field)));
}

/* A type of only the wanted fields, into which HDF5 converts. */
static hid_t pack_fields(const Slice *slice, hid_t type, const Field *const *fields, size_t count,
                         size_t *offsets) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = size;
        size += fields[i]->size;
    }
    if (fields[0]->member < 0) return wanted_type(slice, type, fields[0]);
    hid_t packed = hold(slice->catalog->handles, H5Tcreate(H5T_COMPOUND, size));
    for (size_t i = 0; i < count; i++)
        if (H5Tinsert(packed, fields[i]->name, offsets[i], wanted_type(slice, type, fields[i])) < 0)
            return H5I_INVALID_HID;
    return packed;
}

/* A compressed chunk must stay in HDF5's cache until its last row is read. Any other need not enter it. */
static hid_t open_dataset(Catalog *catalog, const char *path) {
    Handles *handles = catalog->handles;
    size_t mark = handles_mark(handles);
    hid_t creation = hold(handles, H5Dget_create_plist(catalog_inspect(catalog, path).id));
    bool is_filtered = H5Pget_nfilters(creation) > 0;
    handles_release(handles, mark);
    hid_t access = hold(handles, H5Pcreate(H5P_DATASET_ACCESS));
    /* With one slot it holds one chunk, of whatever size. */
    if (H5Pset_chunk_cache(access, 1, is_filtered ? UINT32_MAX : 0, 1) < 0) return H5I_INVALID_HID;
    return hold(handles, H5Dopen2(catalog->file, path, access));
}

/* HDF5 itself would read on past the end of a contiguous dataset. */
static bool fits_storage(const Slice *slice, size_t row_size) {
    hsize_t stored = H5Dget_offset(slice->dataset) == HADDR_UNDEF ? 0 : H5Dget_storage_size(slice->dataset);
    return !stored || (row_size && stored / row_size == slice->length);
}

/* The dataset may lie in another file than the table's, behind a link. A virtual one lies in many. */
static void find_file(Slice *slice) {
    Handles *handles = slice->catalog->handles;
    size_t mark = handles_mark(handles);
    hid_t file = hold(handles, H5Iget_file_id(slice->dataset));
    hid_t creation = hold(handles, H5Fget_create_plist(file));
    void *descriptor;
    hsize_t base, end;
    size_t address_bytes, length_bytes;
    if (H5Pget_layout(hold(handles, H5Dget_create_plist(slice->dataset))) != H5D_VIRTUAL &&
        H5Pget_driver(hold(handles, H5Fget_access_plist(file))) == H5FD_SEC2 &&
        H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) >= 0 && H5Fget_filesize(file, &end) >= 0 &&
        H5Pget_userblock(creation, &base) >= 0 &&
        H5Pget_sizes(creation, &address_bytes, &length_bytes) >= 0 &&
        max_size(address_bytes, length_bytes) <= sizeof(uint64_t))
        slice->file = (HeapFile){*(const int *)descriptor, base, end, length_bytes};
    handles_release(handles, mark);
}

static void find_bytes(Slice *slice) {
    haddr_t address = H5Dget_offset(slice->dataset);
    if (has_file(slice) && address != HADDR_UNDEF && H5Dget_storage_size(slice->dataset))
        slice->address = address;
}

static bool find_strings(Slice *slice, const Field *const *fields, size_t count, const size_t *offsets) {
    Catalog *catalog = slice->catalog;
    TRY(slice->string_offsets = arena_alloc(catalog->env, &catalog->arena, count * sizeof *offsets));
    for (size_t i = 0; i < count; i++)
        if (fields[i]->storage == STORED_VARIABLE) slice->string_offsets[slice->string_fields++] = offsets[i];
    return !slice->string_fields || catalog->heap || (catalog->heap = heap_new(catalog->env));
}

static void *allocate_string(size_t size, void *context) {
    Slice *slice = context;
    slice->string_bytes += size;
    if (slice->string_bytes > slice->string_limit) return NULL;
    return arena_alloc(slice->catalog->env, &slice->strings, size);
}

static void keep_string(void *string, void *context) {
    (void)string;
    (void)context;
}

static bool prepare_transfer(Slice *slice) {
    slice->transfer = hold(slice->catalog->handles, H5Pcreate(H5P_DATASET_XFER));
    /* HDF5 clears a buffer for conversions in every call, so it should be no larger than is needed. */
    size_t widest =
        max_size(slice->stride, H5Tget_size(hold(slice->catalog->handles, H5Dget_type(slice->dataset))));
    return H5Pset_buffer(slice->transfer, max_size(128 * KIB, 2 * widest), NULL, NULL) >= 0 &&
           H5Pset_vlen_mem_manager(slice->transfer, allocate_string, slice, keep_string, NULL) >= 0;
}

static size_t most_rows(const Slice *slice) {
    size_t rows = max_size(1, slice->bytes / (slice->string_fields ? 4 * slice->stride : slice->stride));
    return rows > BATCH_ROWS ? rows - rows % BATCH_ROWS : rows;
}

bool slice_open(Slice *slice, Catalog *catalog, const char *path, const Field *const *fields, size_t count,
                size_t *offsets, size_t bytes) {
    Handles *handles = catalog->handles;
    *slice = (Slice){
        catalog, path, .bytes = bytes, .file.descriptor = -1, .rows = slice->rows, .strings = slice->strings};
    slice->dataset = open_dataset(catalog, path);
    slice->space = hold(handles, H5Dget_space(slice->dataset));
    hid_t type = hold(handles, H5Dget_type(slice->dataset));
    if (type < 0 || H5Sget_simple_extent_ndims(slice->space) != 1) return catalog_damaged(catalog);
    slice->length = (uint64_t)H5Sget_simple_extent_npoints(slice->space);

    bool flat = is_flat(handles, type), as_stored = flat && H5Tget_size(type) <= MAX_ROW_BYTES;
    if (flat && !fits_storage(slice, H5Tget_size(type))) return catalog_damaged(catalog);
    for (size_t i = 0; i < count; i++) {
        as_stored = as_stored && is_native(handles, type, fields[i]);
        offsets[i] = fields[i]->member < 0 ? 0 : H5Tget_member_offset(type, (unsigned)fields[i]->member);
        as_stored = as_stored && offsets[i] + fields[i]->size <= H5Tget_size(type);
    }
    find_file(slice);
    slice->type = as_stored ? type : pack_fields(slice, type, fields, count, offsets);
    slice->stride = H5Tget_size(slice->type);
    if (!slice->stride || !prepare_transfer(slice)) return catalog_damaged(catalog);
    if (as_stored) find_bytes(slice);
    TRY(find_strings(slice, fields, count, offsets));
    slice->capacity = most_rows(slice);
    return !env_failed(catalog->env);
}

/* ---- Reading ---- */

typedef struct {
    H5Z_filter_t id; /* H5Z_FILTER_NONE if HDF5 has them all */
    char name[64];
} Filter;

static Filter find_missing_filter(Catalog *catalog, const char *path) {
    size_t mark = handles_mark(catalog->handles);
    hid_t creation = hold(catalog->handles, H5Dget_create_plist(catalog_inspect(catalog, path).id));
    Filter filter = {H5Z_FILTER_NONE, ""};
    for (int i = H5Pget_nfilters(creation) - 1; i >= 0 && filter.id == H5Z_FILTER_NONE; i--) {
        filter.id =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof filter.name, filter.name, NULL);
        if (filter.id < 0 || H5Zfilter_avail(filter.id) > 0) filter.id = H5Z_FILTER_NONE;
    }
    handles_release(catalog->handles, mark);
    return filter;
}

bool dataset_lacks_filter(Catalog *catalog, const char *path) {
    return find_missing_filter(catalog, path).id != H5Z_FILTER_NONE;
}

static bool explain_failure(const Slice *slice) {
    Catalog *catalog = slice->catalog;
    Filter filter = find_missing_filter(catalog, slice->path);
    if (filter.id == H5Z_FILTER_NONE)
        return env_fail(catalog->env, "%s: the data of %s is damaged or cannot be read", catalog->file_name,
                        slice->path);
    env_record(catalog->env, MPJOIN_FAILED, "%s: %s needs the filter \"%s\" (%d), which this HDF5 lacks",
               catalog->file_name, slice->path, filter.name, filter.id);
    env_hint(catalog->env,
             "Set HDF5_PLUGIN_PATH to a directory with that filter, or write the file with gzip.");
    return false;
}

static bool read_directly(Slice *slice, size_t count) {
    const Catalog *catalog = slice->catalog;
    uint64_t address = slice->address + slice->first * slice->stride;
    for (size_t done = 0, size = count * slice->stride; done < size;) {
        ssize_t got =
            pread(slice->file.descriptor, slice->rows.data + done, size - done, (off_t)(address + done));
        if (got == 0) return catalog_damaged(catalog);
        if (got < 0 && errno != EINTR)
            return env_fail(catalog->env, "cannot read %s: %s", catalog->file_name, strerror(errno));
        if (got > 0) done += (size_t)got;
    }
    slice->count = count;
    return true;
}

/* Puts a pointer to each string in place of its reference, as HDF5 would have. */
static bool follow_references(Slice *slice, char *first, size_t count) {
    for (char *at = first; at < first + count * slice->stride; at += slice->stride) {
        HeapReference reference;
        memcpy(&reference, at, sizeof reference);
        char *string = allocate_string(reference.size + (size_t)1, slice);
        TRY(string && heap_read(slice->catalog->heap, &slice->file, reference, string));
        string[reference.size] = '\0';
        memcpy(at, (const void *)&string, sizeof string);
    }
    return true;
}

static bool try_library(Slice *slice, hsize_t count) {
    if (slice->strings.size > 4 * slice->bytes) arena_free(slice->catalog->env, &slice->strings);
    arena_reset(slice->catalog->env, &slice->strings);
    slice->string_bytes = 0;
    slice->string_limit = count > 1 ? 2 * slice->bytes : MAX_ROW_BYTES + slice->string_fields;
    /* HDF5 leaves rows alone that were never written and have no fill value. */
    memset(slice->rows.data, 0, count * slice->stride);
    hsize_t first = slice->first;
    hid_t memory = H5Screate_simple(1, &count, NULL);
    bool is_read =
        H5Sselect_hyperslab(slice->space, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
        H5Dread(slice->dataset, slice->type, memory, slice->space, slice->transfer, slice->rows.data) >= 0;
    H5Sclose(memory);
    for (size_t i = 0; is_read && has_file(slice) && i < slice->string_fields; i++)
        is_read = follow_references(slice, slice->rows.data + slice->string_offsets[i], count);
    return is_read;
}

/* Strings show their size only as they are read, so the number of rows adapts to it. */
static bool read_with_library(Slice *slice, size_t count) {
    while (!try_library(slice, count)) {
        TRY(!env_failed(slice->catalog->env));
        if (slice->string_bytes <= slice->string_limit) return explain_failure(slice);
        slice->is_oversized = count == 1;
        if (slice->is_oversized) return false;
        count = slice->capacity = (count + 3) / 4;
    }
    slice->count = count;
    if (slice->string_bytes > slice->bytes) slice->capacity = (count + 1) / 2;
    if (slice->string_bytes < slice->bytes / 2)
        slice->capacity = min_size(2 * slice->capacity, most_rows(slice));
    return true;
}

bool slice_cover(Slice *slice, uint64_t first, size_t least, uint64_t limit) {
    if (first >= slice->first && first + least <= slice->first + slice->count) return true;
    if (first + least > slice->length) return catalog_damaged(slice->catalog);
    size_t count = max_size(least, min_size(slice->capacity, min_size(limit, slice->length) - first));
    slice->first = first;
    slice->count = 0;
    TRY(buffer_reserve(slice->catalog->env, &slice->rows, count * slice->stride));
    if (!count) return true;
    return slice->address ? read_directly(slice, count) : read_with_library(slice, count);
}

void slice_free(Slice *slice, Env *env) {
    slice->count = 0;
    buffer_free(env, &slice->rows);
    arena_free(env, &slice->strings);
}
