/* Alarms. A failed rank's vote normally finds the others within moments. If they are deep in local
 * work it sends an alarm, which they poll for in env_proceed(). The alarm is delayed so that they can still
 * report an error that comes earlier in the input.
 */
#include "comm/state.h"

#define ALARM_AFTER_SECONDS 2.0
#define POLL_EVERY_SECONDS 0.1

static bool has_arrived(const Comm *comm, int tag) {
    int arrived;
    /* A probe reports what had arrived before it, so the first one only lets messages in. */
    for (int attempt = 0; attempt < 2; attempt++)
        MPI_Iprobe(MPI_ANY_SOURCE, tag, comm->world, &arrived, MPI_STATUS_IGNORE);
    return arrived;
}

/* MPI moves a collective operation on only while it is called, and other ranks depend on this one's part. */
static void advance_reports(CommState *state) {
    int done;
    if (state->reports_request != MPI_REQUEST_NULL)
        MPI_Request_get_status(state->reports_request, &done, MPI_STATUS_IGNORE);
}

bool comm_poll(void *context) {
    Comm *comm = context;
    advance_reports(comm->state);
    double now = clock_seconds();
    if (now >= comm->state->next_poll) {
        if (has_arrived(comm, ALARM_TAG)) return true;
        comm->is_failing = has_arrived(comm, WARNING_TAG);
        comm->state->next_poll = now + POLL_EVERY_SECONDS;
    }
    return comm->is_failing && comm->skippable;
}

static void alarm_if_late(Comm *comm, int tag) {
    CommState *state = comm->state;
    int done = state->sent_alarm;
    for (double deadline = clock_seconds() + ALARM_AFTER_SECONDS; !done && clock_seconds() < deadline;)
        MPI_Request_get_status(state->vote_request, &done, MPI_STATUS_IGNORE);
    for (int rank = 0; !done && rank < comm->size; rank++)
        MPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, comm->world, &state->alarms[rank]);
    state->sent_alarm |= !done;
}

void comm_warn_of_failure(Comm *comm) {
    if (!is_alone(comm)) alarm_if_late(comm, WARNING_TAG);
}

void comm_await_vote(Comm *comm) {
    CommState *state = comm->state;
    const volatile sig_atomic_t *cancel = comm->env->cancel;
    bool failed = env_failed(comm->env);
    int done = 0;
    while (!done && !failed && !(cancel && *cancel)) {
        MPI_Test(&state->vote_request, &done, MPI_STATUS_IGNORE);
        env_beat(comm->env);
    }
    if (!done) alarm_if_late(comm, ALARM_TAG);
    MPI_Wait(&state->vote_request, MPI_STATUS_IGNORE);
}
