/* Cuts a query or an option into tokens. It knows no keywords, and has no state, so looking ahead is free. */
#pragma once

#include "syntax/syntax.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
    /* These are always errors: */
    TOKEN_OPEN_QUOTE,
    TOKEN_OPEN_COMMENT,
    TOKEN_BARE_DATE,
} TokenKind;

typedef struct {
    TokenKind kind;
    Span span;
    bool in_query; /* only a query has comments: in an option, a--b subtracts */
} Token;

static inline const char *span_end(Span span) {
    return span.text + span.length;
}

static inline Span span_between(const char *begin, const char *end) {
    return (Span){begin, (int)(end - begin)};
}

Token lexer_first(const char *text, bool in_query);
Token lexer_next(Token token);

/* Whether the span is one of the choices, which are in lower case and have blanks between them. */
bool span_is(Span span, const char *choices);
/* If the phrase's words and signs stand from this token on, returns their end; else NULL. */
const char *lexer_match(Token token, const char *phrase);
