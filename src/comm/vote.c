/* Votes, and the reports of a scan's wave that may follow one. A vote has the same size on any number of
 * ranks, and MPI combines it along a tree. */
#include <assert.h>
#include <string.h>

#include "comm/state.h"

static uint64_t combine_values(Reduction reduction, uint64_t a, uint64_t b) {
    switch (reduction) {
    case REDUCE_SUM: return a + b;
    case REDUCE_MIN: return a < b ? a : b;
    case REDUCE_MAX: return a > b ? a : b;
    default: return a | b;
    }
}

/* An MPI_User_function. */
static void combine_votes(void *from, void *into, int *count, MPI_Datatype *) {
    const Vote *other = from;
    for (Vote *vote = into; vote < (Vote *)into + *count; vote++, other++) {
        vote->failed |= other->failed;
        vote->has_reports |= other->has_reports;
        assert(vote->failed || vote->reduction == other->reduction);
        for (size_t i = 0; i < VOTE_VALUES; i++)
            vote->value[i] = combine_values(vote->reduction, vote->value[i], other->value[i]);
    }
}

void votes_open(CommState *state) {
    state->vote_request = state->reports_request = MPI_REQUEST_NULL;
    MPI_Type_contiguous(sizeof(Vote) / sizeof(uint64_t), MPI_UINT64_T, &state->vote_type);
    MPI_Type_commit(&state->vote_type);
    MPI_Op_create(combine_votes, true, &state->vote_operation);
}

void votes_close(CommState *state) {
    MPI_Op_free(&state->vote_operation);
    MPI_Type_free(&state->vote_type);
}

static void post_vote(Comm *comm, Vote vote) {
    CommState *state = comm->state;
    assert(!state->is_voting);
    vote.failed = vote.failed || env_failed(comm->env) || !env_proceed(comm->env);
    state->vote = vote;
    state->is_voting = true;
    comm->traffic.votes++;
    if (is_alone(comm)) return;
    MPI_Iallreduce(MPI_IN_PLACE, &state->vote, 1, state->vote_type, state->vote_operation, comm->world,
                   &state->vote_request);
    count_message(comm, sizeof vote, sizeof vote);
}

/* It is a reduction over zeros, since in Open MPI's MPI_Iallgather() each rank sends to every other. */
static void post_report(Comm *comm, WaveReport report) {
    CommState *state = comm->state;
    size_t size = (size_t)comm->size * sizeof report;
    memset(state->incoming, 0, size);
    state->incoming[comm->rank] = report;
    if (is_alone(comm)) return;
    MPI_Iallreduce(MPI_IN_PLACE, state->incoming, comm->size * WAVE_REPORT_VALUES, MPI_UINT64_T, MPI_BOR,
                   comm->world, &state->reports_request);
    count_message(comm, size, size);
}

void comm_post(Comm *comm, WaveReport report) {
    if (comm->state->failure_known) return;
    post_vote(comm, (Vote){.has_reports = true});
    post_report(comm, report);
}

/* A rank that has failed may learn only from the vote that the others wait for its report. */
static void settle_reports(Comm *comm) {
    CommState *state = comm->state;
    if (!is_alone(comm)) {
        if (state->reports_request == MPI_REQUEST_NULL) post_report(comm, (WaveReport){});
        MPI_Wait(&state->reports_request, MPI_STATUS_IGNORE);
    }
    WaveReport *settled = state->incoming;
    state->incoming = comm->reports;
    comm->reports = settled;
}

bool comm_settle(Comm *comm) {
    CommState *state = comm->state;
    if (!state->is_voting) return !state->failure_known;
    double began = clock_seconds();
    if (!is_alone(comm)) comm_await_vote(comm);
    state->is_voting = false;
    if (state->vote.has_reports) settle_reports(comm);
    comm->seconds_waited += clock_seconds() - began;
    state->failure_known = state->vote.failed;
    return !state->failure_known;
}

bool comm_vote(Comm *comm, Vote *vote) {
    if (!comm->state->failure_known) post_vote(comm, *vote);
    TRY(comm_settle(comm));
    *vote = comm->state->vote;
    return true;
}

bool comm_agree(Comm *comm) {
    return comm_vote(comm, &(Vote){});
}
