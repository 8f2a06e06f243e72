/* Builds the nodes of expressions, and turns SQL's special forms into plain calls. */
#include <stdlib.h>

#include "syntax/parser.h"

static unsigned higher(unsigned height, const Syntax *syntax) {
    return syntax && syntax->height > height ? syntax->height : height;
}

unsigned height_of_list(SyntaxList list) {
    unsigned height = 0;
    for (size_t i = 0; i < list.count; i++)
        height = higher(height, list.items[i]);
    return height;
}

unsigned height_of_order(OrderList order) {
    unsigned height = 0;
    for (size_t i = 0; i < order.count; i++)
        height = higher(height, order.items[i].expression);
    return height;
}

unsigned height_of_window(const Over *over) {
    return (unsigned)max_size(height_of_list(over->partition), height_of_order(over->order));
}

/* Makes the node higher than a part of it. */
static Syntax *raise_above(Parser *parser, Syntax *syntax, unsigned height) {
    if (height >= syntax->height) syntax->height = height + 1;
    if (syntax->height <= MAX_TERMS) return syntax;
    parser_refuse_length(parser, parser->before[0].span);
    return nullptr;
}

Syntax *make_node(Parser *parser, SyntaxKind kind, Span span, const char *word, SyntaxList arguments) {
    Syntax *syntax = parser_alloc(parser, sizeof *syntax);
    if (!syntax) return nullptr;
    *syntax = (Syntax){.kind = kind, .span = span, .word = word, .arguments = arguments};
    return raise_above(parser, syntax, height_of_list(arguments));
}

Syntax *make_leaf(Parser *parser, SyntaxKind kind, Span span, const char *word) {
    return word ? make_node(parser, kind, span, word, (SyntaxList){}) : nullptr;
}

static bool append_all(Parser *parser, SyntaxList *list, const Syntax *const *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (items[i]) TRY(APPEND(parser, *list, items[i]));
    return true;
}

Syntax *make_fixed(Parser *parser, SyntaxKind kind, Span span, const char *word, const Syntax *a,
                   const Syntax *b, const Syntax *c) {
    SyntaxList arguments = {};
    if (!append_all(parser, &arguments, (const Syntax *[]){a, b, c}, 3)) return nullptr;
    return make_node(parser, kind, span, word, arguments);
}

/* The arguments are `first`, unless it is NULL, and then the rest. */
static Syntax *make_headed(Parser *parser, SyntaxKind kind, Span span, const char *word, const Syntax *first,
                           SyntaxList rest) {
    SyntaxList arguments = {};
    if (!append_all(parser, &arguments, &first, 1) || !append_all(parser, &arguments, rest.items, rest.count))
        return nullptr;
    return make_node(parser, kind, span, word, arguments);
}

/* ---- Operators ---- */

Syntax *make_operator(Parser *parser, Span span, const char *name, const Syntax *a, const Syntax *b) {
    return make_fixed(parser, SYNTAX_CALL, span, name, a, b, nullptr);
}

static bool is_bare_comparison(const Syntax *syntax) {
    return syntax->kind == SYNTAX_CALL && !syntax->is_parenthesized &&
           span_is((Span){syntax->word, (int)strlen(syntax->word)}, "= <> < <= > >=");
}

Syntax *make_infix(Parser *parser, Span span, Span sign, const Syntax *a, const Syntax *b) {
    if (!parser->option && span_is(sign, "< <= > >=") && is_bare_comparison(a))
        return parser_refuse(parser, sign,
                             "comparisons cannot be chained: join them with and, or write between");
    const char *name = span_is(sign, "==")     ? "="
                       : span_is(sign, "!=")   ? "<>"
                       : span_is(sign, "^ **") ? "pow"
                                               : parser_lower(parser, sign);
    return name ? make_operator(parser, span, name, a, b) : nullptr;
}

Syntax *make_like(Parser *parser, Span span, Span word, const Syntax *text, const Syntax *pattern,
                  const Syntax *escape) {
    return make_fixed(parser, SYNTAX_CALL, span, span_is(word, "like") ? "like" : "ilike", text, pattern,
                      escape);
}

