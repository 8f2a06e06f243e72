#include "engine/reduce.h"

#include "engine/order.h"
#include "engine/shuffle.h"
#include "ops/merge.h"

enum { TREE_WIDTH = 8 };

bool combiner_open(Combiner *combiner, Run *run, const Grouping *grouping, bool of_totals) {
    Values values = {};
    combiner->grouping = grouping;
    return grouping_values(&run->env, grouping, &values) &&
           (combiner->drained = spooler_new(&run->store, &values)) &&
           (combiner->group = group_new(&run->evaluator, &run->store, grouping,
                                        of_totals ? &combiner->drained->base : nullptr));
}

bool reduce_group(Run *run, const Combiner *combiner, Operator *next) {
    Merger merger;
    TRY(merger_open(&merger, &run->evaluator, combiner->grouping, next) &&
        group_drain(combiner->group, &combiner->drained->base));
    Sorter sorter = {.store = &run->store, .keys = combiner->grouping->keys.count};
    Records records;
    TRY(order_records(run, &combiner->drained->rows, sorter.keys, &sorter));
    do
        TRY(sorter_read(&sorter, &records) && merger_add(&merger, &records));
    while (records.count);
    return true;
}

static size_t route_to_parent(void *parent, const char *record) {
    (void)record;
    return *(size_t *)parent;
}

/* With no groups all candidates are bound for rank 0, so they are thinned out on the way. */
static bool climb_tree(Run *run, Top *top) {
    for (size_t span = TREE_WIDTH; span < (size_t)run->comm.size; span *= TREE_WIDTH) {
        size_t parent = (size_t)run->comm.rank / span * span;
        Spool leaving = top->candidates;
        top->candidates = (Spool){.store = &run->store};
        TRY(shuffle(run, (Shuffle){&leaving, SPOOL_CONSUME, route_to_parent, &parent, records_respool,
                                   &top->candidates}));
        TRY(top_prune(top));
    }
    return true;
}

bool reduce_top(Run *run, Top *top, Operator *next) {
    size_t groups = top->rules.ranking->groups.count;
    TRY(top_settle(top) && (!top_is_wasteful(top) || top_prune(top)));
    TRY(groups || climb_tree(run, top));
    Sorter sorter = {.store = &run->store, .keys = top->keys};
    Batch *batch = batch_new(&run->evaluator, &top->rules.row, next);
    Records records;
    TRY(batch && order_records(run, &top->candidates, groups, &sorter));
    do
        TRY(top_read(top, &sorter, &records) && batch_push_records(batch, &records, top->keys));
    while (records.count);
    batch_free(batch);
    return true;
}
