/* The best N rows of each group: candidates on each rank, and then one sort. Checkpoints store the
 * candidates. */
#include "local/top.h"

#include "exchange/order.h"
#include "exchange/shuffle.h"
#include "operators/operator.h"

enum { TREE_WIDTH = 8 };

typedef struct {
    Operator base;
    Top *top;
} TopRows;

static Top *top_of(const Operator *self) {
    return ((const TopRows *)self)->top;
}

static bool begin(Operator *self, Flow *flow) {
    OperatorContext *context = self->context;
    const TopPlan *plan = &self->node->top;
    TopRules rules = {plan, self->node->columns, flow->is_ordered,
                      plan->drops_nulls ? &context->rows.unranked : nullptr};
    ((TopRows *)self)->top = top_new(&context->evaluator, &context->cluster->store, rules);
    return top_of(self) != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    const Operator *base = (Operator *)self;
    return frame_check(frame, &base->node->columns) && top_add(top_of(base), frame);
}

static bool save(Operator *self, Saver *saver) {
    Top *top = top_of(self);
    return top_settle(top) && top_prune(top) && save_spool(saver, 0, &top->candidates);
}

static bool restore(Operator *self, unsigned, Page page) {
    return records_respool(&top_of(self)->candidates, page);
}

static size_t route_to_parent(void *parent, const char *) {
    return *(size_t *)parent;
}

/* With no groups all candidates are bound for rank 0, so they are thinned out on the way. */
static bool climb_tree(Cluster *cluster, Top *top) {
    for (size_t span = TREE_WIDTH; span < (size_t)cluster->comm.size; span *= TREE_WIDTH) {
        size_t parent = (size_t)cluster->comm.rank / span * span;
        Spool leaving = top->candidates;
        top->candidates = (Spool){.store = &cluster->store};
        TRY(shuffle(cluster, (Shuffle){&leaving, SPOOL_CONSUME, route_to_parent, &parent, records_respool,
                                       &top->candidates}));
        TRY(top_prune(top));
    }
    return true;
}

static bool produce(Operator *self) {
    Cluster *cluster = self->context->cluster;
    Top *top = top_of(self);
    size_t groups = self->node->top.groups.count;
    TRY(top_settle(top));
    if (top_is_wasteful(top)) TRY(top_prune(top));
    if (!groups) TRY(climb_tree(cluster, top));
    Sorter sorter = {.store = &cluster->store, .keys = top->keys};
    Batch *batch = batch_new(&self->context->evaluator, &self->node->columns, self->next);
    Records records;
    TRY(batch && order_records(cluster, &top->candidates, groups, &sorter));
    do
        TRY(top_read(top, &sorter, &records) && batch_push_records(batch, &records, top->keys));
    while (records.count);
    batch_free(batch);
    return true;
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    Env *env = operator_env(self);
    const Node *node = self->node;
    unsigned long long count = node->top.count;
    if (!as_source) return buffer_print(env, line, "keep each rank's top %llu %s", count, node->label);
    const char *route =
        node->top.groups.count ? "shuffle the candidates by group" : "gather the candidates on rank 0";
    return buffer_print(env, line, "%s, and keep the top %llu", route, count);
}

const OperatorClass top_class = {sizeof(TopRows), .holds_memory = always, .push = push,   .explain = explain,
                                 .save = save,    .restore = restore,     .begin = begin, .produce = produce};
