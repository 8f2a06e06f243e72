/* A typed output's rows while they wait for the last one, which may change any column's type.
 *
 * Batches are gathered into slabs, each a page of the spool. A slab holds a strip for each column, and a
 * strip holds that column's pieces (piece.h). So one column can be read without the others, also from disk.
 */
#pragma once

#include "io/output/output.h"
#include "io/output/profile.h"

/* Begins a slab. The offsets of its strips follow, and then that of its end. */
typedef struct {
    uint64_t first_row; /* in the result; set only in a slab that is sent to another rank */
    uint64_t rows, size;
} SlabHeader;

typedef struct {
    uint64_t first_row; /* in the result, once its wave is placed */
    uint64_t rows;
    Spool *spool;
    size_t page; /* counted from the spool's very first */
} Slab;

typedef struct Staging {
    Env *env;
    Comm *comm;
    const char *name; /* for messages */
    const OutputColumn *columns;
    size_t width;
    /* Notes what a batch's values show of the column's type, and gives them the form in which they wait. It
     * fills `profiles`, unless a format with other rules has put its own function here. */
    bool (*prepare)(struct Staging *self, size_t index, Column *column, size_t count);
    void *context; /* for such a function */
    ColumnProfile *profiles;
    uint64_t text_bytes; /* of all fields and texts */
    uint64_t rows;       /* of all ranks' placed waves */
    Spool spool;         /* tagged by wave */
    Buffer slabs;        /* a Slab for each of its pages */
    Buffer wave_ends;    /* the rows up to the end of each placed wave */

    Arena arena;
    Column *scratch;
    Buffer pieces, starts; /* of the open slab, batch after batch, and the offset of each */
    uint64_t open_rows, segment_rows;
    size_t placed_slabs;
} Staging;

/* These follow the calls of io/output/output.h, and are local. A segment's size is its rows. */
bool staging_open(Staging *staging, Comm *comm, Store *store, const char *name, const OutputColumn *columns,
                  size_t width);
bool staging_add(Staging *staging, Column *const *columns, size_t count);
bool staging_seal(Staging *staging, uint64_t *rows);
bool staging_place(Staging *staging, const uint64_t *rows);

/* Collective. Makes the profiles and `text_bytes` those of all ranks. Fails if a name or a field is not
 * UTF-8.
 */
bool staging_finish(Staging *staging);
bool staging_fail_encoding(const Staging *staging, size_t column);

/* Where a slab has the offset of a column's strip, which that of the strip's end follows. */
static inline size_t slab_entry(size_t column) {
    return sizeof(SlabHeader) + column * sizeof(uint64_t);
}

/* The pieces of one column in a slab. */
typedef struct {
    const char *begin, *end;
} Strip;

static inline Strip slab_strip(const char *slab, size_t column) {
    uint64_t offsets[2];
    memcpy(offsets, slab + slab_entry(column), sizeof offsets);
    return (Strip){slab + offsets[0], slab + offsets[1]};
}

/* Turns a column that was read from a piece into the type that its profile gave, perhaps in `scratch`. Text
 * is left as its own type holds it; anything else that becomes text is printed. NULL on failure. */
Column *staged_as(Env *env, Arena *arena, Column *column, size_t count, const OutputColumn *result, Type type,
                  Column *scratch);
