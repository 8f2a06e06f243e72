/* The pairs of a join that has a residual. A left row's candidates are the rows of its key's chain that are
 * within the bounds. They are gathered in batches, on which the rest of the residual is evaluated.
 *
 * If that rest can fail, every candidate is tested. Otherwise the error would depend on the order of a chain.
 */
#pragma once

#include "local/jointable.h"

typedef struct {
    JoinTable *table;
    Frame *left;
    uint32_t cursors[BATCH_ROWS];   /* by left row: the rest of its chain */
    Cell limits[BATCH_ROWS];        /* likewise: its value in the second bound */
    uint32_t open_rows[BATCH_ROWS]; /* the left rows that have candidates */
    size_t open_count, finished;    /* the latter of those, by pairs_next() */
    Buffer shortcuts;               /* of uint32_t, by id: see pairs_retire() */

    size_t count;
    uint32_t picks[BATCH_ROWS], partners[BATCH_ROWS];
    Selection selection;
} Pairs;

/* Call it whenever the table has been built anew. */
bool pairs_reset(Pairs *pairs, JoinTable *table);
/* Takes a frame, and the id of each row's key. It then sets those to NO_ROW. */
bool pairs_begin(Pairs *pairs, Frame *left, uint32_t *ids);

/* Gives the next pairs, in the order of the left rows. There may be none, even before the last. */
bool pairs_next(Pairs *pairs);

static inline bool pairs_are_done(const Pairs *pairs) {
    return pairs->finished == pairs->open_count;
}

/* In place of that: sets the id of each row that has a partner to one of them. */
bool pairs_find_one_each(Pairs *pairs, uint32_t *ids);

/* For a join that filters the right side: this right row has a partner, and need not be visited again. */
void pairs_retire(Pairs *pairs, uint32_t id);
