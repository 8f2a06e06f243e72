#include "base/utf8.h"

#include <utf8proc.h>

enum { WORD_SIZE = 8, LONGEST_CHARACTER = 4 };

/* ---- Searching ---- */

typedef char ByteVector __attribute__((vector_size(16)));

static ByteVector load_vector(const char *bytes) {
    ByteVector vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

/* Tries a vector's worth of offsets from `first` on. Few of them have both the first and the last byte. */
static size_t find_in_vector(Utf8 text, size_t first, Utf8 wanted) {
    size_t last = wanted.size - 1;
    CellBits hits = (CellBits)((load_vector(text.data + first) == wanted.data[0]) &
                               (load_vector(text.data + first + last) == wanted.data[last]));
    if (LIKELY(!(hits[0] | hits[1]))) return NOT_FOUND;
    for (size_t word = 0; word < 2; word++)
        for (uint64_t bits = hits[word] & EACH_BYTE(1); bits; bits &= bits - 1) {
            size_t at = first + word * WORD_SIZE + (size_t)__builtin_ctzll(bits) / 8;
            if (utf8_starts_with(utf8_from(text, at), wanted)) return at;
        }
    return NOT_FOUND;
}

/* memmem() takes linear time, but fills a table in each call, which costs more than searching a short text.
 */
size_t utf8_find(Utf8 text, Utf8 wanted) {
    enum { LONGEST_WITHOUT_TABLE = 32 };
    if (wanted.size > text.size) return NOT_FOUND;
    if (!wanted.size) return 0;
    if (wanted.size > LONGEST_WITHOUT_TABLE) {
        const char *found = memmem(text.data, text.size, wanted.data, wanted.size);
        return found ? (size_t)(found - text.data) : NOT_FOUND;
    }
    size_t offsets = text.size - wanted.size + 1;
    if (offsets < sizeof(ByteVector)) {
        for (size_t at = 0; at < offsets; at++)
            if (text.data[at] == wanted.data[0] && utf8_starts_with(utf8_from(text, at), wanted)) return at;
        return NOT_FOUND;
    }
    size_t found = NOT_FOUND;
    for (size_t at = 0; at < offsets && found == NOT_FOUND; at += sizeof(ByteVector))
        found = find_in_vector(text, min_size(at, offsets - sizeof(ByteVector)), wanted);
    return found;
}

/* ---- Characters ---- */

Character utf8_first_beyond_ascii(Utf8 text) {
    int32_t code;
    ssize_t size = utf8proc_iterate((const uint8_t *)text.data, (ssize_t)text.size, &code);
    return size > 0 ? (Character){code, (uint32_t)size} : (Character){-(uint8_t)*text.data, 1};
}

Character utf8_last(Utf8 text) {
    assert(text.size);
    bool ends_in_ascii = (uint8_t)text.data[text.size - 1] < 0x80;
    for (size_t size = 2; !ends_in_ascii && size <= min_size(text.size, LONGEST_CHARACTER); size++) {
        Character last = utf8_first(utf8_from(text, text.size - size));
        if (last.size == size) return last;
    }
    return utf8_first(utf8_from(text, text.size - 1));
}

static bool take_ascii_word(Utf8 text, size_t at, uint64_t *word) {
    if (text.size - at < WORD_SIZE) return false;
    memcpy(word, text.data + at, WORD_SIZE);
    return !(*word & EACH_BYTE(0x80));
}

static bool is_ascii(Utf8 text) {
    uint64_t all = 0, word;
    if (text.size < WORD_SIZE) {
        for (size_t at = 0; at < text.size; at++)
            all |= (uint8_t)text.data[at];
        return all < 0x80;
    }
    for (size_t at = 0; at < text.size; at += WORD_SIZE) {
        memcpy(&word, text.data + min_size(at, text.size - WORD_SIZE), WORD_SIZE);
        all |= word;
    }
    return !(all & EACH_BYTE(0x80));
}

bool utf8_is_valid(Utf8 text) {
    if (is_ascii(text)) return true;
    while (text.size) {
        Character next = utf8_first(text);
        if (next.code < 0) return false;
        text = utf8_from(text, next.size);
    }
    return true;
}

/* Passes up to `*characters`, and takes them off. Returns their size. */
static size_t pass_characters(Utf8 text, size_t *characters) {
    size_t at = 0, left = *characters;
    while (left && at < text.size) {
        uint64_t word;
        if (take_ascii_word(text, at, &word)) {
            size_t passed = min_size(left, WORD_SIZE);
            at += passed;
            left -= passed;
        } else {
            at += utf8_first(utf8_from(text, at)).size;
            left--;
        }
    }
    *characters = left;
    return at;
}

size_t utf8_length(Utf8 text) {
    if (is_ascii(text)) return text.size;
    size_t left = SIZE_MAX;
    pass_characters(text, &left);
    return SIZE_MAX - left;
}

size_t utf8_skip(Utf8 text, size_t characters) {
    return characters >= text.size ? text.size : pass_characters(text, &characters);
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

size_t utf8_write_in_case(Utf8 text, LetterCase wanted, char *out) {
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        uint64_t word;
        if (take_ascii_word(text, at, &word)) {
            word = ascii_in_case(word, wanted);
            memcpy(out + size, &word, WORD_SIZE);
            at += WORD_SIZE;
            size += WORD_SIZE;
        } else {
            Character next = utf8_first(utf8_from(text, at));
            size += write_character_in_case(next.code, wanted, out + size);
            at += next.size;
        }
    }
    return size;
}
