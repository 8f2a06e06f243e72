/* Builds the nodes of queries and tables. */
#include <strings.h>

#include "syntax/parser.h"

/* Room for the longest chain of tables or queries above the longest expression. */
enum { MAX_HEIGHT = 2 * MAX_TERMS };

static unsigned higher(unsigned a, unsigned b) {
    return a > b ? a : b;
}

static unsigned height_of(const Syntax *syntax) {
    return syntax ? syntax->height : 0;
}

static bool check_size(Parser *parser, unsigned height, size_t terms) {
    if (height <= MAX_HEIGHT && terms <= MAX_TERMS) return true;
    parser_refuse_length(parser, parser->before[0].span);
    return false;
}

static FromNode *new_from(Parser *parser, FromNode node) {
    FromNode *copy =
        check_size(parser, node.height, node.terms) ? parser_alloc(parser, sizeof node) : nullptr;
    if (copy) *copy = node;
    return copy;
}

static QueryNode *new_query(Parser *parser, Query query, unsigned height, unsigned terms) {
    QueryNode *node = check_size(parser, height, terms) ? parser_alloc(parser, sizeof *node) : nullptr;
    query.limit = UINT64_MAX;
    if (node) *node = (QueryNode){.query = query, .height = height, .terms = terms};
    return node;
}

FromNode *make_table(Parser *parser, FromKind kind, Span span, const char *word, const QueryNode *query) {
    From from = {.kind = kind, .span = span, .word = word, .query = query ? &query->query : nullptr};
    return new_from(parser, (FromNode){from, query ? query->height + 1 : 1, 1});
}

FromNode *make_join(Parser *parser, Span span, mpjoin_how how, const FromNode *left, const FromNode *right,
                    const Syntax *on, SyntaxList using) {
    From join = {.kind = FROM_JOIN,
                 .span = span,
                 .how = how,
                 .left = &left->from,
                 .right = &right->from,
                 .on = on,
                 .using = using};
    unsigned height = higher(higher(left->height, right->height), height_of(on)) + 1;
    return new_from(parser, (FromNode){join, height, left->terms + right->terms});
}

/* To the grammar, these look like functions. */
bool check_grouping(Parser *parser, SyntaxList keys) {
    for (size_t i = 0; i < keys.count; i++)
        if (syntax_calls(keys.items[i], "rollup") || syntax_calls(keys.items[i], "cube"))
            return parser_unsupported(parser, keys.items[i]->span, keys.items[i]->word);
    return true;
}

static unsigned height_of_select(const Query *select, WindowList windows) {
    unsigned height = higher(height_of_list(select->group_by), height_of(select->where));
    height = higher(height, higher(height_of(select->having), height_of(select->qualify)));
    for (size_t i = 0; i < select->select.count; i++)
        height = higher(height, select->select.items[i].expression->height);
    unsigned window_height = 0; /* a named window may hang below any of those */
    for (size_t i = 0; i < windows.count; i++)
        window_height = higher(window_height, height_of_window(&windows.items[i]->over));
    return height + window_height;
}

QueryNode *make_select(Parser *parser, Query select, const FromNode *from, WindowList windows) {
    if (!resolve_windows(parser, select.span.text, windows)) return nullptr;
    select.kind = QUERY_SELECT;
    select.from = from ? &from->from : nullptr;
    unsigned height = higher(height_of_select(&select, windows), from ? from->height : 0) + 1;
    QueryNode *node = new_query(parser, select, height, 1);
    if (node) node->windows = windows;
    return node;
}

QueryNode *add_row(Parser *parser, QueryNode *values, Span span, SyntaxList row) {
    if (!values) values = new_query(parser, (Query){.kind = QUERY_VALUES}, 1, 1);
    if (!values || !resolve_windows(parser, span.text, (WindowList){})) return nullptr;
    Query *query = &values->query;
    if (query->row_count && row.count != query->rows[0].count)
        return parser_refuse(parser, span,
                             "the rows of values differ in length: the first has %zu, and this one %zu",
                             query->rows[0].count, row.count);
    query->rows = parser_grow(parser, query->rows, query->row_count, sizeof row);
    if (!query->rows) return nullptr;
    query->rows[query->row_count++] = row;
    values->height = higher(values->height, height_of_list(row) + 1);
    return values;
}

QueryNode *make_set_operation(Parser *parser, QueryKind kind, Span span, bool is_distinct,
                              const QueryNode *left, const QueryNode *right) {
    Query query = {
        .kind = kind, .span = span, .is_distinct = is_distinct, .left = &left->query, .right = &right->query};
    return new_query(parser, query, higher(left->height, right->height) + 1, left->terms + right->terms);
}

bool add_common_table(Parser *parser, WithList *with, Name name, Names columns, const QueryNode *query) {
    for (size_t i = 0; i < with->count; i++)
        if (!strcasecmp(with->items[i].name, name.word))
            return parser_refuse(parser, name.span, "the table %.200s is defined twice", name.word);
    with->height = higher(with->height, query->height);
    TRY(check_size(parser, with->height, with->count + 1));
    return APPEND(parser, *with, ((CommonTable){name.word, columns, &query->query}));
}

static QueryNode *select_all_from(Parser *parser, const QueryNode *inner) {
    Span span = inner->query.span;
    const Syntax *star = make_star(parser, span, nullptr, (SyntaxList){});
    const FromNode *from = make_table(parser, FROM_QUERY, span, nullptr, inner);
    Query select = {.span = span};
    if (!star || !from || !APPEND(parser, select.select, ((Item){star, nullptr, "*"}))) return nullptr;
    return make_select(parser, select, from, (WindowList){});
}

static bool is_limited(uint64_t limit, uint64_t offset) {
    return limit != UINT64_MAX || offset;
}

/* Whether a query in parentheses has clauses of its own that these would replace or overtake. */
static bool clashes(const Query *inner, WithList with, OrderList order, Limits limits) {
    if (with.count && inner->with_count) return true;
    if (order.count && inner->order.count) return true;
    return is_limited(inner->limit, inner->offset) &&
           (order.count || is_limited(limits.limit, limits.offset));
}

QueryNode *finish_query(Parser *parser, Span span, WithList with, QueryNode *body, OrderList order,
                        Limits limits) {
    if (!resolve_windows(parser, span.text, body->windows)) return nullptr;
    if (clashes(&body->query, with, order, limits)) body = select_all_from(parser, body);
    if (!body) return nullptr;
    Query *query = &body->query;
    query->span = span;
    if (with.count) {
        query->with = with.items;
        query->with_count = with.count;
    }
    if (order.count) {
        query->order = order;
        query->orders_by_all = !order.items[0].expression;
    }
    if (is_limited(limits.limit, limits.offset)) {
        query->limit = limits.limit;
        query->offset = limits.offset;
    }
    body->height = higher(body->height, higher(with.height, height_of_order(order)) + 1);
    return check_size(parser, body->height, body->terms) ? body : nullptr;
}
