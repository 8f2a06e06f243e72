/* Making any bytes safe to show in a message. */
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "base/env.h"

bool upsets_terminal(int32_t code) {
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool breaks_line = code == 0x2028 || code == 0x2029;
    bool sets_direction = code == 0x061c || code == 0x200e || code == 0x200f ||
                          (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return is_control || breaks_line || sets_direction;
}

size_t escape_for_terminal(char *out, size_t capacity, const char *text, size_t size) {
    size_t length = 0;
    for (size_t at = 0; at < size;) {
        int32_t code;
        ssize_t width = utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(size - at), &code);
        bool printable = width > 0 && !upsets_terminal(code);
        size_t needed = printable ? (size_t)width : sizeof "\\x00" - 1;
        if (length + needed >= capacity) break;
        if (printable)
            memcpy(out + length, text + at, needed);
        else
            snprintf(out + length, capacity - length, "\\x%02x", (uint8_t)text[at]);
        length += needed;
        at += printable ? needed : 1;
    }
    if (capacity) out[length] = '\0';
    return length;
}
