/* Borrowed bytes, read as UTF-8. A byte that is not part of a valid character counts as one character, so
 * text in another encoding passes through unharmed. Nothing here reads past a span's end. */
#pragma once

#include "base/digits.h"
#include "base/text.h"

typedef struct {
    const char *data;
    size_t size;
} Span;

#define NOT_FOUND SIZE_MAX

/* The bytes of a text, as text_bytes() gives them. Those of a short one stay in its cell. */
static inline Span text_span(const Cell *text) {
    Span span = {cell_data(text), cell_size(*text)};
    if (UNLIKELY(!*span.data) && span.size && cell_is_all_nul(text)) span.size--;
    return span;
}

static inline Span span_from(Span span, size_t offset) {
    return (Span){span.data + offset, span.size - offset};
}

static inline Span span_until(Span span, size_t offset) {
    return (Span){span.data, offset};
}

static inline bool span_starts_with(Span span, Span start) {
    return span.size >= start.size && !memcmp(span.data, start.data, start.size);
}

static inline bool span_ends_with(Span span, Span end) {
    return span.size >= end.size && !memcmp(span.data + span.size - end.size, end.data, end.size);
}

/* The offset of the first occurrence, or NOT_FOUND. */
size_t span_find(Span span, Span wanted);

/* The code point of a byte that is not part of a character is its value, negated. */
typedef struct {
    int32_t code;
    uint32_t size;
} Character;

Character span_first_beyond_ascii(Span span);

/* Of a span that is not empty. */
static inline Character span_first(Span span) {
    uint8_t byte = (uint8_t)*span.data;
    return LIKELY(byte < 0x80) ? (Character){byte, 1} : span_first_beyond_ascii(span);
}

Character span_last(Span span);

/* In characters. */
size_t span_length(Span span);
/* The size of the first so many characters, or of all if there are fewer. */
size_t span_skip(Span span, size_t characters);

typedef enum { LOWER_CASE, UPPER_CASE } LetterCase;

/* Of eight ASCII characters. Adding to a byte carries into its top bit where it reaches a bound. */
static inline uint64_t ascii_in_case(uint64_t bytes, LetterCase wanted) {
    uint64_t first = wanted == LOWER_CASE ? 'A' : 'a';
    uint64_t from_first = bytes + EACH_BYTE(0x80 - first), past_last = bytes + EACH_BYTE(0x80 - first - 26);
    return bytes ^ (from_first & ~past_last & EACH_BYTE(0x80)) >> 2;
}

/* A character of two bytes may become one of three. */
static inline size_t room_for_other_case(Span span) {
    return span.size + span.size / 2;
}

/* Maps each character by itself, and returns the size. */
size_t span_write_in_case(Span span, LetterCase wanted, char *out);
