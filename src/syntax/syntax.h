/* Queries and expressions as they are written, before any name is known. One grammar serves SQL and the jobs'
 * options. Absent parts are NULL or empty. */
#pragma once

#include "base/names.h"

enum { MAX_NESTING = 64, MAX_TERMS = 1000 };

#define QUOTING_ADVICE                                                                                       \
    "A column name with signs or keywords in it needs double quotes, as in --by '\"Price (EUR)\"'."

/* Where something is written. It points into the parsed text, which must outlive it. */
typedef struct {
    const char *text; /* not NUL-terminated */
    int length;
} Span;

typedef struct Syntax Syntax;
typedef struct Query Query;

typedef struct {
    const Syntax **items;
    size_t count;
} SyntaxList;

/* ---- Expressions ---- */

typedef enum {
    SYNTAX_COLUMN,  /* `table`, `word` */
    SYNTAX_NUMBER,  /* `word` has the digits */
    SYNTAX_STRING,  /* `word` has the bytes */
    SYNTAX_KEYWORD, /* `word` is null, true or false; in an option, a column of that name comes first */
    /* A function or an operator, named by `word` in lower case. The operators are + - * / // % || = <> < <= >
     * >=, negate, and, or, not, "is null", "is distinct from", between, in, like and ilike (which may have an
     * escape as a third argument). A negated form is `not` of the plain one. Special forms are plain calls:
     * extract(hour from t) is hour(t), and substring(s from 2 for 3) is substring(s, 2, 3). count(*) has no
     * arguments. */
    SYNTAX_CALL,
    SYNTAX_CAST, /* of the argument to the type in `word`, with any precision and scale as further arguments
                  */
    SYNTAX_TRY_CAST, /* likewise; date '...' and timestamp '...' are plain casts */
    SYNTAX_INTERVAL, /* of the argument, in the unit `word`; without a unit, the argument is a string */
    SYNTAX_CASE,     /* pairs of a condition and a value, and then any else value */
    SYNTAX_CASE_OF,  /* the subject, and then the same with values for conditions */
    SYNTAX_STAR,     /* in a select list: of `table` if it is set, less the columns in the arguments */
    SYNTAX_SUBQUERY, /* the one value of `query` */
    SYNTAX_EXISTS,
    SYNTAX_IN_QUERY, /* whether the argument is in `query` */
} SyntaxKind;

typedef struct {
    const Syntax *expression;
    bool descending, nulls_first;
} OrderItem;

typedef struct {
    OrderItem *items;
    size_t count;
} OrderList;

#define UNBOUNDED_PRECEDING INT64_MIN
#define UNBOUNDED_FOLLOWING INT64_MAX

typedef struct {
    bool counts_rows; /* if not, the frame runs from the partition's start to the current row's last peer */
    int64_t first, last; /* relative to the current row */
} WindowFrame;

typedef struct {
    SyntaxList partition;
    OrderList order;
    WindowFrame frame; /* `range between unbounded preceding and unbounded following` counts rows too */
} Over;

struct Syntax {
    SyntaxKind kind;
    Span span; /* without any parentheses around it */
    bool is_parenthesized;
    unsigned height;
    const char *table, *word;
    SyntaxList arguments;
    const Query *query;

    /* Of a call: */
    bool is_distinct;
    OrderList order;
    const Syntax *filter;
    const Over *over; /* with any named window looked up */
};

typedef struct {
    const Syntax *expression;
    const char *alias;
    const char *text; /* of the expression */
} Item;

typedef struct {
    const char *option; /* that it came from, for messages; NULL in a query */
    Item *items;
    size_t count;
} ItemList;

/* ---- Queries ---- */

typedef enum { FROM_PATH, FROM_NAME, FROM_QUERY, FROM_JOIN } FromKind;

typedef struct From {
    FromKind kind;
    Span span;
    const char *word; /* the path or the name */
    const Query *query;
    const char *alias;
    Names columns; /* as in v(x, y) */

    /* Of a join. Commas and cross joins are inner joins without a condition. */
    mpjoin_how how;
    const struct From *left, *right;
    const Syntax *on;
    SyntaxList using; /* columns */
} From;

typedef struct {
    const char *name;
    Names columns;
    const Query *query;
} CommonTable;

typedef enum { QUERY_SELECT, QUERY_VALUES, QUERY_UNION, QUERY_INTERSECT, QUERY_EXCEPT } QueryKind;

/* A query in parentheses with a second `with`, `order by` or `limit` is a `select *` from the inner one. */
struct Query {
    QueryKind kind;
    Span span;
    CommonTable *with;
    size_t with_count;
    bool is_distinct; /* select distinct, or a set operation without `all` */

    ItemList select;
    const From *from;
    const Syntax *where, *having, *qualify;
    SyntaxList group_by;
    bool groups_by_all;

    SyntaxList *rows; /* of values, all of one length */
    size_t row_count;

    const Query *left, *right; /* of a set operation */

    OrderList order;
    bool orders_by_all;     /* `order` then has one item, without an expression */
    uint64_t offset, limit; /* the limit is UINT64_MAX if there is none */
};

/* ---- Parsing ---- */

/* Expressions with commas, each perhaps with `as NAME`. A NULL text is an empty list. */
bool syntax_parse_list(Env *env, const char *option, const char *text, ItemList *list);
bool syntax_parse_query(Env *env, const char *text, const Query **query);

/* How much of it a message quotes: whole characters of its first line, and not too many. */
int span_first_line(Span span);
/* Adds the query's line that holds the span, and a caret under the place, to the recorded error's hint. */
void syntax_point_at(Env *env, const char *query, Span span);

/* Whether it may be one column's name, though it was parsed as more: unit-price, or user.city. */
bool syntax_may_be_one_name(const Syntax *syntax);
/* Makes `column` that name. */
bool syntax_as_one_name(Env *env, const Syntax *syntax, Syntax *column);

/* The position that a bare whole number stands for, else 0. */
size_t syntax_position(const Syntax *syntax);

/* Whether it names a column, or could in an option. */
static inline bool syntax_is_name(const Syntax *syntax) {
    return syntax->kind == SYNTAX_COLUMN || syntax->kind == SYNTAX_KEYWORD;
}

static inline bool syntax_calls(const Syntax *syntax, const char *name) {
    return syntax->kind == SYNTAX_CALL && !strcmp(syntax->word, name);
}
