/* The best N rows of each group.
 *
 * A heap of N doubles per group turns most rows away with one comparison. The rows that pass are spooled as
 * candidates, and the exact answer is the first N of each group once those are sorted. So the doubles need
 * only be bounds, and heaps may be forgotten when memory runs short.
 */
#pragma once

#include "ops/batch.h"
#include "ops/keytable.h"
#include "plan/program.h"
#include "spill/sorter.h"

typedef struct {
    const Ranking *ranking;
    Values ties;            /* texts that order equal rows */
    Values row;             /* what is kept of a row */
    bool ties_ascend;       /* as the rows arrive */
    uint64_t *missing_rows; /* if set, rows without a number are counted here and left out */
} TopRules;

typedef struct {
    Operator base;
    TopRules rules;
    Spool candidates; /* records of the groups, a sort key, the ties and the row */
    size_t keys, width;
    uint64_t displaced; /* about how many candidates have been beaten since */

    KeyTable groups;
    Arena heaps;
    Column **group_keys;
    const Cell **cells;
    Column sort_keys;
    double upper[BATCH_ROWS + BATCH_PADDING], lower[BATCH_ROWS];
    uint32_t ids[BATCH_ROWS], picks[BATCH_ROWS];
    Selection selection;
    Buffer last_group; /* for top_read() */
    uint64_t taken;
} Top;

Top *top_new(Evaluator *evaluator, Store *store, TopRules rules);

/* Drops the candidates that others on this rank have beaten. */
bool top_prune(Top *top);
/* Gives back the heaps' memory. */
void top_forget(Top *top);

/* As sorter_read() on sorted candidates, less those past the first N of their group. */
bool top_read(Top *top, Sorter *sorter, Records *records);
