/* Numbers rows that arrive sorted. The numbers ascend from rank to rank, with gaps. */
#include "operators/operator.h"

enum { SERIAL_BITS = 44 };

typedef struct {
    Operator base;
    Batch *serials;
    uint64_t next_serial;
    Selection selection;
} Number;

static bool fill_serials(void *context, size_t, Column *column) {
    const Number *number = context;
    for (size_t i = 0; i < number->serials->frame.count; i++)
        column->cells[i] = ordinal_cell(number->next_serial + i);
    return true;
}

static bool begin(Operator *self, Flow *) {
    Number *number = (Number *)self;
    number->serials = batch_new(&self->context->evaluator, &self->node->columns, nullptr);
    TRY(number->serials);
    number->serials->fill = fill_serials;
    number->serials->context = number;
    number->next_serial = (uint64_t)self->context->cluster->comm.rank << SERIAL_BITS;
    return true;
}

static bool push(Consumer *self, Frame *frame) {
    Number *number = (Number *)self;
    Frame *numbered = frame_select(&number->selection, frame, nullptr, frame->count);
    batch_begin(number->serials, frame->count);
    frame_add_origin(numbered, &number->serials->origin, nullptr);
    TRY(consumer_push(number->base.next, numbered));
    number->next_serial += frame->count;
    return true;
}

const OperatorClass number_class = {sizeof(Number), .push = push, .explain = explain_nothing, .begin = begin};
