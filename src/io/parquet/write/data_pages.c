/* Cuts a chunk's values, or their indices in its dictionary, into data pages. */
#include "io/parquet/write/chunk.h"
#include "io/parquet/write/hybrid.h"

static size_t count_values(const uint16_t *levels, size_t rows) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++)
        count += levels[row];
    return count;
}

bool write_data_pages(const ChunkDraft *chunk, int encoding, ValuesFn *append) {
    ChunkSummary *summary = chunk->summary;
    summary->encoding = encoding;
    for (size_t row = 0, first = 0; row < summary->rows; row += PAGE_ROWS) {
        size_t rows = min_size(PAGE_ROWS, summary->rows - row);
        size_t count = summary->nulls ? count_values(chunk->levels + row, rows) : rows;
        TRY(page_begin(chunk->pages) && append(chunk, first, count));
        TRY(page_end_data(chunk->pages, count < rows ? chunk->levels + row : nullptr, rows, encoding));
        first += count;
    }
    return true;
}

static bool append_indices(const ChunkDraft *chunk, size_t first, size_t count) {
    uint8_t width = (uint8_t)dictionary_width(chunk->dictionary);
    const uint16_t *indices = (const uint16_t *)chunk->dictionary->indices.data;
    return buffer_append(chunk->env, &chunk->pages->body, &width, 1) &&
           hybrid_write(chunk->env, indices + first, count, width, &chunk->pages->body);
}

bool write_indexed(const ChunkDraft *chunk) {
    TRY(page_end_dictionary(chunk->pages, chunk->dictionary->count));
    chunk->summary->data_start = chunk->pages->spool.bytes;
    return write_data_pages(chunk, ENCODING_RLE_DICTIONARY, append_indices);
}
