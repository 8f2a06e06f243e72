/* The one choice between broadcast and repartition. The planner asks it about a table's estimated size, and
 * the join asks again when the table has been read. */
#pragma once

#include "plan/node.h"

typedef struct {
    mpjoin_strategy asked;
    int ranks;
    int fewest_on_node, most_on_node; /* ranks */
    uint64_t room;                    /* the bytes that a rank has left for broadcast tables */
} JoinBudget;

typedef enum { PLACE_ON_EACH_RANK, PLACE_ON_EACH_NODE, PLACE_IN_PARTITIONS } Placement;

typedef struct {
    Placement placement;
    uint64_t cost;      /* to each rank's room */
    const char *reason; /* completes "the table ..."; NULL if the caller asked for it */
} Strategy;

/* `can_share` says whether a node's ranks can have the table in shared memory. */
Strategy choose_strategy(const JoinBudget *budget, const JoinPlan *join, uint64_t rows, uint64_t bytes,
                         bool can_share);
