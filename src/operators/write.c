/* The ends of a plan: rows go to an output, or a few are kept as text. */
#include <assert.h>

#include "commands/keyed_lines.h"
#include "operators/operator.h"
#include "plan/binder.h"

OutputColumn *describe_results(Env *env, const WritePlan *plan) {
    OutputColumn *columns = env_alloc(env, plan->results.count * sizeof *columns);
    for (size_t i = 0; columns && i < plan->results.count; i++) {
        const Result *result = &plan->results.items[i];
        columns[i] =
            (OutputColumn){.name = result->name, .style = result_style(result), .ranked = i == plan->ranked};
    }
    return columns;
}

/* ---- To an output ---- */

typedef struct {
    Operator base;
    Output *output;
    Column **columns;
    bool with_flushes;
} Writer;

static Declared declared_of(const Schema *schemas, const Expr *value) {
    value = expr_original(value);
    if (value->kind != EXPR_STORED) return declared_by_cast(value);
    return declared_type(schemas[value->table].declared, value->column);
}

static DecimalMark mark_of(const Schema *schemas, const Expr *field) {
    return schemas[field->table].is_void ? MARK_POINT : schemas[field->table].notations[field->column].mark;
}

/* For fields of two tables, so that no value which they would read differently counts as a number. */
static DecimalMark common_mark(DecimalMark a, DecimalMark b) {
    if (a == b) return a;
    return a == MARK_COMMA || b == MARK_COMMA || a == MARK_UNSURE || b == MARK_UNSURE ? MARK_UNSURE
                                                                                      : MARK_POINT;
}

static bool describe_origin(const Operator *self, const Expr *value, OutputColumn *column) {
    const Schema *schemas = self->context->schemas;
    const Expr *origin = origin_of(value);
    column->declared = declared_of(schemas, value);
    if (value->type != TYPE_FIELD || !expr_is_field(origin)) return true;
    column->kind = schema_kind(&schemas[origin->table], origin->column);
    column->mark = mark_of(schemas, origin);
    Exprs united = {};
    TRY(exprs_add_original_fields(operator_env(self), &united, value));
    for (size_t i = 0; i < united.count; i++)
        column->mark = common_mark(column->mark, mark_of(schemas, united.items[i]));
    return true;
}

static bool begin_writing(Operator *self, Flow *flow) {
    Writer *writer = (Writer *)self;
    const WritePlan *plan = &self->node->write;
    Demands *demands = flow->demands;
    assert(flow->is_ordered && !(flow->with_waves && demands->output));
    writer->output = self->context->outputs[plan->target];
    writer->with_flushes = flow->with_flushes;
    if (flow->with_waves) demands->output = writer->output;
    uint64_t waves =
        (flow->with_waves ? demands->waves : 0) + (flow->with_flushes ? demands_count_flushes(demands) : 0);
    OutputColumn *descriptions = describe_results(operator_env(self), plan);
    writer->columns = env_alloc(operator_env(self), plan->results.count * sizeof(Column *));
    TRY(descriptions && writer->columns);
    for (size_t i = 0; i < plan->results.count; i++)
        TRY(describe_origin(self, plan->results.items[i].value, &descriptions[i]));
    return output_begin(writer->output, descriptions, plan->results.count, waves);
}

static bool write_text(const Writer *writer, Frame *frame) {
    const Cell *pieces;
    TRY(frame_get_cells(frame, &writer->base.node->reads, &pieces));
    for (const Cell *piece = pieces; piece < pieces + frame->count; piece++) {
        Page text = {.data = cell_data(piece), .size = cell_size(*piece)};
        writer->base.context->rows_written += count_lines(text);
        TRY(output_write_verbatim(writer->output, text));
    }
    return true;
}

static bool write_rows(Consumer *self, Frame *frame) {
    Writer *writer = (Writer *)self;
    const Node *node = writer->base.node;
    if (node->input->gives_text) return write_text(writer, frame);
    if (node->write.target == OUTPUT_RESULT) writer->base.context->rows_written += frame->count;
    return frame_get_all(frame, &node->reads, writer->columns) &&
           output_write(writer->output, writer->columns, frame->count);
}

static bool flush_rows(Operator *self, bool) {
    const Writer *writer = (Writer *)self;
    if (writer->with_flushes) TRY(end_wave(self->context->cluster, writer->output));
    return true;
}

static bool explain_writing(const Operator *self, bool, Buffer *line) {
    const Results *results = &self->node->write.results;
    TRY(buffer_print(operator_env(self), line, "write"));
    for (size_t i = 0; i < results->count; i++)
        TRY(buffer_print(operator_env(self), line, "%s %s", i ? "," : "", results->items[i].name));
    return true;
}

const OperatorClass write_class = {sizeof(Writer),         .writes = true,
                                   .push = write_rows,     .explain = explain_writing,
                                   .begin = begin_writing, .flush = flush_rows};

/* ---- To a collection ---- */

typedef struct {
    Operator base;
    CollectedRows *collection;
    Cell (*cells)[MOST_COLLECTED];
    Arena arena;
} Collector;

static bool begin_collecting(Operator *self, Flow *) {
    Collector *collector = (Collector *)self;
    const WritePlan *plan = &self->node->write;
    const Cell **columns = env_alloc(operator_env(self), plan->results.count * sizeof(Cell *));
    collector->cells = env_alloc(operator_env(self), plan->results.count * sizeof *collector->cells);
    TRY(columns && collector->cells);
    for (size_t i = 0; i < plan->results.count; i++)
        columns[i] = collector->cells[i];
    collector->collection = &self->context->collections[plan->target];
    *collector->collection = (CollectedRows){plan, columns, 0};
    return true;
}

static bool collect_rows(Consumer *self, Frame *frame) {
    Collector *collector = (Collector *)self;
    CollectedRows *collection = collector->collection;
    Env *env = frame->evaluator->env;
    size_t count = min_size(frame->count, MOST_COLLECTED - collection->count);
    for (size_t i = 0; i < collection->plan->results.count; i++) {
        const Result *result = &collection->plan->results.items[i];
        Column *column = frame_get(frame, result->value);
        TRY(column);
        Cell *kept = collector->cells[i] + collection->count, room[BATCH_ROWS + BATCH_PADDING];
        const Cell *text = print_column(env, frame->arena, column, count, result_style(result), room);
        TRY(text);
        for (size_t row = 0; row < count; row++) {
            kept[row] = text[row];
            TRY(cell_keep(env, &collector->arena, &kept[row]));
        }
    }
    collection->count += count;
    return true;
}

static bool explain_collecting(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "keep that for the summary");
}

const OperatorClass collect_class = {sizeof(Collector), .writes = true, .push = collect_rows,
                                     .explain = explain_collecting, .begin = begin_collecting};
