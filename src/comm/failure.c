/* The end of a run. A failed rank's vote normally finds the others within moments. If they are deep in local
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
    alarm_if_late(comm, WARNING_TAG);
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

static void clear_alarms(Comm *comm) {
    bool sent_alarm = comm->state && comm->state->sent_alarm;
    int senders = sent_alarm;
    MPI_Allreduce(MPI_IN_PLACE, &senders, 1, MPI_INT, MPI_SUM, comm->world);
    for (; senders; senders--)
        MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm->world, MPI_STATUS_IGNORE);
    for (int rank = 0; sent_alarm && rank < comm->size; rank++)
        MPI_Wait(&comm->state->alarms[rank], MPI_STATUS_IGNORE);
}

static void share_error(Comm *comm) {
    Env *env = comm->env;
    /* A real error outranks a pause. */
    int reporter =
        env_failed(env) ? comm->rank + (env->error.status == MPJOIN_PAUSED) * comm->size : INT32_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &reporter, 1, MPI_INT, MPI_MIN, comm->world);
    if (reporter == INT32_MAX)
        env_record(env, MPJOIN_FAILED, "internal error: a rank failed without a cause");
    else
        MPI_Bcast(&env->error, sizeof env->error, MPI_BYTE, reporter % comm->size, comm->world);
}

void comm_conclude(Comm *comm, bool succeeded) {
    Env *env = comm->env;
    env->pause = nullptr;
    env->abandoned = nullptr;
    if (!succeeded) env_proceed(env); /* names the signal that came while this rank waited */
    env->cancel = nullptr;            /* too late: the output may be published */
    Vote alarms = {.value = {comm->state && comm->state->sent_alarm}, .failed = !succeeded};
    bool agreed = comm->state && comm_settle(comm) && comm_vote(comm, &alarms);
    if (!agreed || alarms.value[0]) clear_alarms(comm);
    if (!agreed) share_error(comm);
}
