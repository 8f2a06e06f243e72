/* Words the parser's refusals. Hints are given first, because the caret goes above them. */
#include "grammar.h"

enum { MOST_ALTERNATIVES = 4 };

void *parser_refuse(Parser *parser, Span span, const char *format, ...) {
    Env *env = parser->env;
    va_list arguments;
    va_start(arguments, format);
    const char *complaint = env_vprint(env, format, arguments);
    va_end(arguments);
    if (!complaint || env_failed(env)) return nullptr;
    if (parser->option) {
        int length = span_first_line((Span){parser->text, (int)strlen(parser->text)});
        env_record(env, MPJOIN_BAD_USAGE, "%s \"%.*s%s\": %s", parser->option, length, parser->text,
                   parser->text[length] ? "..." : "", complaint);
    } else {
        env_record(env, MPJOIN_BAD_USAGE, "%s", complaint);
        syntax_point_at(env, parser->text, span);
    }
    return nullptr;
}

void *parser_unsupported(Parser *parser, Span span, const char *what) {
    return parser_refuse(parser, span, "%s is not supported", what);
}

void parser_refuse_nesting(Parser *parser, Span span) {
    parser_refuse(parser, span, "%s may be at most %d deep", parser->option ? "an expression" : "a query",
                  MAX_NESTING);
}

void parser_refuse_length(Parser *parser, Span span) {
    parser_refuse(parser, span, "too long: the limit is %d deep, and %d terms in a row", MAX_NESTING,
                  MAX_TERMS);
}

bool check_function(Parser *parser, Name name) {
    if (!name.is_quoted && !strpbrk(name.word, " \t\r\n\f")) return true;
    if (parser->option) env_hint(parser->env, QUOTING_ADVICE);
    return parser_refuse(parser, name.span, "there is no function %.*s", span_first_line(name.span),
                         name.span.text);
}

/* ---- What other dialects have ---- */

typedef struct {
    const char *phrase;
    const char *name; /* if it is not the phrase */
    const char *advice;
} Feature;

static const Feature features[] = {
    {"with recursive", nullptr, nullptr},
    {"distinct on", nullptr, "Use qualify row_number() over (partition by ... order by ...) = 1."},
    {"grouping sets", nullptr, "Join several groupings with union all."},
    {"with rollup", nullptr, "Join several groupings with union all."},
    {"by ( )", "an empty grouping set", "Leave out the group by."},
    {"natural", "natural join", "Name the columns: join ... using (a, b)."},
    {"asof", "asof join", nullptr},
    {"positional", "positional join", nullptr},
    {"lateral view", nullptr, nullptr},
    {"sort by", nullptr, "Write order by."},
    {"cluster by", nullptr, "Write order by."},
    {"distribute by", nullptr, "Leave it out: the planner spreads the rows."},
    {"minus select", "minus", "Write except."},
    {"for update", nullptr, nullptr},
    {"div", "the operator div", "Write //."},
    {"rlike", "the operator rlike", "Use regexp_matches(text, pattern)."},
    {"<= >", "the operator <=>", "Write is not distinct from."},
    {"by name", "union by name", nullptr},
    {"* replace", nullptr, "Use * exclude (x), and add the new x."},
    {"* rename", nullptr, "Use * exclude (x), and add x as y."},
    {"within group", nullptr, "Write quantile_cont(x, 0.5), or string_agg(x, ',' order by y)."},
    {"ignore nulls", nullptr, nullptr},
    {"respect nulls", nullptr, nullptr},
    {"groups between", "a groups frame", nullptr},
    {"groups unbounded", "a groups frame", nullptr},
    {"exclude current", "exclude in a frame", nullptr},
    {"exclude group", "exclude in a frame", nullptr},
    {"exclude ties", "exclude in a frame", nullptr},
    {"exclude no", "exclude in a frame", nullptr},
    {"at time zone", nullptr, nullptr},
    {"using sample", nullptr, nullptr},
    {"tablesample", nullptr, nullptr},
    {"pivot", nullptr, nullptr},
    {"unpivot", nullptr, nullptr},
    {"collate", nullptr, nullptr},
    {"with ties", nullptr, "Use qualify rank() over (order by ...) <= N."},
    {"select top", nullptr, "Put limit N at the end."},
    {"into", "select into", "The result goes to the output."},
    {"similar to", nullptr, "Use like or regexp_matches."},
    {"glob", nullptr, "Use like or regexp_matches."},
    {"regexp", "the operator regexp", "Use regexp_matches(text, pattern)."},
    {"~", "the operator ~", "Use regexp_matches(text, pattern)."},
    {"&", "the operator &", "Conditions are joined with and, or and not."},
    {"&&", "the operator &&", "Conditions are joined with and, or and not."},
    {"|", "the operator |", "Conditions are joined with and, or and not."},
    {"!", "the operator !", "Conditions are joined with and, or and not."},
    {"<<", "the operator <<", nullptr},
    {">>", "the operator >>", nullptr},
    {"->", "the operator ->", nullptr},
    {"[", "a list or a subscript", nullptr},
    {"{", "a struct", nullptr},
    {"?", "a parameter", nullptr},
    {"$", "a parameter", nullptr},
    {"`", "a name in backquotes", "Put it in double quotes."},
};

