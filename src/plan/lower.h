/* Lowers an mpjoin_plan, and so every job, into a tree of nodes. */
#pragma once

#include "plan/job.h"
#include "plan/node.h"

/* The targets of the collect nodes. */
enum { COLLECT_PREVIEW, COLLECT_TOTAL, COLLECTION_COUNT };

/* The plan is not yet optimized. */
bool plan_lower(Env *env, const ParsedJob *job, Schema *schemas, Plan *plan);
