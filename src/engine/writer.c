#include "engine/writer.h"

OutputColumn *describe_results(Run *run, size_t ranked) {
    const Results *results = &run->program.results;
    OutputColumn *columns = env_alloc(&run->env, results->count * sizeof *columns);
    for (size_t i = 0; columns && i < results->count; i++)
        columns[i] = (OutputColumn){results->items[i].name,
                                    {results->items[i].value->type == OLD_NUMBER ? TYPE_NUMBER : TYPE_FIELD,
                                     results->items[i].places, false},
                                    i == ranked};
    return columns;
}

static bool writer_push(Operator *self, Frame *frame) {
    Writer *writer = (Writer *)self;
    if (writer->rows_written) *writer->rows_written += frame->count;
    return frame_get_all(frame, &writer->values, writer->columns) &&
           output_write(writer->output, writer->columns, frame->count);
}

Writer *writer_new(Run *run, Output *output) {
    const Program *program = &run->program;
    Writer *writer = env_alloc(&run->env, sizeof *writer);
    if (!writer || !results_values(&run->env, &program->results, &writer->values)) return nullptr;
    writer->base.push = writer_push;
    writer->output = output;
    size_t first_total = program->grouping.count ? program->grouping.keys.count : NO_COLUMN;
    writer->descriptions = describe_results(run, program->top.count ? program->top.ranked : first_total);
    writer->columns = env_alloc(&run->env, writer->values.count * sizeof(Column *));
    return writer->descriptions && writer->columns ? writer : nullptr;
}

bool writer_begin(Writer *writer, uint64_t waves) {
    return output_begin(writer->output, writer->descriptions, writer->values.count, waves);
}

bool end_wave(Run *run, Output *output) {
    uint64_t size, *sizes = env_alloc(&run->env, (size_t)run->comm.size * sizeof *sizes);
    Phase before = run_enter(run, PHASE_WRITE);
    TRY(sizes && output_seal(output, &size) && comm_all_gather(&run->comm, &size, sizeof size, sizes) &&
        output_place(output, sizes));
    env_free(&run->env, sizes);
    run_enter(run, before);
    return true;
}
