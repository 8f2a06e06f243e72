/* Rows that wait in a spool, to be read back in their order. Checkpoints store them.
 *
 * A full frame of small values becomes one record, a block: a mark, and a piece for each column
 * (io/output/piece.h). That takes little room, and a column that is not asked for is not read. Other frames
 * become a record for each row, so that reading gathers small ones.
 */
#pragma once

#include "local/batch.h"

typedef struct {
    Spooler *spooler; /* its spool has the records of both kinds */
    Buffer block;
} KeptRows;

bool kept_rows_open(KeptRows *rows, Store *store, const Exprs *values);
bool kept_rows_add(KeptRows *rows, Frame *frame);
/* Pushes a page's rows to the batch's consumer. */
bool kept_rows_push_page(Batch *batch, Page page);
