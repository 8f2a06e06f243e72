/* Reads ranges of a dataset: with pread() where nothing needs converting, and through HDF5 otherwise. */
#include "io/hdf5/slice.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

/* Roughly what HDF5 allocates for an open dataset and for an open file. */
#define DATASET_BYTES (32 * KIB)
#define FILE_BYTES MIB

enum { EXEMPT_DATASETS = 32 };

/* ---- Types ---- */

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
    Handles *handles = slice->dataset.handles;
    if (field->storage == STORED_VARIABLE && has_file(slice)) return hold(handles, heap_reference_type());
    return hold(handles, field_memory_type(field, stored_type(handles, type, field)));
}

/* A type of only the wanted fields, into which HDF5 converts. */
static hid_t pack_members(const Slice *slice) {
    const Member *members = slice->request.members;
    hid_t type = slice->dataset.type;
    size_t size = 0;
    for (size_t i = 0; i < slice->request.count; i++) {
        *members[i].offset = size;
        size += members[i].field->size;
    }
    if (members[0].field->member < 0) return wanted_type(slice, type, members[0].field);
    hid_t packed = hold(slice->dataset.handles, H5Tcreate(H5T_COMPOUND, size));
    for (size_t i = 0; i < slice->request.count; i++) {
        const Field *field = members[i].field;
        if (H5Tinsert(packed, field->name, *members[i].offset, wanted_type(slice, type, field)) < 0)
            return H5I_INVALID_HID;
    }
    return packed;
}

/* Whether the rows can be used as they are stored, without conversion. If so, this sets the members' offsets.
 */
static bool use_stored_rows(const Slice *slice) {
    hid_t type = slice->dataset.type;
    TRY(H5Tget_size(type) <= MAX_ROW_BYTES);
    for (size_t i = 0; i < slice->request.count; i++) {
        const Member *member = &slice->request.members[i];
        const Field *field = member->field;
        *member->offset = field->member < 0 ? 0 : H5Tget_member_offset(type, (unsigned)field->member);
        TRY(is_native(slice->dataset.handles, type, field) &&
            *member->offset + field->size <= H5Tget_size(type));
    }
    return true;
}

/* ---- Opening ---- */

/* HADDR_UNDEF unless the rows lie in one piece in the dataset's own file. */
static haddr_t contiguous_address(const Dataset *dataset) {
    if (dataset->is_external || H5Pget_layout(dataset->creation) != H5D_CONTIGUOUS) return HADDR_UNDEF;
    return H5Dget_storage_size(dataset->id) ? H5Dget_offset(dataset->id) : HADDR_UNDEF;
}

/* HDF5 itself would read on past the end of a contiguous dataset. */
static bool fits_storage(const Slice *slice) {
    size_t row_size = H5Tget_size(slice->dataset.type);
    if (contiguous_address(&slice->dataset) == HADDR_UNDEF) return true;
    return row_size && H5Dget_storage_size(slice->dataset.id) / row_size == slice->length;
}

static HeapFile describe_file(Handles *handles, hid_t file) {
    hid_t creation = hold(handles, H5Fget_create_plist(file));
    void *descriptor;
    hsize_t base, end;
    size_t address_bytes, length_bytes;
    if (H5Pget_driver(hold(handles, H5Fget_access_plist(file))) == H5FD_SEC2 &&
        H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) >= 0 && H5Fget_filesize(file, &end) >= 0 &&
        H5Pget_userblock(creation, &base) >= 0 &&
        H5Pget_sizes(creation, &address_bytes, &length_bytes) >= 0 &&
        max_size(address_bytes, length_bytes) <= sizeof(uint64_t))
        return (HeapFile){*(const int *)descriptor, base, end, length_bytes};
    return (HeapFile){.descriptor = -1};
}

