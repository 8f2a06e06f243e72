/* Shows a place in a query: its line, clipped if it is long, and a caret below. */
#include <stdio.h>
#include <utf8proc.h>

#include "syntax/syntax.h"

enum { MOST_QUOTED = 200, BYTES_BEFORE = 60, BYTES_AFTER = 40, ESCAPED_BYTE = sizeof "\\x00" - 1 };

typedef struct {
    char text[(BYTES_BEFORE + BYTES_AFTER) * ESCAPED_BYTE + 64];
    size_t size, width;
} Line;

static void add_plain(Line *line, const char *text) {
    size_t size = strlen(text);
    memcpy(line->text + line->size, text, size + 1);
    line->size += size;
    line->width += size;
}

/* A tab becomes a blank, since its width depends on the terminal. */
static void add_text(Line *line, const char *at, const char *end) {
    while (at < end) {
        int32_t code;
        ssize_t decoded = utf8proc_iterate((const uint8_t *)at, end - at, &code);
        size_t size = decoded > 0 ? (size_t)decoded : 1;
        size_t written = escape_for_terminal(line->text + line->size, sizeof line->text - line->size,
                                             *at == '\t' ? " " : at, size);
        line->size += written;
        line->width += written == size && size > 1 ? (size_t)utf8proc_charwidth(code) : written;
        at += size;
    }
}

static bool continues_character(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

int span_first_line(Span span) {
    int length = 0;
    while (length < span.length && length < MOST_QUOTED && !strchr("\r\n", span.text[length]))
        length++;
    while (length && length < span.length && continues_character(span.text[length]))
        length--;
    return length;
}

static void add_before(Line *line, const char *begin, const char *place) {
    if (place - begin > BYTES_BEFORE) {
        add_plain(line, "...");
        for (begin = place - BYTES_BEFORE; begin < place && continues_character(*begin);)
            begin++;
    }
    add_text(line, begin, place);
}

static void add_after(Line *line, const char *place) {
    size_t size = strcspn(place, "\r\n"), shown = min_size(size, BYTES_AFTER);
    while (shown && shown < size && continues_character(place[shown]))
        shown--;
    add_text(line, place, place + shown);
    if (shown < size) add_plain(line, "...");
}

static void add_line_until(Line *line, const char *query, const char *place) {
    size_t number = 1;
    const char *begin = query;
    for (const char *at = query; at < place; at++)
        if (*at == '\n') {
            number++;
            begin = at + 1;
        }
    line->size = line->width = (size_t)snprintf(line->text, sizeof line->text, "line %zu: ", number);
    add_before(line, begin, place);
}

/* This writes the hint itself, because env_hint() would escape the line ends. */
void syntax_point_at(Env *env, const char *query, Span span) {
    char *hint = env->error.hint;
    if (!query || (uintptr_t)span.text - (uintptr_t)query > strlen(query)) return;
    if (strchr(hint, '\n')) return; /* the first place stays, as the first error does */
    Line line = {};
    add_line_until(&line, query, span.text);
    int column = (int)line.width;
    add_after(&line, span.text);
    char advice[sizeof env->error.hint / 2];
    advice[0] = '\n';
    size_t size = strnlen(hint, sizeof advice - 2);
    memcpy(advice + 1, hint, size);
    advice[size ? size + 1 : 0] = '\0';
    snprintf(hint, sizeof env->error.hint, "%s\n%*s^%s", line.text, column, "", advice);
}
