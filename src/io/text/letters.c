/* ASCII is rewritten sixteen bytes at a time, and other characters through a table that utf8proc fills. */
#include "io/text/letters.h"

#include <string.h>
#include <utf8proc.h>

enum { PLANE_SIZE = 0x10000, SIZE_SHIFT = 24, CURLY_APOSTROPHE = 0x2019, VECTOR = 16 };

typedef uint8_t Bytes __attribute__((vector_size(VECTOR)));

bool folding_init(Folding *folding, Env *env, const mpjoin_words *rules) {
    *folding = (Folding){rules->split == MPJOIN_SPLIT_LETTERS, rules->lowercase, nullptr};
    if (folding_is_needed(folding)) TRY(folding->table = env_alloc(env, PLANE_SIZE * sizeof(uint32_t)));
    return true;
}

static bool is_letter(int32_t code) {
    if (code < 0x80) return (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND; /* letters, marks, digits */
}

/* Writes up to four bytes, and returns how many. */
static size_t fold_character(const Folding *folding, int32_t code, uint8_t *out) {
    if (folding->letters_only && !is_letter(code) && code != '\n' && code != '\r') code = ' ';
    return (size_t)utf8proc_encode_char(folding->lowercase ? utf8proc_tolower(code) : code, out);
}

/* An entry has up to three bytes, and their number on top. */
ALWAYS_INLINE size_t fold_by_table(const Folding *folding, int32_t code, uint8_t *out) {
    if (UNLIKELY(code >= PLANE_SIZE)) return fold_character(folding, code, out);
    uint32_t entry = folding->table[code];
    if (UNLIKELY(!entry)) {
        size_t size = fold_character(folding, code, out);
        memcpy(&entry, out, size);
        folding->table[code] = entry |= (uint32_t)size << SIZE_SHIFT;
    }
    memcpy(out, &entry, sizeof entry);
    return entry >> SIZE_SHIFT;
}

/* Returns the character's size, or 0 if it is invalid. The common sizes are decoded in line. */
ALWAYS_INLINE size_t decode(const uint8_t *text, size_t available, int32_t *code) {
    *code = text[0];
    if (text[0] < 0x80) return 1;
    if (LIKELY(available >= 3 && (text[1] & 0xc0) == 0x80)) {
        *code = (text[0] & 0x1f) << 6 | (text[1] & 0x3f);
        if (text[0] >= 0xc2 && text[0] < 0xe0) return 2;
        *code = *code << 6 | (text[2] & 0x3f);
        bool is_scalar = *code >= 0x800 && (*code & 0xf800) != 0xd800;
        if ((text[0] & 0xf0) == 0xe0 && (text[2] & 0xc0) == 0x80 && is_scalar) return 3;
    }
    utf8proc_int32_t other;
    utf8proc_ssize_t size = utf8proc_iterate(text, (utf8proc_ssize_t)min_size(available, 4), &other);
    *code = other;
    return size > 0 ? (size_t)size : 0;
}

static bool starts_with_letter(const uint8_t *text, size_t available) {
    int32_t code;
    return available && decode(text, available, &code) && is_letter(code);
}

/* Rewrites sixteen bytes, and returns how many are right: those before any apostrophe or other script. */
ALWAYS_INLINE size_t fold_ascii(const Folding *folding, const uint8_t *text, uint8_t *out) {
    Bytes bytes;
    memcpy(&bytes, text, VECTOR);
    Bytes special = (Bytes)((bytes >= 0x80) | (bytes == '\''));
    Bytes alphabetic = (Bytes)((Bytes)((bytes | 0x20) - 'a') < 26);
    if (folding->lowercase) bytes |= alphabetic & 0x20;
    if (folding->letters_only) {
        Bytes kept = alphabetic | (Bytes)(((Bytes)(bytes - '0') < 10) | (bytes == '\n') | (bytes == '\r'));
        bytes = (bytes & kept) | (~kept & ' ');
    }
    memcpy(out, &bytes, VECTOR);
    uint64_t halves[2];
    memcpy(halves, &special, VECTOR);
    if (LIKELY(!(halves[0] | halves[1]))) return VECTOR;
    return (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
}

Folded fold_text(const Folding *folding, const char *text, size_t size, size_t available, bool in_word,
                 char *out) {
    const Folding rules = *folding; /* a copy that the bytes written cannot alias */
    const uint8_t *from = (const uint8_t *)text;
    uint8_t *to = (uint8_t *)out;
    size_t read = 0, written = 0;
    while (read < size) {
        if (read + VECTOR <= size && (from[read] | from[read + 1]) < 0x80 && from[read] != '\'') {
            size_t count = fold_ascii(&rules, from + read, to + written);
            read += count;
            written += count;
            continue;
        }
        int32_t code;
        size_t length = decode(from + read, available - read, &code);
        if (UNLIKELY(!length)) return (Folded){read, written, true};
        bool is_apostrophe = rules.letters_only && (code == '\'' || code == CURLY_APOSTROPHE);
        if (UNLIKELY(is_apostrophe) && (written ? to[written - 1] > ' ' : in_word) &&
            starts_with_letter(from + read + length, available - read - length)) {
            memcpy(to + written, from + read, length);
            written += length;
        } else {
            written += fold_by_table(&rules, code, to + written);
        }
        read += length;
    }
    return (Folded){read, written, false};
}
