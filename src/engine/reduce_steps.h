/* Calls the caller's reduce function for each key of sorted records. Local. */
#pragma once

#include "engine/run.h"
#include "spill/sorter.h"

/* A record is the key, any fields that only order it, and the value. */
bool reduce_sorted(Run *run, Sorter *sorter, Operator *next);
