/* A vote costs each rank bytes in proportion to the ranks, so small pages of many ranks travel together. */
#include "io/relay.h"

#define NO_PAGE UINT64_MAX

enum { VOTE_TAG, VOTE_SIZE, VOTE_CONTINUES };
enum { PAGES_PER_TURN = 4 };

static Vote offer_page(const Spool *spool, size_t index) {
    size_t count = spool_page_count(spool);
    if (index == count) return (Vote){.value = {NO_PAGE}};
    uint64_t tag = spool_page_tag(spool, index);
    bool continues = index + 1 < count && spool_page_tag(spool, index + 1) == tag;
    return (Vote){.value = {tag, spool_page_size(spool, index), continues}};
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

bool relay_pages(Comm *comm, Spool *spool, Audience audience, PageFn *deliver, void *context) {
    Buffer inbox = {0};
    for (size_t next = 0;;) {
        TRY(comm_vote(comm, offer_page(spool, next)));
        uint64_t tag = lowest_tag(comm);
        if (tag == NO_PAGE) break;
        Page page = {0};
        if (is_my_turn(comm, tag, PAGES_PER_TURN * spool->store->page_size))
            TRY(spool_peek(spool, next++, &page));
        TRY(comm_pass(comm, page.data, page.size, audience, &inbox));
        if (comm_is_in(comm, audience)) TRY(deliver(context, (Page){inbox.data, inbox.size, tag}));
    }
    buffer_free(comm->env, &inbox);
    return true;
}
