/* Sorts rows back into their order after a shuffle, a round at a time. Without one, it passes them on. */
#include "exchange/order.h"
#include "operators/join.h"

typedef struct {
    Operator base;
    Spooler *waiting; /* NULL if the rows are in order */
} Reorder;

static bool begin(Operator *self, Flow *flow) {
    if (flow->is_ordered) return true;
    Reorder *reorder = (Reorder *)self;
    Env *env = operator_env(self);
    const Node *node = self->node;
    const Exprs *row = node->stores_input ? &node->carried : &node->columns;
    Exprs values = {};
    TRY(exprs_add_all(env, &values, &node->order));
    for (size_t i = 0; i < row->count; i++)
        if (!exprs_contain(&node->order, row->items[i])) TRY(exprs_add(env, &values, row->items[i]));
    reorder->waiting = spooler_new(&self->context->cluster->store, &values, 0);
    *flow = (Flow){flow->demands, .is_ordered = true, .with_flushes = true};
    return reorder->waiting != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    Reorder *reorder = (Reorder *)self;
    return consumer_push(reorder->waiting ? &reorder->waiting->base : reorder->base.next, frame);
}

static bool flush(Operator *self, bool) {
    Spooler *waiting = ((Reorder *)self)->waiting;
    if (!waiting) return true;
    Cluster *cluster = self->context->cluster;
    Sorter sorter = {.store = &cluster->store, .keys = self->node->order.count};
    Batch *batch = batch_new(&self->context->evaluator, &waiting->values, self->next);
    Records records;
    Phase before = cluster_enter(cluster, PHASE_REDUCE);
    TRY(batch && order_records(cluster, &waiting->rows, sorter.keys, &sorter));
    do
        TRY(sorter_read(&sorter, &records) && batch_push_records(batch, &records, 0));
    while (records.count);
    batch_free(batch);
    cluster_enter(cluster, before);
    return true;
}

static bool explain(const Operator *self, bool, Buffer *line) {
    bool may_sort = false, must_sort = false;
    for (const Node *node = self->node; node; node = node->input) {
        if (node->kind != NODE_JOIN || !node->join->expects_repartition) continue;
        may_sort = true;
        must_sort |= !join_suits_fetching(node->join);
    }
    if (!may_sort) return true;
    return buffer_print(operator_env(self), line, "%ssort the rows back into the order of the input",
                        must_sort ? "" : "only if whole rows were shuffled, ");
}

const OperatorClass reorder_class = {sizeof(Reorder),    .holds_memory = always, .push = push,
                                     .explain = explain, .begin = begin,         .flush = flush};
