/* Saving a job's progress, and taking it up again on any number of ranks.
 *
 * A save holds what has reached the sinks of one stage, which has finished or is a scan under way. That does
 * not depend on the ranks, the strategy or the memory. Each rank writes a part; renaming the manifest into
 * place then makes the new generation count. The manifest lists the saves that later stages still need. A
 * stage whose sinks cannot be saved runs again. docs/checkpoints.md gives the format.
 *
 * Twins (see claim.h) may save into one directory. Each numbers its generations in a series of its own, and
 * removes only what its own manifest has replaced, so the latest save of the manifest that was renamed last
 * is always whole. If an earlier one is gone, its stage runs again.
 */
#pragma once

#include "engine/checkpoint/resumption.h"
#include "engine/run.h"

typedef struct Checkpoint Checkpoint;

/* Refuses a checkpoint of another job or of changed input, and otherwise restores the input's progress. */
bool checkpoint_open(Run *run, Checkpoint **opened);

/* Local. What this run does with the stage. */
Treatment checkpoint_treatment(const Checkpoint *checkpoint, const Stage *stage);
/* Gives the stage's operators, which have begun, whatever was saved of them. */
bool checkpoint_restore(Checkpoint *checkpoint, Stage *stage);
/* The stage must be flushed. Of a finished one, only the sinks are saved. */
bool checkpoint_save(Checkpoint *checkpoint, const Stage *stage, bool is_finished);

/* Local, for rank 0 once the result is published. Other files in the directory stay. */
void checkpoint_remove(Checkpoint *checkpoint);
