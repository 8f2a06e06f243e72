/* Globs in the path of a table within its file, as in run.h5:/Step*. */
#pragma once

#include "io/hdf5/catalog.h"

/* Replaces each of the table's files that has such a path by one for each match, in byte order. */
bool expand_table_patterns(Hdf5Catalog *catalog, Table *table);
