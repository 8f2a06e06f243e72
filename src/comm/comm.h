/* All communication, and how ranks fail together.
 *
 * Every collective function here begins with a vote: one small all-gather, always of the same shape. A rank
 * that fails simply returns up its stack to comm_conclude(), which casts a failed vote. That vote meets
 * whichever vote the others reach next, their call returns false, and they unwind in turn. So code anywhere
 * may return early on an error, provided that it communicates through this file only.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

enum { VOTE_VALUES = 5 };

typedef struct {
    uint64_t value[VOTE_VALUES];
    uint64_t failed;
} Vote;

typedef struct {
    Env *env;
    MPI_Comm world; /* a duplicate of the caller's */
    MPI_Comm node;
    int rank, size;
    int node_rank, node_size, nodes;
    int cores;                                          /* the total that the ranks may run on */
    double seconds_waited;                              /* for votes */
    Vote *votes;                                        /* by rank: the last vote that was settled */
    uint64_t bytes_sent, bytes_received, messages_sent; /* in shuffles */
    bool is_failing;                                    /* some rank has called comm_warn_of_failure() */
    bool skippable; /* set by the caller: if also `is_failing`, env_proceed() fails without an error */
    struct CommState *state;
} Comm;

/* All functions are collective unless marked local. */

/* If it fails, it does on all ranks. Call comm_conclude() and comm_close() either way. */
bool comm_open(Comm *comm, Env *env, MPI_Comm world);
/* Ends a run, failed or not: leaves the error of the lowest rank that has one in every Env. */
void comm_conclude(Comm *comm, bool succeeded);
void comm_close(Comm *comm);

/* A vote in two halves, with work in between. Nothing else may communicate until it is settled. */
void comm_post(Comm *comm, Vote vote);
void comm_advance(Comm *comm); /* local: lets a posted vote move on */
/* Local, for a rank that knows that the job will fail, but not yet with which message: if the posted vote is
 * slow, tells the others to do no more than it takes to find that out. */
void comm_warn_of_failure(Comm *comm);
bool comm_settle(Comm *comm);

bool comm_vote(Comm *comm, Vote vote);
bool comm_agree(Comm *comm);

typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX, REDUCE_OR } Reduction;
bool comm_reduce(Comm *comm, Reduction reduction, uint64_t *values, size_t count);

/* `all` has room for `size` bytes from each rank. */
bool comm_all_gather(Comm *comm, const void *mine, size_t size, void *all);

/* Replaces the other ranks' buffers with the root's. */
bool comm_broadcast(Comm *comm, int root, Buffer *buffer);

typedef enum { TO_ROOT, TO_NODE_LEADERS, TO_ALL } Audience;
bool comm_is_in(const Comm *comm, Audience audience); /* local */
/* Passes all ranks' bytes, joined in the order of the ranks, to an audience, whose `inbox` they replace. */
bool comm_pass(Comm *comm, const void *bytes, size_t size, Audience audience, Buffer *inbox);

/* One round of the all-to-all. Each rank accepts whole outboxes up to about `limit` bytes, and finds them
 * one after another in `inbox`. An outbox holds less than 2 GiB. Those that were accepted are emptied; the
 * others wait for a later round. `more` says whether this rank will fill its outboxes again, and `done` that
 * no rank has anything left. */
bool comm_exchange(Comm *comm, Buffer *outboxes, bool more, size_t limit, Buffer *inbox, bool *done);

/* Zeroed memory that a node's ranks share until the Env closes; NULL on all ranks if a node has no room. */
bool comm_share(Comm *comm, size_t size, void **memory);
