/* What the operators that run a user's shell command share.
 *
 * Their rows are pieces of text, cut anywhere, one to a frame. So text moves in whole buffers, and is parted
 * into lines only to be sorted.
 */
#pragma once

#include "commands/keyed_lines.h"
#include "commands/runner.h"
#include "operators/operator.h"

typedef struct {
    Operator base;
    const char *role, *command;
    Demands *demands; /* of the stage that is running */
    Batch *output;
    Names variables; /* of its latest task */
} CommandOperator;

/* All local. */

/* For `begin`. */
void command_begin(CommandOperator *self, Flow *flow, const char *role, const char *command);

/* The text that a frame brings. */
bool command_input(const CommandOperator *self, Frame *frame, Page *text);

/* For the lines of a command in the given role, with the plan's key. */
KeyedLines command_keyed_lines(const CommandOperator *self, const char *role);

/* Both start the command, whose output is then pushed on: for the block that is being read, or for a range.
 */
bool command_start_on_block(CommandOperator *self);
bool command_start_on_range(CommandOperator *self, size_t range);

static inline Runner *command_runner(const CommandOperator *self) {
    return self->base.context->runner;
}
