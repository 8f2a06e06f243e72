/* Pages pass in turns. With more ranks, each has fewer of them, so a turn takes those of more ranks. */
#include "io/relay.h"

#define NO_PAGE UINT64_MAX
#define LEAST_TURN (256 * KIB)
#define TURN_BYTES_PER_RANK (4 * KIB)

/* The pages of the tag from `first` on, as far as a turn holds them. */
typedef struct {
    size_t pages, bytes;
    bool continues; /* more have the tag */
} Offer;

static uint64_t tag_at(const Spool *spool, size_t index) {
    return index < spool_page_count(spool) ? spool_page_tag(spool, index) : NO_PAGE;
}

static Offer offer_pages(const Spool *spool, size_t first, uint64_t tag, size_t limit) {
    Offer offer = {};
    for (; tag_at(spool, first + offer.pages) == tag; offer.pages++) {
        size_t size = spool_page_size(spool, first + offer.pages);
        offer.continues = offer.pages && offer.bytes + size > limit;
        if (offer.continues) break;
        offer.bytes += size;
    }
    return offer;
}

/* Ranks send in their order, until the turn is full or one of them has a further page of the tag. */
static bool await_turn(Comm *comm, Offer offer, size_t limit, size_t *pages) {
    uint64_t before, all;
    TRY(comm_sum_before(comm, offer.bytes + (offer.continues ? limit : 0), &before, &all));
    *pages = !before || before + offer.bytes <= limit ? offer.pages : 0;
    return true;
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
    size_t limit =
        min_size(max_size(LEAST_TURN, TURN_BYTES_PER_RANK * (size_t)comm->size), env_share(comm->env) / 12);
    Buffer inbox = {}, outbox = {};
    for (size_t next = 0, count;; next += count) {
        uint64_t tag = tag_at(spool, next);
        TRY(comm_reduce(comm, REDUCE_MIN, &tag, 1));
        if (tag == NO_PAGE) break;
        Page page;
        TRY(await_turn(comm, offer_pages(spool, next, tag, limit), limit, &count));
        TRY(join_pages(spool, next, count, &outbox, &page) &&
            comm_pass(comm, page.data, page.size, audience, &inbox));
        if (comm_is_in(comm, audience)) TRY(deliver(context, (Page){inbox.data, inbox.size, tag}));
    }
    buffer_free(comm->env, &inbox);
    buffer_free(comm->env, &outbox);
    return true;
}
