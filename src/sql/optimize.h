/* Pushing filters down, and ordering joins. Neither changes the rows of a result. */
#pragma once

#include "sql/relation.h"

/* Whether it is the top of a tree of joins, filters and projections. */
static inline bool is_join_tree(const Relation *relation) {
    return relation->kind == RELATION_FILTER ||
           (relation->kind == RELATION_PROJECT && !relation->hides_input) ||
           (relation->kind == RELATION_JOIN && relation->how != MPJOIN_FULL);
}

/* push_filters.c: the relation, optimized and filtered by predicates that cannot fail. */
Relation *optimize(Algebra *algebra, Relation *relation, Predicates predicates);

/* join_order.c: the same, for such a tree. */
Relation *order_joins(Algebra *algebra, Relation *tree, Predicates predicates);

/* scan_filters.c: the same, for a scan. */
Relation *filter_scan(Algebra *algebra, Relation *scan, Predicates predicates);

/* number_keys.c: the rows of an aggregate whose input is optimized, by another way if that pays. */
Relation *number_wide_keys(Algebra *algebra, Relation *totals);

/* outer_joins.c: a tree of joins that gives the same rows, once the predicates have filtered them. */
Relation *simplify_outer_joins(Algebra *algebra, Relation *tree, const Predicates *predicates);
