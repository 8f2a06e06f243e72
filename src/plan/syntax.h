/* Expressions as they are written, before any name is known. */
#pragma once

#include "base/names.h"

enum { MAX_NESTING = 64 };

typedef enum {
    SYNTAX_COLUMN,
    SYNTAX_NUMBER,
    SYNTAX_STRING,
    SYNTAX_ADD, /* these four in the order of DecimalOp */
    SYNTAX_SUBTRACT,
    SYNTAX_MULTIPLY,
    SYNTAX_DIVIDE,
    SYNTAX_NEGATE,
    SYNTAX_COMPARE,
    SYNTAX_AND,
    SYNTAX_OR,
    SYNTAX_NOT,
    SYNTAX_IS_NULL,
    SYNTAX_COALESCE,
    SYNTAX_YEAR,
    SYNTAX_YEAR_MONTH,
    SYNTAX_DATE,
    SYNTAX_SUM, /* aggregates from here on */
    SYNTAX_COUNT,
    SYNTAX_AVG,
    SYNTAX_MIN,
    SYNTAX_MAX,
} SyntaxKind;

/* A comparison is the set of outcomes for which it is true. */
enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4 };

typedef struct Syntax {
    SyntaxKind kind;
    const struct Syntax *a, *b; /* operands; count(*) has none */
    const char *table;          /* of a column, if it is written */
    const char *word;           /* a column's name, a number's digits or a string's bytes */
    unsigned outcomes;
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

/* The position that a bare whole number stands for, else 0. */
size_t syntax_position(const Syntax *syntax);
