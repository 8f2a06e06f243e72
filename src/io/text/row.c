/* The row parser: RFC 4180, with any line end, and with blanks allowed around a field. */
#include "io/text/row.h"

static size_t skip_blanks(const RowText *text, size_t at) {
    while (at < text->size && syntax_is_blank(text->syntax, text->text[at]))
        at++;
    return at;
}

static size_t skip_unquoted(const RowText *text, size_t at) {
    char delimiter = text->syntax.delimiter, twin = delimiter;
    if (delimiter == MPJOIN_BLANKS) twin = '\t';
    for (; at < text->size; at++) {
        char c = text->text[at];
        if (c == delimiter || c == twin || is_line_end(c)) break;
    }
    return at;
}

/* From inside quotes to just past the closing one. */
static size_t skip_quoted(const RowText *text, size_t at, Row *row) {
    for (; at < text->size; at++) {
        char c = text->text[at];
        bool has_next = at + 1 < text->size;
        row->lines += c == '\n' || (c == '\r' && !(has_next && text->text[at + 1] == '\n'));
        if (c != '"') continue;
        if (!has_next || text->text[at + 1] != '"') return at + 1;
        at++;
    }
    return at;
}

/* From a value's first byte, or from inside its quotes, to the separator after it. */
static size_t skip_value(const RowText *text, size_t at, bool in_quotes, Row *row) {
    bool opens = !in_quotes && text->syntax.quotes && at < text->size && text->text[at] == '"';
    bool quoted = in_quotes || opens;
    size_t rest = quoted ? skip_quoted(text, at + opens, row) : at;
    if (quoted && text->syntax.delimiter != MPJOIN_BLANKS) rest = skip_blanks(text, rest);
    size_t end = skip_unquoted(text, rest);
    if (row->kind == ROW_BLANK && end > at) row->kind = ROW_FINE;
    if (quoted && end > rest) row->kind = ROW_STRAY_TEXT;
    return end;
}

static Row parse(const RowText *text, size_t at, bool in_quotes, uint32_t *starts, size_t room) {
    Row row = {.kind = ROW_BLANK};
    bool blanks = text->syntax.delimiter == MPJOIN_BLANKS;
    for (;; in_quotes = false) {
        if (row.fields < room) starts[row.fields] = (uint32_t)at;
        row.fields++;
        at = skip_value(text, skip_blanks(text, at), in_quotes, &row);
        if (blanks) at = skip_blanks(text, at);
        if (at == text->size || is_line_end(text->text[at])) break;
        at += !blanks;
    }
    if (at == text->size) {
        row.kind = ROW_CUT;
    } else {
        at += text->text[at] == '\r' && at + 1 < text->size && text->text[at + 1] == '\n' ? 2 : 1;
        row.lines++;
    }
    row.end = at;
    if (row.fields < room) starts[row.fields] = (uint32_t)at;
    return row;
}

Row row_parse(const RowText *text, size_t at, uint32_t *starts, size_t room) {
    return parse(text, at, false, starts, room);
}

Row row_parse_rest(const RowText *text) {
    return parse(text, 0, true, NULL, 0);
}

size_t unescape_quotes(char *out, const char *text, size_t size) {
    size_t length = 0;
    for (size_t at = 0; at < size; at += text[at] == '"' ? 2 : 1)
        out[length++] = text[at];
    return length;
}

bool row_value(Env *env, Arena *arena, const RowText *text, const uint32_t *starts, Cell *value) {
    const char *first = text->text + starts[0], *end = text->text + max_size(starts[0] + 1, starts[1]) - 1;
    while (end > first && (end[-1] == '\r' || syntax_is_blank(text->syntax, end[-1])))
        end--;
    while (first < end && syntax_is_blank(text->syntax, *first))
        first++;
    size_t size = (size_t)(end - first);
    char *copy = arena_alloc(env, arena, size + 1);
    TRY(copy);
    if (text->syntax.quotes && size >= 2 && *first == '"')
        size = unescape_quotes(copy, first + 1, size - 2);
    else
        memcpy(copy, first, size);
    *value = cell_of(copy, size);
    return true;
}
