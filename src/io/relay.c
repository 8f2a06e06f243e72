/* The cost of a vote grows with the number of ranks, so with more ranks each turn carries more pages. */
#include "io/relay.h"

#define NO_PAGE UINT64_MAX
#define TURN_BYTES_PER_RANK (4 * KIB)

enum { VOTE_TAG, VOTE_SIZE, VOTE_CONTINUES, VOTE_PAGES };

/* The pages of one tag from `first` on, as far as a turn holds them. */
static Vote offer_pages(const Spool *spool, size_t first, size_t limit) {
    size_t count = spool_page_count(spool), end = first + 1;
    if (first == count) return (Vote){.value = {NO_PAGE}};
    uint64_t tag = spool_page_tag(spool, first), size = spool_page_size(spool, first);
    while (end < count && spool_page_tag(spool, end) == tag && size + spool_page_size(spool, end) <= limit)
        size += spool_page_size(spool, end++);
    return (Vote){.value = {tag, size, end < count && spool_page_tag(spool, end) == tag, end - first}};
}

static uint64_t lowest_tag(const Comm *comm) {
    uint64_t lowest = NO_PAGE;
    for (int rank = 0; rank < comm->size; rank++)
        lowest = min_size(lowest, comm->votes[rank].value[VOTE_TAG]);
    return lowest;
}

/* Ranks send in their order, until the turn is full or one of them has a further page of the tag. */
static bool is_my_turn(const Comm *comm, uint64_t tag, size_t limit) {
    size_t before = 0;
    for (int rank = 0; rank < comm->rank; rank++) {
        const uint64_t *offer = comm->votes[rank].value;
        if (offer[VOTE_TAG] != tag) continue;
        if (offer[VOTE_CONTINUES]) return false;
        before += offer[VOTE_SIZE];
    }
    const uint64_t *mine = comm->votes[comm->rank].value;
    return mine[VOTE_TAG] == tag && (!before || before + mine[VOTE_SIZE] <= limit);
}

static bool join_pages(Spool *spool, size_t first, size_t count, Buffer *outbox, Page *joined) {
    if (count == 1) return spool_peek(spool, first, joined);
    outbox->size = 0;
    for (size_t index = first; index < first + count; index++)
        TRY(spool_peek(spool, index, joined) &&
            buffer_append(spool->store->env, outbox, joined->data, joined->size));
    *joined = (Page){outbox->data, outbox->size, 0};
    return true;
}

bool relay_pages(Comm *comm, Spool *spool, Audience audience, PageFn *deliver, void *context) {
    size_t limit = min_size(TURN_BYTES_PER_RANK * (size_t)comm->size, env_share(comm->env) / 12);
    Buffer inbox = {}, outbox = {};
    for (size_t next = 0, count;; next += count) {
        Vote offer = offer_pages(spool, next, limit);
        TRY(comm_vote(comm, offer));
        uint64_t tag = lowest_tag(comm);
        if (tag == NO_PAGE) break;
        Page page;
        count = is_my_turn(comm, tag, limit) ? offer.value[VOTE_PAGES] : 0;
        TRY(join_pages(spool, next, count, &outbox, &page) &&
            comm_pass(comm, page.data, page.size, audience, &inbox));
        if (comm_is_in(comm, audience)) TRY(deliver(context, (Page){inbox.data, inbox.size, tag}));
    }
    buffer_free(comm->env, &inbox);
    buffer_free(comm->env, &outbox);
    return true;
}
