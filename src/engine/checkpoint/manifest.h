/* The file that makes a checkpoint count: whose it is, how far the input was read, and which parts hold the
 * state of which stage. All local, for rank 0. */
#pragma once

#include "engine/checkpoint/resumption.h"
#include "engine/checkpoint/sections.h"
#include "engine/run.h"

/* The options that shape the saved state, as text. */
bool describe_job(Run *run, Buffer *out);

/* If there is a manifest, checks it and sets the tables' progress. Each of its saves is added to `listed`,
 * and given to the stage that has its signature, if there is one. */
bool manifest_read(Run *run, Sections *file, SavedStage *stages, Buffer *listed);
bool manifest_write(Run *run, Sections *file, const SavedStage *stages, uint64_t generation);

#define MANIFEST_NAME "mpjoin-manifest"
#define SAVED_PREFIX "mpjoin-part-"
