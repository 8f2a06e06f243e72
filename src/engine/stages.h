/* A plan as stages, in the one order in which all ranks run them.
 *
 * A stage is a source, the streaming operators that its rows pass, and their sinks. The source is a scan or
 * an earlier stage's sink. A join's right side ends in a stage before the one that probes it.
 */
#pragma once

#include "operators/operator.h"

typedef struct {
    const Node *source;
    Consumer *head;       /* takes the source's rows */
    Operator **operators; /* each before those that it pushes to */
    size_t count;
    bool feeds_join;       /* its rows end up on the right side of one */
    bool can_fail;         /* some expression in it can, on a row */
    unsigned memory_users; /* the operators that hold memory while it runs, its own or those that wait */
    Demands demands;
} Stage;

typedef struct {
    Stage *items;
    size_t count;
} Stages;

/* Local. Also creates the context's operators. */
bool stages_build(OperatorContext *context, const Plan *plan, Stages *stages);

/* Local. A line for each stage's source, and one for each operator. */
bool stages_explain(const OperatorContext *context, const Stages *stages, Names *lines);

/* Local. Whether the stage gives rows to an output, which a checkpoint cannot hold. */
bool stage_writes(const Stage *stage);
