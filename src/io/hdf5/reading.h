/* A reader's state, which reader.c, sources.c and window.c share. */
#pragma once

#include "base/dictionary.h"
#include "io/hdf5/slice.h"
#include "io/hdf5/values.h"

/* A field's values, in the open file. */
typedef struct {
    const Hdf5Field *field; /* NULL if it is not read */
    Packing packing;
    Slice *slice; /* the columns of one dataset share one; NULL if the field has no dataset */
    size_t offset;
    bool is_lookup; /* the slice holds all of its values, and not the rows of a batch */
    Slice *own;
    Slice *bytes; /* of a ragged column, whose `slice` has the offsets */
} FieldSource;

/* The part of a tile that a spread variable has, as a dictionary. */
typedef struct {
    size_t file;
    Box part;
    Dictionary dictionary;
    Buffer memory;
    Arena arena;
} PartEntries;

/* A column is read from its twin if it has one. Its own values then serve to check that. */
typedef struct {
    FieldSource values, twin;
    FieldSource part; /* the labels or the mask, if the field has either */
    Column *decoded;  /* the twin's numbers in the current batch; may be NULL */
    bool is_stale;    /* in the current row, for a reader of whole rows */
    PartEntries entries;
} ColumnReader;

typedef struct Reader {
    Env *env;
    const Table *table;
    const bool *used; /* NULL for a reader of whole rows, which takes whatever can be read */
    StoredSchema schema;
    Hdf5Catalog catalog;
    SliceBudget budget;
    SliceRequest share;       /* only its sizes: what each slice may hold */
    size_t file;              /* that is open, or SIZE_MAX */
    const Hdf5Field **fields; /* by column; NULL where none is read */
    ColumnReader *columns;
    FieldSource **active; /* the sources that own a slice */
    size_t active_count, twin_count, value_count, batch_rows;
    Block block;
    uint64_t row, end; /* the current batch's first and the block's end; in a grid, in the window */
    size_t count;
    uint64_t bytes_read;
    Arena arena;
    Column *text, *numbers; /* scratch */

    /* For a grid: */
    RangeTest *test;     /* optional */
    ColumnRange *ranges; /* by column: zeroed, but for the one that is being tested */
    TileWalk walk;
    Box window;
    uint64_t lines[BATCH_ROWS];

    /* For raw rows, which need all columns: */
    struct Reader *whole;
    Buffer line;
} Reader;

/* In sources.c. The first closes the file that was open. */
bool reader_open_file(Reader *reader, size_t file);
void reader_close_sources(Reader *reader);

static inline bool is_grid(const Reader *reader) {
    return reader->catalog.grid.cells.rank > 0;
}

/* Of a lookup, all of whose values are present. */
static inline StoredValues lookup_values(const FieldSource *source) {
    const Slice *slice = source->slice;
    return (StoredValues){.field = source->field,
                          .packing = &source->packing,
                          .first = slice->held + source->offset,
                          .stride = slice->stride,
                          .count = slice->count};
}
