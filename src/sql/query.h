/* From a query's syntax to a tree of nodes. */
#pragma once

#include "plan/node.h"
#include "sql/sample.h"
#include "syntax/syntax.h"

enum { MAX_JOINED_TABLES = 64, MAX_SCANS = 1024 };

/* Opens the tables that a query names, as the binder comes to them. */
typedef struct Catalog {
    /* `from` is a path or a name. Each call adds a table to the plan, at `table_count`, even for the same
     * files. */
    bool (*open)(struct Catalog *self, const From *from, Plan *plan);
    /* How often a query names the table. */
    bool (*count_references)(struct Catalog *self, const Query *query, const From *from, size_t *count);
    /* Optional. Tries conditions that cannot fail, and read these columns of one table. It may leave the
     * sample empty.
     */
    bool (*sample)(struct Catalog *self, size_t table, const Exprs *conditions, const Exprs *columns,
                   ConditionSample *sample);
} Catalog;

/* The plan has its Env, and room for MAX_SCANS schemas. It is not yet optimized. */
bool plan_query(const mpjoin_plan *spec, const Query *query, Catalog *catalog, Plan *plan);
