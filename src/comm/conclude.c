/* The end of a run: all ranks learn whether it has failed, and of one error. */
#include "comm/state.h"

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
    if (!is_alone(comm)) MPI_Allreduce(MPI_IN_PLACE, &reporter, 1, MPI_INT, MPI_MIN, comm->world);
    if (reporter == INT32_MAX)
        env_record(env, MPJOIN_FAILED, "internal error: a rank failed without a cause");
    else if (!is_alone(comm))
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
    if (!is_alone(comm) && (!agreed || alarms.value[0])) clear_alarms(comm);
    if (!agreed) share_error(comm);
}
