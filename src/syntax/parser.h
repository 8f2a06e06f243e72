/* What the parts of the parser share.
 *
 * syntax.c feeds tokens to the grammar one by one. terminals.c decides whether a word is a keyword, mostly by
 * asking the grammar what could stand there, which is why so few words are reserved. The grammar's actions
 * call expressions.c, windows.c and queries.c, and errors.c words the refusals. Whatever returns a pointer or
 * a bool returns NULL or false after an error.
 */
#pragma once

#include "base/buffer.h"
#include "syntax/lexer.h"

/* A window as it is written: it may build on a named one, which the query defines further on. */
typedef struct {
    Over over;
    Span span;
    const char *name, *base;
    bool has_frame;
} WindowSyntax;

typedef struct {
    WindowSyntax **items;
    size_t count;
} WindowList;

/* Whatever walks the tree recurses, so queries and tables have a height as expressions do. */
typedef struct {
    Query query;
    unsigned height, terms;
    WindowList windows;
} QueryNode;

typedef struct {
    From from;
    unsigned height, terms;
} FromNode;

typedef struct {
    CommonTable *items;
    size_t count;
    unsigned height;
} WithList;

typedef struct {
    uint64_t limit, offset;
} Limits;

typedef struct {
    const char *word; /* without quotes */
    Span span;
    bool is_quoted;
} Name;

enum { REMEMBERED_TOKENS = 3 };

typedef struct {
    Env *env;
    Arena arena;
    const char *option; /* NULL in a query */
    const char *text;
    struct sql_pstate *state;

    Token token, before[REMEMBERED_TOKENS]; /* the latest first */
    int previous_terminal;
    bool follows_comparison; /* the latest operator in this item is one */
    unsigned nesting;
    WindowList unresolved; /* in the order of the text */

    ItemList items;
    const Query *query;
} Parser;

/* ---- grammar.y ---- */

enum { MAX_TERMINALS = 128 };

typedef struct {
    bool has[MAX_TERMINALS];
    const char *(*name)(int terminal); /* as the grammar writes it; set for parser_refuse_token() */
} TerminalSet;

/* The terminals that could come next. */
TerminalSet grammar_expected(const Parser *parser);

/* ---- terminals.c ---- */

/* What the current token is to the grammar. The name of a type may extend the token by further words. */
int parser_classify(Parser *parser);

/* ---- errors.c ---- */

/* Both return NULL. */
void *parser_refuse(Parser *parser, Span span, const char *format, ...) PRINTF_LIKE(3);
void *parser_unsupported(Parser *parser, Span span, const char *what);
void parser_refuse_token(Parser *parser, const TerminalSet *expected);
/* Refuses a name that no function has, such as that in Unit Price (EUR). */
bool check_function(Parser *parser, Name name);
void parser_refuse_nesting(Parser *parser, Span span);
/* Counts one more level of nesting, and refuses too many. */
bool parser_descend(Parser *parser, Span span);
void parser_refuse_length(Parser *parser, Span span);

/* ---- parser.c ---- */

void *parser_alloc(Parser *parser, size_t size);
/* Makes room for one more item in a list that only ever grew by this function. */
void *parser_grow(Parser *parser, void *items, size_t count, size_t item_size);
char *parser_copy(Parser *parser, Span span);
char *parser_lower(Parser *parser, Span span);
char *parser_unquote(Parser *parser, Span span);

/* Appends to any struct of `items` and `count`. */
#define APPEND(parser, list, item)                                                                           \
    (((list).items = parser_grow(parser, (list).items, (list).count, sizeof *(list).items)) &&               \
     ((list).items[(list).count] = (item), (list).count += 1))

/* ---- expressions.c ---- */

unsigned height_of_list(SyntaxList list);
unsigned height_of_order(OrderList order);
unsigned height_of_window(const Over *over);

Syntax *make_node(Parser *parser, SyntaxKind kind, Span span, const char *word, SyntaxList arguments);
Syntax *make_leaf(Parser *parser, SyntaxKind kind, Span span, const char *word);
/* Of up to three operands, of which the last may be NULL. */
Syntax *make_fixed(Parser *parser, SyntaxKind kind, Span span, const char *word, const Syntax *a,
                   const Syntax *b, const Syntax *c);
