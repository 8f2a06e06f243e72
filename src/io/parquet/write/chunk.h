/* Encodes a column of a row group as pages, and sums it up for the footer. Every choice is made from the
 * values alone. The memory that it takes does not grow with the size of the chunk's text. */
#pragma once

#include "io/parquet/write/dictionary.h"
#include "io/parquet/write/pages.h"
#include "io/parquet/write/values.h"

enum { LONGEST_LIMIT = 64 };

/* A least or a greatest value, as statistics hold it. One that is longer keeps a byte more, and is not
 * stored.
 */
typedef struct {
    size_t size;
    char bytes[LONGEST_LIMIT + 1];
} Limit;

typedef struct {
    uint64_t start, data_start, end; /* offsets in the spool; a dictionary lies between the first two */
    uint64_t plain_bytes;            /* what it would take without compression */
    uint64_t rows, nulls;
    int encoding; /* of its values */
    bool has_range;
    Limit least, greatest;
} ChunkSummary;

/* Valid when zeroed but for `pages`. */
typedef struct {
    PageWriter pages;
    DictionaryBuilder dictionary;
    Buffer levels, words;
} ChunkEncoder;

bool chunk_encode(ChunkEncoder *encoder, const ValueReader *values, ChunkSummary *summary);

/* ---- Between chunk.c, word_chunk.c, cell_chunk.c and data_pages.c ---- */

typedef struct {
    Env *env;
    const ColumnarField *field;
    ValueReader values;
    PageWriter *pages;
    DictionaryBuilder *dictionary;
    uint16_t *levels; /* by row */
    int64_t *words;   /* by value */
    ChunkSummary *summary;
} ChunkDraft;

bool encode_words(ChunkDraft *chunk);
bool encode_cells(ChunkDraft *chunk);

/* Appends some of a chunk's values to the open page. */
typedef bool ValuesFn(const ChunkDraft *chunk, size_t first, size_t count);

/* Writes all data pages, given the levels and the summary's `nulls`. */
bool write_data_pages(const ChunkDraft *chunk, int encoding, ValuesFn *append);
/* Ends the open page, which has the dictionary's entries, and writes the pages of indices. */
bool write_indexed(const ChunkDraft *chunk);
