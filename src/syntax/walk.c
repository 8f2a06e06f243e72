#include "syntax/walk.h"

bool syntax_walk(const Syntax *syntax, SyntaxVisitor *visit, void *context) {
    if (!syntax) return true;
    TRY(visit(context, syntax));
    if (syntax->over)
        TRY(syntax_walk_list(syntax->over->partition, visit, context) &&
            syntax_walk_order(syntax->over->order, visit, context));
    return syntax_walk_list(syntax->arguments, visit, context) &&
           syntax_walk_order(syntax->order, visit, context) && syntax_walk(syntax->filter, visit, context);
}

bool syntax_walk_list(SyntaxList list, SyntaxVisitor *visit, void *context) {
    for (size_t i = 0; i < list.count; i++)
        TRY(syntax_walk(list.items[i], visit, context));
    return true;
}

bool syntax_walk_order(OrderList order, SyntaxVisitor *visit, void *context) {
    for (size_t i = 0; i < order.count; i++)
        TRY(syntax_walk(order.items[i].expression, visit, context));
    return true;
}
