/* The parser's memory, and its copies of tokens. */
#include "syntax/parser.h"

void *parser_alloc(Parser *parser, size_t size) {
    void *memory = arena_alloc(parser->env, &parser->arena, size);
    return memory ? memset(memory, 0, size) : nullptr;
}

void *parser_grow(Parser *parser, void *items, size_t count, size_t item_size) {
    if (count & (count - 1)) return items; /* the capacity doubles at powers of two */
    void *grown = parser_alloc(parser, max_size(2 * count, 1) * item_size);
    return grown && count ? memcpy(grown, items, count * item_size) : grown;
}

char *parser_copy(Parser *parser, Span span) {
    char *copy = parser_alloc(parser, (size_t)span.length + 1);
    return copy ? memcpy(copy, span.text, (size_t)span.length) : nullptr;
}

char *parser_lower(Parser *parser, Span span) {
    char *copy = parser_copy(parser, span);
    for (char *at = copy; at && *at; at++)
        if (*at >= 'A' && *at <= 'Z') *at |= 0x20;
    return copy;
}

char *parser_unquote(Parser *parser, Span span) {
    char *content = parser_alloc(parser, (size_t)span.length), *out = content;
    for (const char *at = span.text + 1; content && at < span_end(span) - 1; at++) {
        *out++ = *at;
        at += *at == *span.text;
    }
    return content;
}