/* The grammar stops within the phrase, or on the token after it. */
static bool refuse_feature_at(Parser *parser, Token first) {
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        const Feature *feature = &features[i];
        const char *end = lexer_match(first, feature->phrase);
        if (!end || end < span_end(parser->before[0].span)) continue;
        if (feature->advice) env_hint(parser->env, "%s", feature->advice);
        parser_unsupported(parser, first.span, feature->name ? feature->name : feature->phrase);
        return true;
    }
    return false;
}

static bool refuse_feature(Parser *parser) {
    for (size_t i = REMEMBERED_TOKENS; i--;)
        if (refuse_feature_at(parser, parser->before[i])) return true;
    return refuse_feature_at(parser, parser->token);
}

static bool refuse_statement(Parser *parser, const TerminalSet *expected) {
    Span word = parser->token.span;
    if (parser->previous_terminal == T_SEMICOLON) {
        parser_unsupported(parser, word, "more than one statement");
        return true;
    }
    if (!expected->has[T_SELECT] || expected->has[T_WORD]) return false;
    if (span_is(word, "from")) {
        parser_unsupported(parser, word, "a query that begins with from");
        return true;
    }
    if (!span_is(
            word,
            "alter analyze attach begin call commit copy create delete describe drop explain export "
            "grant insert install load merge pragma replace rollback set show summarize truncate update use"))
        return false;
    env_hint(parser->env, "A query begins with select, with or values.");
    parser_refuse(parser, word, "%.*s is not supported", word.length, word.text);
    return true;
}

/* Only after the bare name of a table could a join stand, and an alias, but no operator. */
static bool refuse_table_form(Parser *parser, const TerminalSet *expected) {
    Span sign = parser->token.span;
    bool follows_name = parser->before[0].kind == TOKEN_WORD && expected->has[T_JOIN] && expected->has[T_AS];
    if (!follows_name || !span_is(sign, "( . / -")) return false;
    env_hint(parser->env, "A table is a name, or a path in single quotes, as in from 'orders.csv'.");
    parser_unsupported(parser, parser->before[0].span,
                       span_is(sign, "(") ? "a table function" : "a path or a schema without quotes");
    return true;
}

static bool refuse_row_value(Parser *parser, const TerminalSet *expected) {
    /* Calls take commas, so these are plain parentheses. */
    if (!span_is(parser->token.span, ",") || !expected->has[T_CLOSE] || !expected->has[T_OR]) return false;
    parser_unsupported(parser, parser->token.span, "a row of values such as (a, b)");
    return true;
}

/* ---- Hints ---- */

