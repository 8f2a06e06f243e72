/* The caller's plan, checked and parsed: all that can be known before a table is opened. */
#pragma once

#include "syntax/syntax.h"

#define MAX_QUERY_BYTES MIB

typedef struct {
    const mpjoin_plan *plan;
    size_t table_count; /* the input, then one per join */
    const char **table_names;
    ItemList *on; /* by join */
    ItemList where, text, by, aggregates, select, order, per;
    bool totals; /* rows are grouped, by aggregates or by the caller's steps */
} ParsedJob;

bool job_parse(Env *env, const mpjoin_plan *plan, ParsedJob *job);

/* For a plan with a query, which is `text`. */
bool job_parse_query(Env *env, const mpjoin_plan *plan, const char *text, const Query **query);

/* Whether it names a place for rows. */
static inline bool output_is_set(const mpjoin_output *output) {
    return output->path || output->receive || output->arrow;
}

/* How many of paths, arrays, a generate function and an Arrow stream it has. */
int table_source_count(const mpjoin_table *table);

const mpjoin_table *job_table(const ParsedJob *job, size_t table);
