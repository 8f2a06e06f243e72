#include "plan/lexer.h"

#include <string.h>
#include <strings.h>

#include "base/digits.h"

static bool is_word_byte(char c) {
    return is_digit(c) || c == '_' || (uint8_t)c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static const char *skip_digits(const char *at) {
    return at + strspn(at, "0123456789");
}

static const char *skip_word(const char *at) {
    while (is_word_byte(*at))
        at++;
    return at;
}

static Token quoted_token(const char *begin) {
    const char *at = begin + 1;
    for (; *at && (*at != *begin || at[1] == *begin); at++)
        at += *at == *begin;
    if (!*at) return (Token){TOKEN_OPEN_QUOTE, begin, at};
    return (Token){*begin == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING, begin, at + 1};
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

static Token number_token(const char *begin) {
    const char *at = skip_date(begin);
    if (at) return (Token){TOKEN_BARE_DATE, begin, at};
    at = skip_digits(begin);
    if (*at == '.') at = skip_digits(at + 1);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
        if (is_digit(*exponent)) at = skip_digits(exponent);
    }
    if (is_word_byte(*at)) return (Token){TOKEN_WORD, begin, skip_word(at)}; /* a name such as 2nd_line */
    return (Token){TOKEN_NUMBER, begin, at};
}

Token token_at(const char *text) {
    const char *at = text + strspn(text, " \t\r\n");
    if (!*at) return (Token){TOKEN_END, at, at};
    if (*at == '"' || *at == '\'') return quoted_token(at);
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) return number_token(at);
    if (is_word_byte(*at)) return (Token){TOKEN_WORD, at, skip_word(at)};
    bool two = (strchr("<>!=", *at) && at[1] == '=') || (*at == '<' && at[1] == '>');
    return (Token){TOKEN_SYMBOL, at, at + 1 + two};
}

bool token_is(Token token, const char *spelling) {
    size_t size = (size_t)(token.end - token.begin);
    return strlen(spelling) == size && !strncasecmp(token.begin, spelling, size);
}

char *token_content(Env *env, Token token) {
    bool quoted = token.kind == TOKEN_QUOTED_NAME || token.kind == TOKEN_STRING;
    char *content = env_alloc(env, (size_t)(token.end - token.begin) + 1), *out = content;
    for (const char *at = token.begin + quoted; content && at < token.end - quoted; at++) {
        *out++ = *at;
        at += quoted && *at == *token.begin;
    }
    return content;
}
