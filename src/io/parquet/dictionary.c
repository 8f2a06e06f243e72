#include "io/parquet/dictionary.h"

static bool start(ChunkDictionary *dictionary, PagePool *pool, size_t count, uint64_t rows) {
    TRY(page_buffer_reset(pool, &dictionary->memory, dictionary_bytes(count + 1)));
    arena_reset(pool->env, &dictionary->arena);
    dictionary_start(&dictionary->values, dictionary->memory.data, rows);
    dictionary->stored_count = (uint32_t)count;
    return true;
}

bool chunk_dictionary_fill(ChunkDictionary *dictionary, PagePool *pool, ValueDecoder *decoder, size_t count,
                           uint64_t rows) {
    const ColumnarField *field = decoder->field;
    ByteReader in = bytes_at(dictionary->page.data, dictionary->page.size);
    TRY(count <= bytes_left(&in) / (field->size ? field->size : sizeof(uint32_t)));
    TRY(start(dictionary, pool, count, rows));
    decoder->arena = &dictionary->arena;
    size_t most = min_size(BATCH_ROWS, count * SPILL_STEP / (bytes_left(&in) + 1) + 1);
    ColumnRoom room;
    Column batch = COLUMN_IN(room);
    do {
        size_t step = min_size(most, count - dictionary->values.count);
        TRY(values_decode(decoder, &in, step, &batch));
        TRY(dictionary_append(pool->env, decoder->arena, &dictionary->values, &batch, step));
        chunk_dictionary_evict(dictionary);
    } while (dictionary->values.count < count);
    return true;
}

bool chunk_dictionary_fill_booleans(ChunkDictionary *dictionary, PagePool *pool, uint64_t rows) {
    Column both = {.ints = (int64_t[]){0, 1}};
    column_measure(&both, 2, 0);
    return start(dictionary, pool, 2, rows) &&
           dictionary_append(pool->env, &dictionary->arena, &dictionary->values, &both, 2);
}

void chunk_dictionary_free(ChunkDictionary *dictionary, PagePool *pool) {
    page_buffer_free(pool, &dictionary->page);
    page_buffer_free(pool, &dictionary->memory);
    arena_free(pool->env, &dictionary->arena);
}
