/* A precedence-climbing parser. Each function returns NULL after an error. */
#include "plan/syntax.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "expr/aggregate.h"
#include "plan/lexer.h"

/* Everything that walks an expression recurses, also down a long chain such as a + b + c + ... */
enum { MAX_HEIGHT = 1000, QUOTED_LENGTH = 200 };

typedef enum { LOWEST, OF_OR, OF_AND, OF_NOT, OF_COMPARISON, OF_SUM, OF_PRODUCT, OF_SIGN } Precedence;

typedef struct {
    const char *spelling, *name;
    Precedence precedence;
} Infix;

static const Infix infixes[] = {
    {"or", "or", OF_OR},         {"and", "and", OF_AND},      {"is", "is null", OF_COMPARISON},
    {"=", "=", OF_COMPARISON},   {"==", "=", OF_COMPARISON},  {"!=", "<>", OF_COMPARISON},
    {"<>", "<>", OF_COMPARISON}, {"<", "<", OF_COMPARISON},   {"<=", "<=", OF_COMPARISON},
    {">", ">", OF_COMPARISON},   {">=", ">=", OF_COMPARISON}, {"+", "+", OF_SUM},
    {"-", "-", OF_SUM},          {"*", "*", OF_PRODUCT},      {"/", "/", OF_PRODUCT},
};

typedef struct {
    Env *env;
    const char *option, *text;
    Token token;
    Token previous;
    const Infix *latest_operator; /* in this item, or NULL */
    unsigned nesting;
} Parser;

static void advance(Parser *parser) {
    parser->previous = parser->token;
    parser->token = token_at(parser->token.end);
}

static bool take(Parser *parser, const char *spelling) {
    if (!token_is(parser->token, spelling)) return false;
    advance(parser);
    return true;
}

static Syntax *complain(Parser *parser, const char *complaint) {
    if (complaint)
        env_record(parser->env, MPJOIN_BAD_USAGE, "%s \"%.*s%s\": %s", parser->option, QUOTED_LENGTH,
                   parser->text, strlen(parser->text) > QUOTED_LENGTH ? "..." : "", complaint);
    return nullptr;
}

#define QUOTING_ADVICE                                                                                       \
    "A column name with signs or keywords in it needs double quotes, as in --by '\"Price (EUR)\"'."

/* Advice on a word or sign of another language, or NULL. */
static const char *advice_on(Token token) {
    static const struct {
        const char *word, *advice;
    } lacking[] = {
        {"in", "There is no in: write x = 'a' or x = 'b'."},
        {"between", "There is no between: write x >= 1 and x <= 9."},
        {"like", "There is no like: text is compared whole, with = or <."},
        {"then", "There is no case: a condition counts as 1 or 0, as in (x > 5) * y."},
        {"&", "Conditions are joined with and, or and not."},
        {"|", "There is no ||: conditions are joined with or, and texts cannot be joined."},
        {"!", "Conditions are joined with and, or and not."},
        {"`", QUOTING_ADVICE},
    };
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        if (token_is(token, lacking[i].word)) return lacking[i].advice;
    return nullptr;
}

/* Whether the token that does not fit may belong to a name or a text, as in Cost $ or Sales 2024. */
static bool may_need_quotes(const Parser *parser) {
    Token token = parser->token;
    if (token.kind == TOKEN_SYMBOL && *token.begin != '(') return !strchr(")*+,-/<=>;", *token.begin);
    return parser->previous.kind == TOKEN_WORD && token.kind != TOKEN_STRING &&
           token.kind != TOKEN_QUOTED_NAME;
}

/* The first hint that applies stays. A foreign word just before the token was read as part of a name. */
static void hint_at_syntax(const Parser *parser) {
    Env *env = parser->env;
    Token token = parser->token, next = token_at(token.end);
    const Token suspects[] = {token, parser->previous, token_is(token, "not") ? next : token};
    for (size_t i = 0; i < COUNT_OF(suspects); i++)
        if (advice_on(suspects[i])) env_hint(env, "%s", advice_on(suspects[i]));
    if ((token_is(token, "%") || token_is(token, "^")) && next.kind == TOKEN_NUMBER)
        env_hint(env, "There is no %c: the operators for numbers are +, -, * and /.", *token.begin);
    if (!may_need_quotes(parser)) return;
    bool is_compared = parser->latest_operator && parser->latest_operator->precedence == OF_COMPARISON;
    env_hint(env, "%s", is_compared ? "Put text in single quotes." : QUOTING_ADVICE);
}

