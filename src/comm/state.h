/* Private to comm/. */
#pragma once

#include "comm/comm.h"

/* No MPI call moves more than this, so that no count nears 2^31. */
#define LARGEST_MESSAGE (256 * MIB)

enum { PASS_TAG, EXCHANGE_TAG, ALARM_TAG, HURRY_TAG };

typedef struct CommState {
    MPI_Comm leaders; /* the first rank of each node; MPI_COMM_NULL on the others */
    MPI_Request request;
    Vote posted;
    Vote *incoming;
    bool sounded;       /* this rank's alarm, of either kind */
    bool failure_known; /* to all ranks, so there are no more votes */

    uint64_t *offered, *offers; /* for comm_exchange(), by rank */
    uint8_t *accepted, *answers;
    uint64_t round;
    MPI_Request *alarms; /* by rank */
    double next_look;    /* for an alarm */
} CommState;

/* An Env.abandoned function. */
bool comm_hears_alarm(void *comm);

/* Waits for the posted vote. A rank that has failed, or is told to stop meanwhile, does not wait quietly. */
void comm_await_vote(Comm *comm);
