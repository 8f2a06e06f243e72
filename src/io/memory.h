/* Tables that are no files: the caller's arrays, and rows that the caller's function generates. */
#pragma once

#include "io/table.h"

/* Collective. As table_open(). */
bool memory_table_open(Comm *comm, Table *table);
