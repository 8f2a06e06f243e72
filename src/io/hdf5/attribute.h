/* The attributes in which libraries describe their layouts. One that is absent or of another type says
 * nothing. What is returned lives until the catalog's next file; a lack of memory is left in the Env. */
#pragma once

#include "io/hdf5/catalog.h"

static inline bool has_attribute(hid_t object, const char *name) {
    return H5Aexists(object, name) > 0;
}

Names attribute_texts(Hdf5Catalog *catalog, hid_t object, const char *name);
/* The first of those, or "". */
const char *attribute_text(Hdf5Catalog *catalog, hid_t object, const char *name);

/* False unless it is one number. */
bool attribute_real(Hdf5Catalog *catalog, hid_t object, const char *name, double *value);

/* Returns how many it has, or 0 if that is more than `room`. */
size_t attribute_integers(Hdf5Catalog *catalog, hid_t object, const char *name, int64_t *values, size_t room);

/* Of `count` lists of references to objects, the first of each. False if one is empty. */
bool attribute_references(Hdf5Catalog *catalog, hid_t object, const char *name, hobj_ref_t *firsts,
                          size_t count);
