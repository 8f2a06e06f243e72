/* Which stages a run still needs, given those that a checkpoint holds. All local, and alike on all ranks. */
#pragma once

#include "engine/stages.h"

typedef struct {
    uint64_t generation, parts; /* both 0 if nothing is saved */
    uint64_t stamp;             /* of the run that saved it; its parts repeat it */
} Save;

typedef struct {
    uint64_t signature; /* a hash of all that the stage and those before it compute */
    Save save;
    bool is_finished; /* else the save holds a part of its scan */
} SavedStage;

typedef enum {
    STAGE_SKIPPED, /* all that draw on it are restored or skipped */
    STAGE_RESTORED,
    STAGE_RUN,
} Treatment;

typedef struct {
    Treatment treatment;
    size_t heir; /* of a skipped stage: the restored one whose save has its counts and its rejected rows */
} Resumption;

/* Sets the signatures. Both lists here are by stage. */
void sign_stages(const Stages *stages, SavedStage *saved);
void plan_resumption(const Stages *stages, const SavedStage *saved, Resumption *resumptions);
