/* The named columns of a result. */
#pragma once

#include "plan/node.h"
#include "syntax/syntax.h"

/* Valid when zeroed but for `plan`. */
typedef struct {
    const Plan *plan;
    Results list;
    HashIndex by_name; /* of every name that was given, since a result may be renamed */
    size_t *named;     /* which result got each of those */
} ResultSet;

/* Fails if the result has no value, so that it can take what the binder returns. */
bool results_add(ResultSet *set, Result result);

/* The same, but a name that is taken gets a number: id, id_1, id_2. */
bool results_add_unique(ResultSet *set, Result result);

/* The decimal places with which a value prints. --decimals is for numbers that were computed. */
int result_places(const mpjoin_plan *spec, const Expr *value);

/* The result that an item of `option` names, by its name or its position. */
bool results_find(const ResultSet *set, const char *option, const Item *item, size_t *found);
