/* Decides what a token is to the grammar.
 *
 * A word is a keyword if only a keyword could stand there, and a name if only a name could. Where both could,
 * as in `Time in Hours` and `Time in (1, 2)`, the tokens after it decide. */
#include "grammar.h"

typedef enum {
    FREE,     /* a name wherever it is no keyword */
    NO_ALIAS, /* likewise, but in a query it is no alias without `as`, since that would hide mistakes */
    RESERVED_IN_QUERY,
    RESERVED,
} Reservation;

typedef bool KeywordTest(const Parser *parser, const TerminalSet *expected, Token next);

typedef struct {
    const char *spellings;
    int terminal;
    Reservation reservation;
    /* Where a name could stand too, it is a keyword only before one of these tokens, or if it passes the
     * test. */
    const char *followers;
    KeywordTest *test;
} Keyword;

static bool begins_value(Token token) {
    if (token.kind == TOKEN_SYMBOL) return span_is(token.span, "(");
    return token.kind != TOKEN_END && !span_is(token.span, "and or not is as from");
}

/* Looks for a word within the current item and parentheses, and gives up at any of `stops`. */
static bool comes_later(Token token, const char *wanted, const char *stops) {
    for (size_t depth = 0; token.kind != TOKEN_END; token = lexer_next(token)) {
        if (!depth && span_is(token.span, wanted)) return true;
        if (!depth && (span_is(token.span, ", )") || span_is(token.span, stops))) return false;
        depth += span_is(token.span, "(");
        depth -= span_is(token.span, ")");
    }
    return false;
}

static bool before_value(const Parser *, const TerminalSet *, Token next) {
    return begins_value(next);
}

static bool before_string(const Parser *, const TerminalSet *, Token next) {
    return next.kind == TOKEN_STRING;
}

static bool in_query(const Parser *parser, const TerminalSet *, Token) {
    return !parser->option;
}

/* In position(a in b), no parenthesis follows. That is also the only `in` where no `or` could stand. */
static bool is_in(const Parser *, const TerminalSet *expected, Token next) {
    return span_is(next.span, "(") || !expected->has[T_OR];
}

static bool is_between(const Parser *, const TerminalSet *, Token next) {
    if (next.kind == TOKEN_NUMBER || next.kind == TOKEN_STRING) return true;
    return (begins_value(next) || span_is(next.span, "+ -")) &&
           comes_later(next, "and", "between or not is as = == <> != < <= > >=");
}

static bool is_case(const Parser *parser, const TerminalSet *, Token next) {
    if (span_is(next.span, "when")) return begins_value(lexer_next(next)) || comes_later(next, "then", "");
    if (parser->previous_terminal == T_CASE || !begins_value(next)) return false;
    if (span_is(next.span, "case end")) next = lexer_next(next); /* as in case Case Type when */
    return comes_later(next, "when", "case then else end as");
}

/* A word after it continues a name, as in Week End Date. */
static bool is_end(const Parser *, const TerminalSet *, Token next) {
    return next.kind != TOKEN_WORD ||
           span_is(next.span,
                   "and or not is as in between like ilike when then else end from for order asc desc");
}

#define UNITS                                                                                                \
    "year years quarter quarters month months week weeks day days hour hours minute minutes second seconds " \
    "millisecond milliseconds microsecond microseconds"

static bool is_interval(const Parser *, const TerminalSet *, Token next) {
    if (next.kind == TOKEN_STRING || next.kind == TOKEN_NUMBER || span_is(next.span, "(")) return true;
    Token amount = lexer_next(next);
    return span_is(next.span, "-") && amount.kind == TOKEN_NUMBER && span_is(lexer_next(amount).span, UNITS);
}

static bool is_trim_side(const Parser *parser, const TerminalSet *, Token next) {
    return comes_later(next, "from", "") || (!parser->option && begins_value(next));
}

static bool is_window_clause(const Parser *, const TerminalSet *, Token next) {
    return begins_value(next) && span_is(lexer_next(next).span, "as");
}

