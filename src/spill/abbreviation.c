#include "spill/abbreviation.h"

/* So many bytes of the word stay empty, since a further field costs more than they tell. */
enum { SPARE_BYTES = 2 };
enum { SAMPLE_SIZE = 256, ROWS_PER_SAMPLE = 8, ROWS_AT_ONCE = 128, WORD = sizeof(uint64_t) };

static void choose_slice(KeySlice *slice, size_t field, const SortEntry *entries, size_t count) {
    size_t longest, size;
    const char *first = field_open(fields_skip(entries[count - 1].record, field), &longest);
    size_t shared = min_size(longest, LONGEST_LEAD);
    for (size_t i = 0; i < count; i += max_size(count / SAMPLE_SIZE, ROWS_PER_SAMPLE)) {
        const char *bytes = field_open(fields_skip(entries[i].record, field), &size);
        shared = bytes_shared(first, bytes, 0, min_size(shared, size));
        longest = max_size(longest, size);
    }
    *slice = (KeySlice){.lead_size = shared, .width = longest - shared};
    memcpy(slice->lead, first, shared);
}

void abbreviation_choose(Abbreviation *abbreviation, size_t keys, const SortEntry *entries, size_t count) {
    assert(count);
    size_t field = 0;
    for (size_t left = WORD; left > SPARE_BYTES && field < min_size(keys, MOST_SLICES); field++) {
        KeySlice *slice = &abbreviation->slices[field];
        choose_slice(slice, field, entries, count);
        slice->width = min_size(slice->width, left);
        left -= slice->width;
    }
    abbreviation->count = field;
}

static inline uint64_t first_bytes(size_t size) {
    return cell_shapes[min_size(size, WORD)].keep[0];
}

static inline uint64_t load_word(const char *bytes, size_t size) {
    uint64_t word;
    memcpy(&word, bytes, WORD);
    return word & first_bytes(size);
}

/* What a loop keeps of a slice in registers. */
typedef struct {
    const KeySlice *slice;
    size_t used, lead_size;
    uint64_t lead, lead_mask, width_mask; /* the lead's first word, and masks of a word's first bytes */
} Cutter;

ALWAYS_INLINE bool has_lead(const Cutter *cutter, const char *bytes, size_t size) {
    if (size < cutter->lead_size || (load_word(bytes, WORD) & cutter->lead_mask) != cutter->lead)
        return false;
    for (size_t at = WORD; UNLIKELY(at < cutter->lead_size); at += WORD)
        if (load_word(bytes + at, cutter->lead_size - at) != load_word(cutter->slice->lead + at, WORD))
            return false;
    return true;
}

/* Adds one field to a word, below the bits that are `used`, and returns the next field. A field that the
 * slice cannot describe makes the rest of the word the least or the greatest there is, and gives NULL. */
ALWAYS_INLINE const char *add_field(const Cutter *cutter, bool is_last, const char *field, uint64_t *word) {
    size_t size;
    const char *bytes = field_open(field, &size);
    const KeySlice *slice = cutter->slice;
    if (UNLIKELY(!has_lead(cutter, bytes, size))) {
        if (bytes_compare(bytes, size, slice->lead, slice->lead_size) > 0)
            *word |= UINT64_MAX >> cutter->used;
        return nullptr;
    }
    bytes += cutter->lead_size;
    size -= cutter->lead_size;
    *word |= __builtin_bswap64(load_word(bytes, size) & cutter->width_mask) >> cutter->used;
    /* The padding would hide a zero at the end. */
    if (is_last || LIKELY(size <= slice->width && (!size || bytes[size - 1]))) return bytes + size;
    *word |= UINT64_MAX >> (cutter->used + 8 * slice->width);
    return nullptr;
}

ALWAYS_INLINE void add_slice(const KeySlice *slice, size_t used, bool is_first, bool is_last,
                             SortEntry *restrict entries, const char **restrict next, size_t count) {
    const Cutter cutter = {.slice = slice,
                           .used = used,
                           .lead_size = slice->lead_size,
                           .lead = load_word(slice->lead, WORD),
                           .lead_mask = first_bytes(slice->lead_size),
                           .width_mask = first_bytes(slice->width)};
    for (size_t i = 0; i < count; i++) {
        if (!is_first && UNLIKELY(!next[i])) continue;
        uint64_t word = is_first ? 0 : entries[i].prefix;
        const char *after = add_field(&cutter, is_last, is_first ? entries[i].record : next[i], &word);
        entries[i].prefix = word;
        if (!is_last) next[i] = after;
    }
}

void abbreviate(const Abbreviation *abbreviation, SortEntry *entries, size_t count) {
    assert(abbreviation->count);
    const KeySlice *first = abbreviation->slices, *last = &first[abbreviation->count - 1];
    if (first == last) {
        add_slice(first, 0, true, true, entries, nullptr, count);
        return;
    }
    for (size_t rows; count; entries += rows, count -= rows) {
        const char *next[ROWS_AT_ONCE];
        rows = min_size(count, ROWS_AT_ONCE);
        add_slice(first, 0, true, false, entries, next, rows);
        size_t used = 8 * first->width;
        for (const KeySlice *slice = first + 1; slice < last; used += 8 * slice++->width)
            add_slice(slice, used, false, false, entries, next, rows);
        add_slice(last, used, false, true, entries, next, rows);
    }
}
