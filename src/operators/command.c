/* Starting a task, with the variables that Hadoop would give it. */
#include "operators/command.h"

#include <inttypes.h>

void command_begin(CommandOperator *self, Flow *flow, const char *role, const char *command) {
    self->role = role;
    self->command = command;
    self->demands = flow->demands;
}

bool command_input(const CommandOperator *self, Frame *frame, Page *text) {
    assert(frame->count == 1);
    const Cell *cells;
    TRY(frame_get_cells(frame, &self->base.node->reads, &cells));
    *text = (Page){.data = cell_data(cells), .size = cell_size(*cells)};
    return true;
}

KeyedLines command_keyed_lines(const CommandOperator *self, const char *role) {
    return (KeyedLines){.records.store = &self->base.context->cluster->store,
                        .key_fields = self->base.node->commands->key_fields,
                        .role = role};
}

static bool push_output(void *context, Page text) {
    Batch *batch = ((CommandOperator *)context)->output;
    Frame *frame = batch_begin(batch, 1);
    cell_store(batch->columns->cells, text.data, text.size);
    column_set_cells(batch->columns, false);
    return consumer_push(batch->next, frame);
}

PRINTF_LIKE(2) static bool set_variable(CommandOperator *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *variable = env_vprint(operator_env(&self->base), format, arguments);
    va_end(arguments);
    return variable && names_add(operator_env(&self->base), &self->variables, variable);
}

static bool describe_task(CommandOperator *self, bool is_map, uint64_t number) {
    Env *env = operator_env(&self->base);
    for (size_t i = 0; i < self->variables.count; i++)
        env_free(env, (char *)self->variables.items[i]);
    env_free(env, self->variables.items);
    self->variables = (Names){};
    return set_variable(self, "mapreduce_task_ismap=%s", is_map ? "true" : "false") &&
           set_variable(self, "mapreduce_task_partition=%" PRIu64, number) &&
           set_variable(self, "mapreduce_job_reduces=%u", self->base.node->commands->reducers);
}

static bool start(CommandOperator *self, const char *subject) {
    Operator *base = &self->base;
    if (!self->output)
        TRY(self->output = batch_new(&base->context->evaluator, &base->node->columns, base->next));
    return runner_start(command_runner(self),
                        (Task){self->role, self->command, subject, self->variables, push_output, self});
}

/* Programs for Hadoop 1 know the file by its older name. */
bool command_start_on_block(CommandOperator *self) {
    Block block = self->demands->block;
    const TableFile *file = &self->base.context->progress->table->files[block.file];
    uint64_t length = file->is_stream ? file->bytes : block.end - block.begin;
    return describe_task(self, true, self->demands->block_number) &&
           set_variable(self, "mapreduce_map_input_file=%s", file->path) &&
           set_variable(self, "map_input_file=%s", file->path) &&
           set_variable(self, "mapreduce_map_input_start=%" PRIu64, block.begin) &&
           set_variable(self, "mapreduce_map_input_length=%" PRIu64, length) &&
           start(self, strcmp(file->path, "-") ? file->path : "standard input");
}

bool command_start_on_range(CommandOperator *self, size_t range) {
    return describe_task(self, false, range) && start(self, nullptr);
}
