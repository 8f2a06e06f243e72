/* What a job or a query says of a table's columns, before the table is open and any name can be resolved. */
#pragma once

#include "io/table.h"
#include "plan/job.h"

bool job_mentions(Env *env, const ParsedJob *job, size_t table, Mentions *mentions);

/* Whether both are the same path, or the same name. */
bool same_table(const From *a, const From *b);

/* The `with` tables in view: the first so many of a query's, and then those around it. */
typedef struct WithScope {
    const struct WithScope *outer;
    const Query *query;
    size_t count;
} WithScope;

/* The one that `from` names, or NULL. `declared` is set to the tables that it sees itself. */
const CommonTable *with_table_named(const WithScope *scope, const From *from, WithScope *declared);

/* Gathers the mentions of all references to the table, and counts those if `references` is set. */
bool query_mentions(Env *env, const Query *query, const From *table, Mentions *mentions, size_t *references);
