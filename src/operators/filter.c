/* Keeps the rows for which a condition is true, and counts the others. */
#include "operators/operator.h"
#include "simd/select.h"

typedef struct {
    Operator base;
    RowMask passed;                            /* among the rows as they were last narrowed */
    alignas(SLACK) uint32_t picks[BATCH_ROWS]; /* those, among the frame's */
    Selection selection;
} Filter;

/* A term on a dictionary is known for each entry, and needs no column of its own. */
static bool test_term(Filter *filter, Frame *frame, const Expr *term, size_t *count) {
    const SelectKernels *kernels = select_kernels(frame->evaluator->env);
    Codes codes;
    TRY(frame_get_codes(frame, term, &codes));
    if (codes.dictionary && codes.dictionary->entries.narrow) {
        *count = kernels->keep_true_entries(codes, frame->count, &filter->passed);
        return true;
    }
    const Column *truths = frame_get(frame, term);
    TRY(truths);
    *count = kernels->keep_true(truths->ints, frame->count, &filter->passed);
    return true;
}

/* Narrows `picks` to so many rows that have passed. Before the first selection it stands for all rows. */
static void keep_passed(Filter *filter, const Frame *tested, bool is_selection, size_t count) {
    uint32_t passed[BATCH_ROWS];
    select_kernels(tested->evaluator->env)
        ->list_rows(&filter->passed, tested->count, is_selection ? passed : filter->picks);
    for (size_t i = 0; is_selection && i < count; i++)
        filter->picks[i] = filter->picks[passed[i]];
}

/* Later terms get only the rows that are left, whenever that halves their work. */
static bool pick_rows(Filter *filter, Frame *frame, size_t *count) {
    const Exprs *terms = &filter->base.node->filter.terms;
    assert(terms->count);
    Frame *some = frame;
    *count = frame->count;
    row_mask_fill(&filter->passed, *count);
    for (size_t i = 0; i < terms->count && *count; i++) {
        if (2 * *count <= some->count) {
            keep_passed(filter, some, some != frame, *count);
            some = frame_select(&filter->selection, frame, filter->picks, *count);
            row_mask_fill(&filter->passed, *count);
        }
        TRY(test_term(filter, some, terms->items[i], count));
    }
    if (*count) keep_passed(filter, some, some != frame, *count);
    return true;
}

static bool push(Consumer *self, Frame *frame) {
    Filter *filter = (Filter *)self;
    const FilterPlan *plan = &filter->base.node->filter;
    size_t count;
    TRY(pick_rows(filter, frame, &count));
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
