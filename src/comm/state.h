/* Private to comm/. */
#pragma once

#include "comm/comm.h"

/* No MPI call moves more than this, so that no count nears 2^31. */
#define LARGEST_MESSAGE (256 * MIB)

enum { PASS_TAG, EXCHANGE_TAG, ALARM_TAG, WARNING_TAG };

typedef struct CommState {
    MPI_Comm leaders; /* the first rank of each node; MPI_COMM_NULL on the others */
    MPI_Request request;
    Vote posted;
    Vote *incoming;
    bool sent_alarm;    /* this rank has sent ALARM_TAG or WARNING_TAG to all */
    bool failure_known; /* all ranks know of a failure, so there are no more votes */

    uint64_t *offered, *offers; /* for comm_exchange(), by rank */
    uint8_t *accepted, *answers;
    uint64_t round;
    MPI_Request *alarms; /* by rank */
    double next_poll;    /* the time at which to probe for an alarm again */
} CommState;

/* An Env.abandoned function. */
bool comm_poll_alarm(void *context);

/* Waits for the posted vote. A rank that has failed or is cancelled sends an alarm if the vote is late. */
void comm_await_vote(Comm *comm);
