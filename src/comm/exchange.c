/* The all-to-all. Senders offer, receivers accept what they have room for, and only then do bytes move, so
 * no rank is flooded however the keys fall. */
#include <assert.h>
#include <limits.h>
#include <string.h>

#include "comm/state.h"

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
    inbox->size = 0;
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
            comm->bytes_sent += outboxes[to].size;
            comm->messages_sent++;
            outboxes[to].size = 0;
        }
    }
    MPI_Waitall(count, requests, statuses);
}

bool comm_exchange(Comm *comm, Buffer *outboxes, bool more, size_t limit, Buffer *inbox, bool *done) {
    CommState *state = comm->state;
    for (int peer = 0; peer < comm->size; peer++) {
        assert(outboxes[peer].size <= INT_MAX);
        state->offered[peer] = outboxes[peer].size;
        more |= outboxes[peer].size != 0;
    }
    TRY(comm_vote(comm, (Vote){.value = {more}}));
    *done = true;
    for (int peer = 0; peer < comm->size; peer++)
        *done &= !comm->votes[peer].value[0];
    inbox->size = 0;
    if (*done) return true;

    MPI_Alltoall(state->offered, 1, MPI_UINT64_T, state->offers, 1, MPI_UINT64_T, comm->world);
    accept_offers(comm, limit, inbox);
    MPI_Alltoall(state->accepted, 1, MPI_UINT8_T, state->answers, 1, MPI_UINT8_T, comm->world);
    for (int step = 0; step < comm->size; step += PEERS_IN_FLIGHT)
        move_steps(comm, step, (int)min_size((size_t)step + PEERS_IN_FLIGHT, (size_t)comm->size), outboxes,
                   inbox);
    comm->bytes_received += inbox->size;
    return !env_failed(comm->env);
}
