/* Totals of any kind, as nodes. Distinct and ordered aggregates each take a way of their own. */
#pragma once

#include "plan/node.h"

typedef struct {
    Grouping grouping; /* may have no aggregates, or no keys */
    Exprs key_columns;
    bool has_any_order; /* see AggregatePlan */
    const char *label;
} TotalsPlan;

/* It supplies the key columns and the states. Groups are sorted by their keys as they print, unless they may
 * have any order. A concatenation follows the order of the input. */
Node *plan_totals(Plan *plan, Node *input, TotalsPlan totals);