/* Whether one letter is wrong, missing or extra, or two are swapped. */
static bool is_misspelling(Span word, const char *keyword) {
    int length = (int)strlen(keyword), shorter = word.length < length ? word.length : length, head = 0,
        tail = 0;
    while (head < shorter && (word.text[head] | 0x20) == keyword[head])
        head++;
    while (head + tail < shorter && (word.text[word.length - 1 - tail] | 0x20) == keyword[length - 1 - tail])
        tail++;
    int written = word.length - head - tail, wanted = length - head - tail;
    if (written == 2 && wanted == 2)
        return (word.text[head] | 0x20) == keyword[head + 1] && (word.text[head + 1] | 0x20) == keyword[head];
    return written <= 1 && wanted <= 1 && written + wanted > 0;
}

static const char *likely_keyword(Token token) {
    static const char *const keywords[] = {"select", "from",      "where",  "group",    "having",  "order",
                                           "limit",  "offset",    "join",   "inner",    "left",    "right",
                                           "union",  "intersect", "except", "distinct", "between", "qualify",
                                           "using",  "partition", "values", "desc",     "like"};
    for (size_t i = 0; token.kind == TOKEN_WORD && i < COUNT_OF(keywords); i++)
        if (is_misspelling(token.span, keywords[i])) return keywords[i];
    return nullptr;
}

/* A misspelled keyword is often taken for an alias, so that only the next token does not fit. */
static Span hint_in_query(Parser *parser, const TerminalSet *expected) {
    Token suspect = parser->token;
    if (!likely_keyword(suspect) && parser->previous_terminal == T_WORD) suspect = parser->before[0];
    const char *keyword = likely_keyword(suspect);
    if (keyword) {
        env_hint(parser->env, "Is %.*s meant to be %s?", suspect.span.length, suspect.span.text, keyword);
        return suspect.span;
    }
    Span word = parser->token.span;
    if (parser->token.kind == TOKEN_WORD && expected->has[T_KEYWORD_AS_NAME])
        env_hint(parser->env, "As a name, %.*s needs double quotes.", word.length, word.text);
    return parser->token.kind == TOKEN_END ? (Span){span_end(parser->before[0].span), 0} : word;
}

/* Whether the token that does not fit may belong to a name or a text, as in Cost $ or Sales 2024. */
static bool may_need_quotes(const Parser *parser) {
    Token token = parser->token;
    if (token.kind == TOKEN_SYMBOL && *token.span.text != '(')
        return !strchr(")*+,-/%^|<=>;", *token.span.text);
    bool follows_name = parser->previous_terminal == T_WORD || parser->previous_terminal == T_NEXT_WORD;
    return follows_name && token.kind != TOKEN_END && token.kind != TOKEN_STRING &&
           token.kind != TOKEN_QUOTED_NAME;
}

/* The first hint that applies stays. */
static void hint_in_option(Parser *parser, const TerminalSet *expected) {
    Env *env = parser->env;
    if (span_is(parser->token.span, "& && | !")) env_hint(env, "Conditions are joined with and, or and not.");
    if (span_is(parser->token.span, "`")) env_hint(env, QUOTING_ADVICE);
    if (parser->previous_terminal == T_NEXT_WORD && span_is(parser->before[0].span, "in"))
        env_hint(env, "The list after in needs parentheses, as in x in (1, 2).");
    if (expected->has[T_UNIT] && parser->previous_terminal == T_CLOSE) env_hint(env, QUOTING_ADVICE);
    if (may_need_quotes(parser))
        env_hint(env, "%s", parser->follows_comparison ? "Put text in single quotes." : QUOTING_ADVICE);
}

/* ---- What was expected ---- */

static const char *describe_terminal(Env *env, const TerminalSet *set, int terminal) {
    switch (terminal) {
    case T_END_OF_TEXT: return "the end";
    case T_WORD: return "a name";
    case T_STRING: return "a text in single quotes";
    case T_NUMBER: return "a number";
    case T_TYPE: return "a type";
    case T_UNIT: return "a unit such as day";
    case T_QUOTED_NAME:
    case T_KEYWORD_AS_NAME:
    case T_NEXT_WORD: return nullptr;
    default: return env_print(env, "\"%s\"", set->name(terminal));
    }
}

