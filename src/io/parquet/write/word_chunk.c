/* A chunk of booleans, numbers or times. All its values are gathered, and then get the smallest of three
 * encodings: a dictionary, differences, or plain. */
#include "io/parquet/write/chunk.h"
#include "io/parquet/write/delta.h"

/* ---- The plain encoding ---- */

/* Returns the end. May touch SLACK bytes. */
static char *put_plain(const ChunkDraft *chunk, const int64_t *words, size_t count, char *at) {
    const ColumnarField *field = chunk->field;
    if (field->size == sizeof *words) return mempcpy(at, words, count * sizeof *words);
    if (field->type == TYPE_BOOLEAN) {
        memset(at, 0, (count + 7) / 8);
        for (size_t i = 0; i < count; i++)
            at[i / 8] = (char)(at[i / 8] | words[i] << i % 8);
        return at + (count + 7) / 8;
    }
    const Real *reals = (const Real *)words;
    for (size_t i = 0; i < count; i++, at += field->size) {
        if (field->type == TYPE_SINGLE)
            memcpy(at, &(float){(float)reals[i]}, sizeof(float));
        else if (field->type == TYPE_HALF)
            memcpy(at, &(uint16_t){real_half_bits(real_round_to_half(reals[i]))}, sizeof(uint16_t));
        else
            memcpy(at, &words[i], sizeof(int32_t));
    }
    return at;
}

static bool append_words(const ChunkDraft *chunk, const int64_t *words, size_t count) {
    Buffer *body = &chunk->pages->body;
    TRY(buffer_reserve(chunk->env, body, count * sizeof *words));
    body->size = (size_t)(put_plain(chunk, words, count, body->data + body->size) - body->data);
    return true;
}

static bool append_plain(const ChunkDraft *chunk, size_t first, size_t count) {
    return append_words(chunk, chunk->words + first, count);
}

static bool append_deltas(const ChunkDraft *chunk, size_t first, size_t count) {
    return deltas_write(chunk->env, chunk->words + first, count, chunk->field->size, &chunk->pages->body);
}

/* ---- Statistics ---- */

/* In the field's order. The kernel leaves out the least int64, which may be a value here. */
static IntRange range_of_integers(const ChunkDraft *chunk, size_t count) {
    const ColumnProfile *profile =
        &chunk->values.strips.groups->staging->profiles[chunk->values.strips.column];
    if (profile->above <= INT64_MAX && profile->below <= INT64_MAX)
        return encode_kernels(chunk->env)->int_range(chunk->words, count);
    uint64_t bias = chunk->field->declared.is_unsigned ? 0 : (uint64_t)INT64_MIN, least = UINT64_MAX,
             greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = min_size(least, (uint64_t)chunk->words[i] ^ bias);
        greatest = max_size(greatest, (uint64_t)chunk->words[i] ^ bias);
    }
    return (IntRange){(int64_t)(least ^ bias), (int64_t)(greatest ^ bias)};
}

/* As words. The specification wants a zero to have the sign that widens the range. */
static IntRange range_of_floats(const ChunkDraft *chunk, size_t count) {
    RealRange range = encode_kernels(chunk->env)->real_range((const Real *)chunk->words, count);
    return (IntRange){(int64_t)real_bits(range.least == 0 ? -0.0 : range.least),
                      (int64_t)real_bits(range.greatest == 0 ? 0.0 : range.greatest)};
}

static void keep_limit(const ChunkDraft *chunk, int64_t word, Limit *limit) {
    limit->size = (size_t)(put_plain(chunk, &word, 1, limit->bytes) - limit->bytes);
}

/* ---- Choosing ---- */

static bool write_dictionary(const ChunkDraft *chunk) {
    const DictionaryBuilder *dictionary = chunk->dictionary;
    return page_begin(chunk->pages) &&
           append_words(chunk, (const int64_t *)dictionary->entries.data, dictionary->count) &&
           write_indexed(chunk);
}

/* Readers filter and group by a dictionary's entries, so it wins where it is about as small. */
static bool dictionary_beats(const ChunkDraft *chunk, DeltaEstimate deltas) {
    enum { RUN_BYTES = 4 };
    const DictionaryBuilder *dictionary = chunk->dictionary;
    size_t indices = min_size(dictionary->values * dictionary_width(dictionary) / 8, deltas.runs * RUN_BYTES);
    return dictionary->count * chunk->field->size + indices <= deltas.bytes + deltas.bytes / 16;
}

static bool write_smallest(const ChunkDraft *chunk, size_t count, int64_t least, uint64_t span) {
    size_t size = chunk->field->size;
    bool has_deltas = count > DELTA_BLOCK && deltas_fit(span, size);
    DeltaEstimate deltas = has_deltas ? deltas_estimate(chunk->env, chunk->words, count) : (DeltaEstimate){};
    TRY(dictionary_begin(chunk->env, chunk->dictionary, count, has_deltas ? deltas.bytes / size : count));
    dictionary_add_words(chunk->dictionary, chunk->words, least, span);
    if (dictionary_pays(chunk->dictionary) && (!has_deltas || dictionary_beats(chunk, deltas)))
        return write_dictionary(chunk);
    if (has_deltas) return write_data_pages(chunk, ENCODING_DELTA_BINARY_PACKED, append_deltas);
    return write_data_pages(chunk, ENCODING_PLAIN, append_plain);
}

bool encode_words(ChunkDraft *chunk) {
    ChunkSummary *summary = chunk->summary;
    size_t count;
    TRY(read_words(&chunk->values, chunk->levels, chunk->words, &count));
    summary->nulls = summary->rows - count;
    if (!count) return write_data_pages(chunk, ENCODING_PLAIN, append_plain);
    bool is_float = type_is_float(chunk->field->type);
    IntRange range = is_float ? range_of_floats(chunk, count) : range_of_integers(chunk, count);
    summary->has_range = true;
    keep_limit(chunk, range.least, &summary->least);
    keep_limit(chunk, range.greatest, &summary->greatest);
    if (chunk->field->type == TYPE_BOOLEAN) return write_data_pages(chunk, ENCODING_PLAIN, append_plain);
    return write_smallest(chunk, count, range.least,
                          is_float ? UINT64_MAX : (uint64_t)range.greatest - (uint64_t)range.least);
}
