/* The tables that a query may name: the plan's own, those in its directory, and any path.
 *
 * A table is opened when the binder first comes to it. Each further reference shares that description, but is
 * a table of its own in the run, since it is scanned on its own.
 */
#pragma once

#include "engine/run.h"
#include "sql/query.h"

/* Lists the directory, and gives the run's plan its Env and its room for schemas. NULL on failure. */
Catalog *catalog_new(Run *run, const Query *query);

/* Local, after binding. Refuses a dialect that was meant for a table which does not exist. */
bool catalog_check_dialects(const Catalog *self);
