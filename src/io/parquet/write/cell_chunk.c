/* A chunk of texts, or of decimals of 16 bytes. It is read once to try a dictionary, and again if that does
 * not pay, so it is never held whole. */
#include "base/decimal_big.h"
#include "io/output/piece.h"
#include "io/parquet/write/chunk.h"

#define PAGE_BYTES MIB

/* ---- Statistics ---- */

/* The limits' first bytes as numbers, which settle most comparisons. */
typedef struct {
    UInt128 least, greatest;
    UInt128 sign; /* flipped, so that a decimal's bytes sort as its value does */
} Prefixes;

static Prefixes no_prefixes(const ChunkDraft *chunk) {
    return (Prefixes){.least = ~(UInt128)0, .sign = chunk->field->size ? (UInt128)1 << 127 : 0};
}

/* The first 15 bytes, padded with zeros. */
static UInt128 prefix_of(const Cell *value) {
    Cell first;
    memcpy(&first, cell_data(value), sizeof first);
    return (UInt128)__builtin_bswap64(first.low) << 64 |
           (__builtin_bswap64(first.high) & ~(uint64_t)UINT8_MAX);
}

/* `order` is how the value must compare with the limit to replace it. */
static void widen_limit(const Cell *value, bool is_tie, int order, Limit *limit) {
    size_t size = min_size(cell_size(*value), sizeof limit->bytes);
    if (is_tie && bytes_compare(cell_data(value), size, limit->bytes, limit->size) * (int64_t)order <= 0)
        return;
    memcpy(limit->bytes, cell_data(value), size);
    limit->size = size;
}

ALWAYS_INLINE void note_value(ChunkSummary *summary, Prefixes *prefixes, const Cell *value) {
    UInt128 prefix = prefix_of(value) ^ prefixes->sign;
    if (UNLIKELY(prefix <= prefixes->least)) {
        widen_limit(value, prefix == prefixes->least, -1, &summary->least);
        prefixes->least = prefix;
    }
    if (UNLIKELY(prefix >= prefixes->greatest)) {
        widen_limit(value, prefix == prefixes->greatest, 1, &summary->greatest);
        prefixes->greatest = prefix;
    }
}

/* ---- Pages ---- */

/* Appends cells to the open page, until that has `most` bytes. Sets `count` to how many it took. */
static bool append_cells(const ChunkDraft *chunk, Prefixes *prefixes, const Cell *cells, size_t *count,
                         size_t most) {
    Buffer *body = &chunk->pages->body;
    size_t row = 0, header = chunk->field->size ? 0 : sizeof(uint32_t),
           full = body->size - page_size(chunk->pages) + most;
    for (; row < *count && body->size < full; row++) {
        if (cell_is_empty(cells[row])) continue;
        Cell room;
        const Cell *value = value_bytes(&chunk->values, &cells[row], &room);
        uint32_t size = (uint32_t)cell_size(*value);
        TRY(buffer_reserve(chunk->env, body, header + size));
        char *at = body->data + body->size;
        body->size += header + size;
        memcpy(at, &size, sizeof size);
        cell_put(at + header, value);
        note_value(chunk->summary, prefixes, value);
    }
    *count = row;
    return true;
}

static bool read_with_levels(const ChunkDraft *chunk, ValueReader *values, const Cell **cells,
                             size_t *count) {
    uint16_t *levels = chunk->levels + (chunk->summary->rows - values_left(values));
    TRY(read_cells(values, cells, count));
    size_t present = 0;
    for (size_t row = 0; row < *count; row++)
        present += levels[row] = !cell_is_empty((*cells)[row]);
    chunk->summary->nulls += *count - present;
    return true;
}

static bool write_plain(ChunkDraft *chunk) {
    Prefixes prefixes = no_prefixes(chunk);
    const Cell *cells = nullptr;
    size_t rows = chunk->summary->rows, held = 0;
    for (size_t first = 0, row = 0; row < rows; first = row) {
        TRY(page_begin(chunk->pages));
        while (row < min_size(rows, first + PAGE_ROWS) && page_size(chunk->pages) < PAGE_BYTES) {
            if (!held) TRY(read_with_levels(chunk, &chunk->values, &cells, &held));
            size_t count = min_size(held, first + PAGE_ROWS - row);
            TRY(append_cells(chunk, &prefixes, cells, &count, PAGE_BYTES));
            cells += count;
            held -= count;
            row += count;
        }
        TRY(page_end_data(chunk->pages, chunk->levels + first, row - first, ENCODING_PLAIN));
    }
    return true;
}

static bool write_dictionary(const ChunkDraft *chunk) {
    Prefixes prefixes = no_prefixes(chunk);
    size_t count = chunk->dictionary->count;
    return page_begin(chunk->pages) &&
           append_cells(chunk, &prefixes, (const Cell *)chunk->dictionary->entries.data, &count,
                        UINT32_MAX) &&
           write_indexed(chunk);
}

static bool try_dictionary(const ChunkDraft *chunk) {
    ValueReader values = chunk->values;
    TRY(dictionary_begin(chunk->env, chunk->dictionary, values_left(&values), SIZE_MAX));
    while (values_left(&values) && !chunk->dictionary->is_given_up) {
        const Cell *cells;
        size_t count;
        TRY(read_with_levels(chunk, &values, &cells, &count));
        TRY(dictionary_add_cells(chunk->env, chunk->dictionary, cells, count));
    }
    return true;
}

bool encode_cells(ChunkDraft *chunk) {
    ChunkSummary *summary = chunk->summary;
    TRY(try_dictionary(chunk));
    if (dictionary_pays(chunk->dictionary)) {
        TRY(write_dictionary(chunk));
    } else {
        summary->nulls = 0;
        TRY(write_plain(chunk));
    }
    summary->has_range = summary->nulls < summary->rows && summary->least.size <= LONGEST_LIMIT &&
                         summary->greatest.size <= LONGEST_LIMIT;
    return true;
}
