/* Finds the table in an HDF5 file, and says what its columns are and where they lie. */
#pragma once

#include "io/hdf5/heap.h"

typedef enum {
    STORED_UNUSABLE,
    STORED_SIGNED,
    STORED_UNSIGNED,
    STORED_HALF,
    STORED_FLOAT, /* of 4 or 8 bytes */
    STORED_FIXED,
    STORED_VARIABLE,
    STORED_RAGGED, /* see layout.h */
} Storage;

typedef struct {
    char *name;
    const char *path; /* of its dataset in the file, or of a ragged column's group */
    int member;       /* in a compound type, or -1 */
    Storage storage;
    size_t size; /* of one value in memory */
    H5T_str_t padding;
    bool is_exact;        /* the text of a column of numbers */
    const char *obstacle; /* what an unusable column is: "an array" */
} Field;

typedef struct {
    Env *env;
    Handles *handles;
    Arena arena;
    const char *path; /* as the user wrote it */
    const char *file_name;
    hid_t file;
    const char *table; /* its path in the file */
    bool is_compound;
    uint64_t rows;
    uint64_t chunk_rows; /* the most that must be decompressed at once */
    Buffer field_list;
    Field *fields;
    size_t width;
    StringHeap *heap; /* once a string of variable length is to be read */
} Catalog;

/* Valid when zeroed but for `env` and `handles`. Closes all that `handles` holds, such as the last file. */
bool catalog_open(Catalog *catalog, const char *path);
void catalog_close(Catalog *catalog);

/* Lives until the next file is opened. */
char *catalog_join(Catalog *catalog, const char *group, const char *name);
bool catalog_damaged(const Catalog *catalog);

/* For one object, as far as finding tables goes. Its handles stay held. */
typedef struct {
    hid_t id, type;
    bool is_group, is_dataset, is_compound;
    int dimensions;
    uint64_t length;
} Object;
Object catalog_inspect(Catalog *catalog, const char *path);

/* Sets `table` to the one table at or below `root`. */
bool catalog_discover(Catalog *catalog, const char *root);

/* Sets `storage`, and what goes with it. */
void field_classify(Field *field, hid_t type);
/* A new type: how a usable field's values lie in memory. */
hid_t field_memory_type(const Field *field, hid_t type);
