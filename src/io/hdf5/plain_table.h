/* Lists the fields of a table that is a group of datasets, or one dataset. */
#pragma once

#include "io/hdf5/catalog.h"

bool catalog_list_group(Hdf5Catalog *catalog, hid_t group);
bool catalog_list_dataset(Hdf5Catalog *catalog, Object dataset);
bool catalog_list_compound(Hdf5Catalog *catalog, Object compound);
