/* A result as an HDF5 file. The calls follow those of io/output/output.h; a segment's size is its rows. */
#pragma once

#include "io/output/draft.h"
#include "io/output/output.h"

typedef struct Hdf5Writer Hdf5Writer;

/* All local but the last. */
Hdf5Writer *hdf5_writer_open(Draft *draft, Store *store, const OutputColumn *columns, size_t width);
bool hdf5_writer_add(Hdf5Writer *writer, Column *const *columns, size_t count);
bool hdf5_writer_seal(Hdf5Writer *writer, uint64_t *rows);
bool hdf5_writer_place(Hdf5Writer *writer, const uint64_t *rows);

/* Collective. Writes all of the file, and finishes the draft. `command` may be NULL. */
bool hdf5_writer_finish(Hdf5Writer *writer, const char *command);
