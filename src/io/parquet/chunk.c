#include "io/parquet/chunk.h"

#include "io/parquet/expand.h"
#include "simd/select.h"

static Env *env_of(const ChunkReader *chunk) {
    return chunk->pages.source->file.env;
}

static PagePool *pool_of(const ChunkReader *chunk) {
    return &chunk->pages.source->pool;
}

static bool cannot_decode(const ChunkReader *chunk) {
    page_damaged(&chunk->pages, "cannot be decoded");
    return false;
}

static bool unknown_encoding(const ChunkReader *chunk) {
    return page_refuse(&chunk->pages, "has an encoding that mpjoin cannot read");
}

static bool decoder_failed(const ChunkReader *chunk, const ValueDecoder *decoder) {
    return decoder->complaint ? page_refuse(&chunk->pages, decoder->complaint) : cannot_decode(chunk);
}

bool chunk_open(ChunkReader *chunk, PageSource *source, const ColumnarField *field, const ChunkInfo *info,
                uint64_t rows) {
    Pages *pages = &chunk->pages;
    *pages = (Pages){source, field, info->codec};
    chunk->rows = rows;
    chunk->next_page = info->start;
    chunk->dictionary_page = (PageHeader){};
    chunk->has_dictionary = false;
    chunk->page_begin = chunk->page_end = 0;
    if (info->is_encrypted) return page_refuse(pages, "is encrypted, which mpjoin cannot read");
    if (info->is_elsewhere) return page_refuse(pages, "is stored in another file, which mpjoin cannot read");
    if (info->codec == CODEC_LZO)
        return page_refuse(pages, "is compressed with LZO, which mpjoin cannot read");
    if (info->codec == CODEC_UNKNOWN) return page_refuse(pages, "is compressed in a way that is not known");
    return true;
}

static size_t mean_size(const PageHeader *page) {
    return page->size / max_size(page->count, 1);
}

bool chunk_reach(ChunkReader *chunk, uint64_t row) {
    chunk->codes = nullptr;
    assert(row >= chunk->page_begin && row < chunk->rows);
    while (row >= chunk->page_end) {
        PageHeader *page = &chunk->page;
        TRY(page_read_header(&chunk->pages, chunk->next_page, page));
        chunk->next_page = page->end;
        chunk->is_loaded = false;
        if (page->type == PAGE_DICTIONARY) {
            /* This would be the next chunk's. */
            if (chunk->page_end || chunk->dictionary_page.end)
                return page_damaged(&chunk->pages, "is missing");
            chunk->dictionary_page = *page;
        }
        if (page->type != PAGE_DATA && page->type != PAGE_DATA_V2) continue;
        chunk->page_begin = chunk->page_end;
        chunk->page_end += page->count;
        chunk->row_bytes = max_size(mean_size(page), mean_size(&chunk->dictionary_page));
        if (chunk->page_end > chunk->rows) return page_damaged(&chunk->pages, "has too many rows");
    }
    return true;
}

/* ---- Loading a page ---- */

static bool load_dictionary(ChunkReader *chunk) {
    const PageHeader *page = &chunk->dictionary_page;
    if (chunk->has_dictionary) return true;
    if (!page->end) return page_damaged(&chunk->pages, "needs a dictionary that is missing");
    if (page->encoding != ENCODING_PLAIN && page->encoding != ENCODING_PLAIN_DICTIONARY)
        return unknown_encoding(chunk);
    TRY(page_read(&chunk->pages, page, &chunk->dictionary.page));
    ValueDecoder decoder = {.env = env_of(chunk), .field = chunk->pages.field};
    if (!chunk_dictionary_fill(&chunk->dictionary, pool_of(chunk), &decoder, page->count, chunk->rows))
        return decoder_failed(chunk, &decoder);
    chunk->has_dictionary = true;
    return true;
}

/* The deprecated encoding packs each byte from its high bit down. */
static Hybrid open_reversed_bits(ByteReader bits) {
    for (uint8_t *at = (uint8_t *)bits.at; at < bits.end; at++) {
        unsigned reversed = 0;
        for (unsigned bit = 0; bit < 8; bit++)
            reversed |= ((unsigned)*at >> bit & 1u) << (7 - bit);
        *at = (uint8_t)reversed;
    }
    return hybrid_of_bits(bits);
}

static Hybrid open_levels(const ChunkReader *chunk, ByteReader *in) {
    const PageHeader *page = &chunk->page;
    if (page->type == PAGE_DATA_V2) {
        bytes_take(in, page->repetition_bytes);
        return hybrid_in(bytes_split(in, page->level_bytes), 1);
    }
    if (!chunk->pages.field->is_optional) return (Hybrid){};
    if (page->level_encoding == ENCODING_BIT_PACKED)
        return open_reversed_bits(bytes_split(in, (page->count + 7) / 8));
    return hybrid_in(bytes_sized(in), 1);
}