/* The dataset may lie in another file than the table's, behind a link. A virtual one lies in many. */
static void find_file(Slice *slice) {
    Catalog *catalog = slice->catalog;
    const Dataset *dataset = &slice->dataset;
    size_t mark = handles_mark(dataset->handles);
    slice->is_elsewhere = dataset->is_virtual || strcmp(dataset->file_name.data, catalog->file_name) != 0;
    if (dataset->is_virtual) {
        slice->file = (HeapFile){.descriptor = -1};
    } else if (slice->is_elsewhere) {
        slice->file = describe_file(dataset->handles, hold(dataset->handles, H5Iget_file_id(dataset->id)));
    } else {
        if (!catalog->raw_file.end) catalog->raw_file = describe_file(dataset->handles, catalog->file);
        slice->file = catalog->raw_file;
    }
    handles_release(dataset->handles, mark);
}

static void *allocate_string(size_t size, void *context) {
    Slice *slice = context;
    slice->string_bytes += size;
    if (slice->string_bytes > slice->string_limit) return nullptr;
    return arena_alloc(slice->catalog->env, &slice->strings, size);
}

static void keep_string(void *string, void *context) {
    (void)string;
    (void)context;
}

static bool prepare_transfer(Slice *slice) {
    slice->transfer = hold(slice->dataset.handles, H5Pcreate(H5P_DATASET_XFER));
    /* HDF5 clears a buffer for conversions in every call, so it should be no larger than is needed. */
    size_t widest = max_size(slice->stride, H5Tget_size(slice->dataset.type));
    return H5Pset_buffer(slice->transfer, max_size(128 * KIB, 2 * widest), nullptr, nullptr) >= 0 &&
           H5Pset_vlen_mem_manager(slice->transfer, allocate_string, slice, keep_string, nullptr) >= 0;
}

static bool open_dataset(Slice *slice) {
    Catalog *catalog = slice->catalog;
    Dataset *dataset = &slice->dataset;
    if (!dataset_open(dataset, catalog->opener, catalog->file, slice->request.members[0].field->path) ||
        H5Sget_simple_extent_ndims(dataset->space) != 1)
        return catalog_damaged(catalog);
    slice->length = (uint64_t)H5Sget_simple_extent_npoints(dataset->space);
    bool flat = is_flat(dataset->handles, dataset->type), as_stored = flat && use_stored_rows(slice);
    if (flat && !fits_storage(slice)) return dataset_damaged(dataset);
    find_file(slice);
    slice->type = as_stored ? dataset->type : pack_members(slice);
    slice->stride = H5Tget_size(slice->type);
    haddr_t address = as_stored && has_file(slice) ? contiguous_address(dataset) : HADDR_UNDEF;
    slice->address = address == HADDR_UNDEF ? 0 : address;
    if (!slice->stride || (!slice->address && !prepare_transfer(slice))) return dataset_damaged(dataset);
    return true;
}

void slice_close(Slice *slice) {
    if (!slice) return;
    dataset_close(&slice->dataset);
    if (slice->is_elsewhere && slice->string_fields) heap_forget(slice->catalog->heap);
}

SliceBudget slice_budget(const Env *env) {
    struct rlimit descriptors = {};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    /* A join has several readers, and nested sources take a descriptor at each level. */
    return (SliceBudget){env_share(env) / 2, descriptors.rlim_cur / 8, EXEMPT_DATASETS};
}

/* Takes what the open dataset costs out of the budget, if it is there. */
static bool may_stay_open(const Slice *slice, SliceBudget *budget) {
    size_t bytes =
        DATASET_BYTES + dataset_chunk_bytes(&slice->dataset) + (slice->is_elsewhere ? FILE_BYTES : 0);
    if (slice->is_elsewhere && !budget->descriptors) return false;
    if (bytes > budget->bytes && !budget->exempt) return false;
    budget->bytes -= min_size(bytes, budget->bytes);
    budget->descriptors -= slice->is_elsewhere;
    budget->exempt -= budget->exempt > 0;
    return true;
}

static size_t most_rows(const Slice *slice) {
    size_t rows =
        max_size(1, slice->request.bytes / (slice->string_fields ? 4 * slice->stride : slice->stride));
    return rows > BATCH_ROWS ? rows - rows % BATCH_ROWS : rows;
}

