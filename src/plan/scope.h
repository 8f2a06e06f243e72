/* Which column a name or a position means. */
#pragma once

#include "base/hash_index.h"
#include "plan/schema.h"
#include "syntax/syntax.h"

typedef struct {
    Env *env;
    Schema *schemas;
    HashIndex *by_name; /* of each table's columns */
    size_t first, end;  /* the tables in view */
    KeyPair *pairs;     /* the columns that joins have made equal */
    size_t pair_count;
    bool has_joins; /* so messages put the table's name before a column's */
} Scope;

/* Call it first, once the schemas are prepared. */
bool scope_index(Scope *scope, size_t table_count);

/* The columns in view, less each join's right keys. */
bool scope_columns(const Scope *scope, ColumnRef **columns, size_t *count);

/* `syntax` is a column's name or a position. `label` is set to what a result would call it. */
bool scope_find(const Scope *scope, const Syntax *written, ColumnRef *found, const char **label);

/* Reads unit-price as one name, in `column`, if there is such a column and none named unit. Otherwise it
 * returns `syntax`, or NULL on failure. */
const Syntax *scope_read_dashes(const Scope *scope, const Syntax *syntax, Syntax *column);

/* Whether a column in view has this name, roles aside. */
bool scope_has(const Scope *scope, const char *name);

/* Resolves one item of --on, for the join of table `scope->end` to those in view, and records the pair. */
bool scope_add_pair(Scope *scope, const Syntax *key);