static bool open_booleans(ChunkReader *chunk, ByteReader in) {
    uint64_t encoding = chunk->page.encoding;
    if (encoding != ENCODING_PLAIN && encoding != ENCODING_RLE) return unknown_encoding(chunk);
    chunk->has_codes = true;
    chunk->place.codes = encoding == ENCODING_PLAIN ? hybrid_of_bits(in) : hybrid_in(bytes_sized(&in), 1);
    return chunk_dictionary_fill_booleans(&chunk->dictionary, pool_of(chunk), chunk->page.count);
}

static bool open_codes(ChunkReader *chunk, ByteReader in) {
    unsigned width = (unsigned)bytes_integer(&in, 1);
    if (width > WIDEST_RUN_VALUE) return cannot_decode(chunk);
    chunk->has_codes = true;
    chunk->place.codes = hybrid_in(in, width);
    return load_dictionary(chunk);
}

/* A page of nothing but NULLs may have no bytes for values, whatever its encoding. */
static bool open_values(ChunkReader *chunk, ByteReader in) {
    uint64_t encoding = chunk->page.encoding;
    if (chunk->pages.field->physical == PHYSICAL_BOOLEAN) return open_booleans(chunk, in);
    chunk->has_codes = false;
    chunk->place.plain = in;
    if (encoding == ENCODING_PLAIN || !bytes_left(&in)) return true;
    if (encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY)
        return open_codes(chunk, in);
    switch (
        expand_to_plain(&chunk->pages, encoding, &chunk->bytes, in, chunk->page.count, &chunk->expanded)) {
    case EXPANDED: chunk->place.plain = bytes_at(chunk->expanded.data, chunk->expanded.size); return true;
    case EXPANSION_TOO_LARGE: return page_too_large(&chunk->pages);
    case EXPANSION_UNKNOWN: return unknown_encoding(chunk);
    default: return cannot_decode(chunk);
    }
}

static bool load_page(ChunkReader *chunk) {
    TRY(page_read(&chunk->pages, &chunk->page, &chunk->bytes));
    ByteReader in = bytes_at(chunk->bytes.data, chunk->bytes.size);
    chunk->place = (PagePlace){.row = chunk->page_begin, .levels = open_levels(chunk, &in)};
    if (in.failed) return cannot_decode(chunk);
    TRY(open_values(chunk, in));
    page_buffer_evict(&chunk->bytes);
    chunk->is_loaded = true;
    return true;
}

/* ---- Rows ---- */

static bool is_spilled(const ChunkReader *chunk) {
    return page_buffer_is_spilled(&chunk->bytes) || page_buffer_is_spilled(&chunk->expanded) ||
           chunk_dictionary_is_spilled(&chunk->dictionary);
}

static void evict(const ChunkReader *chunk) {
    page_buffer_evict(&chunk->bytes);
    page_buffer_evict(&chunk->expanded);
    chunk_dictionary_evict(&chunk->dictionary);
}

typedef struct {
    size_t present;                                           /* the rows that have values */
    alignas(SLACK) uint32_t items[BATCH_ROWS + CODE_PADDING]; /* filled unless all do */
} Levels;

static bool read_levels(ChunkReader *chunk, size_t count, Levels *levels) {
    const UnpackKernels *kernels = unpack_kernels(env_of(chunk));
    chunk->place.row += count;
    levels->present = count;
    if (!chunk->pages.field->is_optional || hybrid_skip_ones(&chunk->place.levels, count)) return true;
    TRY(hybrid_read(kernels, &chunk->place.levels, count, levels->items));
    levels->present = kernels->count_ones(levels->items, count);
    return true;
}

/* Values are touched only if they differ in size. */
static bool skip_to(ChunkReader *chunk, uint64_t row) {
    PagePlace *place = &chunk->place;
    Levels levels;
    while (place->row < row) {
        size_t most = min_size(BATCH_ROWS, SPILL_STEP / (chunk->row_bytes + 1) + 1);
        TRY(read_levels(chunk, min_size(most, row - place->row), &levels));
        TRY(chunk->has_codes
                ? hybrid_read(unpack_kernels(env_of(chunk)), &place->codes, levels.present, nullptr)
                : values_skip(chunk->pages.field, &place->plain, levels.present));
        evict(chunk);
    }
    return true;
}

/* Leaves the place at the batch's first value. */
static bool enter_batch(ChunkReader *chunk, ChunkBatch batch, Levels *levels) {
    assert(batch.row >= chunk->page_begin && batch.row + batch.count <= chunk->page_end);
    if (batch.row < chunk->place.row) chunk->place = chunk->mark;
    assert(batch.row >= chunk->place.row);
    if (!skip_to(chunk, batch.row)) return cannot_decode(chunk);
    chunk->mark = chunk->place;
    if (!read_levels(chunk, batch.count, levels)) return cannot_decode(chunk);
    return true;
}

