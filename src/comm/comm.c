/* Votes, and the small collectives. */
#include <assert.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

#include "comm/state.h"

static bool allocate_state(Comm *comm) {
    Env *env = comm->env;
    size_t ranks = (size_t)comm->size;
    CommState *state = env_alloc(env, sizeof *state);
    TRY(state && (comm->votes = env_alloc(env, ranks * sizeof(Vote))));
    TRY(state->incoming = env_alloc(env, ranks * sizeof(Vote)));
    TRY((state->offered = env_alloc(env, 2 * ranks * sizeof(uint64_t))) &&
        (state->accepted = env_alloc(env, 2 * ranks)));
    TRY(state->alarms = env_alloc(env, ranks * sizeof(MPI_Request)));
    state->offers = state->offered + ranks;
    state->answers = state->accepted + ranks;
    state->leaders = MPI_COMM_NULL;
    state->request = MPI_REQUEST_NULL;
    comm->state = state;
    return true;
}

static int count_node_cores(const Comm *comm) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) CPU_ZERO(&cores);
    MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, comm->node);
    return comm->node_rank ? 0 : CPU_COUNT(&cores);
}

bool comm_open(Comm *comm, Env *env, MPI_Comm world) {
    *comm = (Comm){.env = env};
    MPI_Comm_dup(world, &comm->world);
    /* A failed MPI call cannot be recovered from, whatever handler the caller has set. */
    MPI_Comm_set_errhandler(comm->world, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm->world, &comm->rank);
    MPI_Comm_size(comm->world, &comm->size);
    MPI_Comm_split_type(comm->world, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &comm->node);
    MPI_Comm_rank(comm->node, &comm->node_rank);
    MPI_Comm_size(comm->node, &comm->node_size);

    int counts[] = {!allocate_state(comm), comm->node_rank == 0, count_node_cores(comm)};
    MPI_Allreduce(MPI_IN_PLACE, counts, COUNT_OF(counts), MPI_INT, MPI_SUM, comm->world);
    comm->nodes = counts[1];
    comm->cores = counts[2];
    if (counts[0]) {
        comm->state = nullptr;
        return false;
    }
    env->abandoned = comm_poll_alarm;
    env->abandoned_context = comm;
    if (comm->nodes > 1)
        MPI_Comm_split(comm->world, comm->node_rank ? MPI_UNDEFINED : 0, comm->rank, &comm->state->leaders);
    return true;
}

void comm_post(Comm *comm, Vote vote) {
    CommState *state = comm->state;
    if (state->failure_known) return;
    assert(state->request == MPI_REQUEST_NULL); /* the last vote has been settled */
    state->posted = vote;
    state->posted.failed = vote.failed || env_failed(comm->env) || !env_proceed(comm->env);
    MPI_Iallgather(&state->posted, sizeof vote, MPI_BYTE, state->incoming, sizeof vote, MPI_BYTE, comm->world,
                   &state->request);
}

void comm_advance(Comm *comm) {
    int done;
    if (comm->state->request != MPI_REQUEST_NULL)
        MPI_Request_get_status(comm->state->request, &done, MPI_STATUS_IGNORE);
}

bool comm_settle(Comm *comm) {
    CommState *state = comm->state;
    if (state->request == MPI_REQUEST_NULL) return !state->failure_known;
    double began = clock_seconds();
    comm_await_vote(comm);
    comm->seconds_waited += clock_seconds() - began;
    Vote *settled = state->incoming;
    state->incoming = comm->votes;
    comm->votes = settled;
    for (int rank = 0; rank < comm->size; rank++)
        state->failure_known |= settled[rank].failed != 0;
    return !state->failure_known;
}

bool comm_vote(Comm *comm, Vote vote) {
    comm_post(comm, vote);
    return comm_settle(comm);
}

bool comm_agree(Comm *comm) {
    return comm_vote(comm, (Vote){});
}

void comm_close(Comm *comm) {
    if (comm->state && comm->state->leaders != MPI_COMM_NULL) MPI_Comm_free(&comm->state->leaders);
    MPI_Comm_free(&comm->node);
    MPI_Comm_free(&comm->world);
}

