/* Windows and their frames. A select defines its named windows after it has used them, so the uses wait in a
 * list until the select ends. */
#include <strings.h>

#include "syntax/parser.h"

WindowSyntax *make_window(Parser *parser, const char *base, SyntaxList partition, OrderList order) {
    WindowSyntax *window = parser_alloc(parser, sizeof *window);
    if (window)
        *window = (WindowSyntax){.over = {partition, order, {.first = UNBOUNDED_PRECEDING}}, .base = base};
    return window;
}

static bool is_offset(int64_t bound) {
    return bound && bound != UNBOUNDED_PRECEDING && bound != UNBOUNDED_FOLLOWING;
}

bool set_frame(Parser *parser, WindowSyntax *window, Span span, Span unit, int64_t first, int64_t last) {
    bool is_range = span_is(unit, "range");
    if (first == UNBOUNDED_FOLLOWING || last == UNBOUNDED_PRECEDING || (first >= 0 && last < 0))
        return parser_refuse(parser, span, "the frame ends before it begins");
    if (is_range && (is_offset(first) || is_offset(last)))
        return parser_unsupported(parser, span, "a range frame with an offset");
    if (is_range && first != UNBOUNDED_PRECEDING)
        return parser_unsupported(parser, span, "a range frame from the current row");
    window->over.frame = (WindowFrame){!is_range || last == UNBOUNDED_FOLLOWING, first, last};
    window->has_frame = true;
    return true;
}

bool use_window(Parser *parser, WindowSyntax *window, Span span) {
    window->span = span;
    return !window->base || APPEND(parser, parser->unresolved, window);
}

static const WindowSyntax *find_window(WindowList windows, const char *name) {
    for (size_t i = 0; i < windows.count; i++)
        if (!strcasecmp(windows.items[i]->name, name)) return windows.items[i];
    return nullptr;
}

static bool inherit(Parser *parser, WindowSyntax *window, WindowList defined) {
    const WindowSyntax *base = find_window(defined, window->base);
    if (!base) return parser_refuse(parser, window->span, "there is no window %.200s", window->base);
    Over *over = &window->over;
    if ((over->partition.count && base->over.partition.count) ||
        (over->order.count && base->over.order.count) || (window->has_frame && base->has_frame))
        return parser_refuse(parser, window->span, "this repeats a clause of the window %.200s", base->name);
    if (!over->partition.count) over->partition = base->over.partition;
    if (!over->order.count) over->order = base->over.order;
    if (!window->has_frame) over->frame = base->over.frame;
    window->has_frame |= base->has_frame;
    return true;
}

/* The latest use of a named window, if it stands at `begin` or later. */
static WindowSyntax *use_from(const Parser *parser, const char *begin) {
    WindowList uses = parser->unresolved;
    return uses.count && uses.items[uses.count - 1]->span.text >= begin ? uses.items[uses.count - 1]
                                                                        : nullptr;
}

bool define_window(Parser *parser, WindowList *windows, Name name, WindowSyntax *window) {
    const WindowSyntax *inner = use_from(parser, name.span.text); /* it could make the tree a cycle */
    if (inner) return parser_refuse(parser, inner->span, "a window function cannot stand in a window");
    if (find_window(*windows, name.word))
        return parser_refuse(parser, name.span, "the window %.200s is defined twice", name.word);
    if (windows->count == MAX_TERMS) {
        parser_refuse_length(parser, name.span);
        return false;
    }
    window->name = name.word;
    window->span = name.span;
    if (window->base) TRY(inherit(parser, window, *windows));
    return APPEND(parser, *windows, window);
}

bool resolve_windows(Parser *parser, const char *begin, WindowList defined) {
    for (WindowSyntax *window; (window = use_from(parser, begin)); parser->unresolved.count--)
        TRY(inherit(parser, window, defined));
    return true;
}
