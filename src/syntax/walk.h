/* Walks over an expression as it is written. They reach the operands of its calls and the keys of its
 * windows, but do not enter its subqueries. The expression may be NULL. */
#pragma once

#include "syntax/syntax.h"

typedef bool SyntaxVisitor(void *context, const Syntax *syntax);

/* These visit each part before its operands. They stop, and return false, as soon as the visitor does. */
bool syntax_walk(const Syntax *syntax, SyntaxVisitor *visit, void *context);
bool syntax_walk_list(SyntaxList list, SyntaxVisitor *visit, void *context);
bool syntax_walk_order(OrderList order, SyntaxVisitor *visit, void *context);