/* NULL if there are too many to be of help. */
static const char *list_alternatives(Env *env, const TerminalSet *expected) {
    const char *names[MAX_TERMINALS];
    size_t count = 0;
    for (int terminal = 0; terminal < MAX_TERMINALS; terminal++)
        if (expected->has[terminal] && (names[count] = describe_terminal(env, expected, terminal))) count++;
    const char *list = count && count <= MOST_ALTERNATIVES ? names[0] : nullptr;
    for (size_t i = 1; list && i < count; i++)
        list = env_print(env, "%s%s%s", list, i + 1 < count ? ", " : " or ", names[i]);
    return list;
}

/* After something that may be complete: what would end the construct around it. */
static const char *describe_closer(const Parser *parser, const bool *has) {
    if (has[T_ON]) return "\"on\" or \"using\"";
    if (has[T_THEN]) return "\"then\"";
    if (has[T_END]) return has[T_ELSE] ? "\"when\", \"else\" or \"end\"" : "\"end\"";
    if (has[T_WHEN]) return "\"when\"";
    if (has[T_CLOSE]) return "\")\"";
    if (has[T_END_OF_TEXT]) return parser->option ? "an operator or a comma" : "the next clause or the end";
    if (has[T_AS]) return "\"as\"";
    if (has[T_FROM]) return "\"from\"";
    if (!has[T_OR] && has[T_CONCAT]) return has[T_AND] ? "\"and\"" : "\"in\"";
    return "something else";
}

static const char *describe_expected(const Parser *parser, const TerminalSet *expected) {
    const bool *has = expected->has;
    if (has[T_CASE]) return "a value";
    if (has[T_WORD] && has[T_STRING]) return has[T_OPEN] ? "a table" : "a name";
    if (has[T_SELECT]) return parser->option ? "a value" : "\"select\"";
    if (has[T_UNBOUNDED]) return "a bound such as 1 preceding or current row";
    if (has[T_BETWEEN] && !has[T_OR]) return "\"in\", \"between\" or \"like\"";
    const char *list = list_alternatives(parser->env, expected);
    return list ? list : describe_closer(parser, has);
}

static bool refuse_malformed(Parser *parser) {
    Span span = parser->token.span;
    switch (parser->token.kind) {
    case TOKEN_OPEN_QUOTE: parser_refuse(parser, span, "a quote is not closed"); return true;
    case TOKEN_OPEN_COMMENT: parser_refuse(parser, span, "a comment is not closed"); return true;
    case TOKEN_BARE_DATE:
        parser_refuse(parser, span, "put the date in single quotes: '%.*s'", span.length, span.text);
        return true;
    default: return false;
    }
}

static bool refuse_by_name(Parser *parser, const TerminalSet *expected) {
    if (!parser->option)
        return refuse_statement(parser, expected) || refuse_feature(parser) ||
               refuse_table_form(parser, expected) || refuse_row_value(parser, expected);
    if (!span_is(parser->token.span, "select") && !span_is(parser->before[0].span, "select")) return false;
    if (!parser->nesting) return false;
    parser_refuse(parser, parser->token.span, "a subquery can stand only in a query");
    return true;
}

void parser_refuse_token(Parser *parser, const TerminalSet *expected) {
    if (refuse_malformed(parser) || refuse_by_name(parser, expected)) return;
    Span token = parser->token.span, place = token;
    if (parser->option)
        hint_in_option(parser, expected);
    else
        place = hint_in_query(parser, expected);
    const char *what = describe_expected(parser, expected);
    if (parser->token.kind == TOKEN_END)
        parser_refuse(parser, place, "expected %s at the end", what);
    else
        parser_refuse(parser, place, "expected %s, not %.*s", what, span_first_line(token), token.text);
}

bool parser_descend(Parser *parser, Span span) {
    if (++parser->nesting <= MAX_NESTING) return true;
    parser_refuse_nesting(parser, span);
    return false;
}
