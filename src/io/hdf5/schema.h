/* The columns of a table of one or more HDF5 files, which are matched by name. */
#pragma once

#include "io/hdf5/catalog.h"

typedef struct {
    const char *name;  /* as stored, whatever --columns calls it */
    size_t first_file; /* the first that has it */
    Problem problem;   /* the first in any file */
} StoredColumn;

typedef struct {
    StoredColumn *columns;
    size_t count;
} StoredSchema;

/* Sets fields[column] to the column's field in the open file, the table's `file`th, or to NULL. A name that
 * is spelled the same comes before one that only names_match(). */
void schema_match(const StoredSchema *schema, const Catalog *catalog, size_t file, const Field **fields);

/* To and from a table's `details`. An unpacked schema borrows its texts from them. */
bool schema_pack(Env *env, const StoredSchema *schema, Table *table);
bool schema_unpack(Env *env, const Table *table, StoredSchema *schema);
