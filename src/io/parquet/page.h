/* The pages of a column chunk: their headers, and their bytes once checked and decompressed. */
#pragma once

#include "io/parquet/codec.h"
#include "io/parquet/file.h"

typedef struct {
    uint64_t type;
    uint64_t start, end; /* of its bytes in the file, behind the header */
    uint64_t size;       /* once decompressed */
    uint64_t count;      /* of rows, or of a dictionary's entries */
    uint64_t encoding, level_encoding;
    uint64_t level_bytes, repetition_bytes; /* in version 2, where they are never compressed */
    bool is_compressed, has_checksum;
    uint32_t checksum;
} PageHeader;

/* What all columns of a reader share. */
typedef struct {
    ParquetFile file;
    Decompressors decompressors;
    PagePool pool;
    Buffer header;     /* the last that was read */
    PageBuffer stored; /* likewise, a compressed page */
} PageSource;

typedef struct {
    PageSource *source;
    const ColumnarField *field;
    Codec codec;
} Pages;

bool page_read_header(const Pages *pages, uint64_t offset, PageHeader *header);
bool page_read(const Pages *pages, const PageHeader *header, PageBuffer *out);

/* Whether a page of `stored` bytes may be believed to unpack to so many. */
static inline bool is_credible_size(const Env *env, size_t size, size_t stored) {
    enum { HIGHEST_RATIO = 1024 };
    return size <= max_size(largest_piece(env), HIGHEST_RATIO * stored);
}

/* These fail with a message that names the file and the column, unless the Env has failed already. */
bool page_damaged(const Pages *pages, const char *cause);
bool page_refuse(const Pages *pages, const char *complaint);
bool page_too_large(const Pages *pages);
