#include "exchange/cluster.h"

const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {"open", "lookups", "map",  "shuffle",
                                                   "join", "reduce",  "write"};
    return names[phase];
}

Phase cluster_enter(Cluster *cluster, Phase phase) {
    Phase previous = cluster->phase;
    double now = clock_seconds();
    cluster->phase_seconds[previous] += now - cluster->phase_began;
    cluster->phase_began = now;
    cluster->phase = phase;
    return previous;
}
