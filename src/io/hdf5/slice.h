/* A moving range of one dataset's rows, in memory and in this machine's byte order. */
#pragma once

#include "io/hdf5/catalog.h"

/* Valid when zeroed, and may be opened again. */
typedef struct {
    Catalog *catalog;
    const char *path;
    hid_t dataset, space, type, transfer;
    size_t stride;   /* bytes per row */
    size_t bytes;    /* to hold, about; a single row may need more */
    size_t capacity; /* rows to read at a time */
    uint64_t length;
    HeapFile file;    /* its descriptor is -1 if only HDF5 can read it */
    uint64_t address; /* of the rows if they lie there just as they are wanted, else 0 */

    uint64_t first;
    size_t count;
    Buffer rows;
    size_t *string_offsets, string_fields; /* in a row, of those of variable length */
    Arena strings;
    size_t string_bytes, string_limit; /* of the current read */
    bool is_oversized; /* the last read failed only because its first row exceeds MAX_ROW_BYTES */
} Slice;

/* `fields` are members of the dataset at `path`, or its one plain field. Sets each one's offset in a row. */
bool slice_open(Slice *slice, Catalog *catalog, const char *path, const Field *const *fields, size_t count,
                size_t *offsets, size_t bytes);

/* Makes rows [first, first + least) present, and perhaps more of those below `limit`. */
bool slice_cover(Slice *slice, uint64_t first, size_t least, uint64_t limit);

static inline const char *slice_row(const Slice *slice, uint64_t row) {
    return slice->rows.data + (row - slice->first) * slice->stride;
}

/* Whether HDF5 lacks a filter that the dataset at `path` went through. */
bool dataset_lacks_filter(Catalog *catalog, const char *path);

/* Gives its memory back. It stays open. */
void slice_free(Slice *slice, Env *env);
