/* The names in the pickles that PyTables stores as attributes. Nothing in them is run. */
#pragma once

#include "io/hdf5/catalog.h"

/* The strings and whole numbers of a pickle of protocol 0, in order and whatever their nesting. None, and a
 * value that is repeated by reference, give "". They live until the catalog's next file. */
Names pickle_items(Hdf5Catalog *catalog, const char *pickle);
