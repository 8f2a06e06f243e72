/* The all-to-all: a spool's records go to the ranks that a function names, in bounded rounds. */
#pragma once

#include "exchange/cluster.h"
#include "spill/record.h"

/* Returns the record's rank. */
typedef size_t RouteFn(void *context, const char *record);

typedef struct {
    Spool *rows;
    Retention retention;

    RouteFn *route; /* NULL sends all to rank 0 */
    void *route_context;
    PageFn *deliver; /* gets what arrives, in no particular order */
    void *deliver_context;
} Shuffle;

bool shuffle(Cluster *cluster, Shuffle how);

/* Valid when zeroed. For many small shuffles, each of which would else pay for fresh memory. */
typedef struct {
    Buffer inbox, *outboxes;
} Mailboxes;

bool shuffle_through(Cluster *cluster, Mailboxes *boxes, Shuffle how);
/* Local. */
void mailboxes_free(Cluster *cluster, Mailboxes *boxes);
