#include "syntax/lexer.h"

#include "base/digits.h"

/* A query that was copied from a web page has these for blanks. In an option, one may be a part of a name. */
static bool is_no_break_space(const char *at, bool in_query) {
    return in_query && starts_with(at, "\xc2\xa0");
}

static bool is_in_word(const char *at, bool in_query) {
    char c = *at;
    if (is_no_break_space(at, in_query)) return false;
    return is_digit(c) || c == '_' || (uint8_t)c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at))
        at++;
    return at;
}

/* Subscripts belong to the word, because Coordinates[0] is what a column of an array is called. */
static const char *skip_word(const char *at, bool in_query) {
    while (is_in_word(at, in_query))
        at++;
    while (*at == '[' && is_digit(at[1]) && *skip_digits(at + 1) == ']')
        at = skip_digits(at + 1) + 1;
    return at;
}

/* NULL if it is not closed. Such comments nest. */
static const char *skip_block_comment(const char *at) {
    for (size_t depth = 0; *at;) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && !--depth) return at;
    }
    return nullptr;
}

/* Stops at a comment that is not closed. */
static const char *skip_blanks(const char *at, bool in_query) {
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        const char *end = is_no_break_space(at, in_query) ? at + 2 : nullptr;
        if (in_query && at[0] == '-' && at[1] == '-') end = at + strcspn(at, "\r\n");
        if (in_query && at[0] == '/' && at[1] == '*') end = skip_block_comment(at);
        if (!end) return at;
        at = end;
    }
}

static TokenKind scan_quoted(const char *begin, const char **end) {
    const char *at = begin + 1;
    for (; *at && (*at != *begin || at[1] == *begin); at++)
        at += *at == *begin;
    *end = *at ? at + 1 : at;
    if (!*at) return TOKEN_OPEN_QUOTE;
    return *begin == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING;
}

/* The end of 2017-08-01 or 2017/8/1, or NULL. */
static const char *skip_date(const char *begin) {
    const char *at = skip_digits(begin);
    char separator = *at;
    if (at - begin != 4 || (separator != '-' && separator != '/')) return nullptr;
    for (int part = 0; part < 2; part++) {
        const char *end = *at == separator ? skip_digits(at + 1) : at;
        if (end - at != 2 && end - at != 3) return nullptr;
        at = end;
    }
    return at;
}

/* Other systems compute 1000/10/10, so a query is refused only for what can hardly be arithmetic. */
static bool is_iso_date(const char *begin, const char *end) {
    return end - begin == 10 && begin[4] == '-' && strncmp(begin, "19", 2) >= 0 &&
           strncmp(begin, "21", 2) < 0 && strncmp(begin + 5, "12", 2) <= 0 &&
           strncmp(begin + 8, "31", 2) <= 0;
}

static TokenKind scan_number(const char *begin, bool in_query, const char **end) {
    *end = skip_date(begin);
    if (*end && (!in_query || is_iso_date(begin, *end))) return TOKEN_BARE_DATE;
    const char *at = skip_digits(begin);
    if (*at == '.') at = skip_digits(at + 1);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
        if (is_digit(*exponent)) at = skip_digits(exponent);
    }
    bool is_name = is_in_word(at, in_query); /* such as 2nd_line */
    *end = is_name ? skip_word(at, in_query) : at;
    return is_name ? TOKEN_WORD : TOKEN_NUMBER;
}

static TokenKind scan(const char *at, bool in_query, const char **end) {
    *end = at;
    if (!*at) return TOKEN_END;
    if (*at == '"' || *at == '\'') return scan_quoted(at, end);
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) return scan_number(at, in_query, end);
    if (is_in_word(at, in_query)) {
        *end = skip_word(at, in_query);
        return TOKEN_WORD;
    }
    if (in_query && at[0] == '/' && at[1] == '*') {
        *end = at + strlen(at);
        return TOKEN_OPEN_COMMENT;
    }
    bool is_pair = at[1] && span_is((Span){at, 2}, "<= >= <> != == || // ** :: << >> && ->");
    *end = at + 1 + is_pair;
    return TOKEN_SYMBOL;
}

static Token token_from(const char *text, bool in_query) {
    const char *begin = skip_blanks(text, in_query), *end;
    TokenKind kind = scan(begin, in_query, &end);
    return (Token){kind, span_between(begin, end), in_query};
}

Token lexer_first(const char *text, bool in_query) {
    static const char byte_order_mark[] = "\xef\xbb\xbf"; /* some editors begin a file with it */
    if (in_query && starts_with(text, byte_order_mark)) text += strlen(byte_order_mark);
    return token_from(text, in_query);
}

Token lexer_next(Token token) {
    return token_from(span_end(token.span), token.in_query);
}

/* Compares with the list's first word. strncasecmp() would depend on the caller's locale. */
static bool is_first_word(Span span, const char *words) {
    for (int i = 0; i < span.length; i++) {
        char c = span.text[i];
        if (words[i] == ' ' || words[i] != (c >= 'A' && c <= 'Z' ? c | 0x20 : c)) return false;
    }
    return !words[span.length] || words[span.length] == ' ';
}

static const char *after_first_word(const char *words) {
    while (*words && *words != ' ')
        words++;
    return *words ? words + 1 : words;
}

bool span_is(Span span, const char *choices) {
    for (; *choices; choices = after_first_word(choices))
        if (is_first_word(span, choices)) return true;
    return false;
}

const char *lexer_match(Token token, const char *phrase) {
    for (; is_first_word(token.span, phrase); token = lexer_next(token)) {
        phrase = after_first_word(phrase);
        if (!*phrase) return span_end(token.span);
    }
    return nullptr;
}
