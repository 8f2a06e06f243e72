#include "io/relay.h"

#define NO_PAGE UINT64_MAX

/* The rank whose page is next, or -1. */
static int next_sender(const Comm *comm) {
    int sender = -1;
    uint64_t lowest = NO_PAGE;
    for (int rank = 0; rank < comm->size; rank++) {
        if (comm->votes[rank].value[0] >= lowest) continue;
        lowest = comm->votes[rank].value[0];
        sender = rank;
    }
    return sender;
}

bool relay_pages(Comm *comm, Spool *spool, Audience audience, PageFn *deliver, void *context) {
    Buffer inbox = {0};
    for (size_t next = 0;;) {
        uint64_t tag = next < spool_page_count(spool) ? spool_page_tag(spool, next) : NO_PAGE;
        TRY(comm_vote(comm, (Vote){.value = {tag}}));
        int sender = next_sender(comm);
        if (sender < 0) break;
        tag = comm->votes[sender].value[0];
        Page page = {0};
        if (sender == comm->rank) TRY(spool_peek(spool, next++, &page));
        TRY(comm_pass(comm, sender, page.data, page.size, audience, &inbox));
        if (comm_is_in(comm, audience)) TRY(deliver(context, (Page){inbox.data, inbox.size, tag}));
    }
    buffer_free(comm->env, &inbox);
    return true;
}
