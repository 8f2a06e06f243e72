/* An open Parquet file and its footer. A row group's column chunks are parsed only when it is read. */
#pragma once

#include "io/parquet/format.h"
#include "io/parquet/schema.h"
#include "io/stream/source.h"

typedef struct {
    uint64_t first_row, rows;
    uint64_t bytes;    /* before compression */
    ByteReader chunks; /* in the footer */
} RowGroup;

/* Bounds on a chunk's values, each in the plain encoding but without a size. `at` is NULL if there is none.
 */
typedef struct {
    ByteReader least, greatest;
} StoredRange;

typedef struct {
    uint64_t start; /* of its first page */
    Codec codec;
    bool is_encrypted, is_elsewhere;
    bool counts_no_nulls; /* some writers have been wrong in this */
    StoredRange range;
    StoredRange signed_range; /* from early writers, who compared all values as if they were signed */
} ChunkInfo;

typedef struct {
    Env *env;
    Source *source;
    const char *path;
    uint64_t bytes_read;

    Buffer footer;
    uint64_t data_end; /* where the footer begins */
    Arena arena;       /* for all that follows */
    ColumnarField *fields;
    Names names; /* of the fields */
    size_t leaf_count;
    ByteReader writer; /* its name and version */
    RowGroup *groups;
    size_t group_count;
    uint64_t rows;
} ParquetFile;

bool parquet_file_init(ParquetFile *file, Env *env);
/* Closes the file that was open. */
bool parquet_file_open(ParquetFile *file, const TableFile *listed);
void parquet_file_close(ParquetFile *file);

/* The bytes are known to lie in the file. */
bool parquet_file_read_into(ParquetFile *file, uint64_t offset, size_t size, void *out);
/* The same without a copy, as source_view() gives it, or NULL. */
const uint8_t *parquet_file_view(ParquetFile *file, uint64_t offset, size_t size);
/* The same in place of a buffer's contents. */
bool parquet_file_read(ParquetFile *file, uint64_t offset, size_t size, Buffer *out);
/* Fills in one ChunkInfo for each leaf. */
bool parquet_file_chunks(const ParquetFile *file, const RowGroup *group, ChunkInfo *chunks);

/* The most that a footer may take, which is held whole. */
static inline size_t largest_piece(const Env *env) {
    return max_size(env->memory_limit, 128 * MIB);
}
