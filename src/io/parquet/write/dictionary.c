#include "io/parquet/write/dictionary.h"

#include "base/hash.h"

#define MOST_LONG_BYTES (4 * MIB)

enum { LEAST_USES = 2 }; /* of an entry, on average */

bool dictionary_begin(Env *env, DictionaryBuilder *builder, size_t rows, size_t most) {
    builder->is_given_up = false;
    builder->count = builder->values = builder->long_bytes = 0;
    builder->rows = rows;
    builder->most = min_size(min_size(most, rows / LEAST_USES), UINT16_MAX);
    builder->slot_bits = bit_length(builder->most) + 2;
    arena_free(env, &builder->long_entries);
    TRY(buffer_reserve(env, &builder->entries, builder->most * sizeof(Cell)) &&
        buffer_reserve(env, &builder->indices, rows * sizeof(uint16_t)) &&
        buffer_reserve(env, &builder->slots, sizeof(uint16_t) << builder->slot_bits));
    memset(builder->slots.data, 0, sizeof(uint16_t) << builder->slot_bits);
    return true;
}

/* Whether there may be another entry, after so many values. Values that are drawn evenly from few enough
 * to pay have repeated more than this by the time that the entries are a quarter of the rows. */
static bool may_grow(DictionaryBuilder *builder, size_t count, size_t values) {
    builder->is_given_up =
        count == builder->most || (count == builder->rows / 4 && count > 64 && values < count + count / 4);
    return !builder->is_given_up;
}

/* Words in a short span are their own slots' numbers, and need no comparing. */
ALWAYS_INLINE void add_words(DictionaryBuilder *builder, const int64_t *words, int64_t least, bool is_dense) {
    uint16_t *slots = (uint16_t *)builder->slots.data, *indices = (uint16_t *)builder->indices.data;
    int64_t *entries = (int64_t *)builder->entries.data;
    const size_t rows = builder->rows, shift = 64 - builder->slot_bits, mask = UINT64_MAX >> shift;
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        uint64_t word = (uint64_t)words[i];
        size_t at = is_dense ? word - (uint64_t)least : (word ^ word >> 32) * 0x9e3779b97f4a7c15 >> shift;
        while (!is_dense && slots[at] && entries[slots[at] - 1] != words[i])
            at = (at + 1) & mask;
        if (!slots[at]) {
            if (!may_grow(builder, count, i)) return;
            entries[count] = words[i];
            slots[at] = (uint16_t)++count;
        }
        indices[i] = slots[at] - 1;
    }
    builder->count = count;
    builder->values = rows;
}

void dictionary_add_words(DictionaryBuilder *builder, const int64_t *words, int64_t least, uint64_t span) {
    if (span >> builder->slot_bits)
        add_words(builder, words, least, false);
    else
        add_words(builder, words, least, true);
}

static bool add_entry(Env *env, DictionaryBuilder *builder, Cell cell, size_t values, uint16_t *slot) {
    if (!may_grow(builder, builder->count, values)) return true;
    if (cell_is_long(cell)) {
        builder->long_bytes += cell_size(cell);
        builder->is_given_up = builder->long_bytes > MOST_LONG_BYTES;
        if (builder->is_given_up) return true;
        TRY(cell_keep(env, &builder->long_entries, &cell));
    }
    ((Cell *)builder->entries.data)[builder->count] = cell;
    *slot = (uint16_t)++builder->count;
    return true;
}

bool dictionary_add_cells(Env *env, DictionaryBuilder *builder, const Cell *cells, size_t count) {
    uint16_t *slots = (uint16_t *)builder->slots.data, *indices = (uint16_t *)builder->indices.data;
    const Cell *entries = (const Cell *)builder->entries.data;
    const size_t shift = 64 - builder->slot_bits, mask = UINT64_MAX >> shift;
    size_t values = builder->values;
    /* Hashing comes first, so that a mispredicted lookup does not hold up the next one's hash and slot. */
    uint32_t homes[BATCH_ROWS];
    assert(count <= BATCH_ROWS);
    for (size_t row = 0; row < count; row++) {
        homes[row] = (uint32_t)(hash_cell(0, cells[row]) >> shift);
        __builtin_prefetch(&slots[homes[row]]);
    }
    for (size_t row = 0; row < count; row++) {
        Cell cell = cells[row];
        if (cell_is_empty(cell)) continue;
        size_t at = homes[row];
        while (slots[at] && !cell_equal(entries[slots[at] - 1], cell))
            at = (at + 1) & mask;
        if (!slots[at]) {
            TRY(add_entry(env, builder, cell, values, &slots[at]));
            if (builder->is_given_up) return true;
        }
        indices[values++] = slots[at] - 1;
    }
    builder->values = values;
    return true;
}

bool dictionary_pays(const DictionaryBuilder *builder) {
    return !builder->is_given_up && builder->count && builder->count * LEAST_USES <= builder->values;
}
