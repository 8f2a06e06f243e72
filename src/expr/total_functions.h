/* The functions that totals apply to their rows and to their states. Users cannot call them. */
#pragma once

#include "expr/function.h"

extern const FunctionTable total_functions;

/* These return NULL after an error, or if they are given NULL. */

/* Bytes that sort as the key says. None of them begins another, so more may follow. */
const Expr *expr_order_bytes(ExprPool *pool, SortKey key);
/* The value that "with prefix" has put behind a key. It had been taken from `source`. */
const Expr *expr_without_prefix(ExprPool *pool, const Expr *prefixed, const Expr *source);
