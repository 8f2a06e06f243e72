#include "io/hdf5/chunks.h"

#include <isa-l/igzip_lib.h>

#include "simd/stored.h"

/* ---- Opening ---- */

/* H5Z_FILTER_NONE past the last. */
static H5Z_filter_t filter_at(const Dataset *dataset, int index, unsigned *parameter) {
    if (index >= H5Pget_nfilters(dataset->creation)) return H5Z_FILTER_NONE;
    return H5Pget_filter2(dataset->creation, (unsigned)index, nullptr, &(size_t){1}, parameter, 0, nullptr,
                          nullptr);
}

/* A checksum after the compressed bytes can be passed over, since those have one of their own. */
static bool has_usual_filters(GzipChunks *reader, const Dataset *dataset) {
    unsigned parameter = 0;
    reader->is_shuffled = filter_at(dataset, 0, &parameter) == H5Z_FILTER_SHUFFLE;
    TRY(!reader->is_shuffled || parameter == reader->value_size);
    int index = reader->is_shuffled;
    TRY(filter_at(dataset, index++, &parameter) == H5Z_FILTER_DEFLATE);
    index += filter_at(dataset, index, &parameter) == H5Z_FILTER_FLETCHER32;
    return filter_at(dataset, index, &parameter) == H5Z_FILTER_NONE;
}

void chunks_open(GzipChunks *reader, const Dataset *dataset, Buffer *scratch) {
    chunks_close(reader);
    *reader = (GzipChunks){
        .scratch = scratch, .value_size = H5Tget_size(dataset->type), .chunk = dataset_chunk(dataset)};
    uint64_t bytes = dataset_chunk_bytes(dataset);
    if (bytes && bytes <= UINT32_MAX && has_usual_filters(reader, dataset)) reader->dataset = dataset;
}

void chunks_close(GzipChunks *reader) {
    if (reader->dataset) buffer_free(reader->dataset->opener->env, &reader->values);
    reader->dataset = nullptr;
}

/* ---- One chunk ---- */

/* False also for a chunk that was never written, or that skipped a filter. */
static bool fetch(const GzipChunks *reader, size_t most, Buffer *packed) {
    hid_t id = reader->dataset->id;
    hsize_t size = 0;
    uint32_t skipped = 0;
    TRY(H5Dget_chunk_storage_size(id, reader->chunk.start, &size) >= 0 && size && size <= most);
    TRY(buffer_reserve(reader->dataset->opener->env, packed, size));
    packed->size = size;
#if H5_VERSION_GE(2, 0, 0)
    TRY(H5Dread_chunk2(id, H5P_DEFAULT, reader->chunk.start, &skipped, packed->data, &(size_t){size}) >= 0);
#else
    TRY(H5Dread_chunk(id, H5P_DEFAULT, reader->chunk.start, &skipped, packed->data) >= 0);
#endif
    return !skipped;
}

static bool inflate_exactly(GzipChunks *reader, const Buffer *packed, char *to, size_t size) {
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = (uint8_t *)packed->data;
    state.avail_in = (uint32_t)packed->size;
    state.next_out = (uint8_t *)to;
    state.avail_out = (uint32_t)size;
    TRY(isal_inflate_stateless(&state) == ISAL_DECOMP_OK);
    reader->is_damaged = state.total_out != size;
    return !reader->is_damaged;
}

/* The bytes go back and forth between two buffers, and end in `values`. */
static bool load_chunk(GzipChunks *reader) {
    Env *env = reader->dataset->opener->env;
    size_t count = box_cells(&reader->chunk), size = count * reader->value_size;
    Buffer *packed = reader->is_shuffled ? &reader->values : reader->scratch;
    Buffer *inflated = reader->is_shuffled ? reader->scratch : &reader->values;
    packed->size = inflated->size = 0;
    TRY(buffer_reserve(env, &reader->values, size) && buffer_reserve(env, inflated, size));
    TRY(fetch(reader, min_size(2 * size + KIB, UINT32_MAX), packed) &&
        inflate_exactly(reader, packed, inflated->data, size));
    if (reader->is_shuffled)
        stored_kernels(env)->unshuffle(inflated->data, reader->value_size, count, reader->values.data);
    reader->values.size = size;
    return true;
}

/* ---- A box ---- */

/* The first cell of the chunk that holds a coordinate. */
static hsize_t chunk_start(const GzipChunks *reader, int axis, hsize_t at) {
    return at - at % reader->chunk.count[axis];
}

/* Goes through the chunks along this axis and all later ones. */
static bool read_from_axis(GzipChunks *reader, int axis, const Box *cells, char *to) {
    if (axis == cells->rank) {
        if (!reader->values.size) TRY(load_chunk(reader));
        box_copy(&reader->chunk, reader->values.data, cells, to, reader->value_size);
        return true;
    }
    hsize_t end = cells->start[axis] + cells->count[axis];
    for (hsize_t at = chunk_start(reader, axis, cells->start[axis]); at < end;
         at += reader->chunk.count[axis]) {
        if (at != reader->chunk.start[axis]) reader->values.size = 0;
        reader->chunk.start[axis] = at;
        TRY(read_from_axis(reader, axis + 1, cells, to));
    }
    return true;
}

bool chunks_read(GzipChunks *reader, const Box *cells, char *to) {
    if (reader->dataset && read_from_axis(reader, 0, cells, to)) return true;
    chunks_close(reader);
    return false;
}
