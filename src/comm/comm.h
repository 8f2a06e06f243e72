/* All communication, and how ranks fail together.
 *
 * Every collective function here begins with a vote: one small all-reduce, always of the same shape. A rank
 * that fails simply returns up its stack to comm_conclude(), which casts a failed vote. That vote meets
 * whichever vote the others reach next, their call returns false, and they unwind in turn. So code anywhere
 * may return early on an error, provided that it communicates through this file only.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

enum { WAVE_REPORT_VALUES = 5 };

/* What a rank tells all others after its block of a scan. */
typedef struct {
    uint64_t value[WAVE_REPORT_VALUES];
} WaveReport;

/* All that one rank has passed through MPI. The library chooses the routes of a collective operation, so that
 * counts as one message, with the bytes that the rank puts in and takes out. */
typedef struct {
    uint64_t bytes_sent, bytes_received, messages, votes;
} Traffic;

typedef struct {
    Env *env;
    MPI_Comm world; /* a duplicate of the caller's; a lone rank has neither */
    MPI_Comm node;
    int rank, size;
    int node_rank, node_size, nodes;
    int leading_ranks;     /* all ranks below this number are on rank 0's node */
    int cores;             /* the total that the ranks may run on */
    double seconds_waited; /* for votes */
    WaveReport *reports;   /* by rank: the last ones that were settled */
    Traffic traffic;
    uint64_t bytes_shuffled; /* that this rank has given to comm_exchange() */
    bool is_failing;         /* some rank has called comm_warn_of_failure() */
    bool skippable; /* set by the caller: if also `is_failing`, env_proceed() fails without an error */
    struct CommState *state;
} Comm;

static inline Traffic traffic_since(const Comm *comm, Traffic before) {
    Traffic now = comm->traffic;
    return (Traffic){now.bytes_sent - before.bytes_sent, now.bytes_received - before.bytes_received,
                     now.messages - before.messages, now.votes - before.votes};
}

/* All functions below are collective unless marked local. */

/* If it fails, it does on all ranks. Call comm_conclude() and comm_close() either way. */
bool comm_open(Comm *comm, Env *env, MPI_Comm world);
/* Ends a run, failed or not: leaves the error of the lowest rank that has one in every Env. */
void comm_conclude(Comm *comm, bool succeeded);
void comm_close(Comm *comm);

/* Gathers the reports in two halves, with work in between, during which env_proceed() moves them on. Nothing
 * else may communicate until they are settled. */
void comm_post(Comm *comm, WaveReport report);
/* Local, for a rank that knows that the job will fail, but not yet with which message: if the posted vote is
 * slow, tells the others to do no more than it takes to find that out. */
void comm_warn_of_failure(Comm *comm);
bool comm_settle(Comm *comm);

/* A vote, and nothing else. */
bool comm_agree(Comm *comm);

typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX, REDUCE_OR } Reduction;
bool comm_reduce(Comm *comm, Reduction reduction, uint64_t *values, size_t count);

/* The sum of `value` over the lower ranks, and over all. */
bool comm_sum_before(Comm *comm, uint64_t value, uint64_t *before, uint64_t *total);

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
 * no rank has anything left for a later round. */
bool comm_exchange(Comm *comm, Buffer *outboxes, bool more, size_t limit, Buffer *inbox, bool *done);

typedef struct {
    char *data;
    size_t size;
} SharedMemory;

/* Zeroed memory that a node's ranks share. It has no `data` on any rank if a node has no room. The struct
 * must live until the Env closes. */
bool comm_share(Comm *comm, size_t size, SharedMemory *memory);
/* Local. Gives it up before the Env closes. */
void comm_unshare(SharedMemory *memory);
