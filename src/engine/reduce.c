#include "engine/reduce.h"

#include "engine/order.h"
#include "engine/shuffle.h"
#include "ops/merge.h"

enum { TREE_WIDTH = 8 };

Spooler *partials_new(Run *run, const Grouping *grouping) {
    Values values = {0};
    return grouping_values(&run->env, grouping, &values) ? spooler_new(&run->store, &values) : NULL;
}

bool reduce_group(Run *run, Operator *group, const Grouping *grouping, Operator *next) {
    Spooler *partials = partials_new(run, grouping);
    Merger merger;
    TRY(partials && merger_open(&merger, &run->evaluator, grouping, next) &&
        group_drain(group, &partials->base));
    Sorter sorter = {.store = &run->store, .keys = grouping->keys.count};
    Records records;
    TRY(order_records(run, &partials->rows, sorter.keys, &sorter));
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
    return true;
}
