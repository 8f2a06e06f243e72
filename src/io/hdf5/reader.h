/* HDF5 tables as input. */
#pragma once

#include "io/table.h"

extern const Format hdf5_format;

/* Local. Completes a table whose `files` are listed, each with any ":/table" in its path. */
bool hdf5_describe(Env *env, Table *table, const Mentions *mentions);

/* Local. Sets the table's `first_row` from a file that has rows. */
bool hdf5_read_first_row(Env *env, Table *table, size_t file);
