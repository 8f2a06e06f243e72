/* Writing pages of version 1: their headers, levels, compression and checksums. */
#pragma once

#include "io/parquet/format.h"
#include "spill/spool.h"

enum { PAGE_ROWS = 32768 };

/* Valid when zeroed but for the first three members. */
typedef struct {
    Env *env;
    Codec codec;          /* none, snappy or zstd */
    Spool spool;          /* takes the pages */
    uint64_t plain_bytes; /* what they would have taken without compression */
    unsigned untried; /* further pages that Snappy is spared, since it saved next to nothing on the last */
    Buffer body;      /* after page_begin(), the caller appends the values */
    Buffer levels, header, compressed;
    struct ZSTD_CCtx_s *zstd;
} PageWriter;

bool page_begin(PageWriter *writer);
/* The size of the values so far. */
size_t page_size(const PageWriter *writer);

bool page_end_dictionary(PageWriter *writer, size_t entries);
/* With a level for each of its rows, which are at most PAGE_ROWS. Without `levels`, all rows have values. */
bool page_end_data(PageWriter *writer, const uint16_t *levels, size_t rows, int encoding);
