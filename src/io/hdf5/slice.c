/* Reads ranges of a dataset: with pread() where nothing needs converting, and through HDF5 otherwise. */
#include "io/hdf5/slice.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/hdf5/row_type.h"
#include "io/hdf5/selection.h"

/* Roughly what HDF5 allocates for an open dataset and for an open file. */
#define DATASET_BYTES (32 * KIB)
#define FILE_BYTES MIB

enum { EXEMPT_DATASETS = 32 };

/* ---- Opening ---- */

/* HADDR_UNDEF unless the rows lie in one piece in the dataset's own file. */
static haddr_t contiguous_address(const Dataset *dataset) {
    if (dataset->is_external || H5Pget_layout(dataset->creation) != H5D_CONTIGUOUS) return HADDR_UNDEF;
    return H5Dget_storage_size(dataset->id) ? H5Dget_offset(dataset->id) : HADDR_UNDEF;
}

/* HDF5 itself would read on past the end of a contiguous dataset. */
static bool fits_storage(const Dataset *dataset) {
    size_t size = H5Tget_size(dataset->type);
    if (contiguous_address(dataset) == HADDR_UNDEF) return true;
    return size &&
           H5Dget_storage_size(dataset->id) / size == (hsize_t)H5Sget_simple_extent_npoints(dataset->space);
}

