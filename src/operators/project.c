/* Supplies values as new columns. Each is computed when a later operator first asks for it. */
#include "operators/operator.h"
#include "simd/select.h"

typedef struct {
    Origin origin;
    const Exprs *values;
    /* Later operators are using the run's memos for other rows, so the input has an evaluator of its own. */
    Evaluator evaluator;
    Frame input;
} Projection;

typedef struct {
    Operator base;
    Projection projection;
    Frame output;
} Project;

static Column *load(Origin *origin, size_t slot, const Frame *frame, const uint32_t *rows, Column *scratch) {
    Projection *projection = (Projection *)origin;
    Column *whole = frame_get(&projection->input, projection->values->items[slot]);
    if (!whole || !rows) return whole;
    if (!column_gather(frame->evaluator->env, frame->arena, scratch, whole, rows, frame->count))
        return nullptr;
    return scratch;
}

static bool begin(Operator *self, Flow *) {
    Projection *projection = &((Project *)self)->projection;
    projection->origin.load = load;
    projection->values = &self->node->projected;
    return origin_open(&projection->origin, &self->context->evaluator, &self->node->columns) &&
           evaluator_open_beside(&projection->evaluator, &self->context->evaluator);
}

/* What can fail is computed at once: which rows are asked for later may depend on the strategy. */
static bool push(Consumer *self, Frame *frame) {
    Project *project = (Project *)self;
    Projection *projection = &project->projection;
    projection->input = *frame;
    projection->input.evaluator = &projection->evaluator;
    projection->input.stamp = ++projection->evaluator.stamps;
    TRY(frame_check(&projection->input, &project->base.node->reads));
    project->output = *frame;
    if (!project->base.node->passes_input) project->output.origin_count = 0;
    frame_add_origin(&project->output, &projection->origin, nullptr);
    return consumer_push(project->base.next, &project->output);
}

static void close_project(Operator *self) {
    Projection *projection = &((Project *)self)->projection;
    evaluator_close(&projection->evaluator);
    env_free(operator_env(self), projection->origin.slots);
}

const OperatorClass project_class = {sizeof(Project), .push = push, .explain = explain_nothing,
                                     .close = close_project, .begin = begin};
