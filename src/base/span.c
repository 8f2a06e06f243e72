#include "base/span.h"

#include <utf8proc.h>

enum { WORD_SIZE = 8, LONGEST_CHARACTER = 4 };

/* ---- Searching ---- */

typedef char Block __attribute__((vector_size(16)));

static Block load_block(const char *bytes) {
    Block block;
    memcpy(&block, bytes, sizeof block);
    return block;
}

/* Tries a block's worth of offsets from `first` on. Few of them have both the first and the last byte. */
static size_t find_in_block(Span span, size_t first, Span wanted) {
    size_t last = wanted.size - 1;
    CellBits hits = (CellBits)((load_block(span.data + first) == wanted.data[0]) &
                               (load_block(span.data + first + last) == wanted.data[last]));
    if (LIKELY(!(hits[0] | hits[1]))) return NOT_FOUND;
    for (size_t word = 0; word < 2; word++)
        for (uint64_t bits = hits[word] & EACH_BYTE(1); bits; bits &= bits - 1) {
            size_t at = first + word * WORD_SIZE + (size_t)__builtin_ctzll(bits) / 8;
            if (span_starts_with(span_from(span, at), wanted)) return at;
        }
    return NOT_FOUND;
}

/* memmem() takes linear time, but fills a table in each call, which costs more than searching a short text.
 */
size_t span_find(Span span, Span wanted) {
    enum { LONGEST_WITHOUT_TABLE = 32 };
    if (wanted.size > span.size) return NOT_FOUND;
    if (!wanted.size) return 0;
    if (wanted.size > LONGEST_WITHOUT_TABLE) {
        const char *found = memmem(span.data, span.size, wanted.data, wanted.size);
        return found ? (size_t)(found - span.data) : NOT_FOUND;
    }
    size_t offsets = span.size - wanted.size + 1;
    if (offsets < sizeof(Block)) {
        for (size_t at = 0; at < offsets; at++)
            if (span.data[at] == wanted.data[0] && span_starts_with(span_from(span, at), wanted)) return at;
        return NOT_FOUND;
    }
    size_t found = NOT_FOUND;
    for (size_t at = 0; at < offsets && found == NOT_FOUND; at += sizeof(Block))
        found = find_in_block(span, min_size(at, offsets - sizeof(Block)), wanted);
    return found;
}

/* ---- Characters ---- */

Character span_first_beyond_ascii(Span span) {
    int32_t code;
    ssize_t size = utf8proc_iterate((const uint8_t *)span.data, (ssize_t)span.size, &code);
    return size > 0 ? (Character){code, (uint32_t)size} : (Character){-(uint8_t)*span.data, 1};
}

Character span_last(Span span) {
    assert(span.size);
    bool is_ascii = (uint8_t)span.data[span.size - 1] < 0x80;
    for (size_t size = 2; !is_ascii && size <= min_size(span.size, LONGEST_CHARACTER); size++) {
        Character last = span_first(span_from(span, span.size - size));
        if (last.size == size) return last;
    }
    return span_first(span_from(span, span.size - 1));
}

static bool take_ascii_word(Span span, size_t at, uint64_t *word) {
    if (span.size - at < WORD_SIZE) return false;
    memcpy(word, span.data + at, WORD_SIZE);
    return !(*word & EACH_BYTE(0x80));
}

/* Passes up to `*characters`, and takes them off. Returns their size. */
static size_t pass_characters(Span span, size_t *characters) {
    size_t at = 0, left = *characters;
    while (left && at < span.size) {
        uint64_t word;
        if (take_ascii_word(span, at, &word)) {
            size_t passed = min_size(left, WORD_SIZE);
            at += passed;
            left -= passed;
        } else {
            at += span_first(span_from(span, at)).size;
            left--;
        }
    }
    *characters = left;
    return at;
}

size_t span_length(Span span) {
    size_t left = SIZE_MAX;
    pass_characters(span, &left);
    return SIZE_MAX - left;
}

size_t span_skip(Span span, size_t characters) {
    return characters >= span.size ? span.size : pass_characters(span, &characters);
}

/* ---- Letter case ---- */

static size_t write_character_in_case(int32_t code, LetterCase wanted, char *out) {
    if (code < 0x80) {
        *out = (char)(code < 0 ? (uint64_t)-code : ascii_in_case((uint64_t)code, wanted));
        return 1;
    }
    code = wanted == LOWER_CASE ? utf8proc_tolower(code) : utf8proc_toupper(code);
    return (size_t)utf8proc_encode_char(code, (uint8_t *)out);
}

size_t span_write_in_case(Span span, LetterCase wanted, char *out) {
    size_t size = 0;
    for (size_t at = 0; at < span.size;) {
        uint64_t word;
        if (take_ascii_word(span, at, &word)) {
            word = ascii_in_case(word, wanted);
            memcpy(out + size, &word, WORD_SIZE);
            at += WORD_SIZE;
            size += WORD_SIZE;
        } else {
            Character next = span_first(span_from(span, at));
            size += write_character_in_case(next.code, wanted, out + size);
            at += next.size;
        }
    }
    return size;
}
