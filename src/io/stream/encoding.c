#include "io/stream/encoding.h"

#include <utf8proc.h>

#include "base/names.h"

typedef struct {
    const char *name, *family, *mark;
    size_t width;
    bool big_endian;
} WideEncoding;

/* The mark of UTF-32LE begins with that of UTF-16LE. */
static const WideEncoding wide_encodings[] = {{"UTF-32LE", "UTF-32", "\xff\xfe\0\0", 4, false},
                                              {"UTF-32BE", "UTF-32", "\0\0\xfe\xff", 4, true},
                                              {"UTF-16LE", "UTF-16", "\xff\xfe", 2, false},
                                              {"UTF-16BE", "UTF-16", "\xfe\xff", 2, true}};

static bool begins_with(Head head, const char *mark, size_t size) {
    return head.size >= size && !memcmp(head.bytes, mark, size);
}

static const WideEncoding *wide_by_bom(Head head) {
    for (const WideEncoding *wide = wide_encodings; wide < wide_encodings + COUNT_OF(wide_encodings); wide++)
        if (begins_with(head, wide->mark, wide->width)) return wide;
    return nullptr;
}

/* The head may end within a character. */
static bool is_utf8(Head head) {
    for (size_t at = 0; at < min_size(head.size, HEAD_BYTES - 3);) {
        int32_t code;
        ssize_t width = utf8proc_iterate((const uint8_t *)head.bytes + at, (ssize_t)(head.size - at), &code);
        if (width < 0) return false;
        at += (size_t)width;
    }
    return true;
}

/* Decoded as `wide`, the head must have no control characters. It must also be mostly ASCII, or else have
 * line ends and be invalid as UTF-8. */
static bool looks_wide(Head head, const WideEncoding *wide) {
    size_t units = head.size / wide->width, ascii = 0, lines = 0;
    for (size_t i = 0; i < units; i++) {
        const uint8_t *bytes = (const uint8_t *)head.bytes + i * wide->width;
        uint32_t code = 0;
        for (size_t j = 0; j < wide->width; j++)
            code = code << 8 | bytes[wide->big_endian ? j : wide->width - 1 - j];
        if (!code || code > 0x10ffff || (code > '\r' && code < 26)) return false;
        ascii += code < 128;
        lines += code == '\n';
    }
    return (ascii >= 2 && 2 * ascii >= units) || (lines && !is_utf8(head));
}

static const WideEncoding *wide_by_zeros(Head head) {
    if (!memchr(head.bytes, 0, head.size)) return nullptr;
    for (const WideEncoding *wide = wide_encodings; wide < wide_encodings + COUNT_OF(wide_encodings); wide++)
        if (looks_wide(head, wide)) return wide;
    return nullptr;
}

const char *encoding_shown(Head head) {
    const WideEncoding *wide = wide_by_bom(head);
    if (!wide) wide = wide_by_zeros(head);
    return wide ? wide->name : nullptr;
}

static bool is_named(const WideEncoding *wide, const char *given) {
    return given && (names_match(given, wide->name) || names_match(given, wide->family));
}

static bool refuse_unmarked(Env *env, const char *path, const WideEncoding *wide) {
    env_record(env, MPJOIN_FAILED, "%s seems to be %s text without a byte order mark", path, wide->name);
    env_hint(env, "To read it so, pass --encoding %s. To take its bytes as they are, pass --encoding UTF-8.",
             wide->name);
    return false;
}

/* Almost any bytes are valid UTF-16, so a wrong option would turn a file into one line of nonsense. */
static bool check_not_narrow(Env *env, const char *path, Head head, const char *given) {
    bool is_wide = false;
    for (size_t i = 0; i < COUNT_OF(wide_encodings); i++)
        is_wide |= is_named(&wide_encodings[i], given);
    if (!is_wide || memchr(head.bytes, 0, head.size) || !memchr(head.bytes, '\n', head.size) ||
        !is_utf8(head))
        return true;
    env_record(env, MPJOIN_FAILED, "%s is UTF-8 text, not %s", path, given);
    env_hint(env, "Leave --encoding out, or give it for another table only: --encoding TABLE=%s", given);
    return false;
}

bool encoding_choose(Env *env, const char *path, Head head, const char *given, const char **chosen) {
    const WideEncoding *wide = wide_by_bom(head);
    *chosen = wide ? wide->name : nullptr;
    if (wide || head_bom_size(head) || (given && names_match(given, "UTF-8"))) return true;
    wide = wide_by_zeros(head);
    if (wide) {
        *chosen = wide->name;
        if (!is_named(wide, given)) return refuse_unmarked(env, path, wide);
        return true;
    }
    if (!given) return true;
    *chosen = given;
    return check_not_narrow(env, path, head, given);
}
