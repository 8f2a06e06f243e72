/* The tokens of an expression. */
#pragma once

#include "base/env.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
    TOKEN_BARE_DATE,
    TOKEN_OPEN_QUOTE, /* a quote that is never closed */
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *begin, *end;
} Token;

Token token_at(const char *text);
/* Whether it is this word, in any case, or this symbol. */
bool token_is(Token token, const char *spelling);
/* A copy, without quotes. */
char *token_content(Env *env, Token token);
