#include "local/rank_filter.h"

#include <float.h>

struct RankFilter {
    SortKey key;
    Thresholds thresholds;
    Column **group_keys;
    double values[BATCH_ROWS + BATCH_PADDING]; /* the best are the highest */
    uint32_t ids[BATCH_ROWS], picks[BATCH_ROWS];
    Selection selection;
};

/* The empty field is the least of its kind, but thresholds take it for NULL. */
bool rank_filter_suits(const Env *env, const SortKeys *order, uint64_t count) {
    return count && count <= env_share(env) / 8 / sizeof(double) && order->count &&
           order->items[0].value->type != TYPE_FIELD;
}

RankFilter *rank_filter_new(Env *env, const Exprs *groups, SortKey key, uint64_t count) {
    RankFilter *filter = env_alloc(env, sizeof *filter);
    if (!filter || !(filter->group_keys = env_alloc(env, groups->count * sizeof(Column *)))) return nullptr;
    filter->key = key;
    return thresholds_open(&filter->thresholds, env, groups, count) ? filter : nullptr;
}

/* Strictly below the approximation of any equal or better value. */
static double lower_bound(double value) {
    return value == INFINITY ? DBL_MAX : value - fabs(value) * 2 * APPROXIMATION_ERROR - DBL_MIN;
}

/* The latest go first: on ascending input, where each row beats all before it, the rest then fail at once. A
 * NULL that sorts last sets no threshold, since nothing lies below it. */
static bool raise_thresholds(RankFilter *filter, size_t picked) {
    for (size_t i = picked; i-- > 0;) {
        uint32_t row = filter->picks[i];
        if (filter->values[row] == -INFINITY) continue;
        TRY(thresholds_offer(&filter->thresholds, filter->ids[row], lower_bound(filter->values[row])));
    }
    return true;
}

static size_t pick_again(RankFilter *filter, size_t picked) {
    size_t kept = 0;
    for (size_t i = 0; i < picked; i++) {
        uint32_t row = filter->picks[kept] = filter->picks[i];
        kept += !(filter->values[row] <= thresholds_heap(&filter->thresholds, filter->ids[row])->threshold);
    }
    return kept;
}

Frame *rank_filter_apply(RankFilter *filter, Frame *frame) {
    Thresholds *thresholds = &filter->thresholds;
    Env *env = thresholds->groups.env;
    if (keytable_is_full(&thresholds->groups, thresholds->arena.size)) thresholds_forget(thresholds);
    Column *column = frame_get(frame, filter->key.value);
    if (!column || !frame_get_all(frame, &thresholds->groups.keys, filter->group_keys) ||
        !thresholds_find(thresholds, frame->arena, filter->group_keys, frame->count, filter->ids))
        return nullptr;
    if (!column->is_number && !column_cells(env, frame->arena, column, frame->count)) return nullptr;
    approximate_values(env, column, frame->count, !filter->key.descending, filter->values);
    for (size_t i = 0; filter->key.nulls_first && i < frame->count; i++)
        if (filter->values[i] == -INFINITY) filter->values[i] = INFINITY;
    size_t picked = thresholds_pick(thresholds, filter->values, filter->ids, frame->count, filter->picks);
    if (!raise_thresholds(filter, picked)) return nullptr;
    picked = pick_again(filter, picked);
    return picked < frame->count ? frame_select(&filter->selection, frame, filter->picks, picked) : frame;
}

void rank_filter_forget(RankFilter *filter) {
    thresholds_forget(&filter->thresholds);
}
