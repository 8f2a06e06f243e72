#include "exchange/shuffle.h"

/* A round is small enough for the cache, until there are so many ranks that messages would be too small. */
#define LEAST_ROUND (512 * KIB)
#define BYTES_PER_PEER (32 * KIB)

typedef struct {
    Cluster *cluster;
    Shuffle how;
    Buffer *outboxes;
    size_t ranks, round_bytes, queued;
    size_t next_page;
    Page rest; /* of the page being routed */
    bool exhausted;
} Sender;

static inline bool enqueue(Sender *sender, size_t rank, const char *record) {
    assert(rank < sender->ranks);
    Buffer *outbox = &sender->outboxes[rank];
    size_t size = record_size(record);
    TRY(buffer_reserve(&sender->cluster->env, outbox, size));
    record_copy(outbox->data + outbox->size, record);
    outbox->size += size;
    sender->queued += size;
    return true;
}

static bool route_some(Sender *sender) {
    const Shuffle how = sender->how;
    const char *at = sender->rest.data, *end = at + sender->rest.size;
    while (at < end && sender->queued < sender->round_bytes) {
        const char *record = at + RECORD_HEADER;
        __builtin_prefetch(at + READ_AHEAD);
        TRY(enqueue(sender, how.route ? how.route(how.route_context, record) : 0, record));
        at += record_size(record);
    }
    sender->rest = (Page){.data = at, .size = (size_t)(end - at)};
    return true;
}

/* Sorted input fills one outbox after another, as does a huge record, and they must not stay that large. */
static void take_stock(Sender *sender) {
    size_t fair = 4 * sender->round_bytes / sender->ranks;
    sender->queued = 0;
    for (Buffer *outbox = sender->outboxes; outbox < sender->outboxes + sender->ranks; outbox++) {
        if (!outbox->size && outbox->capacity > fair) buffer_free(&sender->cluster->env, outbox);
        sender->queued += outbox->size;
    }
}

static bool fill_outboxes(Sender *sender) {
    while (!sender->exhausted && sender->queued < sender->round_bytes) {
        if (!sender->rest.size)
            TRY(sender->how.retention == SPOOL_KEEP
                    ? spool_peek(sender->how.rows, sender->next_page++, &sender->rest)
                    : spool_take(sender->how.rows, &sender->rest));
        sender->exhausted = !sender->rest.size;
        if (!sender->exhausted) TRY(route_some(sender));
    }
    if (!sender->rest.size) spool_release_page(sender->how.rows);
    return true;
}

static bool play_rounds(Sender *sender, Mailboxes *boxes) {
    Cluster *cluster = sender->cluster;
    Buffer *inbox = &boxes->inbox;
    TRY(spool_close_page(sender->how.rows));
    if (!boxes->outboxes) TRY(boxes->outboxes = env_alloc(&cluster->env, sender->ranks * sizeof(Buffer)));
    sender->outboxes = boxes->outboxes;
    for (bool done = false; !done;) {
        TRY(fill_outboxes(sender));
        TRY(comm_exchange(&cluster->comm, sender->outboxes, !sender->exhausted, 2 * sender->round_bytes,
                          inbox, &done));
        take_stock(sender);
        if (inbox->size)
            TRY(sender->how.deliver(sender->how.deliver_context, (Page){inbox->data, inbox->size, 0}));
        if (inbox->size > 4 * sender->round_bytes) buffer_free(&cluster->env, inbox);
    }
    if (sender->how.retention == SPOOL_CONSUME) spool_clear(sender->how.rows);
    return true;
}

void mailboxes_free(Cluster *cluster, Mailboxes *boxes) {
    buffer_free(&cluster->env, &boxes->inbox);
    for (int rank = 0; boxes->outboxes && rank < cluster->comm.size; rank++)
        buffer_free(&cluster->env, &boxes->outboxes[rank]);
    env_free(&cluster->env, boxes->outboxes);
    boxes->outboxes = nullptr;
}

bool shuffle_through(Cluster *cluster, Mailboxes *boxes, Shuffle how) {
    Sender sender = {.cluster = cluster, .how = how, .ranks = (size_t)cluster->comm.size};
    sender.round_bytes =
        min_size(max_size(LEAST_ROUND, BYTES_PER_PEER * sender.ranks), env_share(&cluster->env) / 12 + 1);
    Phase before = cluster_enter(cluster, PHASE_SHUFFLE);
    TRY(sender.ranks > 1 ? play_rounds(&sender, boxes)
                         : spool_visit(how.rows, how.retention, how.deliver, how.deliver_context));
    cluster_enter(cluster, before);
    return true;
}

bool shuffle(Cluster *cluster, Shuffle how) {
    Mailboxes boxes = {};
    TRY(shuffle_through(cluster, &boxes, how));
    mailboxes_free(cluster, &boxes);
    return true;
}
