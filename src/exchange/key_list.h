/* Keys in order that all ranks know, and shuffling by the ranges between them. */
#pragma once

#include "exchange/cluster.h"
#include "spill/sorter.h"

/* Valid when zeroed but for `fields`. */
typedef struct {
    size_t fields; /* of each key */
    Buffer bytes;
    const char **records; /* with no header */
    size_t count;
} KeyList;

/* Local. Adds the record's key to this rank's part of the list. */
bool key_list_add(Env *env, KeyList *list, const char *record);
/* Joins the parts in the order of the ranks, and sets `records` and `count`. */
bool key_list_share(Cluster *cluster, KeyList *list);
void key_list_free(Env *env, KeyList *list);

/* Empties `rows` into the ranks' sorters, and finishes those. A record's rank is the number of splitters that
 * are not above it. */
bool shuffle_by_range(Cluster *cluster, Spool *rows, const KeyList *splitters, Sorter *sorter);
