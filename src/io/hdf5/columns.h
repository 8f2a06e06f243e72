/* The steps by which the code for each layout lists a table's fields. */
#pragma once

#include "io/hdf5/catalog.h"

/* Valid until the next field is added. */
Hdf5Field *catalog_add_field(Hdf5Catalog *catalog, const char *name, const char *path);
/* A field that serves another, such as its labels. */
Hdf5Field *catalog_new_part(Hdf5Catalog *catalog, const Hdf5Field *owner, const char *path);
/* Completes a field from its dataset. An error is the field's problem. */
bool catalog_describe(Hdf5Catalog *catalog, Hdf5Field *field, Object dataset);
/* Its two halves: the field's length, and its type, which is the dataset's or a part of that. */
bool catalog_measure(Hdf5Catalog *catalog, Hdf5Field *field, Object object);
bool catalog_classify(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset, hid_t type);
void catalog_read_time_units(Hdf5Catalog *catalog, Hdf5Field *field, hid_t dataset);
/* Fails with "it is OBSTACLE". */
bool catalog_unusable(const Hdf5Catalog *catalog, const Hdf5Field *field, const char *obstacle);
/* Moves the fields of these names to the places from `first` on. */
void catalog_arrange(Hdf5Catalog *catalog, size_t first, Names names);
