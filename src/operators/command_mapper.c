/* The user's mapper and combiner commands. Each runs once for a block of the input that has lines for it. */
#include "operators/command.h"

/* ---- The mapper ---- */

static bool begin_mapping(Operator *self, Flow *flow) {
    command_begin((CommandOperator *)self, flow, "mapper", self->node->commands->mapper);
    return true;
}

/* The scan has counted the text as one row. */
static bool map_text(Consumer *self, Frame *frame) {
    CommandOperator *mapper = (CommandOperator *)self;
    Page text;
    TRY(command_input(mapper, frame, &text));
    size_t lines = count_lines(text);
    mapper->base.context->rows.read += lines - frame->count;
    mapper->demands->lines += lines;
    if (!runner_is_busy(command_runner(mapper))) TRY(command_start_on_block(mapper));
    return runner_feed(command_runner(mapper), text);
}

static bool end_mapping(Operator *self) {
    if (runner_is_busy(self->context->runner)) TRY(runner_finish(self->context->runner));
    return true;
}

static bool explain_mapping(const Operator *self, bool, Buffer *line) {
    const Node *node = self->node;
    return buffer_print(operator_env(self), line, "run the mapper on each split of up to %llu bytes: %s",
                        (unsigned long long)node->input->scan.block_bytes, node->commands->mapper);
}

const OperatorClass mapper_class = {sizeof(CommandOperator), .push = map_text, .explain = explain_mapping,
                                    .end_block = end_mapping, .begin = begin_mapping};

/* ---- The combiner ---- */

typedef struct {
    CommandOperator base;
    KeyedLines keyed;
} Combiner;

static bool begin_combining(Operator *self, Flow *flow) {
    Combiner *combiner = (Combiner *)self;
    command_begin(&combiner->base, flow, "combiner", self->node->commands->combiner);
    combiner->keyed = command_keyed_lines(&combiner->base, "mapper");
    return true;
}

static bool hold_text(Consumer *self, Frame *frame) {
    Combiner *combiner = (Combiner *)self;
    Page text;
    return command_input(&combiner->base, frame, &text) &&
           keyed_lines_add_text(&combiner->keyed, combiner->base.demands->block_number, text);
}

static bool combine_block(Operator *self) {
    Combiner *combiner = (Combiner *)self;
    Spool *records = &combiner->keyed.records;
    if (!records->pieces) return true;
    Runner *runner = self->context->runner;
    Sorter sorter = {.store = records->store, .keys = KEYED_LINE_KEYS};
    LineWriter writer = {.env = operator_env(self), .deliver = runner_feed, .context = runner};
    return spool_visit(records, SPOOL_CONSUME, sorter_add, &sorter) && sorter_finish(&sorter) &&
           command_start_on_block(&combiner->base) && line_writer_drain(&writer, &sorter) &&
           runner_finish(runner);
}

static bool explain_combining(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "sort each mapper's lines, and run the combiner: %s",
                        self->node->commands->combiner);
}

const OperatorClass combiner_class = {sizeof(Combiner),           .holds_memory = always,
                                      .push = hold_text,          .explain = explain_combining,
                                      .end_block = combine_block, .begin = begin_combining};
