/* Sorting rows, and keeping some of them by their number. */
#pragma once

#include "plan/node.h"

typedef struct SortPlan {
    SortKeys keys;          /* may be none; ties keep the order of the input */
    uint64_t offset, limit; /* the limit is UINT64_MAX if there is none */
} SortPlan;

/* It passes all of its input's values. `label` is the keys as they were written, and may be NULL. */
Node *plan_sort(Plan *plan, Node *input, SortPlan sort, const char *label);

/* Appends the keys' values. */
bool sort_keys_list(Env *env, const SortKeys *keys, Exprs *values);
/* Mixes the keys' directions into a hash. */
uint64_t sort_keys_sign(const SortKeys *keys, uint64_t hash);