static bool set_up_members(Slice *slice) {
    Catalog *catalog = slice->catalog;
    for (size_t i = 0; i < slice->request.count; i++) {
        const Member *member = &slice->request.members[i];
        slice->string_fields += member->field->storage == STORED_VARIABLE;
        TRY(packing_read(catalog->env, &catalog->arena, catalog->handles, slice->dataset.id, member->field,
                         member->packing));
    }
    if (slice->string_fields && !catalog->heap) TRY(catalog->heap = heap_new(catalog->env));
    return true;
}

bool slice_open(Slice *slice, Catalog *catalog, SliceBudget *budget, SliceRequest request) {
    *slice =
        (Slice){catalog, request, .dataset = slice->dataset, .rows = slice->rows, .strings = slice->strings};
    TRY(open_dataset(slice) && set_up_members(slice));
    slice->capacity = most_rows(slice);
    bool needs_dataset = !slice->address || slice->is_elsewhere;
    slice->reopens = needs_dataset && !may_stay_open(slice, budget);
    if (!needs_dataset || slice->reopens) slice_close(slice);
    return !env_failed(catalog->env);
}

/* ---- Reading ---- */

static bool read_directly(Slice *slice, size_t count) {
    const Catalog *catalog = slice->catalog;
    uint64_t address = slice->address + slice->first * slice->stride;
    for (size_t done = 0, size = count * slice->stride; done < size;) {
        ssize_t got =
            pread(slice->file.descriptor, slice->rows.data + done, size - done, (off_t)(address + done));
        if (got == 0) return dataset_damaged(&slice->dataset);
        if (got < 0 && errno != EINTR)
            return env_fail(catalog->env, "cannot read %s: %s", slice->dataset.file_name.data,
                            strerror(errno));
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

static bool try_library(Slice *slice, hsize_t count, Destination *to) {
    if (slice->strings.size > 4 * slice->request.bytes) arena_free(slice->catalog->env, &slice->strings);
    arena_reset(slice->catalog->env, &slice->strings);
    slice->string_bytes = 0;
    slice->string_limit = count > 1 ? 2 * slice->request.bytes : MAX_ROW_BYTES + slice->string_fields;
    /* HDF5 leaves rows alone that were never written and have no fill value. */
    memset(slice->rows.data, 0, count * slice->stride);
    hsize_t first = slice->first;
    hid_t memory = H5Screate_simple(1, &count, nullptr);
    hid_t in_file = slice->dataset.space;
    bool is_read = H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, nullptr, &count, nullptr) >= 0 &&
                   dataset_read(&slice->dataset, memory, in_file, to);
    H5Sclose(memory);
    for (size_t i = 0; is_read && has_file(slice) && i < slice->request.count; i++) {
        const Member *member = &slice->request.members[i];
        if (member->field->storage == STORED_VARIABLE)
            is_read = follow_references(slice, slice->rows.data + *member->offset, count);
    }
    return is_read;
}

/* Strings show their size only as they are read, so the number of rows adapts to it. */
static bool read_with_library(Slice *slice, size_t count) {
    Destination to = {slice->type, slice->transfer, slice->rows.data, &slice->dataset};
    while (!try_library(slice, count, &to)) {
        TRY(!env_failed(slice->catalog->env));
        if (slice->string_bytes <= slice->string_limit) return dataset_explain_failure(to.failed);
        slice->is_oversized = count == 1;
        if (slice->is_oversized) return false;
        count = slice->capacity = (count + 3) / 4;
    }
    slice->count = count;
    if (slice->string_bytes > slice->request.bytes) slice->capacity = (count + 1) / 2;
    if (slice->string_bytes < slice->request.bytes / 2)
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
    if (slice->reopens) TRY(open_dataset(slice));
    TRY(slice->address ? read_directly(slice, count) : read_with_library(slice, count));
    if (slice->reopens) slice_close(slice);
    return true;
}

void slice_free(Slice *slice) {
    if (!slice) return;
    slice->count = 0;
    buffer_free(slice->catalog->env, &slice->rows);
    arena_free(slice->catalog->env, &slice->strings);
}