static const Keyword keywords[] = {
    {"and", T_AND, RESERVED, nullptr, nullptr},
    {"or", T_OR, RESERVED, nullptr, nullptr},
    {"not", T_NOT, RESERVED, nullptr, nullptr},
    {"is", T_IS, RESERVED, nullptr, nullptr},
    {"as", T_AS, RESERVED, nullptr, nullptr},

    {"all", T_ALL, RESERVED_IN_QUERY, nullptr, in_query},
    {"case", T_CASE, RESERVED_IN_QUERY, nullptr, is_case},
    {"distinct", T_DISTINCT, RESERVED_IN_QUERY, nullptr, before_value},
    {"else", T_ELSE, RESERVED_IN_QUERY, nullptr, nullptr},
    {"except", T_EXCEPT, RESERVED_IN_QUERY, nullptr, nullptr},
    {"from", T_FROM, RESERVED_IN_QUERY, nullptr, nullptr},
    {"having", T_HAVING, RESERVED_IN_QUERY, nullptr, nullptr},
    {"intersect", T_INTERSECT, RESERVED_IN_QUERY, nullptr, nullptr},
    {"join", T_JOIN, RESERVED_IN_QUERY, nullptr, nullptr},
    {"on", T_ON, RESERVED_IN_QUERY, nullptr, nullptr},
    {"select", T_SELECT, RESERVED_IN_QUERY, nullptr, nullptr},
    {"then", T_THEN, RESERVED_IN_QUERY, nullptr, nullptr},
    {"union", T_UNION, RESERVED_IN_QUERY, nullptr, nullptr},
    {"when", T_WHEN, RESERVED_IN_QUERY, nullptr, nullptr},
    {"where", T_WHERE, RESERVED_IN_QUERY, nullptr, nullptr},

    {"anti", T_ANTI, NO_ALIAS, nullptr, nullptr},
    {"asc", T_ASC, NO_ALIAS, nullptr, nullptr},
    {"between", T_BETWEEN, NO_ALIAS, nullptr, is_between},
    {"by", T_BY, NO_ALIAS, nullptr, nullptr},
    {"cross", T_CROSS, NO_ALIAS, nullptr, nullptr},
    {"desc", T_DESC, NO_ALIAS, nullptr, nullptr},
    {"end", T_END, NO_ALIAS, nullptr, is_end},
    {"fetch", T_FETCH, NO_ALIAS, "first next", nullptr},
    {"for", T_FOR, NO_ALIAS, nullptr, nullptr},
    {"full", T_FULL, NO_ALIAS, nullptr, nullptr},
    {"group", T_GROUP, NO_ALIAS, "by", nullptr},
    {"in", T_IN, NO_ALIAS, nullptr, is_in},
    {"inner", T_INNER, NO_ALIAS, nullptr, nullptr},
    {"isnull notnull", T_ISNULL, NO_ALIAS, nullptr, in_query},
    {"left", T_LEFT, NO_ALIAS, nullptr, nullptr},
    {"like ilike", T_LIKE, NO_ALIAS, nullptr, before_value},
    {"limit", T_LIMIT, NO_ALIAS, nullptr, before_value},
    {"null", T_NULL, NO_ALIAS, nullptr, nullptr},
    {"offset", T_OFFSET, NO_ALIAS, nullptr, before_value},
    {"order", T_ORDER, NO_ALIAS, "by", nullptr},
    {"outer", T_OUTER, NO_ALIAS, nullptr, nullptr},
    {"qualify", T_QUALIFY, NO_ALIAS, "not", before_value},
    {"right", T_RIGHT, NO_ALIAS, nullptr, nullptr},
    {"semi", T_SEMI, NO_ALIAS, nullptr, nullptr},
    {"true false", T_TRUTH, NO_ALIAS, nullptr, nullptr},
    {"using", T_USING, NO_ALIAS, nullptr, nullptr},
    {"window", T_WINDOW, NO_ALIAS, nullptr, is_window_clause},
    {"with", T_WITH, NO_ALIAS, nullptr, before_value},
    /* Keywords of what is not supported. `a natural join b` must not be read as a plain join. */
    {"lateral", T_LATERAL, NO_ALIAS, "(", nullptr},
    {"asof collate glob into natural pivot positional regexp similar tablesample unpivot", T_SQL_UNDEF,
     NO_ALIAS, nullptr, nullptr},

    {"any some", T_ANY, FREE, "(", nullptr},
    {"both leading trailing", T_SIDE, FREE, nullptr, is_trim_side},
    {"cast", T_CAST, FREE, "(", nullptr},
    {"current", T_CURRENT, FREE, nullptr, nullptr},
    {"date datetime time timestamp timestamptz", T_LITERAL_TYPE, FREE, nullptr, before_string},
    {"escape", T_ESCAPE, FREE, nullptr, before_string},
    {"exclude", T_EXCLUDE, FREE, nullptr, nullptr},
    {"exists", T_EXISTS, FREE, "(", nullptr},
    {"extract", T_EXTRACT, FREE, "(", nullptr},
    {"filter", T_FILTER, FREE, "(", nullptr},
    {"first next", T_FIRST, FREE, nullptr, nullptr},
    {"following", T_FOLLOWING, FREE, nullptr, nullptr},
    {"interval", T_INTERVAL, FREE, nullptr, is_interval},
    {"last", T_LAST, FREE, nullptr, nullptr},
    {"materialized", T_MATERIALIZED, FREE, nullptr, nullptr},
    {"nulls", T_NULLS, FREE, "first last", nullptr},
    {"only", T_ONLY, FREE, nullptr, nullptr},
    {"over", T_OVER, FREE, nullptr, before_value},
    {"partition", T_PARTITION, FREE, "by", nullptr},
    {"position", T_POSITION, FREE, "(", nullptr},
    {"preceding", T_PRECEDING, FREE, nullptr, nullptr},
    {"range", T_RANGE, FREE, nullptr, before_value},
    {"row rows", T_ROWS, FREE, nullptr, before_value},
    {"substring", T_SUBSTRING, FREE, "(", nullptr},
    {"trim", T_TRIM, FREE, "(", nullptr},
    {"try_cast", T_TRY_CAST, FREE, "(", nullptr},
    {"unbounded", T_UNBOUNDED, FREE, nullptr, nullptr},
    {"unknown", T_NULL, FREE, nullptr, nullptr},
    {"values", T_VALUES, FREE, "(", nullptr},
    {UNITS, T_UNIT, FREE, nullptr, nullptr},
};

