/* The all-to-all for small outboxes, after Bruck and others. Parcels are forwarded in a few hops, many to a
 * message, so a rank sends 10 messages and not 127 among 128 ranks, and 18 among 4,096.
 *
 * A parcel is known by the distance from its sender to its receiver. For each digit of that distance it hops
 * as far as the digit says. All parcels of one distance move together, so a rank always holds one of each. */
#include <string.h>

#include "comm/state.h"

enum { RADIX = 4 };

typedef struct {
    uint32_t distance, size;
} Label;

typedef struct {
    Comm *comm;
    size_t ranks;
    char *slots; /* by distance */
    size_t slot_size;
    uint64_t *sizes; /* by distance */
    char *outgoing, *incoming;
    size_t message_size; /* at most */
} Forwarder;

static void hold(Forwarder *forwarder, size_t distance, const char *bytes, size_t size) {
    forwarder->sizes[distance] = size;
    if (size) memcpy(forwarder->slots + distance * forwarder->slot_size, bytes, size);
}

/* Moves the parcels that have this digit in the place of that weight. */
static void hop(Forwarder *forwarder, size_t weight, size_t digit) {
    char *at = forwarder->outgoing;
    Label label;
    for (size_t distance = 0; distance < forwarder->ranks; distance++) {
        if (!forwarder->sizes[distance] || distance / weight % RADIX != digit) continue;
        label = (Label){(uint32_t)distance, (uint32_t)forwarder->sizes[distance]};
        at = mempcpy(at, &label, sizeof label);
        at = mempcpy(at, forwarder->slots + distance * forwarder->slot_size, label.size);
        forwarder->sizes[distance] = 0;
    }
    size_t size =
        comm_shift(forwarder->comm, (int)(digit * weight), forwarder->outgoing,
                   (size_t)(at - forwarder->outgoing), forwarder->incoming, forwarder->message_size);
    for (at = forwarder->incoming; at < forwarder->incoming + size; at += sizeof label + label.size) {
        memcpy(&label, at, sizeof label);
        hold(forwarder, label.distance, at + sizeof label, label.size);
    }
}

/* The inbox lends its memory. No hop moves more than half of the parcels. */
static bool open_forwarder(Forwarder *forwarder, Comm *comm, size_t largest, Buffer *inbox) {
    size_t ranks = (size_t)comm->size, message_size = ranks / 2 * (sizeof(Label) + largest);
    TRY(buffer_reserve(comm->env, inbox, ranks * largest + 2 * message_size));
    char *outgoing = inbox->data + ranks * largest;
    *forwarder = (Forwarder){.comm = comm,
                             .ranks = ranks,
                             .slots = inbox->data,
                             .slot_size = largest,
                             .sizes = comm->state->sizes,
                             .outgoing = outgoing,
                             .incoming = outgoing + message_size,
                             .message_size = message_size};
    return true;
}

bool comm_forward(Comm *comm, Buffer *outboxes, size_t largest, Buffer *inbox) {
    Forwarder forwarder;
    size_t ranks = (size_t)comm->size;
    TRY(open_forwarder(&forwarder, comm, largest, inbox) && comm_agree(comm));
    for (size_t distance = 0; distance < ranks; distance++) {
        Buffer *outbox = &outboxes[((size_t)comm->rank + distance) % ranks];
        hold(&forwarder, distance, outbox->data, outbox->size);
        comm->bytes_shuffled += outbox->size;
        outbox->size = 0;
    }
    for (size_t weight = 1; weight < ranks; weight *= RADIX)
        for (size_t digit = 1; digit < RADIX && digit * weight < ranks; digit++)
            hop(&forwarder, weight, digit);
    for (size_t distance = 0; distance < ranks; inbox->size += forwarder.sizes[distance++])
        memmove(inbox->data + inbox->size, forwarder.slots + distance * largest, forwarder.sizes[distance]);
    return true;
}
