/* The stores of pandas. A frame in the format "table" is a compound dataset, whose attributes say what its
 * members mean. A frame in the format "fixed" holds Python's pickles, and is refused. */
#pragma once

#include "io/hdf5/catalog.h"

bool is_pandas_store(hid_t group);

/* Lists the fields of the store at `path`, and points `table` at its dataset. */
bool pandas_list_table(Hdf5Catalog *catalog, const char *path, hid_t group);
