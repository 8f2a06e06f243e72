/* A most-significant-digit radix sort, first on abbreviated keys. It touches the records again only to break
 * ties, eight key bytes at a time. */
#include "spill/radix.h"

#include <assert.h>

enum { INSERTION_UP_TO = 20, FEW_TIES = 4, MOST_DIGIT_BITS = 12, DIGIT_RUNS = 3, LOOK_AHEAD = 24 };

/* Text differs only in the low bits of each byte, so a digit is put together from runs of bits that differ.
 */
typedef struct {
    unsigned shifts[DIGIT_RUNS], bits;
    uint32_t masks[DIGIT_RUNS];
} Digit;

static Digit choose_digit(uint64_t differing, unsigned most_bits) {
    Digit digit = {};
    unsigned lows[DIGIT_RUNS] = {}, widths[DIGIT_RUNS] = {};
    for (size_t run = 0; run < DIGIT_RUNS && differing && digit.bits < most_bits; run++) {
        unsigned top = bit_length(differing);
        unsigned length = (unsigned)__builtin_clzll(~(differing << (64 - top)) | 1);
        widths[run] = (unsigned)min_size(length, most_bits - digit.bits);
        lows[run] = top - widths[run];
        digit.bits += widths[run];
        differing &= ((uint64_t)1 << lows[run]) - 1;
    }
    for (unsigned run = 0, below = digit.bits; run < DIGIT_RUNS && widths[run]; run++) {
        below -= widths[run];
        digit.shifts[run] = lows[run] - below;
        digit.masks[run] = ((1u << widths[run]) - 1) << below;
    }
    return digit;
}

static inline size_t digit_of(const Digit *digit, uint64_t prefix) {
    return (prefix >> digit->shifts[0] & digit->masks[0]) | (prefix >> digit->shifts[1] & digit->masks[1]) |
           (prefix >> digit->shifts[2] & digit->masks[2]);
}

/* `to` may be `from`. */
static void insert_by_prefix(SortEntry *to, const SortEntry *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        SortEntry entry = from[i];
        size_t at = i;
        for (; at && to[at - 1].prefix > entry.prefix; at--)
            to[at] = to[at - 1];
        to[at] = entry;
    }
}

static uint64_t differing_bits(const SortEntry *entries, size_t count) {
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= entries[i].prefix ^ entries[0].prefix;
    return differing;
}

static bool prefixes_ascend(const SortEntry *entries, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (entries[i].prefix < entries[i - 1].prefix) return false;
    return true;
}

/* Sorts the entries in `here` into `home`, which is either `here` or the scratch array `there`. */
static void sort_by_prefix(SortEntry *here, SortEntry *there, SortEntry *home, size_t count) {
    if (count <= INSERTION_UP_TO || prefixes_ascend(here, count)) {
        insert_by_prefix(home, here, count);
        return;
    }
    const Digit digit =
        choose_digit(differing_bits(here, count), (unsigned)min_size(bit_length(count) + 1, MOST_DIGIT_BITS));
    assert(digit.bits >= 1 && digit.bits <= MOST_DIGIT_BITS);
    size_t values = (size_t)1 << digit.bits;
    uint32_t ends[1 << MOST_DIGIT_BITS];
    memset(ends, 0, values * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[digit_of(&digit, here[i].prefix)]++;
    uint32_t largest = 0;
    for (uint32_t value = 0, begin = 0; value < values; value++) {
        uint32_t size = ends[value];
        largest = size > largest ? size : largest;
        ends[value] = begin;
        begin += size;
    }
    for (size_t i = 0; i < count; i++)
        there[ends[digit_of(&digit, here[i].prefix)]++] = here[i];

    /* Small buckets that follow one another are finished in one go. */
    size_t finished = 0;
    for (size_t value = 0, begin = 0; largest > INSERTION_UP_TO && value < values; begin = ends[value++]) {
        if (ends[value] - begin <= INSERTION_UP_TO) continue;
        insert_by_prefix(home + finished, there + finished, begin - finished);
        sort_by_prefix(there + begin, here + begin, home + begin, ends[value] - begin);
        finished = ends[value];
    }
    insert_by_prefix(home + finished, there + finished, count - finished);
}

/* The bytes that the prefixes were taken from. Past a field's bytes comes its size, since the padding hides
 * the difference between "a" and "a\0". */
typedef struct {
    size_t keys, field, depth;
    bool by_size;
    bool is_abbreviated; /* they were taken from anywhere, so a tie says nothing */
} Place;

typedef struct {
    size_t least, most;
} Sizes;

/* Returns the range of the fields' sizes. */
static Sizes load_prefixes(Place place, SortEntry *entries, size_t count) {
    Sizes sizes = {SIZE_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count) __builtin_prefetch(entries[i + LOOK_AHEAD].record);
        size_t size;
        const char *bytes = field_open(fields_skip(entries[i].record, place.field), &size);
        size_t skipped = min_size(place.depth, size);
        sizes = (Sizes){min_size(sizes.least, size), max_size(sizes.most, size)};
        entries[i].prefix = place.by_size ? size : bytes_prefix(bytes + skipped, size - skipped);
    }
    return sizes;
}

