/* Turns subqueries into joins, so that none is run once per row. */
#pragma once

#include "sql/relation.h"

/* Rows that may depend on each row of the query around them. */
typedef struct {
    Relation *rows;
    mpjoin_how how; /* semi, anti, or left for a mark or for exactly one row; in `from`, also inner */
    bool takes_one_partner;
    Predicates on;
    Predicates checks; /* on the joined rows; they are true, or fail */
} Subquery;

/* The columns that it and its condition read, but for those that stay inside it. */
bool subquery_list_columns(Algebra *algebra, const Subquery *subquery, Exprs *columns);

/* Joins each row of `outer` to its own rows of the subquery. Columns of queries further out stay free. */
Relation *join_subquery(Algebra *algebra, Relation *outer, Subquery subquery);
