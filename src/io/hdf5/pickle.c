#include "io/hdf5/pickle.h"

#include <stdlib.h>
#include <utf8proc.h>

static char *put_utf8(char *to, uint32_t code) {
    return to + utf8proc_encode_char((int32_t)code, (uint8_t *)to);
}

/* From Python's raw-unicode-escape, which is Latin-1 with \uXXXX and \UXXXXXXXX. */
static const char *decode_text(Hdf5Catalog *catalog, const char *at, const char *end) {
    char *text = arena_alloc(catalog->env, &catalog->arena, 2 * (size_t)(end - at) + 1), *to = text;
    if (!text) return nullptr;
    while (at < end) {
        size_t size = *at != '\\' ? 0 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        if (size && at + 2 + size <= end) {
            char digits[9] = "";
            memcpy(digits, at + 2, size);
            to = put_utf8(to, (uint32_t)strtoul(digits, nullptr, 16));
            at += 2 + size;
        } else {
            to = put_utf8(to, (uint8_t)*at++);
        }
    }
    *to = '\0';
    return text;
}

/* The operand of an opcode is the rest of its line. Python 2 quotes strings, and ends long numbers with L. */
static const char *decode_item(Hdf5Catalog *catalog, char opcode, const char *at, const char *end) {
    if (opcode == 'N' || opcode == 'g') return "";
    if (opcode == 'S' && end - at >= 2) return decode_text(catalog, at + 1, end - 1);
    return decode_text(catalog, at, end - (opcode == 'L' && end > at && end[-1] == 'L'));
}

Names pickle_items(Hdf5Catalog *catalog, const char *pickle) {
    Names items = {.items = (const char **)arena_alloc(catalog->env, &catalog->arena,
                                                       (strlen(pickle) + 1) * sizeof(char *))};
    for (const char *at = pickle; items.items && *at && *at != '.';) {
        char opcode = *at++;
        const char *end = strchr("VSILFpgc", opcode) ? strchrnul(at, '\n') : at;
        if (opcode == 'c' && *end) end = strchrnul(end + 1, '\n'); /* a module, and a name in it */
        if (strchr("VSILFNg", opcode)) {
            items.items[items.count] = decode_item(catalog, opcode, at, end);
            if (!items.items[items.count++]) return (Names){};
        }
        at = end + (*end == '\n');
    }
    return items;
}
