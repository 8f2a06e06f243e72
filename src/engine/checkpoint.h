/* Saving a job's progress, and taking it up again on any number of ranks.
 *
 * A checkpoint is the input's progress and what has reached the sink: partial totals or top candidates.
 * Neither depends on the ranks, the strategy or the memory. Each rank writes a part; renaming the manifest
 * into place then makes the new generation count. docs/checkpoints.md gives the format.
 *
 * Twins (see claim.h) may save into one directory. Each numbers its generations in a series of its own, and
 * removes only what its own manifest has replaced, so the manifest that was renamed last is always whole.
 */
#pragma once

#include "engine/run.h"

typedef struct Checkpoint Checkpoint;

/* Local. The stage that is saved: the scan that leads to the result and not to a join's right side. */
const Stage *checkpoint_stage(const Run *run);

/* Refuses a checkpoint of another job or of changed input, and otherwise restores the input's progress. */
bool checkpoint_open(Run *run, Checkpoint **opened);
bool checkpoint_restore(Checkpoint *checkpoint);
/* Its stage must be flushed. */
bool checkpoint_save(Checkpoint *checkpoint);

/* Local, for rank 0 once the result is published. Other files in the directory stay. */
void checkpoint_remove(Checkpoint *checkpoint);