static Syntax *expected(Parser *parser, const char *what) {
    Env *env = parser->env;
    Token token = parser->token;
    int size = (int)min_size((size_t)(token.end - token.begin), QUOTED_LENGTH);
    if (token.kind == TOKEN_OPEN_QUOTE) return complain(parser, "a quote is not closed");
    if (token.kind == TOKEN_END) return complain(parser, env_print(env, "expected %s at the end", what));
    if (token.kind == TOKEN_BARE_DATE)
        return complain(parser, env_print(env, "put the date in single quotes: '%.*s'", size, token.begin));
    complain(parser, env_print(env, "expected %s, not %.*s", what, size, token.begin));
    hint_at_syntax(parser);
    return nullptr;
}

/* It spans from `begin` to the last token taken. */
static Syntax *make(Parser *parser, SyntaxKind kind, const char *word, const char *begin, const Syntax *a,
                    const Syntax *b) {
    unsigned height = 1 + (unsigned)max_size(a ? a->height : 0, b ? b->height : 0);
    if (height > MAX_HEIGHT)
        return complain(parser, "too long: the limit is 64 deep, and 1000 terms in a row");
    Syntax *syntax = env_alloc(parser->env, sizeof *syntax);
    if (!syntax) return nullptr;
    bool has_aggregate = kind == SYNTAX_AGGREGATE || (a && a->has_aggregate) || (b && b->has_aggregate);
    *syntax = (Syntax){.kind = kind,
                       .word = word,
                       .a = a,
                       .b = b,
                       .height = height,
                       .has_aggregate = has_aggregate,
                       .text = begin,
                       .length = (int)(parser->previous.end - begin)};
    return syntax;
}

static bool is_plain_word(Token token) {
    static const char *const keywords[] = {"and", "or", "not", "is", "as"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is(token, keywords[i])) return false;
    return token.kind == TOKEN_WORD;
}

/* Words in a row are one name, since the shell takes the quotes off --by "Product Name". */
static const char *parse_name(Parser *parser) {
    Token name = parser->token;
    if (name.kind != TOKEN_QUOTED_NAME && !is_plain_word(name)) return (char *)expected(parser, "a name");
    for (advance(parser); name.kind == TOKEN_WORD && is_plain_word(parser->token); advance(parser))
        name.end = parser->token.end;
    return token_content(parser->env, name);
}

static Syntax *parse_column(Parser *parser) {
    const char *begin = parser->token.begin, *table = nullptr, *name = parse_name(parser);
    if (name && take(parser, ".")) {
        table = name;
        name = parse_name(parser);
    }
    while (name && take(parser, ".")) {
        const char *more = parse_name(parser);
        name = more ? env_print(parser->env, "%s.%s", name, more) : nullptr;
    }
    Syntax *column = name ? make(parser, SYNTAX_COLUMN, name, begin, nullptr, nullptr) : nullptr;
    if (column) column->table = table;
    return column;
}

static Syntax *parse_from(Parser *parser, Precedence least);

static Syntax *parse_nested(Parser *parser, Precedence least) {
    if (++parser->nesting > MAX_NESTING) return complain(parser, "an expression may be at most 64 deep");
    Syntax *inner = parse_from(parser, least);
    parser->nesting--;
    return inner;
}

static Syntax *close_call(Parser *parser, SyntaxKind kind, const char *name, const char *begin,
                          const Syntax *a, const Syntax *b) {
    return take(parser, ")") ? make(parser, kind, name, begin, a, b) : expected(parser, "\")\"");
}

