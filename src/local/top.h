/* The best N rows of each group.
 *
 * Most rows fail one comparison with their group's threshold. The others join a shortlist, which now and then
 * raises the thresholds and drops the rows that have fallen below them. What is left becomes candidates, and
 * the exact answer is the first N of each group once those are sorted. So the thresholds need only be bounds,
 * and may be forgotten when memory runs short.
 */
#pragma once

#include "local/batch.h"
#include "local/thresholds.h"
#include "plan/node.h"
#include "spill/sorter.h"

typedef struct {
    const TopPlan *plan;
    Exprs row;              /* what is kept of a row */
    bool ties_ascend;       /* as the rows arrive */
    uint64_t *missing_rows; /* if set, rows whose value is NULL are counted here and left out */
} TopRules;

typedef struct {
    TopRules rules;
    Spool candidates; /* records of the groups, a sort key, the ties and the row */
    Exprs fields;     /* the same, with the ranked value for its sort key */
    size_t keys, width;
    uint64_t displaced; /* about how many of the candidates are no longer among the best */

    Thresholds thresholds;
    Buffer shortlist;
    Arena long_cells;        /* of the shortlist */
    size_t reviewed, window; /* its rows that the thresholds have seen, and how many more may wait */
    uint64_t vacancies;      /* how many of the reviewed rows went into a heap that was not yet full */
    Column **group_keys;
    const Cell **cells;
    double upper[BATCH_ROWS + BATCH_PADDING], lower[BATCH_ROWS];
    uint32_t ids[BATCH_ROWS], picks[BATCH_ROWS];
    Selection selection;
    Buffer last_group; /* for top_read() */
    uint64_t taken;
} Top;

Top *top_new(Evaluator *evaluator, Store *store, TopRules rules);

bool top_add(Top *top, Frame *frame);

/* Turns the shortlist into candidates and forgets the thresholds. */
bool top_settle(Top *top);
/* Whether pruning would halve the candidates. */
bool top_is_wasteful(const Top *top);
/* Drops the candidates that others on this rank have beaten. */
bool top_prune(Top *top);

/* As sorter_read() on sorted candidates, less those past the first N of their group. */
bool top_read(Top *top, Sorter *sorter, Records *records);