Syntax *make_operator(Parser *parser, Span span, const char *name, const Syntax *a, const Syntax *b);
Syntax *make_infix(Parser *parser, Span span, Span sign, const Syntax *a, const Syntax *b);
Syntax *make_like(Parser *parser, Span span, Span word, const Syntax *text, const Syntax *pattern,
                  const Syntax *escape);
/* Passes NULL on. */
Syntax *negate_if(Parser *parser, bool negated, Syntax *syntax);
Syntax *make_column(Parser *parser, Name name);
Syntax *extend_column(Parser *parser, Span span, Syntax *column, Name name);
Syntax *make_star(Parser *parser, Span span, const Syntax *table, SyntaxList excluded);
Syntax *make_truth_test(Parser *parser, Span span, const Syntax *operand, Span truth, bool negated);
Syntax *make_in_list(Parser *parser, Span span, const Syntax *operand, SyntaxList list);
Syntax *make_subquery(Parser *parser, SyntaxKind kind, Span span, const Syntax *operand,
                      const QueryNode *query);
Syntax *make_quantified(Parser *parser, Span span, const Syntax *operand, Span sign, Span quantifier,
                        const QueryNode *query);
Syntax *make_type(Parser *parser, Span name, SyntaxList parameters);
Syntax *make_cast(Parser *parser, SyntaxKind kind, Span span, const Syntax *operand, const Syntax *type);
Syntax *make_interval(Parser *parser, Span span, const Syntax *amount, Span unit);
Syntax *make_case(Parser *parser, Span span, const Syntax *subject, SyntaxList pairs,
                  const Syntax *otherwise);
Syntax *make_call(Parser *parser, Name name, SyntaxList arguments, bool is_distinct, OrderList order);
Syntax *make_star_call(Parser *parser, Name name, Span star);
Syntax *finish_call(Parser *parser, Span span, Syntax *call, const Syntax *filter,
                    const WindowSyntax *window);
Syntax *make_extract(Parser *parser, Span span, const char *field, const Syntax *operand);
bool make_item(Parser *parser, Span span, const Syntax *expression, const char *alias, Item *item);
/* Refuses anything but a whole number, and caps it. */
bool read_count(Parser *parser, const Syntax *syntax, const char *what, uint64_t *count);

/* ---- windows.c ---- */

WindowSyntax *make_window(Parser *parser, const char *base, SyntaxList partition, OrderList order);
bool set_frame(Parser *parser, WindowSyntax *window, Span span, Span unit, int64_t first, int64_t last);
/* Notes a call's window, for resolve_windows(). */
bool use_window(Parser *parser, WindowSyntax *window, Span span);
bool define_window(Parser *parser, WindowList *windows, Name name, WindowSyntax *window);
/* Completes the windows that are used from `begin` on. */
bool resolve_windows(Parser *parser, const char *begin, WindowList defined);

/* ---- queries.c ---- */

FromNode *make_table(Parser *parser, FromKind kind, Span span, const char *word, const QueryNode *query);
FromNode *make_join(Parser *parser, Span span, mpjoin_how how, const FromNode *left, const FromNode *right,
                    const Syntax *on, SyntaxList using);
bool check_grouping(Parser *parser, SyntaxList keys);
QueryNode *make_select(Parser *parser, Query select, const FromNode *from, WindowList windows);
/* The first row makes the query. */
QueryNode *add_row(Parser *parser, QueryNode *values, Span span, SyntaxList row);
QueryNode *make_set_operation(Parser *parser, QueryKind kind, Span span, bool is_distinct,
                              const QueryNode *left, const QueryNode *right);
bool add_common_table(Parser *parser, WithList *with, Name name, Names columns, const QueryNode *query);
QueryNode *finish_query(Parser *parser, Span span, WithList with, QueryNode *body, OrderList order,
                        Limits limits);