/* A function of two arguments takes any number: f(a, b, c) is f(f(a, b), c). */
static Syntax *parse_arguments(Parser *parser, const Function *function, const char *begin) {
    Syntax *a = parse_nested(parser, LOWEST), *b = nullptr;
    if (!a) return nullptr;
    if (function->arity == 2 && !token_is(parser->token, ",")) return expected(parser, "a second argument");
    while (function->arity == 2 && take(parser, ",")) {
        if (b) a = make(parser, SYNTAX_CALL, function->name, begin, a, b);
        b = a ? parse_nested(parser, LOWEST) : nullptr;
        if (!b) return nullptr;
    }
    return close_call(parser, SYNTAX_CALL, function->name, begin, a, b);
}

static Syntax *parse_aggregate(Parser *parser, const char *name, const char *begin) {
    if (!strcmp(name, "count") && take(parser, "*"))
        return close_call(parser, SYNTAX_AGGREGATE, name, begin, nullptr, nullptr);
    const Syntax *input = parse_nested(parser, LOWEST);
    return input ? close_call(parser, SYNTAX_AGGREGATE, name, begin, input, nullptr) : nullptr;
}

static Syntax *parse_cast(Parser *parser, const char *begin) {
    const Syntax *value = parse_nested(parser, LOWEST);
    if (!value) return nullptr;
    const char *type =
        take(parser, "as") ? parse_name(parser) : (char *)expected(parser, "\"as\" and a type");
    return type ? close_call(parser, SYNTAX_CAST, type, begin, value, nullptr) : nullptr;
}

static Syntax *refuse_function(Parser *parser, Token name) {
    Env *env = parser->env;
    complain(parser, env_print(env, "there is no function %.*s", (int)(name.end - name.begin), name.begin));
    Buffer list = {};
    for (const Function *row = nullptr; (row = function_next(row, nullptr));)
        if (row->traits & IS_PUBLIC && row == function_next(nullptr, row->name))
            (void)buffer_print(env, &list, "%s, ", row->name);
    for (const AggregateFunction *row = nullptr; (row = aggregate_next(row, nullptr));)
        if (row->traits & IS_PUBLIC && row == aggregate_next(nullptr, row->name))
            (void)buffer_print(env, &list, "%s, ", row->name);
    if (*name.end != '(') env_hint(env, QUOTING_ADVICE); /* as in Price (EUR) */
    if (list.data) env_hint(env, "The functions are %savg and cast.", list.data);
    return nullptr;
}

static Syntax *parse_call(Parser *parser) {
    Token name = parser->token;
    advance(parser);
    advance(parser);
    if (token_is(name, "cast")) return parse_cast(parser, name.begin);
    if (token_is(name, "avg")) return parse_aggregate(parser, "avg", name.begin);
    const char *word = token_content(parser->env, name);
    if (!word) return nullptr;
    const AggregateFunction *aggregate = aggregate_next(nullptr, word);
    if (aggregate) return parse_aggregate(parser, aggregate->name, name.begin);
    const Function *function = function_next(nullptr, word);
    if (!function || !(function->traits & IS_PUBLIC)) return refuse_function(parser, name);
    return parse_arguments(parser, function, name.begin);
}

static Syntax *parse_literal(Parser *parser) {
    Token token = parser->token;
    advance(parser);
    const char *content = token_content(parser->env, token);
    SyntaxKind kind = token.kind == TOKEN_NUMBER ? SYNTAX_NUMBER : SYNTAX_STRING;
    return content ? make(parser, kind, content, token.begin, nullptr, nullptr) : nullptr;
}

static Syntax *parse_operand(Parser *parser) {
    Token token = parser->token;
    if (token.kind == TOKEN_NUMBER || token.kind == TOKEN_STRING) return parse_literal(parser);
    if (is_plain_word(token) && token_is(token_at(token.end), "(")) return parse_call(parser);
    if (is_plain_word(token) || token.kind == TOKEN_QUOTED_NAME) return parse_column(parser);
    if (take(parser, "(")) {
        Syntax *inner = parse_nested(parser, LOWEST);
        if (!inner) return nullptr;
        inner->in_parentheses = true;
        return take(parser, ")") ? inner : expected(parser, "\")\"");
    }
    if (take(parser, "+")) return parse_nested(parser, OF_SIGN);
    bool negation = take(parser, "not");
    if (!negation && !take(parser, "-")) return expected(parser, "a value");
    Syntax *operand = parse_nested(parser, negation ? OF_NOT : OF_SIGN);
    if (!operand) return nullptr;
    return make(parser, negation ? SYNTAX_CALL : SYNTAX_NEGATE, negation ? "not" : "-", token.begin, operand,
                nullptr);
}

