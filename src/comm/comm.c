/* Opening the communicators, and the small collectives. */
#include <assert.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

#include "comm/state.h"

static bool allocate_state(Comm *comm) {
    Env *env = comm->env;
    size_t ranks = (size_t)comm->size;
    CommState *state = env_alloc(env, sizeof *state);
    TRY(state && (comm->reports = env_alloc(env, ranks * sizeof(WaveReport))));
    TRY(state->incoming = env_alloc(env, ranks * sizeof(WaveReport)));
    TRY(state->sizes = env_alloc(env, ranks * sizeof(uint64_t)));
    TRY((state->offered = env_alloc(env, 2 * ranks * sizeof(uint64_t))) &&
        (state->accepted = env_alloc(env, 2 * ranks)));
    TRY(state->alarms = env_alloc(env, ranks * sizeof(MPI_Request)));
    state->offers = state->offered + ranks;
    state->answers = state->accepted + ranks;
    state->leaders = MPI_COMM_NULL;
    comm->state = state;
    return true;
}

static int count_node_cores(const Comm *comm) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) CPU_ZERO(&cores);
    if (!is_alone(comm)) MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, comm->node);
    return comm->node_rank ? 0 : CPU_COUNT(&cores);
}

static void join_world(Comm *comm, MPI_Comm world) {
    MPI_Comm_dup(world, &comm->world);
    /* A failed MPI call cannot be recovered from, whatever handler the caller has set. */
    MPI_Comm_set_errhandler(comm->world, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm->world, &comm->rank);
    MPI_Comm_split_type(comm->world, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &comm->node);
    MPI_Comm_rank(comm->node, &comm->node_rank);
    MPI_Comm_size(comm->node, &comm->node_size);
}

bool comm_open(Comm *comm, Env *env, MPI_Comm world) {
    *comm = (Comm){.env = env, .size = 1, .node_size = 1};
    if (world != MPI_COMM_SELF) MPI_Comm_size(world, &comm->size);
    if (!is_alone(comm)) join_world(comm, world);

    /* A rank whose number is the same on its node has all lower ranks beside it. */
    int counts[] = {!allocate_state(comm), comm->node_rank == 0, count_node_cores(comm),
                    comm->node_rank == comm->rank};
    if (!is_alone(comm)) MPI_Allreduce(MPI_IN_PLACE, counts, COUNT_OF(counts), MPI_INT, MPI_SUM, comm->world);
    comm->nodes = counts[1];
    comm->cores = counts[2];
    comm->leading_ranks = counts[3];
    if (counts[0]) comm->state = nullptr;
    if (counts[0] || is_alone(comm)) return !counts[0];
    votes_open(comm->state);
    env->abandoned = comm_poll;
    env->abandoned_context = comm;
    if (comm->nodes > 1)
        MPI_Comm_split(comm->world, comm->node_rank ? MPI_UNDEFINED : 0, comm->rank, &comm->state->leaders);
    return true;
}

void comm_close(Comm *comm) {
    if (is_alone(comm)) return;
    if (comm->state) votes_close(comm->state);
    if (comm->state && comm->state->leaders != MPI_COMM_NULL) MPI_Comm_free(&comm->state->leaders);
    MPI_Comm_free(&comm->node);
    MPI_Comm_free(&comm->world);
}

static bool reduce_in_vote(Comm *comm, Reduction reduction, uint64_t *values, size_t count) {
    Vote vote = {.reduction = reduction};
    for (size_t i = 0; i < count; i++)
        vote.value[i] = values[i];
    TRY(comm_vote(comm, &vote));
    for (size_t i = 0; i < count; i++)
        values[i] = vote.value[i];
    return true;
}

bool comm_reduce(Comm *comm, Reduction reduction, uint64_t *values, size_t count) {
    if (count <= VOTE_VALUES) return reduce_in_vote(comm, reduction, values, count);
    TRY(comm_agree(comm));
    if (is_alone(comm)) return true;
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
        count_message(comm, step * sizeof *values, step * sizeof *values);
    }
    for (size_t i = 0; i < count; i++)
        values[i] ^= bias;
    return true;
}

size_t comm_shift(Comm *comm, int distance, const void *bytes, size_t size, void *inbox, size_t capacity) {
    assert(size <= capacity && capacity <= INT_MAX);
    int to = (comm->rank + distance) % comm->size, from = (comm->rank + comm->size - distance) % comm->size;
    MPI_Status status;
    int received;
    MPI_Sendrecv(bytes, (int)size, MPI_BYTE, to, SHIFT_TAG, inbox, (int)capacity, MPI_BYTE, from, SHIFT_TAG,
                 comm->world, &status);
    MPI_Get_count(&status, MPI_BYTE, &received);
    count_message(comm, size, (size_t)received);
    return (size_t)received;
}

