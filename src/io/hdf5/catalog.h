/* Finds the table in an HDF5 file, and says what its columns are and where they lie. */
#pragma once

#include "io/hdf5/dataset.h"
#include "io/hdf5/field.h"
#include "io/hdf5/grid.h"

typedef struct {
    Env *env;
    Opener *opener;
    Handles *handles;
    StringHeap *heap; /* once a string of variable length is to be read */
    Buffer scratch;   /* for decompressing */
    Dataset checked;
    Names wanted; /* the columns to give of a matrix if the table has no room for all */

    /* Of the open file: */
    Arena arena;
    const char *path; /* as the user wrote it */
    const char *file_name;
    hid_t file;
    HeapFile raw_file; /* the same, for reading without HDF5; zero until a slice needs it */
    const char *table; /* its path in the file */
    bool is_compound;
    int64_t version; /* of the layout in layout.h, if mpjoin wrote the table; else 0 */
    Buffer field_list;
    Hdf5Field *fields;
    size_t width;
    Grid grid;

    /* Set only if the columns are checked: */
    uint64_t chunk_rows; /* the most that must be decompressed at once */
    bool is_packed;      /* attributes change some column's values */
} Hdf5Catalog;

/* With `backing`, opening a file checks all that its columns need, and lists the files behind them there. One
 * rank does that for all. */
bool catalog_init(Hdf5Catalog *catalog, Env *env, Buffer *backing);
/* Closes the last file. */
bool catalog_open(Hdf5Catalog *catalog, const char *path);
/* Goes only as far as to set `file` and `table`. */
bool catalog_open_file(Hdf5Catalog *catalog, const char *path);
void catalog_close(Hdf5Catalog *catalog);

/* These live until the next file is opened. */
char *catalog_copy(Hdf5Catalog *catalog, const char *text, size_t size);
char *catalog_print(Hdf5Catalog *catalog, const char *format, ...) PRINTF_LIKE(2);
char *catalog_join(Hdf5Catalog *catalog, const char *group, const char *name);
char *catalog_parent(Hdf5Catalog *catalog, const char *path);

bool catalog_damaged(const Hdf5Catalog *catalog);
bool catalog_cannot_open(const Hdf5Catalog *catalog, const char *path);

/* Moves the Env's error to `problem`, unless the job was told to stop. Lives as long as catalog_join(). */
bool catalog_set_aside(Hdf5Catalog *catalog, Problem *problem);

/* For one object, as far as finding tables goes. Its handles stay held. */
typedef struct {
    hid_t id, type;
    bool is_group, is_dataset, is_compound;
    int dimensions;
    uint64_t length;
    hsize_t extents[H5S_MAX_RANK];
} Object;
bool catalog_inspect(Hdf5Catalog *catalog, const char *path, Object *object);
bool catalog_has_link(const Hdf5Catalog *catalog, const char *path);

/* The order of creation if the group tracks that, else that of names. */
H5_index_t catalog_link_order(Hdf5Catalog *catalog, hid_t group);
/* In that order. Releases the handles that each call holds. */
typedef bool LinkVisitor(Hdf5Catalog *catalog, const char *link, void *context);
bool catalog_visit_links(Hdf5Catalog *catalog, hid_t group, LinkVisitor *visit, void *context);

/* Sets `table` to the one table at or below `root`. */
bool catalog_discover(Hdf5Catalog *catalog, const char *root);

/* Sets fields[column] to the column's field in the open file, the table's `file`th, or to NULL. */
void catalog_match(const Hdf5Catalog *catalog, const StoredSchema *schema, size_t file,
                   const Hdf5Field **fields);
