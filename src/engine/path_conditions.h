/* Finds, before a table is opened, the conditions that each of its rows must meet to have a part in the
 * result.
 *
 * The table's columns are not known yet, nor those of later tables. So this works on syntax, and takes a name
 * for a path column only where the binder could take it for nothing else without refusing the query.
 */
#pragma once

#include "io/table.h"
#include "plan/job.h"

/* A name that stands for a path column. */
typedef struct {
    const char *table; /* in front of the name; NULL if there is none to put there */
    const char *name;
    size_t column;    /* among the path columns */
    bool may_be_bare; /* without the table */
    bool is_implicit; /* `*` leaves it out */
} NameBinding;

typedef struct {
    NameBinding *items;
    size_t count;
} NameBindings;

/* Takes the conditions of each use of the table. */
typedef struct ConditionSink {
    const Table *table;
    bool has_filename; /* the name may be taken for the path column */
    /* With `must_reject_null`, an outer join below the condition gives NULLs for a row that is left out. Then
     * only a condition that those cannot meet allows that. */
    bool (*add)(struct ConditionSink *self, const Syntax *condition, const NameBindings *bindings,
                bool must_reject_null);
    bool (*end_use)(struct ConditionSink *self);
} ConditionSink;

/* Of the table that `from` names, wherever the query does. */
bool conditions_in_query(Env *env, const Query *query, const From *from, ConditionSink *sink);
/* Of the job's table with that index. `tables` are all of the job's, of which the joined ones are opened
 * first. */
bool conditions_in_job(Env *env, const ParsedJob *job, const Table *tables, size_t index,
                       ConditionSink *sink);

/* NULL if the column has none of these names. */
const NameBinding *binding_of(const NameBindings *bindings, const Syntax *column);
