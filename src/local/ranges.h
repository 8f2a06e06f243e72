/* Finds the rows of a join table that are within a join's bounds, without visiting the others.
 *
 * Each key's chain is sorted by the first bounded value, so that the rows which satisfy that bound are the
 * chain's end, and a binary search finds where they begin. For the second bound, each row points to the next
 * one in its chain with a better value: if a row fails, so do all those that its pointer skips. That serves
 * both `r between l.a and l.b` and `l between r.a and r.b`.
 */
#pragma once

#include "plan/node.h"
#include "simd/probe.h"

typedef struct {
    uint32_t first, end;
} SortedRun;

/* Ranks order the first bounded values, but unequal values may share one. Most comparisons need no more. */
typedef struct {
    int64_t rank;
    uint32_t id;
} RankedRow;

typedef struct {
    const JoinBound *bounds;
    size_t bound_count;
    const KeyIndex *index; /* in its entries the bounded values follow the keys */
    RankedRow *sorted;     /* key after key; none with a NULL among those values */
    SortedRun *runs;       /* by the id that the index has for a key */
    uint32_t *skips;       /* by id */
} Ranges;

size_t ranges_bytes(size_t rows);
void ranges_place(Ranges *ranges, const JoinPlan *plan, const KeyIndex *index, void *memory, size_t rows);
/* Links the index's chains anew. */
void ranges_build(Ranges *ranges, uint32_t *next);

/* Replaces each key's id with that of its first row to satisfy the first bound, or NO_ROW. */
void ranges_seek(const Ranges *ranges, const Cell *limits, size_t count, uint32_t *ids);
/* The first row of a chain, from `id` on, that satisfies the second bound; or NO_ROW. */
uint32_t ranges_skip(const Ranges *ranges, uint32_t id, Cell limit);
