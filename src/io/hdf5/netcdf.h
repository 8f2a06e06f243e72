/* NetCDF-4 groups, whose variables on the same dimensions are one table. */
#pragma once

#include "io/hdf5/catalog.h"

/* These two set `is_netcdf`, and do no more if the group has a dataset whose dimensions are unknown. */

/* Gives the path of one variable of each table in the group. Coordinates and their bounds count as tables
 * only with `takes_any`, and if there is nothing else. */
bool netcdf_find_tables(Hdf5Catalog *catalog, const char *path, bool takes_any, Names *tables,
                        bool *is_netcdf);
/* Lists the fields and sets the grid of the table that holds the variable `catalog->table`. */
bool netcdf_list_table(Hdf5Catalog *catalog, bool *is_netcdf);
