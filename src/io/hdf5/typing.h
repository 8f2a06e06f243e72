/* The types of an HDF5 table's columns, from what all of its files store. */
#pragma once

#include "io/hdf5/catalog.h"

/* Of one column, in the files so far. Valid when zeroed. */
typedef struct {
    uint32_t types; /* bit t is set if some file has the Type t */
    bool has_rows;  /* from then on, files without rows do not count */
    bool has_strings;
    bool has_points;    /* it may have a stored number whose text has a decimal point */
    bool exceeds_float; /* it may have an exact number that a double would change */
    Declared declared;  /* if all files agree */
} SeenTypes;

void seen_types_add(SeenTypes *seen, const Hdf5Field *field);

/* Local. Sets the table's `types`, `declared`, `kinds` and `notations`. The schema must be packed into the
 * table. A column whose first rows cannot be read gets that error as its problem. */
bool hdf5_set_types(Env *env, Table *table, const Mentions *mentions, StoredSchema *schema,
                    const SeenTypes *seen);
