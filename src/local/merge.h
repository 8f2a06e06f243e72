/* The reducer: merges sorted records of a grouping that have equal keys, and pushes each group once. */
#pragma once

#include "local/group.h"

typedef struct {
    const Grouping *grouping;
    Batch *batch;
    Cell *last; /* the group that may go on in the next records */
    bool has_last;
    Arena arenas[2];
    size_t turn;
} Merger;

/* The `fields` of a record begin with bytes for each key, and the states. */
bool merger_open(Merger *merger, Evaluator *evaluator, const Grouping *grouping, const Exprs *fields,
                 Consumer *next);
/* No records end the input. */
bool merger_add(Merger *merger, const Records *records);
