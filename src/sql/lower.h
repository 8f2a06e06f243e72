/* From optimized relations to nodes. */
#pragma once

#include "sql/relation.h"

/* Its rows come in their order. */
Node *lower_relation(Algebra *algebra, Relation *root);
