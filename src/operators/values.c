/* The rows that a query spells out. Each rank makes a share of them. */
#include "operators/operator.h"
#include "plan/sources.h"

static bool compute_cell(Frame *row, const Expr *value, Cell *cell) {
    if (value->kind == EXPR_CONSTANT) {
        *cell = value->constant;
        return true;
    }
    const Cell *cells;
    TRY(frame_get_cells(row, &(Exprs){&value, 1}, &cells));
    *cell = cells[0];
    return true;
}

/* An evaluator keeps a column for each expression, so one for all rows would outgrow the budget. */
static bool push_rows(Operator *self, Batch *batch, size_t first, size_t count) {
    const Node *node = self->node;
    size_t width = node->carried.count;
    Evaluator evaluator;
    TRY(evaluator_open_beside(&evaluator, &self->context->evaluator));
    Frame *frame = batch_begin(batch, count);
    Frame row = {.evaluator = &evaluator, .arena = frame->arena, .count = 1, .stamp = ++evaluator.stamps};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            TRY(compute_cell(&row, node->reads.items[k * node->values->rows + first + i],
                             &batch->columns[k].cells[i]));
    evaluator_close(&evaluator);
    batch_adopt_cells(batch);
    return env_proceed(operator_env(self)) && consumer_push(self->next, frame);
}

static bool produce(Operator *self) {
    const Comm *comm = &self->context->cluster->comm;
    size_t rows = self->node->values->rows, share = (rows + (size_t)comm->size - 1) / (size_t)comm->size;
    size_t first = share * (size_t)comm->rank, end = min_size(first + share, rows);
    Batch *batch = batch_new(&self->context->evaluator, &self->node->carried, self->next);
    TRY(batch);
    for (size_t most = batch_capacity(batch); first < end; first += most)
        TRY(push_rows(self, batch, first, min_size(end - first, most)));
    batch_free(batch);
    return true;
}

static bool explain(const Operator *self, bool, Buffer *line) {
    size_t rows = self->node->values->rows;
    return buffer_print(operator_env(self), line, "make %zu row%s", rows, rows == 1 ? "" : "s");
}

const OperatorClass values_class = {sizeof(Operator), .explain = explain, .produce = produce};
