/* Small runs of each kind of job, on the files that test_injection.py makes. All write into out/. */
#pragma once

#include "mpjoin/mpjoin.h"

typedef struct {
    const char *name;
    mpjoin_plan plan;
    bool spills; /* under a tiny budget */
} Scenario;

/* NULL if there is none of that name. */
const Scenario *scenario_named(const char *name);
