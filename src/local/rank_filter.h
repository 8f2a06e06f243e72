/* Turns away rows that surely are not among the first N of their group, by the first sort key alone.
 *
 * It compares approximations with thresholds, as top.h does. A row is dropped only once N others are strictly
 * better, so every row that ties with the Nth passes.
 */
#pragma once

#include "expr/frame.h"
#include "local/thresholds.h"

typedef struct RankFilter RankFilter;

/* Whether a filter can serve. */
bool rank_filter_suits(const Env *env, const SortKeys *order, uint64_t count);
RankFilter *rank_filter_new(Env *env, const Exprs *groups, SortKey key, uint64_t count);
/* The rows that pass, perhaps none. NULL on failure. */
Frame *rank_filter_apply(RankFilter *filter, Frame *frame);
/* Gives its memory back. */
void rank_filter_forget(RankFilter *filter);