/* The depth up to which all of the fields have the same bytes; at least that of the place. */
static size_t shared_depth(Place place, const SortEntry *entries, size_t count) {
    size_t depth, size;
    const char *first = field_open(fields_skip(entries[0].record, place.field), &depth);
    for (size_t i = 1; i < count && depth > place.depth; i++) {
        if (i + LOOK_AHEAD < count) __builtin_prefetch(entries[i + LOOK_AHEAD].record);
        const char *bytes = field_open(fields_skip(entries[i].record, place.field), &size);
        depth = bytes_shared(first, bytes, place.depth, min_size(depth, size));
    }
    return max_size(depth, place.depth);
}

/* Moves on to the next place at which these entries differ; false if there is none. */
static bool find_difference(Place *place, SortEntry *entries, size_t count) {
    for (bool field_ended = place->by_size, is_long = false;;) {
        if (place->is_abbreviated)
            place->is_abbreviated = false;
        else if (field_ended)
            *place = (Place){.keys = place->keys, .field = place->field + 1};
        else
            place->depth += sizeof entries->prefix;
        if (place->field == place->keys) return false;
        if (is_long)
            place->depth = shared_depth(*place, entries, count); /* one pass for any number of words */
        Sizes sizes = load_prefixes(*place, entries, count);
        if (differing_bits(entries, count)) return true;
        field_ended = sizes.most <= place->depth + sizeof entries->prefix;
        is_long = sizes.least > place->depth + 3 * sizeof entries->prefix;
        place->by_size = field_ended && sizes.least != sizes.most;
        if (!place->by_size) continue;
        load_prefixes(*place, entries, count);
        return true;
    }
}

static void insert_by_record(Place place, SortEntry *entries, size_t count) {
    for (size_t i = 1; i < count; i++) {
        SortEntry entry = entries[i];
        size_t at = i;
        for (; at && records_compare(entries[at - 1].record, entry.record, place.keys) > 0; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* Lists where the next stretches of equal prefixes begin, from `*from` on, and fetches their first records.
 */
static size_t find_ties(const SortEntry *entries, size_t count, size_t *from, uint32_t *begins) {
    size_t found = 0, at = *from;
    for (bool was_tied = false; at + 1 < count && (found < LOOK_AHEAD || was_tied); at++) {
        bool is_tied = entries[at].prefix == entries[at + 1].prefix;
        begins[found] = (uint32_t)at;
        found += is_tied & !was_tied;
        was_tied = is_tied;
    }
    for (size_t i = 0; i < found; i++) {
        __builtin_prefetch(entries[begins[i]].record);
        __builtin_prefetch(entries[begins[i] + 1].record);
    }
    *from = at;
    return found;
}

static void sort_at(Place place, SortEntry *entries, SortEntry *spare, size_t count) {
    sort_by_prefix(entries, spare, entries, count);
    for (size_t from = 0; from + 1 < count;) {
        uint32_t begins[LOOK_AHEAD + 1];
        size_t found = find_ties(entries, count, &from, begins);
        for (size_t i = 0; i < found; i++) {
            size_t begin = begins[i], end = begin + 2;
            while (end < count && entries[end].prefix == entries[begin].prefix)
                end++;
            Place deeper = place;
            if (end - begin <= FEW_TIES)
                insert_by_record(place, entries + begin, end - begin);
            else if (find_difference(&deeper, entries + begin, end - begin))
                sort_at(deeper, entries + begin, spare + begin, end - begin);
        }
    }
}

void radix_sort(size_t keys, SortEntry *entries, SortEntry *spare, size_t count) {
    assert(count <= UINT32_MAX); /* the buckets' ends have 32 bits */
    if (!keys || count < 2) return;
    Abbreviation abbreviation;
    abbreviation_choose(&abbreviation, keys, entries, count);
    abbreviate(&abbreviation, entries, count);
    sort_at((Place){.keys = keys, .is_abbreviated = true}, entries, spare, count);
}

void radix_sort_prefixes(SortEntry *entries, SortEntry *spare, size_t count) {
    sort_by_prefix(entries, spare, entries, count);
}
