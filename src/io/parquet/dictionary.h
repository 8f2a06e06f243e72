/* A chunk's dictionary. Its entries are converted to their type once, so a batch only gathers them. */
#pragma once

#include "base/dictionary.h"
#include "io/columnar/values.h"
#include "io/parquet/page_buffer.h"

/* Valid when zeroed. */
typedef struct {
    Dictionary values;
    uint32_t stored_count; /* the code of NULL, which becomes an entry when the first row has it */
    PageBuffer page;       /* from which long texts borrow */
    PageBuffer memory;
    Arena arena;
} ChunkDictionary;

/* From its page, for a chunk of so many rows. Fails as values_decode() does. Sets the decoder's arena. */
bool chunk_dictionary_fill(ChunkDictionary *dictionary, PagePool *pool, ValueDecoder *decoder, size_t count,
                           uint64_t rows);
/* Makes it false and true, since booleans are stored as if they were codes. */
bool chunk_dictionary_fill_booleans(ChunkDictionary *dictionary, PagePool *pool, uint64_t rows);
void chunk_dictionary_free(ChunkDictionary *dictionary, PagePool *pool);

static inline bool chunk_dictionary_is_spilled(const ChunkDictionary *dictionary) {
    return page_buffer_is_spilled(&dictionary->page) || page_buffer_is_spilled(&dictionary->memory);
}

static inline void chunk_dictionary_evict(const ChunkDictionary *dictionary) {
    page_buffer_evict(&dictionary->page);
    page_buffer_evict(&dictionary->memory);
}
