/* The file that makes a checkpoint count: whose it is, how far the input was read, and which parts hold the
 * state. All local, for rank 0. */
#pragma once

#include "engine/run.h"
#include "io/sections.h"

typedef struct {
    uint64_t generation, parts; /* both 0 before the first save */
    uint64_t stamp;             /* of the run that saved it; its parts repeat it */
} Manifest;

/* The options that shape the saved state, as text. */
bool describe_job(Run *run, Buffer *out);

/* Leaves `manifest` zero if there is none. Otherwise checks it, and sets the progress of the stage's scan. */
bool manifest_read(Run *run, const Stage *stage, Sections *file, Manifest *manifest);
bool manifest_write(Run *run, const Stage *stage, Sections *file, Manifest manifest);

#define MANIFEST_NAME "mpjoin-manifest"
#define SAVED_PREFIX "mpjoin-part-"
