/* What collective work needs on one rank: its memory, its peers, its disk, and a clock for the statistics.
 * Functions that take a Cluster are collective unless they say otherwise. */
#pragma once

#include "comm/comm.h"
#include "spill/spool.h"

typedef enum {
    PHASE_OPEN,
    PHASE_LOOKUPS,
    PHASE_MAP,
    PHASE_SHUFFLE,
    PHASE_JOIN,
    PHASE_REDUCE,
    PHASE_WRITE,
    PHASE_COUNT
} Phase;

typedef struct {
    Env env;
    Comm comm;
    Store store;
    Phase phase;
    double phase_began, phase_seconds[PHASE_COUNT];
} Cluster;

const char *phase_name(Phase phase);

/* Local. Returns the phase that was under way. */
Phase cluster_enter(Cluster *cluster, Phase phase);
