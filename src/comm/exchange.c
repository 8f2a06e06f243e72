/* The all-to-all. Senders offer, receivers accept what they have room for, and only then do bytes move, so
 * no rank is flooded however the keys fall. Small outboxes can flood nobody, and go another way (forward.c).
 */
#include <assert.h>
#include <limits.h>
#include <string.h>

#include "comm/state.h"

/* Up to this size, a message costs more than carrying its bytes a few times. */
#define LARGEST_FORWARDED (2 * KIB)

enum { PEERS_IN_FLIGHT = 32 };

/* Takes offers in turn from a start that moves each round, so that no sender starves. If there is no memory
 * it takes none: the other ranks still expect its answers. */
static void accept_offers(Comm *comm, size_t limit, Buffer *inbox) {
    CommState *state = comm->state;
    size_t ranks = (size_t)comm->size, total = 0, first = (size_t)comm->rank + state->round++;
    for (size_t i = 0; i < ranks; i++) {
        size_t peer = (first + i) % ranks;
        state->accepted[peer] = state->offers[peer] && (!total || total + state->offers[peer] <= limit);
        if (state->accepted[peer]) total += state->offers[peer];
    }
    if (!buffer_reserve(comm->env, inbox, total)) memset(state->accepted, 0, ranks);
}

/* In step s each rank sends to the rank s ahead and receives from the rank s behind. */
static void move_steps(Comm *comm, int first, int last, Buffer *outboxes, Buffer *inbox) {
    CommState *state = comm->state;
    MPI_Request requests[2 * PEERS_IN_FLIGHT];
    MPI_Status statuses[2 * PEERS_IN_FLIGHT];
    int count = 0;
    for (int step = first; step < last; step++) {
        int from = (comm->rank + comm->size - step) % comm->size, to = (comm->rank + step) % comm->size;
        if (state->accepted[from]) {
            assert(state->offers[from] <= inbox->capacity - inbox->size);
            MPI_Irecv(inbox->data + inbox->size, (int)state->offers[from], MPI_BYTE, from, EXCHANGE_TAG,
                      comm->world, &requests[count++]);
            inbox->size += state->offers[from];
        }
        if (state->answers[to]) {
            assert(outboxes[to].size == state->offered[to]);
            MPI_Isend(outboxes[to].data, (int)outboxes[to].size, MPI_BYTE, to, EXCHANGE_TAG, comm->world,
                      &requests[count++]);
            count_message(comm, outboxes[to].size, 0);
            comm->bytes_shuffled += outboxes[to].size;
            outboxes[to].size = 0;
        }
    }
    MPI_Waitall(count, requests, statuses);
}

static bool send_directly(Comm *comm, Buffer *outboxes, size_t limit, Buffer *inbox) {
    CommState *state = comm->state;
    size_t ranks = (size_t)comm->size;
    for (size_t peer = 0; peer < ranks; peer++)
        state->offered[peer] = outboxes[peer].size;
    MPI_Alltoall(state->offered, 1, MPI_UINT64_T, state->offers, 1, MPI_UINT64_T, comm->world);
    count_message(comm, ranks * sizeof(uint64_t), ranks * sizeof(uint64_t));
    accept_offers(comm, limit, inbox);
    MPI_Alltoall(state->accepted, 1, MPI_UINT8_T, state->answers, 1, MPI_UINT8_T, comm->world);
    count_message(comm, ranks, ranks);
    for (size_t step = 0; step < ranks; step += PEERS_IN_FLIGHT)
        move_steps(comm, (int)step, (int)min_size(step + PEERS_IN_FLIGHT, ranks), outboxes, inbox);
    comm->traffic.bytes_received += inbox->size;
    return !env_failed(comm->env);
}

bool comm_exchange(Comm *comm, Buffer *outboxes, bool more, size_t limit, Buffer *inbox, bool *done) {
    enum { HAS_MORE, LARGEST, IS_LARGE };
    size_t ranks = (size_t)comm->size, largest = 0;
    for (size_t peer = 0; peer < ranks; peer++)
        largest = max_size(largest, outboxes[peer].size);
    assert(largest <= INT_MAX);
    bool is_large = !is_alone(comm) && largest > min_size(LARGEST_FORWARDED, limit / 2 / ranks);
    uint64_t round[] = {[HAS_MORE] = more, [LARGEST] = largest, [IS_LARGE] = is_large};
    TRY(comm_reduce(comm, REDUCE_MAX, round, COUNT_OF(round)));
    *done = !round[HAS_MORE] && !round[IS_LARGE];
    inbox->size = 0;
    if (round[IS_LARGE]) return send_directly(comm, outboxes, limit, inbox);
    if (round[LARGEST]) TRY(comm_forward(comm, outboxes, round[LARGEST], inbox));
    return true;
}
