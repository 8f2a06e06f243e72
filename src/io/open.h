/* Opening a table of any format. */
#pragma once

#include "io/table.h"

/* Collective. Rank 0 lists and inspects the files, and tells the others. */
bool table_open(Comm *comm, Table *table, const Mentions *mentions);

/* Local. Refuses a table, before it is opened, that names a pipe of an open one: it would find nothing there.
 */
bool table_check_pipes(Env *env, const Table *table, const Table *opened);