static bool unpack_codes(ChunkReader *chunk, ChunkBatch batch) {
    const UnpackKernels *kernels = unpack_kernels(env_of(chunk));
    ChunkDictionary *dictionary = &chunk->dictionary;
    uint32_t *codes = codes_alloc(env_of(chunk), batch.arena, batch.count);
    Levels levels;
    TRY(codes && enter_batch(chunk, batch, &levels));
    if (!hybrid_read(kernels, &chunk->place.codes, levels.present, codes) ||
        !kernels->are_below(codes, levels.present, dictionary->stored_count))
        return cannot_decode(chunk);
    if (levels.present < batch.count) {
        if (dictionary->values.count == dictionary->stored_count) dictionary_append_null(&dictionary->values);
        kernels->spread_codes(codes, levels.present, levels.items, batch.count, dictionary->stored_count);
    }
    page_buffer_evict(&chunk->bytes);
    chunk->codes = codes;
    return true;
}

bool chunk_read_codes(ChunkReader *chunk, ChunkBatch batch, Codes *out) {
    *out = (Codes){};
    if (!chunk->is_loaded) TRY(load_page(chunk));
    if (!chunk->has_codes || chunk_dictionary_is_spilled(&chunk->dictionary)) return true;
    if (!chunk->codes) TRY(unpack_codes(chunk, batch));
    *out = (Codes){.dictionary = &chunk->dictionary.values, .codes = chunk->codes};
    return true;
}

static bool read_from_dictionary(ChunkReader *chunk, ChunkBatch batch, const uint32_t *picks, size_t count,
                                 Column *out) {
    if (!chunk->codes) TRY(unpack_codes(chunk, batch));
    alignas(SLACK) uint32_t picked[BATCH_ROWS + CODE_PADDING];
    if (picks) select_kernels(env_of(chunk))->gather_codes(chunk->codes, picks, count, picked);
    Codes codes = {.dictionary = &chunk->dictionary.values, .codes = picks ? picked : chunk->codes};
    codes_decode(env_of(chunk), codes, count, out);
    return true;
}

static void insert_nulls(const Env *env, Column *column, const Levels *levels, size_t count) {
    const UnpackKernels *kernels = unpack_kernels(env);
    column->has_missing = column->narrow;
    if (column->narrow || column->is_float)
        kernels->spread_words(column->ints, levels->present, levels->items, count,
                              column->narrow ? MISSING_INT : (int64_t)real_bits(NAN));
    else
        kernels->spread_cells(column->cells, levels->present, levels->items, count);
}

/* A row's value can be found directly only if all before it have one, of the same size. */
static bool read_plain(ChunkReader *chunk, ChunkBatch batch, const uint32_t *picks, size_t count,
                       Column *out) {
    ValueDecoder decoder = {.env = env_of(chunk), .arena = batch.arena, .field = chunk->pages.field};
    Levels levels;
    TRY(enter_batch(chunk, batch, &levels));
    if (picks && decoder.field->size && levels.present == batch.count) {
        const uint8_t *bytes = bytes_take(&chunk->place.plain, batch.count * decoder.field->size);
        if (!bytes || !values_decode_picked(&decoder, bytes, picks, count, out))
            return decoder_failed(chunk, &decoder);
        return true;
    }
    ColumnRoom room;
    Column own = COLUMN_IN(room), *all = picks ? &own : out;
    if (!values_decode(&decoder, &chunk->place.plain, levels.present, all))
        return decoder_failed(chunk, &decoder);
    if (levels.present < batch.count) insert_nulls(decoder.env, all, &levels, batch.count);
    if (picks) TRY(column_gather(decoder.env, batch.arena, out, all, picks, count));
    return true;
}

bool chunk_read(ChunkReader *chunk, ChunkBatch batch, const uint32_t *picks, size_t picked, Column *out) {
    size_t count = picks ? picked : batch.count;
    if (!chunk->is_loaded) TRY(load_page(chunk));
    TRY(chunk->has_codes ? read_from_dictionary(chunk, batch, picks, count, out)
                         : read_plain(chunk, batch, picks, count, out));
    if (!is_spilled(chunk)) return true;
    for (size_t row = 0; !out->narrow && !out->is_float && row < count; row++)
        TRY(cell_keep(env_of(chunk), batch.arena, &out->cells[row]));
    evict(chunk);
    return true;
}

void chunk_free(ChunkReader *chunk, PagePool *pool) {
    page_buffer_free(pool, &chunk->bytes);
    page_buffer_free(pool, &chunk->expanded);
    chunk_dictionary_free(&chunk->dictionary, pool);
}
