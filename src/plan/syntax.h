/* Expressions as they are written, before any name is known. */
#pragma once

#include "base/names.h"

enum { MAX_NESTING = 64 };

typedef enum {
    SYNTAX_COLUMN,
    SYNTAX_NUMBER,
    SYNTAX_STRING,
    SYNTAX_CALL, /* of a function or an operator */
    SYNTAX_COMPARE,
    SYNTAX_NEGATE,
    SYNTAX_CAST,
    SYNTAX_AGGREGATE,
} SyntaxKind;

typedef struct Syntax {
    SyntaxKind kind;
    const struct Syntax *a, *b; /* operands; count(*) has none */
    const char *table;          /* of a column, if it is written */
    const char *word; /* a number's digits, a string's bytes, or the name of a column, function or type */
    bool in_parentheses;
    unsigned height;
    bool has_aggregate;
    const char *text; /* as written; not NUL-terminated */
    int length;
} Syntax;

typedef struct {
    const Syntax *expression;
    const char *alias; /* or NULL */
    const char *text;  /* of the expression */
} Item;

typedef struct {
    const char *option; /* that it came from, for messages */
    Item *items;
    size_t count;
} ItemList;

/* Expressions with commas, each perhaps with `as NAME`. A NULL text is an empty list. */
bool syntax_parse(Env *env, const char *option, const char *text, ItemList *list);

bool syntax_is_call(const Syntax *syntax, const char *name);
/* Whether it is written as just this word, in any case. */
bool syntax_is_spelled(const Syntax *syntax, const char *word);

/* Whether it may be one column's name, though it was parsed as more: unit-price, or user.city. */
bool syntax_may_be_one_name(const Syntax *syntax);
/* Makes `column` that name. */
bool syntax_as_one_name(Env *env, const Syntax *syntax, Syntax *column);

/* The position that a bare whole number stands for, else 0. */
size_t syntax_position(const Syntax *syntax);
