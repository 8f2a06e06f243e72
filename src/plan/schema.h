/* A table's columns, and what its layouts and roles make of them. */
#pragma once

#include "base/declared.h"
#include "base/names.h"
#include "base/path_column.h"
#include "base/type.h"
#include "expr/expr.h"

#define NO_COLUMN SIZE_MAX

/* What the planner is told of a table. */
typedef struct {
    const char *name;
    const mpjoin_table *spec;
    const void *files; /* only to compare: the references to one table in a query have the same */
    Names columns;     /* a layout renames them; a table with no content gets whichever are asked for */
    PathColumns path_columns;
    bool has_names;
    Names first_row;
    const Notation *notations; /* by column, unless it is void */
    const Type *types, *kinds; /* likewise: see Table */
    DeclaredTypes declared;
    bool has_exact_floats; /* floats are read as their shortest decimals */
    bool spells_booleans;  /* as true and false, and not as 1 and 0 */
    const char *path;      /* of its first file, for messages */
    bool has_pipe;         /* so it can be read only once */
    uint64_t estimated_rows, estimated_bytes;

    bool may_be_absent; /* in a query: an outer join that has been bound may give rows without it */
    bool is_void;       /* it has no content */
    const char *misfit; /* why no layout applies */

    /* Set by schema_prepare(), which adds the path columns to the `columns`: */
    size_t hidden_count;          /* so many more follow the `columns.count` that `*` and positions know */
    const PathColumn **from_path; /* by column: what gives its values, if it is a path column */
} Schema;

typedef struct {
    size_t table, column;
} ColumnRef;

typedef struct {
    ColumnRef left, right;
} KeyPair;

/* Names the columns by the layout that fits, if the table needs one, and adds those of its paths. */
bool schema_prepare(Env *env, Schema *schema);

/* NULL for a column that only the files hold. */
static inline const PathColumn *schema_path_column(const Schema *schema, size_t column) {
    return schema->from_path ? schema->from_path[column] : nullptr;
}

/* The type that a column has before any use. */
Type schema_type(const Schema *schema, size_t column);
/* The column in that type. */
const Expr *schema_column(ExprPool *pool, const Schema *schema, ColumnRef column);
/* What a column of fields seems to hold; TYPE_NULL if its first rows have no value. */
Type schema_kind(const Schema *schema, size_t column);

/* Whether a role demands a value in this column. */
bool schema_requires(Env *env, const Schema *schema, size_t column, bool *required);

const mpjoin_role *role_named(const Schema *schema, const char *name);

/* Sets `column` to NO_COLUMN if the table has none for the role. */
bool role_find(Env *env, const Schema *schema, const mpjoin_role *role, size_t *column);

/* If `name` is a role on both sides, moves the pair to a header of that role that both tables have. */
bool roles_prefer_shared(Env *env, const Schema *schemas, const char *name, KeyPair *pair);