Syntax *negate_if(Parser *parser, bool negated, Syntax *syntax) {
    return syntax && negated ? make_operator(parser, syntax->span, "not", syntax, nullptr) : syntax;
}

/* x is true means that x, as a boolean, is not distinct from true. */
Syntax *make_truth_test(Parser *parser, Span span, const Syntax *operand, Span truth, bool negated) {
    const Syntax *boolean =
        make_fixed(parser, SYNTAX_CAST, operand->span, "boolean", operand, nullptr, nullptr);
    const Syntax *constant = make_leaf(parser, SYNTAX_KEYWORD, truth, parser_lower(parser, truth));
    if (!boolean || !constant) return nullptr;
    return negate_if(parser, !negated, make_operator(parser, span, "is distinct from", boolean, constant));
}

Syntax *make_in_list(Parser *parser, Span span, const Syntax *operand, SyntaxList list) {
    return make_headed(parser, SYNTAX_CALL, span, "in", operand, list);
}

Syntax *make_case(Parser *parser, Span span, const Syntax *subject, SyntaxList pairs,
                  const Syntax *otherwise) {
    if (!append_all(parser, &pairs, &otherwise, 1)) return nullptr;
    return make_headed(parser, subject ? SYNTAX_CASE_OF : SYNTAX_CASE, span, nullptr, subject, pairs);
}

/* ---- Columns ---- */

Syntax *make_column(Parser *parser, Name name) {
    if (!name.is_quoted && span_is(name.span, "null true false"))
        return make_leaf(parser, SYNTAX_KEYWORD, name.span, parser_lower(parser, name.span));
    return make_leaf(parser, SYNTAX_COLUMN, name.span, name.word);
}

/* Of a.b.c, the table is a and the word b.c. Each part copies the word, so their number is limited. */
Syntax *extend_column(Parser *parser, Span span, Syntax *column, Name name) {
    if (column->table) {
        size_t parts = 2;
        for (const char *at = column->word; (at = strchr(at, '.')); at++)
            parts++;
        if (parts >= MAX_NESTING)
            return parser_refuse(parser, name.span, "a name may have at most %d parts", MAX_NESTING);
        column->word = env_print(parser->env, "%s.%s", column->word, name.word);
    } else {
        column->table = column->word;
        column->word = name.word;
    }
    column->kind = SYNTAX_COLUMN;
    column->span = span;
    return column->word ? column : nullptr;
}

Syntax *make_star(Parser *parser, Span span, const Syntax *table, SyntaxList excluded) {
    if (table && table->table) return parser_unsupported(parser, table->span, "a table name with dots");
    Syntax *star = make_node(parser, SYNTAX_STAR, span, nullptr, excluded);
    if (star && table) star->table = table->word;
    return star;
}

/* ---- Subqueries ---- */

Syntax *make_subquery(Parser *parser, SyntaxKind kind, Span span, const Syntax *operand,
                      const QueryNode *query) {
    Syntax *syntax = make_fixed(parser, kind, span, nullptr, operand, nullptr, nullptr);
    if (!syntax) return nullptr;
    syntax->query = &query->query;
    return raise_above(parser, syntax, query->height);
}

Syntax *make_quantified(Parser *parser, Span span, const Syntax *operand, Span sign, Span quantifier,
                        const QueryNode *query) {
    bool is_all = span_is(quantifier, "all");
    if (!span_is(sign, is_all ? "<> !=" : "= ==")) {
        env_hint(parser->env, "Compare with the query's min or max, or use exists.");
        return parser_refuse(parser, sign, "%.*s %.*s is not supported", sign.length, sign.text,
                             quantifier.length, quantifier.text);
    }
    return negate_if(parser, is_all, make_subquery(parser, SYNTAX_IN_QUERY, span, operand, query));
}

/* ---- Types ---- */

