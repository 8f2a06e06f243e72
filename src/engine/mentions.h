/* What a job or a query says of a table's columns, before the table is open and any name can be resolved. */
#pragma once

#include "io/table.h"
#include "plan/job.h"

bool job_mentions(Env *env, const ParsedJob *job, size_t table, Mentions *mentions);

/* Whether both are the same path, or the same name. */
bool same_table(const From *a, const From *b);

/* Gathers the mentions of all references to the table, and counts those if `references` is set. */
bool query_mentions(Env *env, const Query *query, const From *table, Mentions *mentions, size_t *references);
