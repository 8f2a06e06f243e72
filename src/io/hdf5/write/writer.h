/* A result as an HDF5 file. */
#pragma once

#include "io/output/draft.h"
#include "io/output/staging.h"

typedef struct Hdf5Writer Hdf5Writer;

/* Local, before any row is staged. */
Hdf5Writer *hdf5_writer_open(Staging *staging, Draft *draft);
/* Collective. Writes all of the file, and finishes the draft. `command` may be NULL. */
bool hdf5_writer_finish(Hdf5Writer *writer, const char *command);
