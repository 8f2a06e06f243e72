/* Reads a dataset's gzip chunks without HDF5's filters. Decompressing is most of the work on such a file, and
 * ISA-L does it two to three times as fast as zlib.
 *
 * It takes only the usual case, and reports no errors of the file. Whatever it cannot read is left to HDF5,
 * unless it sets `is_damaged`.
 */
#pragma once

#include "io/hdf5/dataset.h"

/* Valid when zeroed. */
typedef struct {
    const Dataset *dataset; /* NULL if HDF5 must read it */
    Buffer *scratch;
    bool is_shuffled;
    bool is_damaged; /* a chunk has the wrong size, and HDF5 would read on past its end */
    size_t value_size;
    Box chunk;     /* the one that was read last */
    Buffer values; /* its values; empty if there is none */
} GzipChunks;

/* For values that are wanted as they are stored. Readers may share their `scratch`. */
void chunks_open(GzipChunks *reader, const Dataset *dataset, Buffer *scratch);
/* Copies a box of values within the dataset's extent. If it fails, the reader is closed. */
bool chunks_read(GzipChunks *reader, const Box *cells, char *to);
void chunks_close(GzipChunks *reader);
