/* The sums of many ranges of a few values, each as the difference of two running totals. That is exact for
 * floats too, since they are totalled as integers in one unit. */
#pragma once

#include "local/runs.h"
#include "plan/window.h"

enum { MOST_PREFIXES = MOST_IN_ONE_UNIT };

typedef struct {
    int64_t first; /* the position of the first value */
    bool only_counts, of_floats;
    int unit;                           /* or the scale of exact numbers */
    uint32_t counts[MOST_PREFIXES + 1]; /* of the values before each that are not NULL */
    Int128 sums[MOST_PREFIXES + 1];
} PrefixSums;

/* Takes the input of a sum or a count in these rows. False if the values are too unlike or too large. */
bool prefix_sums_take(PrefixSums *prefixes, const WindowCall *call, const Cell *values, RowRange rows);
/* The call's state for each range. What a range has before the first value is left out. */
bool prefix_sums_get(const PrefixSums *prefixes, Env *env, Arena *arena, const RowRange *ranges, size_t count,
                     Cell *states);
