/* Partial totals on each rank, which are passed on at each flush. */
#include "local/group.h"
#include "operators/operator.h"

typedef struct {
    Operator base;
    Group *group;
} Combine;

static bool begin(Operator *self, Flow *flow) {
    Combine *combine = (Combine *)self;
    OperatorContext *context = self->context;
    combine->group = group_new(&context->evaluator, &context->cluster->store, &self->node->aggregate.grouping,
                               (Bypass){.expected_rows = operator_expected_rows(self)});
    flow->demands->needs_one_round = true; /* rounds would only combine less */
    *flow = (Flow){flow->demands, .with_flushes = true, .is_combined = true};
    return combine->group != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    return consumer_push(group_rows(((Combine *)self)->group), frame);
}

static bool flush(Operator *self, bool) {
    return group_drain(((Combine *)self)->group, self->next);
}

static bool explain(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "combine the rows by key on each rank");
}

const OperatorClass combine_class = {sizeof(Combine),    .holds_memory = always, .push = push,
                                     .explain = explain, .begin = begin,         .flush = flush};
