#include "ops/filter.h"

#include "simd/compute.h"

typedef struct {
    Operator base, *next;
    const Program *program;
    uint64_t *dropped;
    uint32_t picks[BATCH_ROWS];
    Selection selection;
} Filter;

bool add_weight(Frame *frame, const Value *weight, const uint32_t *rows, size_t count, uint64_t *total) {
    const Column *weights = nullptr;
    TRY(!weight || (weights = frame_get(frame, weight)));
    if (!weights) *total += count;
    for (size_t i = 0; weights && i < count; i++)
        *total += (uint64_t)weights->ints[rows ? rows[i] : i];
    return true;
}

static bool filter_push(Operator *self, Frame *frame) {
    Filter *filter = (Filter *)self;
    const Column *truths = frame_get(frame, filter->program->where);
    TRY(truths);
    size_t count =
        compute_kernels(frame->evaluator->env)->pick_true(truths->ints, frame->count, filter->picks);
    uint64_t kept = 0;
    TRY(add_weight(frame, filter->program->weight, nullptr, frame->count, filter->dropped));
    TRY(add_weight(frame, filter->program->weight_kept, filter->picks, count, &kept));
    *filter->dropped -= kept;
    return operator_push(filter->next, count == frame->count
                                           ? frame
                                           : frame_select(&filter->selection, frame, filter->picks, count));
}

Operator *filter_new(Env *env, const Program *program, uint64_t *dropped, Operator *next) {
    Filter *filter = env_alloc(env, sizeof *filter);
    if (!filter) return nullptr;
    filter->base.push = filter_push;
    filter->next = next;
    filter->program = program;
    filter->dropped = dropped;
    return &filter->base;
}
