/* Columns that a library keeps as groups: anndata's categories and masked values, the records of openPMD, and
 * all of vaex's. One that cannot be read is a column with a problem. */
#pragma once

#include "io/hdf5/catalog.h"

bool is_group_column(Hdf5Catalog *catalog, const char *path, hid_t group);
/* Adds its field, or one for each component of a record. */
bool group_column_list(Hdf5Catalog *catalog, const char *path, hid_t group);

/* Before version 0.8, anndata kept categories beside their columns. */
#define OLD_CATEGORIES_GROUP "__categories"
bool add_old_categories(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset);

/* Puts the index and the columns of one of anndata's tables in their order. */
void arrange_anndata(Hdf5Catalog *catalog, hid_t table);

/* One of anndata, which counts as a column that cannot be read. */
bool is_sparse_matrix(Hdf5Catalog *catalog, hid_t group);
