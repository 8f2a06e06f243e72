/* Nodes that make rows, rename them, share them or put them together. As all constructors, these return NULL
 * after an error, or if an input is NULL. Every `columns` is a list of derived columns that the caller has
 * made. */
#pragma once

#include "plan/node.h"

typedef struct ValuesPlan {
    Exprs cells; /* row after row; expressions without columns, of their columns' types */
    size_t rows;
} ValuesPlan;

/* There may be no columns, and no rows. */
Node *plan_values(Plan *plan, ValuesPlan values, Exprs columns);

/* Supplies each of `values` as one of `columns`, so that it is NULL in an outer join's absent rows. With
 * `hides_input` nothing else passes, and its order is new columns too, so that two readings of one table can
 * be joined. */
Node *plan_project(Plan *plan, Node *input, Exprs values, Exprs columns, bool hides_input);

/* Computes its input once. Only plan_reread() may take it, any number of times. */
Node *plan_keep(Plan *plan, Node *input);
/* The input of a keep node, with all of its values and its order. */
Node *plan_reread(Plan *plan, Node *kept);

/* The rows of `first`, then those of `second`. */
Node *plan_union(Plan *plan, Node *first, Exprs first_values, Node *second, Exprs second_values,
                 Exprs columns);

/* The same rows with all their values, put back in their order if a shuffle has disturbed it. */
Node *plan_restore_order(Plan *plan, Node *input);
