/* What a sample of a spool's keys says about all ranks' records. */
#pragma once

#include "exchange/key_list.h"

/* Up to one key less than there are ranks, which cut the records into about equal bytes. */
bool sample_splitters(Cluster *cluster, Spool *rows, size_t keys, KeyList *splitters);

/* Keys that surely occur, and have too many bytes for one rank to take them all: a good part of a rank's
 * share of the records, and more than `bearable`. A key may be listed several times. */
bool sample_hot_keys(Cluster *cluster, Spool *rows, size_t keys, uint64_t bearable, KeyList *hot);
