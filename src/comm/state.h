/* Private to comm/. */
#pragma once

#include "comm/comm.h"

/* No MPI call moves more than this, so that no count nears 2^31. */
#define LARGEST_MESSAGE (256 * MIB)

enum { PASS_TAG, EXCHANGE_TAG, SHIFT_TAG, ALARM_TAG, WARNING_TAG };
enum { VOTE_VALUES = 7 };

/* A small reduction needs nothing but its vote. */
typedef struct {
    uint64_t value[VOTE_VALUES];
    Reduction reduction;
    bool failed;
    bool has_reports; /* they follow in a collective operation of their own */
} Vote;

typedef struct CommState {
    MPI_Comm leaders; /* the first rank of each node; MPI_COMM_NULL on the others */
    MPI_Datatype vote_type;
    MPI_Op vote_operation;
    MPI_Request vote_request, reports_request;
    bool is_voting;       /* a vote has been posted, and not settled */
    Vote vote;            /* this rank's when it is posted, and that of all when it is settled */
    WaveReport *incoming; /* by rank */
    bool sent_alarm;      /* this rank has sent ALARM_TAG or WARNING_TAG to all */
    bool failure_known;   /* all ranks know of a failure, so there are no more votes */

    uint64_t *sizes;            /* by rank, for the use of any one function */
    uint64_t *offered, *offers; /* for comm_exchange(), by rank */
    uint8_t *accepted, *answers;
    uint64_t round;
    MPI_Request *alarms; /* by rank */
    double next_poll;    /* the time at which to probe for an alarm again */
} CommState;

/* A lone rank calls no MPI, which need not even have started. */
static inline bool is_alone(const Comm *comm) {
    return comm->size == 1;
}

static inline void count_message(Comm *comm, size_t sent, size_t received) {
    comm->traffic.bytes_sent += sent;
    comm->traffic.bytes_received += received;
    comm->traffic.messages++;
}

/* Local. */
void votes_open(CommState *state);
void votes_close(CommState *state);
/* Leaves the result in `vote`. */
bool comm_vote(Comm *comm, Vote *vote);

/* Sends to the rank `distance` ahead, and receives from the rank as far behind, around the ring. It casts no
 * vote. Returns the size that came. */
size_t comm_shift(Comm *comm, int distance, const void *bytes, size_t size, void *inbox, size_t capacity);

/* Delivers and empties all outboxes, of which no rank has one of over `largest` bytes. */
bool comm_forward(Comm *comm, Buffer *outboxes, size_t largest, Buffer *inbox);

/* An Env.abandoned function: moves the posted reports on, and looks for alarms. */
bool comm_poll(void *context);

/* Waits for the posted vote. A rank that has failed or is cancelled sends an alarm if the vote is late. */
void comm_await_vote(Comm *comm);
