/* Borrowed bytes, read as UTF-8. A byte that is not part of a valid character counts as one character, so
 * text in another encoding passes through unharmed. Nothing here reads past a text's end. */
#pragma once

#include "base/digits.h"
#include "base/text.h"

typedef struct {
    const char *data;
    size_t size;
} Utf8;

#define NOT_FOUND SIZE_MAX

/* The bytes of a text, as text_bytes() gives them. Those of a short one stay in its cell. */
static inline Utf8 text_utf8(const Cell *text) {
    Utf8 bytes = {cell_data(text), cell_size(*text)};
    if (UNLIKELY(!*bytes.data) && bytes.size && cell_is_all_nul(text)) bytes.size--;
    return bytes;
}

static inline Utf8 utf8_from(Utf8 text, size_t offset) {
    return (Utf8){text.data + offset, text.size - offset};
}

static inline Utf8 utf8_until(Utf8 text, size_t offset) {
    return (Utf8){text.data, offset};
}

static inline bool utf8_starts_with(Utf8 text, Utf8 start) {
    return text.size >= start.size && !memcmp(text.data, start.data, start.size);
}

static inline bool utf8_ends_with(Utf8 text, Utf8 end) {
    return text.size >= end.size && !memcmp(text.data + text.size - end.size, end.data, end.size);
}

/* The offset of the first occurrence, or NOT_FOUND. */
size_t utf8_find(Utf8 text, Utf8 wanted);

/* The code point of a byte that is not part of a character is its value, negated. */
typedef struct {
    int32_t code;
    uint32_t size;
} Character;

Character utf8_first_beyond_ascii(Utf8 text);

/* Of a text that is not empty. */
static inline Character utf8_first(Utf8 text) {
    uint8_t byte = (uint8_t)*text.data;
    return LIKELY(byte < 0x80) ? (Character){byte, 1} : utf8_first_beyond_ascii(text);
}

Character utf8_last(Utf8 text);

bool utf8_is_valid(Utf8 text);
/* In characters. */
size_t utf8_length(Utf8 text);
/* The size of the first so many characters, or of all if there are fewer. */
size_t utf8_skip(Utf8 text, size_t characters);

typedef enum { LOWER_CASE, UPPER_CASE } LetterCase;

/* Of eight ASCII characters. Adding to a byte carries into its top bit where it reaches a bound. */
static inline uint64_t ascii_in_case(uint64_t bytes, LetterCase wanted) {
    uint64_t first = wanted == LOWER_CASE ? 'A' : 'a';
    uint64_t from_first = bytes + EACH_BYTE(0x80 - first), past_last = bytes + EACH_BYTE(0x80 - first - 26);
    return bytes ^ (from_first & ~past_last & EACH_BYTE(0x80)) >> 2;
}

/* A character of two bytes may become one of three. */
static inline size_t room_for_other_case(Utf8 text) {
    return text.size + text.size / 2;
}

/* Maps each character by itself, and returns the size. */
size_t utf8_write_in_case(Utf8 text, LetterCase wanted, char *out);