/* The dataset may lie in another file than the table's, behind a link. A virtual one lies in many. */
static void find_file(Slice *slice) {
    Hdf5Catalog *catalog = slice->catalog;
    const Dataset *dataset = &slice->dataset;
    size_t mark = handles_mark(dataset->handles);
    slice->is_elsewhere = dataset->is_virtual || strcmp(dataset->file_name.data, catalog->file_name) != 0;
    if (dataset->is_virtual) {
        slice->file = (HeapFile){.descriptor = -1};
    } else if (slice->is_elsewhere) {
        slice->file = heap_file_of(dataset->handles, hold(dataset->handles, H5Iget_file_id(dataset->id)));
    } else {
        if (!catalog->raw_file.end) catalog->raw_file = heap_file_of(dataset->handles, catalog->file);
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

static void keep_string(void *, void *) {
}

static bool prepare_transfer(Slice *slice) {
    slice->transfer = hold(slice->dataset.handles, H5Pcreate(H5P_DATASET_XFER));
    /* HDF5 clears a buffer for conversions in every call, so it should be no larger than is needed. */
    size_t widest = max_size(slice->stride, H5Tget_size(slice->dataset.type));
    return H5Pset_buffer(slice->transfer, max_size(128 * KIB, 2 * widest), nullptr, nullptr) >= 0 &&
           H5Pset_vlen_mem_manager(slice->transfer, allocate_string, slice, keep_string, nullptr) >= 0;
}

static const Hdf5Field *first_field(const Slice *slice) {
    return slice->request.members[0].field;
}

/* Not counting the axis of a row's elements. */
static int row_axes(const Hdf5Field *field) {
    return field->place.is_in_grid ? field->place.rank : 1 + field->is_transposed;
}

static bool open_dataset(Slice *slice) {
    Hdf5Catalog *catalog = slice->catalog;
    Dataset *dataset = &slice->dataset;
    const Hdf5Field *field = first_field(slice);
    if (!dataset_open(dataset, catalog->opener, catalog->file, field->path) ||
        H5Sget_simple_extent_ndims(dataset->space) != row_axes(field) + field_has_element_axis(field))
        return catalog_damaged(catalog);
    bool flat = type_is_flat(dataset->handles, dataset->type), as_stored = flat && can_use_stored_rows(slice);
    if (flat && !fits_storage(dataset)) return dataset_damaged(dataset);
    find_file(slice);
    if (as_stored) chunks_open(&slice->chunks, dataset, &catalog->scratch);
    slice->type = as_stored ? dataset->type : pack_members(slice);
    bool is_direct = as_stored && slice_has_file(slice) && !field->place.is_in_grid && !field->is_transposed;
    haddr_t address = is_direct ? contiguous_address(dataset) : HADDR_UNDEF;
    slice->address = address == HADDR_UNDEF ? 0 : address;
    if (!lay_out_row(slice) || (!slice->address && !prepare_transfer(slice))) return dataset_damaged(dataset);
    return true;
}

void slice_enter(Slice *slice, const Box *box) {
    if (!box_equal(&slice->box, box)) slice->count = 0;
    slice->box = *box;
    slice->length = box_cells(box);
}

/* A grid's slices get their cells tile by tile. */
static void enter_dataset(Slice *slice) {
    const Hdf5Field *field = first_field(slice);
    if (field->place.is_in_grid) return;
    hsize_t rows = extent_along(slice->dataset.space, field->is_transposed);
    if (field->is_transposed)
        slice_enter(slice, &(Box){.rank = 2, .start = {field->element}, .count = {1, rows}});
    else
        slice_enter(slice, &(Box){.rank = 1, .count = {rows}});
}

/* HDF5 keeps one chunk. So where the rows cross several, each is read once only if one call takes them all.
 */
static uint64_t rows_of_band(const Slice *slice) {
    Box chunk = dataset_chunk(&slice->dataset);
    const Hdf5Field *field = first_field(slice);
    if (!box_cells(&chunk) || field->place.is_spread) return 0;
    if (field->place.is_in_grid) {
        uint64_t tile = box_cells(&slice->catalog->grid.tile);
        return tile > box_cells(&chunk) ? tile : 0;
    }
    if (!slice->element_count) return 0;
    hsize_t last = slice->first_element + slice->element_count - 1;
    return slice->first_element / chunk.count[1] == last / chunk.count[1] ? 0 : chunk.count[0];
}

void slice_close(Slice *slice) {
    if (!slice) return;
    chunks_close(&slice->chunks);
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
    if (slice->band_rows > rows && !slice->string_fields)
        return max_size(rows, min_size(slice->band_rows, slice->request.most_bytes / slice->stride));
    return rows > BATCH_ROWS ? rows - rows % BATCH_ROWS : rows;
}

static bool set_up_members(Slice *slice) {
    Hdf5Catalog *catalog = slice->catalog;
    for (size_t i = 0; i < slice->request.count; i++) {
        const Member *member = &slice->request.members[i];
        slice->string_fields += member->field->storage == STORED_VARIABLE;
        TRY(packing_read(catalog->env, &catalog->arena, catalog->handles, slice->dataset.id, member->field,
                         member->packing));
    }
    if (slice->string_fields && !catalog->heap) TRY(catalog->heap = heap_new(catalog->env));
    return true;
}

bool slice_open(Slice *slice, Hdf5Catalog *catalog, SliceBudget *budget, SliceRequest request) {
    view_close(&slice->view);
    *slice =
        (Slice){catalog, request, .dataset = slice->dataset, .rows = slice->rows, .strings = slice->strings};
    TRY(open_dataset(slice) && set_up_members(slice));
    enter_dataset(slice);
    slice->band_rows = rows_of_band(slice);
    slice->capacity = most_rows(slice);
    bool needs_dataset = !slice->address || slice->is_elsewhere;
    slice->reopens = needs_dataset && !may_stay_open(slice, budget);
    if (!needs_dataset || slice->reopens) slice_close(slice);
    return !env_failed(catalog->env);
}

/* ---- Reading ---- */

static bool read_directly(Slice *slice, size_t count) {
    const Hdf5Catalog *catalog = slice->catalog;
    uint64_t address = slice->address + slice->first * slice->stride;
    size_t size = count * slice->stride;
    /* A dataset may begin at any byte, but its rows must be aligned as they would be in the buffer. */
    bool is_aligned = address % min_size(slice->stride & -slice->stride, sizeof(uint64_t)) == 0;
    const char *viewed =
        is_aligned ? view_bytes(&slice->view, catalog->env, slice->file.descriptor, address, size) : nullptr;
    if (viewed) slice->held = viewed;
    for (size_t done = 0; !viewed && done < size;) {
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

/* A NetCDF variable may end before its unlimited dimension does. */
static Box stored_part(const Slice *slice, const Box *cells) {
    Box stored = *cells;
    for (int axis = 0; axis < cells->rank; axis++) {
        hsize_t extent = extent_along(slice->dataset.space, axis);
        stored.count[axis] = min_size(cells->count[axis], extent - min_size(extent, cells->start[axis]));
    }
    return stored;
}

static bool read_chunks(Slice *slice, const Box *cells) {
    TRY(slice->chunks.dataset);
    Box stored = stored_part(slice, cells);
    return box_equal(&stored, cells) && chunks_read(&slice->chunks, cells, slice->rows.data);
}

/* The cells past the dataset's end get its fill value. */
static bool clip_to_extent(const Slice *slice, hid_t memory, Box *cells, bool *is_empty) {
    Box stored = stored_part(slice, cells);
    *is_empty = !box_cells(&stored);
    if (box_equal(&stored, cells)) return true;
    *cells = stored;
    uint64_t fill = 0;
    if (field_is_number(first_field(slice)) &&
        H5Pget_fill_value(slice->dataset.creation, slice->type, &fill) >= 0)
        TRY(H5Dfill(&fill, slice->type, slice->rows.data, slice->type, memory) >= 0);
    return *is_empty || H5Sselect_hyperslab(memory, H5S_SELECT_SET, (hsize_t[MAX_AXES + 1]){}, nullptr,
                                            stored.count, nullptr) >= 0;
}

/* HDF5 goes value by value unless memory has the shape of the selection. */
static bool read_cells(Slice *slice, Box cells, Destination *to) {
    /* HDF5 leaves rows alone that were never written and have no fill value. */
    memset(slice->rows.data, 0, box_cells(&cells) * H5Tget_size(slice->type));
    hid_t memory = H5Screate_simple(cells.rank, cells.count, nullptr), in_file = slice->dataset.space;
    bool is_empty, is_read = clip_to_extent(slice, memory, &cells, &is_empty);
    if (is_read && !is_empty && cells.rank)
        is_read =
            H5Sselect_hyperslab(in_file, H5S_SELECT_SET, cells.start, nullptr, cells.count, nullptr) >= 0;
    if (is_read && !is_empty) is_read = dataset_read(&slice->dataset, memory, in_file, to);
    H5Sclose(memory);
    return is_read;
}

static bool try_library(Slice *slice, const Box *cells, Destination *to) {
    size_t count = box_cells(cells);
    if (slice->strings.size > 4 * slice->request.bytes) arena_free(slice->catalog->env, &slice->strings);
    arena_reset(slice->catalog->env, &slice->strings);
    slice->string_bytes = 0;
    slice->string_limit = count > 1 ? 2 * slice->request.bytes : MAX_ROW_BYTES + slice->string_fields;
    Box values = *cells;
    if (slice->element_count) {
        values.start[values.rank] = slice->first_element;
        values.count[values.rank++] = slice->element_count;
    }
    if (read_chunks(slice, &values)) return true;
    TRY(!slice->chunks.is_damaged);
    bool is_read = read_cells(slice, values, to);
    for (size_t i = 0; is_read && slice_has_file(slice) && i < slice->request.count; i++) {
        const Member *member = &slice->request.members[i];
        if (member->field->storage == STORED_VARIABLE)
            is_read = follow_references(slice, slice->rows.data + *member->offset, count);
    }
    return is_read;
}

/* Strings show their size only as they are read, so the number of rows adapts to it. */
static bool read_with_library(Slice *slice, size_t count) {
    Destination to = {slice->type, slice->transfer, slice->rows.data, &slice->dataset};
    for (;;) {
        Box cells = box_run(&slice->box, slice->first, count);
        count = box_cells(&cells);
        if (try_library(slice, &cells, &to)) break;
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
    uint64_t band = slice->band_rows;
    if (band && (first + count) % band < count && first + count < slice->length)
        count -= (first + count) % band;
    slice->first = first;
    slice->count = 0;
    TRY(buffer_reserve(slice->catalog->env, &slice->rows, count * slice->stride));
    slice->held = slice->rows.data;
    if (!count) return true;
    if (slice->reopens) TRY(open_dataset(slice));
    TRY(slice->address ? read_directly(slice, count) : read_with_library(slice, count));
    if (slice->reopens) slice_close(slice);
    return true;
}

bool slice_cover_all(Slice *slice) {
    if (slice->count == slice->length) return true;
    slice->request.bytes = max_size(slice->request.most_bytes, MAX_ROW_BYTES);
    slice->count = 0;
    TRY(slice_cover(slice, 0, slice->length, slice->length) || slice->is_oversized);
    if (slice->count == slice->length) return true;
    env_record(slice->catalog->env, MPJOIN_FAILED,
               "%s: the strings of %s are needed all at once, and do not fit in memory",
               slice->catalog->file_name, first_field(slice)->path);
    env_hint(slice->catalog->env, "Raise --memory.");
    return false;
}

void slice_free(Slice *slice) {
    if (!slice) return;
    slice->count = 0;
    view_close(&slice->view);
    buffer_free(slice->catalog->env, &slice->rows);
    arena_free(slice->catalog->env, &slice->strings);
}
