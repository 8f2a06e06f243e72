#include "io/parquet/write/chunk.h"

bool chunk_encode(ChunkEncoder *encoder, const ValueReader *values, ChunkSummary *summary) {
    PageWriter *pages = &encoder->pages;
    size_t rows = values_left(values);
    TRY(buffer_reserve(pages->env, &encoder->levels, rows * sizeof(uint16_t)) &&
        buffer_reserve(pages->env, &encoder->words, (rows + BATCH_PADDING) * sizeof(int64_t)));
    *summary = (ChunkSummary){.start = pages->spool.bytes, .data_start = pages->spool.bytes, .rows = rows};
    pages->plain_bytes = 0;
    pages->untried = 0;
    ChunkDraft chunk = {.env = pages->env,
                        .field = values->field,
                        .values = *values,
                        .pages = pages,
                        .dictionary = &encoder->dictionary,
                        .levels = (uint16_t *)encoder->levels.data,
                        .words = (int64_t *)encoder->words.data,
                        .summary = summary};
    TRY(field_has_words(chunk.field) ? encode_words(&chunk) : encode_cells(&chunk));
    summary->end = pages->spool.bytes;
    summary->plain_bytes = pages->plain_bytes;
    return true;
}
