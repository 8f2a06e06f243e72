/* Keeps the rows for which a condition is true, and counts the others. */
#include "operators/operator.h"
#include "simd/compute.h"

typedef struct {
    Operator base;
    uint32_t picks[BATCH_ROWS];
    Selection selection;
} Filter;

static bool push(Consumer *self, Frame *frame) {
    Filter *filter = (Filter *)self;
    const FilterPlan *plan = &filter->base.node->filter;
    const Column *truths = frame_get(frame, plan->condition);
    TRY(truths);
    size_t count =
        compute_kernels(frame->evaluator->env)->pick_true(truths->ints, frame->count, filter->picks);
    uint64_t all = 0, kept = 0;
    TRY(frame_add_weight(frame, plan->weight, nullptr, frame->count, &all));
    TRY(frame_add_weight(frame, plan->weight_kept, filter->picks, count, &kept));
    filter->base.context->rows.filtered += all - kept;
    if (count < frame->count) frame = frame_select(&filter->selection, frame, filter->picks, count);
    return consumer_push(filter->base.next, frame);
}

static bool explain(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "keep the rows where %s", self->node->label);
}

const OperatorClass filter_class = {sizeof(Filter), .push = push, .explain = explain};
