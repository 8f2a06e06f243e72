/* The parser's entry points, and its loop over the tokens. */
#include <limits.h>
#include <stdlib.h>

#include "grammar.h"

static int push(Parser *parser, int terminal, Span span) {
    SQL_STYPE no_value = {}; /* the actions read a token through its span */
    return sql_push_parse(parser->state, terminal, &no_value, &span, parser);
}

/* Parentheses are counted after the push, which first ends the signs and `not`s that stand before them. */
static bool advance(Parser *parser, int terminal) {
    if (terminal == T_OPEN) TRY(parser_descend(parser, parser->token.span));
    if (terminal == T_CLOSE) parser->nesting--;
    if (terminal == T_COMPARISON || terminal == T_LIKE) parser->follows_comparison = true;
    if (terminal == T_COMMA || terminal == T_AND || terminal == T_OR) parser->follows_comparison = false;
    memmove(parser->before + 1, parser->before, (REMEMBERED_TOKENS - 1) * sizeof(Token));
    parser->before[0] = parser->token;
    parser->previous_terminal = terminal;
    parser->token = lexer_next(parser->token);
    return true;
}

static bool push_all(Parser *parser) {
    int status = push(parser, parser->option ? T_START_LIST : T_START_QUERY, (Span){parser->text, 0});
    while (status == YYPUSH_MORE) {
        int terminal = parser_classify(parser);
        status = push(parser, terminal, parser->token.span);
        if (status == YYPUSH_MORE) TRY(advance(parser, terminal));
    }
    return status == 0;
}

static bool parse(Parser *parser) {
    if (strlen(parser->text) > INT_MAX) return env_refuse(parser->env, "a query may have at most 2 GiB");
    parser->token = lexer_first(parser->text, !parser->option);
    for (size_t i = 0; i < REMEMBERED_TOKENS; i++)
        parser->before[i] = (Token){.span = {parser->text, 0}};
    parser->state = sql_pstate_new();
    if (!parser->state) return env_fail(parser->env, "out of memory");
    bool parsed = push_all(parser);
    sql_pstate_delete(parser->state);
    return parsed && resolve_windows(parser, parser->text, (WindowList){});
}

bool syntax_parse_list(Env *env, const char *option, const char *text, ItemList *list) {
    *list = (ItemList){.option = option};
    if (!text) return true;
    Parser parser = {.env = env, .option = option, .text = text};
    TRY(parse(&parser));
    *list = parser.items;
    return true;
}

bool syntax_parse_query(Env *env, const char *text, const Query **query) {
    Parser parser = {.env = env, .text = text};
    TRY(parse(&parser));
    *query = parser.query;
    return true;
}

bool syntax_may_be_one_name(const Syntax *syntax) {
    return syntax->kind == SYNTAX_COLUMN ? syntax->table != nullptr : syntax_calls(syntax, "-");
}

bool syntax_as_one_name(Env *env, const Syntax *syntax, Syntax *column) {
    *column = (Syntax){SYNTAX_COLUMN, .span = syntax->span};
    column->word = syntax->table ? env_print(env, "%s.%s", syntax->table, syntax->word)
                                 : env_print(env, "%.*s", syntax->span.length, syntax->span.text);
    return column->word != nullptr;
}

size_t syntax_position(const Syntax *syntax) {
    if (syntax->kind != SYNTAX_NUMBER || syntax->is_parenthesized) return 0;
    if (syntax->word[strspn(syntax->word, "0123456789")]) return 0;
    size_t position = strtoul(syntax->word, nullptr, 10);
    return position ? position : SIZE_MAX; /* 0 is a position too, though of no column */
}