/* A node that only carries the type to make_cast(). Its word has single blanks, whatever was written. */
Syntax *make_type(Parser *parser, Span name, SyntaxList parameters) {
    Token token = lexer_first(name.text, !parser->option);
    const char *word = parser_lower(parser, token.span);
    while (word && span_end(token.span) < span_end(name)) {
        token = lexer_next(token);
        const char *more = parser_lower(parser, token.span);
        word = more ? env_print(parser->env, "%s %s", word, more) : nullptr;
    }
    return word ? make_node(parser, SYNTAX_CAST, name, word, parameters) : nullptr;
}

Syntax *make_cast(Parser *parser, SyntaxKind kind, Span span, const Syntax *operand, const Syntax *type) {
    return make_headed(parser, kind, span, type->word, operand, type->arguments);
}

/* In lower case and in the singular. */
static const char *unit_name(Parser *parser, Span unit) {
    if (unit.length > 1 && (span_end(unit)[-1] | 0x20) == 's') unit.length--;
    return parser_lower(parser, unit);
}

Syntax *make_interval(Parser *parser, Span span, const Syntax *amount, Span unit) {
    const char *word = unit.text ? unit_name(parser, unit) : nullptr;
    if (unit.text && !word) return nullptr;
    return make_fixed(parser, SYNTAX_INTERVAL, span, word, amount, nullptr, nullptr);
}

/* ---- Calls ---- */

/* The part is checked here, or extract(sqrt from x) would be a square root. */
Syntax *make_extract(Parser *parser, Span span, const char *field, const Syntax *operand) {
    const char *name = unit_name(parser, (Span){field, (int)strlen(field)});
    if (!name) return nullptr;
    Span unit = (Span){name, (int)strlen(name)};
    if (span_is(unit, "dow weekday"))
        name = "dayofweek";
    else if (span_is(unit, "doy"))
        name = "dayofyear";
    else if (!span_is(unit, "year quarter month week day hour minute second millisecond microsecond epoch "
                            "dayofweek dayofyear isodow isoyear")) {
        env_hint(parser->env,
                 "It takes year, quarter, month, week, day, dayofweek, hour, minute, second or epoch.");
        return parser_refuse(parser, span, "extract does not know the part %.60s", field);
    }
    return make_operator(parser, span, name, operand, nullptr);
}

Syntax *make_call(Parser *parser, Name name, SyntaxList arguments, bool is_distinct, OrderList order) {
    const char *word = parser_lower(parser, (Span){name.word, (int)strlen(name.word)});
    Syntax *call = word ? make_node(parser, SYNTAX_CALL, name.span, word, arguments) : nullptr;
    if (!call) return nullptr;
    call->is_distinct = is_distinct;
    call->order = order;
    return raise_above(parser, call, height_of_order(order));
}

Syntax *make_star_call(Parser *parser, Name name, Span star) {
    if (!span_is(name.span, "count")) return parser_refuse(parser, star, "only count takes a *");
    return make_call(parser, name, (SyntaxList){}, false, (OrderList){});
}

Syntax *finish_call(Parser *parser, Span span, Syntax *call, const Syntax *filter,
                    const WindowSyntax *window) {
    call->span = span;
    call->filter = filter;
    call->over = window ? &window->over : nullptr;
    return raise_above(parser, call, higher(window ? height_of_window(&window->over) : 0, filter));
}

bool make_item(Parser *parser, Span span, const Syntax *expression, const char *alias, Item *item) {
    *item = (Item){expression, alias, parser_copy(parser, span)};
    return item->text;
}

bool read_count(Parser *parser, const Syntax *syntax, const char *what, uint64_t *count) {
    if (syntax->kind != SYNTAX_NUMBER || syntax->word[strspn(syntax->word, "0123456789")])
        return parser_refuse(parser, syntax->span, "%s takes a plain whole number", what);
    /* No table has more rows, and adding two such counts cannot overflow. */
    *count = min_size(strtoull(syntax->word, nullptr, 10), INT64_MAX / 2);
    return true;
}