static const Keyword *find_keyword(Span word) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (span_is(word, keywords[i].spellings)) return &keywords[i];
    return nullptr;
}

static bool is_reserved(const Parser *parser, const Keyword *keyword) {
    if (parser->option) return keyword->reservation == RESERVED;
    return keyword->reservation >= RESERVED_IN_QUERY && parser->previous_terminal != T_DOT;
}

/* Words in a row are one name in an option, since the shell takes the quotes off --by "Product Name". */
static int terminal_as_name(const Parser *parser, const Keyword *keyword) {
    int previous = parser->previous_terminal;
    if (parser->option) return previous == T_WORD || previous == T_NEXT_WORD ? T_NEXT_WORD : T_WORD;
    return keyword && keyword->reservation != FREE ? T_KEYWORD_AS_NAME : T_WORD;
}

static bool reads_as_keyword(const Parser *parser, const Keyword *keyword, const TerminalSet *expected) {
    Token next = lexer_next(parser->token);
    if (keyword->followers && span_is(next.span, keyword->followers)) return true;
    return keyword->test ? keyword->test(parser, expected, next) : !keyword->followers;
}

static void extend_type_name(Token *token) {
    static const char *const names[] = {"double precision", "character varying", "char varying",
                                        "timestamp with time zone", "timestamp without time zone"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *end = lexer_match(*token, names[i]);
        if (end) token->span = span_between(token->span.text, end);
    }
}

/* An option has no subqueries. Read as a name, one would only get a puzzling message. */
static bool begins_subquery_in_option(const Parser *parser) {
    return parser->option && parser->previous_terminal == T_OPEN && span_is(parser->token.span, "select") &&
           comes_later(lexer_next(parser->token), "from", "");
}

static int classify_word(Parser *parser) {
    if (begins_subquery_in_option(parser)) return T_SQL_UNDEF;
    int previous = parser->previous_terminal;
    const Keyword *keyword = find_keyword(parser->token.span);
    int name = terminal_as_name(parser, keyword);
    if (!keyword && previous != T_AS && previous != T_COLONS) return name;
    if (keyword && is_reserved(parser, keyword) && (parser->option || previous != T_AS))
        return keyword->terminal;

    TerminalSet expected = grammar_expected(parser);
    if (expected.has[T_TYPE]) {
        extend_type_name(&parser->token);
        return T_TYPE;
    }
    if (!keyword || !expected.has[keyword->terminal]) return name;
    if (parser->option && span_is(parser->token.span, "select with values")) return name;
    return !expected.has[name] || reads_as_keyword(parser, keyword, &expected) ? keyword->terminal : name;
}

static int classify_symbol(Span symbol) {
    static const struct {
        const char *spellings;
        int terminal;
    } symbols[] = {
        {",", T_COMMA},
        {"(", T_OPEN},
        {")", T_CLOSE},
        {".", T_DOT},
        {";", T_SEMICOLON},
        {"+", T_PLUS},
        {"-", T_MINUS},
        {"*", T_STAR},
        {"::", T_COLONS},
        {"||", T_CONCAT},
        {"/ // %", T_DIVISION},
        {"^ **", T_POWER},
        {"= == <> != < <= > >=", T_COMPARISON},
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (span_is(symbol, symbols[i].spellings)) return symbols[i].terminal;
    return T_SQL_UNDEF;
}

int parser_classify(Parser *parser) {
    switch (parser->token.kind) {
    case TOKEN_END: return T_END_OF_TEXT;
    case TOKEN_WORD: return classify_word(parser);
    case TOKEN_QUOTED_NAME: return T_QUOTED_NAME;
    case TOKEN_STRING: return T_STRING;
    case TOKEN_NUMBER: return T_NUMBER;
    case TOKEN_SYMBOL: return classify_symbol(parser->token.span);
    default: return T_SQL_UNDEF;
    }
}