bool comm_reduce(Comm *comm, Reduction reduction, uint64_t *values, size_t count) {
    TRY(comm_agree(comm));
    const MPI_Op operations[] = {MPI_SUM, MPI_MIN, MPI_MAX, MPI_BOR};
    /* Some MPI libraries compare unsigned values as signed ones, so compare them in that form. */
    bool ordered = reduction == REDUCE_MIN || reduction == REDUCE_MAX;
    uint64_t bias = ordered ? (uint64_t)1 << 63 : 0;
    for (size_t i = 0; i < count; i++)
        values[i] ^= bias;
    for (size_t done = 0, step; done < count; done += step) {
        step = min_size(count - done, MIB / sizeof *values);
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)step, ordered ? MPI_INT64_T : MPI_UINT64_T,
                      operations[reduction], comm->world);
    }
    for (size_t i = 0; i < count; i++)
        values[i] ^= bias;
    return true;
}

bool comm_all_gather(Comm *comm, const void *mine, size_t size, void *all) {
    assert(size <= INT_MAX);
    TRY(comm_agree(comm));
    MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, comm->world);
    return true;
}

static void broadcast_bytes(MPI_Comm group, int root, Buffer *buffer) {
    for (size_t done = 0; done < buffer->size; done += LARGEST_MESSAGE)
        MPI_Bcast(buffer->data + done, (int)min_size(buffer->size - done, LARGEST_MESSAGE), MPI_BYTE, root,
                  group);
}

static bool size_inbox(Comm *comm, size_t size, Buffer *inbox) {
    inbox->size = 0;
    TRY(buffer_reserve(comm->env, inbox, size));
    inbox->size = size;
    return true;
}

bool comm_broadcast(Comm *comm, int root, Buffer *buffer) {
    assert(root >= 0 && root < comm->size);
    TRY(comm_vote(comm, (Vote){.value = {buffer->size}}));
    if (comm->rank != root) TRY(size_inbox(comm, comm->votes[root].value[0], buffer));
    TRY(comm_agree(comm));
    broadcast_bytes(comm->world, root, buffer);
    return true;
}

bool comm_is_in(const Comm *comm, Audience audience) {
    return audience == TO_ALL || (audience == TO_ROOT ? comm->rank : comm->node_rank) == 0;
}

/* `to` is used only on the root, and `from` only on the sender. */
static void move_bytes(Comm *comm, int sender, int root, const char *from, size_t size, char *to) {
    for (size_t done = 0; done < size; done += LARGEST_MESSAGE) {
        int step = (int)min_size(size - done, LARGEST_MESSAGE);
        if (sender == root)
            memcpy(to + done, from + done, (size_t)step);
        else if (comm->rank == sender)
            MPI_Send(from + done, step, MPI_BYTE, root, PASS_TAG, comm->world);
        else
            MPI_Recv(to + done, step, MPI_BYTE, sender, PASS_TAG, comm->world, MPI_STATUS_IGNORE);
    }
}

bool comm_pass(Comm *comm, const void *bytes, size_t size, Audience audience, Buffer *inbox) {
    bool receives = comm_is_in(comm, audience);
    Vote vote = {.value = {size}};
    size_t total = 0;
    int root = 0;
    TRY(comm_vote(comm, vote));
    for (int rank = 0; rank < comm->size; rank++) {
        total += comm->votes[rank].value[0];
        if (audience == TO_ALL && comm->votes[rank].value[0])
            root = rank; /* a root that also sends saves one message */
    }
    if (receives) TRY(size_inbox(comm, total, inbox));
    TRY(comm_vote(comm, vote));
    if (comm->rank != root) move_bytes(comm, comm->rank, root, bytes, size, nullptr);
    for (size_t at = 0, sender = 0; comm->rank == root && at < total; at += comm->votes[sender++].value[0])
        move_bytes(comm, (int)sender, root, bytes, comm->votes[sender].value[0], inbox->data + at);
    if (audience == TO_ALL) broadcast_bytes(comm->world, root, inbox);
    if (audience == TO_NODE_LEADERS && receives && comm->nodes > 1)
        broadcast_bytes(comm->state->leaders, 0, inbox);
    return true;
}
