/* HDF5 tables as input. */
#pragma once

#include "io/table.h"

extern const Format hdf5_format;

/* Local. Completes a table whose `files` are listed, each with any ":/table" in its path. It has no
 * `details`: a reader finds them in the file. */
bool hdf5_describe(Env *env, Table *table);