/* By doubling, since Open MPI's MPI_Exscan() passes through all ranks in turn. */
bool comm_sum_before(Comm *comm, uint64_t value, uint64_t *before, uint64_t *total) {
    *total = value;
    TRY(comm_reduce(comm, REDUCE_SUM, total, 1));
    uint64_t sum = value, lower;
    for (int distance = 1; distance < comm->size; distance *= 2) {
        comm_shift(comm, distance, &sum, sizeof sum, &lower, sizeof lower);
        if (comm->rank >= distance) sum += lower;
    }
    *before = sum - value;
    return true;
}

bool comm_all_gather(Comm *comm, const void *mine, size_t size, void *all) {
    assert(size <= INT_MAX);
    TRY(comm_agree(comm));
    if (is_alone(comm)) {
        memcpy(all, mine, size);
        return true;
    }
    MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, comm->world);
    count_message(comm, size, size * (size_t)comm->size);
    return true;
}

static void broadcast_bytes(Comm *comm, MPI_Comm group, int root, Buffer *buffer) {
    for (size_t done = 0; done < buffer->size; done += LARGEST_MESSAGE) {
        size_t step = min_size(buffer->size - done, LARGEST_MESSAGE);
        MPI_Bcast(buffer->data + done, (int)step, MPI_BYTE, root, group);
        count_message(comm, comm->rank == root ? step : 0, comm->rank == root ? 0 : step);
    }
}

static bool size_inbox(Comm *comm, size_t size, Buffer *inbox) {
    inbox->size = 0;
    TRY(buffer_reserve(comm->env, inbox, size));
    inbox->size = size;
    return true;
}

bool comm_broadcast(Comm *comm, int root, Buffer *buffer) {
    assert(root >= 0 && root < comm->size);
    uint64_t size = comm->rank == root ? buffer->size : 0;
    TRY(comm_reduce(comm, REDUCE_SUM, &size, 1));
    if (is_alone(comm)) return true;
    if (comm->rank != root) TRY(size_inbox(comm, size, buffer));
    if (size) TRY(comm_agree(comm));
    broadcast_bytes(comm, comm->world, root, buffer);
    return true;
}

bool comm_is_in(const Comm *comm, Audience audience) {
    return audience == TO_ALL || (audience == TO_ROOT ? comm->rank : comm->node_rank) == 0;
}

/* `to` is used only on the root, and `from` only on the sender. */
static void move_bytes(Comm *comm, int sender, int root, const char *from, size_t size, char *to) {
    for (size_t done = 0; done < size; done += LARGEST_MESSAGE) {
        size_t step = min_size(size - done, LARGEST_MESSAGE);
        if (sender == root) {
            memcpy(to + done, from + done, step);
        } else if (comm->rank == sender) {
            MPI_Send(from + done, (int)step, MPI_BYTE, root, PASS_TAG, comm->world);
            count_message(comm, step, 0);
        } else {
            MPI_Recv(to + done, (int)step, MPI_BYTE, sender, PASS_TAG, comm->world, MPI_STATUS_IGNORE);
            comm->traffic.bytes_received += step;
        }
    }
}

static void gather_bytes(Comm *comm, int root, const void *bytes, uint64_t size, Buffer *inbox) {
    uint64_t *sizes = comm->state->sizes;
    MPI_Gather(&size, 1, MPI_UINT64_T, sizes, 1, MPI_UINT64_T, root, comm->world);
    count_message(comm, sizeof size, comm->rank == root ? (size_t)comm->size * sizeof size : 0);
    if (comm->rank != root) move_bytes(comm, comm->rank, root, bytes, size, nullptr);
    for (size_t at = 0, sender = 0; comm->rank == root && at < inbox->size; at += sizes[sender++])
        move_bytes(comm, (int)sender, root, bytes, sizes[sender], inbox->data + at);
}

bool comm_pass(Comm *comm, const void *bytes, size_t size, Audience audience, Buffer *inbox) {
    enum { BYTES, SENDERS, THEIR_RANKS };
    uint64_t sums[] = {
        [BYTES] = size, [SENDERS] = size != 0, [THEIR_RANKS] = size ? (uint64_t)comm->rank : 0};
    bool receives = comm_is_in(comm, audience);
    TRY(comm_reduce(comm, REDUCE_SUM, sums, COUNT_OF(sums)));
    if (receives) TRY(size_inbox(comm, sums[BYTES], inbox));
    if (!sums[SENDERS]) return true;
    TRY(comm_agree(comm));
    if (is_alone(comm)) {
        memcpy(inbox->data, bytes, size);
        return true;
    }
    /* A root that also sends saves one message, and senders are mostly neighbours. */
    int root = audience == TO_ALL ? (int)(sums[THEIR_RANKS] / sums[SENDERS]) : 0;
    gather_bytes(comm, root, bytes, size, inbox);
    if (audience == TO_ALL) broadcast_bytes(comm, comm->world, root, inbox);
    if (audience == TO_NODE_LEADERS && receives && comm->nodes > 1)
        broadcast_bytes(comm, comm->state->leaders, 0, inbox);
    return true;
}
