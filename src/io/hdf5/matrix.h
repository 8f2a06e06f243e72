/* Datasets of two dimensions, which give a column for each of theirs. */
#pragma once

#include "io/hdf5/catalog.h"

/* Sets the field's `elements` and, for MATLAB's transposed arrays, how they lie. Fails if it cannot be read.
 */
bool matrix_describe(Hdf5Catalog *catalog, Hdf5Field *field, Object dataset);

/* Replaces each field that has `elements` and is as long as the table by a field for each element. */
bool matrix_expand_fields(Hdf5Catalog *catalog);
