/* The row parser: RFC 4180, with any line end, and with blanks allowed around a field. */
#include "io/text/row.h"

#include <stdio.h>

static bool is_at_string(const RowText *text, size_t at) {
    const RowSyntax *syntax = &text->syntax;
    return syntax->string_size && text->text[at] == syntax->string[0] &&
           text->size - at >= syntax->string_size &&
           !memcmp(text->text + at, syntax->string, syntax->string_size);
}

static size_t skip_blanks(const RowText *text, size_t at) {
    while (at < text->size && syntax_is_blank(text->syntax, text->text[at]) && !is_at_string(text, at))
        at++;
    return at;
}

/* Passes over whole vectors in which no field can end. Detection parses a long field a dozen times. */
static size_t skip_vectors(const RowText *text, size_t at, char delimiter, char twin) {
    typedef char Bytes __attribute__((vector_size(sizeof(CellBits))));
    char first = delimiter;
    if (text->syntax.string_size) first = text->syntax.string[0];
    for (Bytes bytes; at + sizeof bytes <= text->size; at += sizeof bytes) {
        memcpy(&bytes, text->text + at, sizeof bytes);
        CellBits ends = (CellBits)((bytes == delimiter) | (bytes == twin) | (bytes == first) |
                                   (bytes == '\n') | (bytes == '\r'));
        if (ends[0] | ends[1]) break;
    }
    return at;
}

static size_t skip_unquoted(const RowText *text, size_t at) {
    char delimiter = text->syntax.delimiter, twin = delimiter;
    if (delimiter == MPJOIN_BLANKS) twin = '\t';
    for (at = skip_vectors(text, at, delimiter, twin); at < text->size; at++) {
        char c = text->text[at];
        if (c == delimiter || c == twin || is_line_end(c) || is_at_string(text, at)) break;
    }
    return at;
}

/* Whether the two bytes, inside quotes, stand for the second. */
static bool is_escape(const RowSyntax *syntax, char first, char second) {
    if (first == '"') return second == '"';
    return first == '\\' && syntax->backslash && (second == '"' || second == '\\');
}

/* From inside quotes to just past the closing one. */
static size_t skip_quoted(const RowText *text, size_t at, Row *row) {
    for (; at < text->size; at++) {
        char c = text->text[at], next = at + 1 < text->size ? text->text[at + 1] : '\0';
        row->lines += c == '\n' || (c == '\r' && next != '\n');
        if (is_escape(&text->syntax, c, next))
            at++;
        else if (c == '"')
            return at + 1;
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
    row->filled += end - at > (quoted ? 2 : 0);
    if (row->kind == ROW_BLANK && end > at) row->kind = ROW_FINE;
    if (quoted && end > rest) row->kind = ROW_STRAY_TEXT;
    return end;
}

/* `at` is at the row's line end, or at the end of the text. */
static Row end_row(const RowText *text, size_t at, Row row, uint32_t *starts, size_t room) {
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

static Row parse(const RowText *text, size_t at, bool in_quotes, uint32_t *starts, size_t room) {
    Row row = {.kind = ROW_BLANK};
    bool blanks = text->syntax.delimiter == MPJOIN_BLANKS;
    for (;; in_quotes = false) {
        if (row.fields < room) starts[row.fields] = (uint32_t)at;
        row.fields++;
        at = skip_value(text, skip_blanks(text, at), in_quotes, &row);
        if (blanks) at = skip_blanks(text, at);
        if (at == text->size || is_line_end(text->text[at])) return end_row(text, at, row, starts, room);
        if (!blanks) at += syntax_gap(text->syntax);
    }
}

Row row_parse(const RowText *text, size_t at, uint32_t *starts, size_t room) {
    if (!text->syntax.comment || at == text->size || text->text[at] != text->syntax.comment)
        return parse(text, at, false, starts, room);
    while (at < text->size && !is_line_end(text->text[at]))
        at++;
    return end_row(text, at, (Row){.kind = ROW_COMMENT}, starts, room);
}

Row row_parse_rest(const RowText *text) {
    return parse(text, 0, true, nullptr, 0);
}

Field row_field(const RowText *text, const uint32_t *starts) {
    if (starts[1] <= starts[0]) return (Field){};
    const char *first = text->text + starts[0], *end = text->text + starts[1];
    end -= min_size(is_line_end(end[-1]) ? 1 : syntax_gap(text->syntax), starts[1] - starts[0]);
    while (end > first && (is_line_end(end[-1]) || syntax_is_blank(text->syntax, end[-1])))
        end--;
    while (first < end && syntax_is_blank(text->syntax, *first))
        first++;
    bool quoted = text->syntax.quotes && end - first >= 2 && *first == '"';
    return (Field){cell_of(first + quoted, (size_t)(end - first) - (quoted ? 2 : 0)), quoted};
}

bool unescape(Env *env, Arena *arena, const RowSyntax *syntax, Cell *text) {
    const char *bytes = cell_data(text);
    size_t size = cell_size(*text), length = 0;
    if (!memchr(bytes, '"', size) && !(syntax->backslash && memchr(bytes, '\\', size))) return true;
    char *copy = arena_alloc(env, arena, size);
    TRY(copy);
    for (size_t at = 0; at < size; at++) {
        at += at + 1 < size && is_escape(syntax, bytes[at], bytes[at + 1]);
        copy[length++] = bytes[at];
    }
    cell_store(text, copy, length);
    return true;
}

bool row_value(Env *env, Arena *arena, const RowText *text, const uint32_t *starts, Cell *value) {
    Field field = row_field(text, starts);
    *value = field.text;
    if (field.quoted) return unescape(env, arena, &text->syntax, value);
    return true;
}

SeparatorName separator_name(RowSyntax syntax) {
    if (syntax.delimiter == MPJOIN_BLANKS) return (SeparatorName){"blanks"};
    if (syntax.delimiter == '\t') return (SeparatorName){"tabs"};
    if (syntax.delimiter == ',') return (SeparatorName){"commas"};
    if (syntax.delimiter == ';') return (SeparatorName){"semicolons"};
    SeparatorName name;
    (void)snprintf(name.text, sizeof name.text, "'%s'",
                   syntax.string_size ? syntax.string : (char[]){syntax.delimiter, 0});
    return name;
}
