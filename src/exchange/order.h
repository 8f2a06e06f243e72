/* Sorting across ranks, by sampled ranges. It is also how totals are shuffled: equal keys meet on one rank,
 * side by side. */
#pragma once

#include "exchange/cluster.h"
#include "spill/sorter.h"

/* Empties `rows` into the ranks' sorters, which then give all records in order, rank after rank. Records
 * that agree in their first `together` fields go to one rank. */
bool order_records(Cluster *cluster, Spool *rows, size_t together, Sorter *sorter);