static Syntax *parse_is_null(Parser *parser, const char *begin, const Syntax *operand) {
    bool negated = take(parser, "not");
    if (!take(parser, "null")) return expected(parser, "\"null\"");
    Syntax *test = make(parser, SYNTAX_CALL, "is null", begin, operand, nullptr);
    return test && negated ? make(parser, SYNTAX_CALL, "not", begin, test, nullptr) : test;
}

static const Infix *take_infix(Parser *parser, Precedence least) {
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].precedence > least && take(parser, infixes[i].spelling)) return &infixes[i];
    return nullptr;
}

static Syntax *parse_from(Parser *parser, Precedence least) {
    const char *begin = parser->token.begin;
    Syntax *left = parse_operand(parser);
    for (const Infix *infix; left && (infix = take_infix(parser, least));) {
        parser->latest_operator = infix;
        if (!strcmp(infix->spelling, "is")) {
            left = parse_is_null(parser, begin, left);
            continue;
        }
        Syntax *right = parse_from(parser, infix->precedence);
        SyntaxKind kind = infix->precedence == OF_COMPARISON ? SYNTAX_COMPARE : SYNTAX_CALL;
        left = right ? make(parser, kind, infix->name, begin, left, right) : nullptr;
    }
    return left;
}

static bool parse_item(Parser *parser, Item *item) {
    const char *begin = parser->token.begin;
    parser->latest_operator = nullptr;
    *item = (Item){.expression = parse_from(parser, LOWEST)};
    TRY(item->expression);
    item->text = env_print(parser->env, "%.*s", (int)(parser->previous.end - begin), begin);
    TRY(item->text);
    if (!take(parser, "as")) return true;
    item->alias = parse_name(parser);
    return item->alias != nullptr;
}

bool syntax_parse(Env *env, const char *option, const char *text, ItemList *list) {
    *list = (ItemList){.option = option};
    if (!text) return true;
    Parser parser = {.env = env,
                     .option = option,
                     .text = text,
                     .token = token_at(text),
                     .previous = {TOKEN_END, text, text}};
    Buffer items = {};
    do {
        Item item;
        TRY(parse_item(&parser, &item) && buffer_append(env, &items, &item, sizeof item));
    } while (take(&parser, ","));
    list->items = (Item *)items.data;
    list->count = items.size / sizeof(Item);
    if (parser.token.kind != TOKEN_END) expected(&parser, "an operator or a comma");
    return parser.token.kind == TOKEN_END;
}

bool syntax_is_call(const Syntax *syntax, const char *name) {
    return syntax->kind == SYNTAX_CALL && !strcmp(syntax->word, name);
}

bool syntax_is_spelled(const Syntax *syntax, const char *word) {
    return (size_t)syntax->length == strlen(word) && !strncasecmp(syntax->text, word, strlen(word));
}

bool syntax_may_be_one_name(const Syntax *syntax) {
    return syntax->kind == SYNTAX_COLUMN ? syntax->table != nullptr : syntax_is_call(syntax, "-");
}

bool syntax_as_one_name(Env *env, const Syntax *syntax, Syntax *column) {
    *column = (Syntax){SYNTAX_COLUMN, .text = syntax->text, .length = syntax->length};
    column->word = syntax->table ? env_print(env, "%s.%s", syntax->table, syntax->word)
                                 : env_print(env, "%.*s", syntax->length, syntax->text);
    return column->word != nullptr;
}

size_t syntax_position(const Syntax *syntax) {
    if (syntax->kind != SYNTAX_NUMBER || syntax->in_parentheses ||
        syntax->word[strspn(syntax->word, "0123456789")])
        return 0;
    size_t position = strtoul(syntax->word, nullptr, 10);
    return position ? position : SIZE_MAX; /* 0 is a position too, though of no column */
}
