/* Checkpoints of earlier formats. In version 1 values had no types. All local. */
#pragma once

#include "engine/stages.h"

/* Whether release 0.1 computed the same state for this stage. If not, the input is read again. */
bool state_is_as_in_version_1(const mpjoin_plan *spec, const Plan *plan, const Stage *stage);

/* It covered only the sinks. */
uint64_t signature_in_version_2(const Stage *stage);

/* Gives a sink a page of the records that release 0.1 saved. */
bool restore_version_1(Operator *sink, Page page);
