/* A moving range of one dataset's rows, in memory and in this machine's byte order. */
#pragma once

#include "io/hdf5/catalog.h"
#include "io/hdf5/chunks.h"
#include "io/hdf5/packing.h"
#include "io/view.h"

/* What the slices of one file may keep open. A slice beyond it opens its dataset anew for each read. */
typedef struct {
    size_t bytes;
    size_t descriptors;
    size_t
        exempt; /* so many datasets stay open whatever memory they take, so that a narrow table stays fast */
} SliceBudget;

SliceBudget slice_budget(const Env *env);

/* A field to read, and where opening puts its attributes and its offset in a row. */
typedef struct {
    const Hdf5Field *field;
    Packing *packing;
    size_t *offset;
} Member;

typedef struct {
    const Member *members; /* of one dataset; they must outlive the slice */
    size_t count;
    size_t bytes;      /* to hold, about; a single row may need more */
    size_t most_bytes; /* if that spares reading chunks again, or if all rows are needed at once */
} SliceRequest;

/* Valid when zeroed, and may be opened again. */
typedef struct {
    Hdf5Catalog *catalog;
    SliceRequest request;
    size_t stride;   /* bytes per row */
    size_t capacity; /* rows to read at a time */
    uint64_t length;
    Box box; /* the cells that are its rows: the whole dataset, or a part of a grid */
    hsize_t first_element, element_count; /* that it reads of each row, if the dataset has an axis for them */
    uint64_t band_rows; /* if several chunks lie side by side: reads end at multiples of this */
    HeapFile file;      /* its descriptor is -1 if only HDF5 can read it */
    uint64_t address;   /* of the rows if they lie there just as they are wanted, else 0 */

    Dataset dataset;
    GzipChunks chunks;
    hid_t type, transfer; /* while the dataset is open */
    bool is_elsewhere;    /* it needs another file than the table's */
    bool reopens;         /* the dataset is open only during a read */

    uint64_t first;
    size_t count;
    const char *held; /* those rows: in `view` or in `rows` */
    View view;
    Buffer rows;
    size_t string_fields; /* of variable length */
    Arena strings;
    size_t string_bytes, string_limit; /* of the current read */
    bool is_oversized; /* the last read failed only because its first row exceeds MAX_ROW_BYTES */
} Slice;

bool slice_open(Slice *slice, Hdf5Catalog *catalog, SliceBudget *budget, SliceRequest request);

/* For a grid: makes these cells its rows. What it holds stays if they were already. */
void slice_enter(Slice *slice, const Box *box);
/* Makes all rows present. */
bool slice_cover_all(Slice *slice);

/* Makes rows [first, first + least) present, and perhaps more of those below `limit`. */
bool slice_cover(Slice *slice, uint64_t first, size_t least, uint64_t limit);

static inline const char *slice_row(const Slice *slice, uint64_t row) {
    return slice->held + (row - slice->first) * slice->stride;
}

/* These two take NULL. The first gives memory back, and leaves the slice open. */
void slice_free(Slice *slice);
void slice_close(Slice *slice);
