/* The caller's map function: each row in, any number of keys and values out. Without a combiner, each pair
 * also gets its row's order and a serial number, so that sorting restores the order in which they were
 * emitted. */
#include "base/emitter.h"
#include "operators/operator.h"

enum { KEY, VALUE };

typedef struct {
    Operator base;
    Batch *pairs;
    mpjoin_emitter emitter;
    const Cell **cells; /* of the node's reads: the fields as text, the ties, the position */
    Column *texts;
    mpjoin_bytes *fields;
    uint64_t next_serial;
} Mapper;

static void fill_order(Mapper *mapper) {
    const MapPlan *plan = &mapper->base.node->map;
    Column *order = mapper->pairs->columns + VALUE + 1;
    for (size_t i = 0; i < mapper->emitter.count; i++) {
        for (size_t tie = 0; tie < plan->ties.count; tie++)
            order[tie].cells[i] = mapper->cells[plan->fields.count + tie][mapper->emitter.sources[i]];
        order[plan->ties.count].cells[i] = ordinal_cell(mapper->next_serial++);
    }
}

static bool push_pairs(void *context) {
    Mapper *mapper = context;
    if (!mapper->base.node->map.steps->combine) fill_order(mapper);
    return consumer_push(mapper->base.next, batch_begin(mapper->pairs, mapper->emitter.count));
}

static bool begin(Operator *self, Flow *) {
    Mapper *mapper = (Mapper *)self;
    Env *env = operator_env(self);
    size_t width = self->node->map.fields.count;
    mapper->pairs = batch_new(&self->context->evaluator, &self->node->columns, nullptr);
    mapper->cells = env_alloc(env, self->node->reads.count * sizeof(Cell *));
    mapper->fields = env_alloc(env, (width + 1) * sizeof(mpjoin_bytes));
    mapper->texts = columns_new(env, width);
    TRY(mapper->pairs && mapper->cells && mapper->fields && mapper->texts);
    batch_begin(mapper->pairs, BATCH_ROWS);
    mapper->emitter = (mpjoin_emitter){.env = env,
                                       .field = mapper->fields + max_size(width, 1) - 1,
                                       .columns = mapper->pairs->columns,
                                       .width = 2,
                                       .context = mapper,
                                       .flush = push_pairs};
    return true;
}

static bool load_fields(Mapper *mapper, Frame *frame) {
    const Node *node = mapper->base.node;
    const Results *fields = &node->map.fields;
    for (size_t i = 0; i < fields->count; i++) {
        Column *column = frame_get(frame, fields->items[i].value);
        TRY(column);
        mapper->cells[i] = print_column(frame->evaluator->env, frame->arena, column, frame->count,
                                        result_style(&fields->items[i]), mapper->texts[i].cells);
        TRY(mapper->cells[i]);
    }
    Exprs rest = exprs_from(&node->reads, fields->count);
    return frame_get_cells(frame, &rest, mapper->cells + fields->count);
}

/* A row that only a right table has has no position. */
static const char *path_of(const Mapper *mapper, size_t row) {
    const Node *node = mapper->base.node;
    if (!node->map.position) return "";
    const ScanProgress *progress = &mapper->base.context->progress[node->map.position->table];
    Cell position = mapper->cells[node->reads.count - 1][row];
    return progress->table->spec->paths && !cell_is_empty(position)
               ? progress_path(progress, ordinal_of(position))
               : "";
}

static bool push(Consumer *self, Frame *frame) {
    Mapper *mapper = (Mapper *)self;
    const Node *node = mapper->base.node;
    const mpjoin_steps steps = *node->map.steps;
    Env *env = frame->evaluator->env;
    const size_t width = node->map.fields.count, count = frame->count;
    const bool files_may_mix = node->input->kind != NODE_SCAN;
    mpjoin_bytes *fields = mapper->fields;
    mpjoin_row row = {fields, width, ""};
    TRY(load_fields(mapper, frame));
    const Cell *const *cells = mapper->cells;
    for (size_t i = 0; i < count; i++) {
        for (size_t field = 0; field < width; field++)
            fields[field] = (mpjoin_bytes){cell_data(&cells[field][i]), cell_size(cells[field][i])};
        if (UNLIKELY(!i || files_may_mix)) row.path = path_of(mapper, i);
        mapper->emitter.source = (uint32_t)i;
        TRY(callback_succeeded(env, "map", steps.map(steps.context, &row, &mapper->emitter)));
    }
    return emitter_flush(&mapper->emitter);
}

static bool explain(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "map each row to keys and values");
}

const OperatorClass map_class = {sizeof(Mapper), .push = push, .explain = explain, .begin = begin};
