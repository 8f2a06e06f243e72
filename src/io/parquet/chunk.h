/* Reads one column of a row group, from any row on. It holds one page and the dictionary.
 *
 * Reaching a row takes only page headers. A page's bytes are read when its values are first asked for, so a
 * rank pays little for the rows before its block, and nothing for pages that no operator looks at.
 */
#pragma once

#include "io/parquet/dictionary.h"
#include "io/parquet/hybrid.h"
#include "io/parquet/page.h"

/* A place in a page. */
typedef struct {
    uint64_t row;
    Hybrid levels;    /* of an optional field: 1 for a value, 0 for NULL */
    Hybrid codes;     /* if the page has those */
    ByteReader plain; /* if it does not */
} PagePlace;

/* Valid when zeroed. Rows count from the row group's first. */
typedef struct {
    Pages pages;
    uint64_t rows;
    uint64_t next_page; /* its offset */

    PageHeader dictionary_page; /* zeroed if there is none */
    bool has_dictionary;        /* that is loaded */
    ChunkDictionary dictionary;

    PageHeader page;
    uint64_t page_begin, page_end; /* rows */
    size_t row_bytes;              /* the mean size of their values */
    bool is_loaded, has_codes;
    PageBuffer bytes, expanded;
    PagePlace place;
    PagePlace mark;        /* where the last read began, as a batch may be loaded in several types */
    const uint32_t *codes; /* of the batch, once they are unpacked */
} ChunkReader;

/* Rows of the current page. What is read of them is valid until the next chunk_reach(). */
typedef struct {
    Arena *arena;
    uint64_t row;
    size_t count;
} ChunkBatch;

bool chunk_open(ChunkReader *chunk, PageSource *source, const ColumnarField *field, const ChunkInfo *info,
                uint64_t rows);
/* Begins a batch: moves on to the page that has this row, which is not before that of the last read. */
bool chunk_reach(ChunkReader *chunk, uint64_t row);
/* The batch's values or, with `picks`, only those of so many of its rows. */
bool chunk_read(ChunkReader *chunk, ChunkBatch batch, const uint32_t *picks, size_t picked, Column *out);
/* The batch in the dictionary form, if it has that and the dictionary is in memory. */
bool chunk_read_codes(ChunkReader *chunk, ChunkBatch batch, Codes *out);
void chunk_free(ChunkReader *chunk, PagePool *pool);
