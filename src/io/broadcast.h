/* Copying a table's description from rank 0 to the other ranks. */
#pragma once

#include "io/table.h"

/* Collective. The table's format is one of the `formats`, and travels as its index there. Notations, types
 * and kinds that the format has left unset get their defaults. */
bool table_broadcast(Comm *comm, Table *table, const Format *const *formats);
