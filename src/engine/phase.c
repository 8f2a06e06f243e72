/* The clock of a run. */
#include "engine/run.h"

const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {"open", "lookups", "map",  "shuffle",
                                                   "join", "reduce",  "write"};
    return names[phase];
}

Phase run_enter(Run *run, Phase phase) {
    Phase previous = run->phase;
    double now = clock_seconds();
    run->phase_seconds[previous] += now - run->phase_began;
    run->phase_began = now;
    run->phase = phase;
    return previous;
}

void run_report(void *context) {
    const Run *run = context;
    mpjoin_progress progress = {phase_name(run->phase), run->bytes_done, run->bytes_total,
                                clock_seconds() - run->began};
    run->plan->progress(run->plan->progress_context, &progress);
}
