/* A plan as stages, in the one order in which all ranks run them.
 *
 * A stage is a source, the streaming operators that its rows pass, and their sinks. The source is a scan, a
 * list of values, or the sinks of earlier stages. A join's right side ends in a stage before the one that
 * probes it.
 */
#pragma once

#include "operators/operator.h"

/* This rank's share. */
typedef struct {
    uint64_t rows; /* that the source gave */
    Traffic traffic;
    double seconds;
} StageFigures;

typedef struct {
    Consumer head; /* takes the source's rows, and counts them */
    Consumer *next;
    size_t index; /* may depend on the strategy, as its source's does not */
    const Node *source;
    Operator **operators; /* each before those that it pushes to */
    size_t count;
    Nodes inputs;          /* the sinks of earlier stages whose rows it needs */
    bool feeds_join;       /* its rows end up on the right side of one */
    bool can_fail;         /* some expression in it can, on a row */
    unsigned memory_users; /* the operators that hold memory while it runs, its own or those that wait */
    Demands demands;

    RowCounts counts; /* once it has ended; until then the context has them */
    StageFigures figures;
} Stage;

typedef struct {
    Stage *items;
    size_t count;
    size_t *by_node; /* the index of the stage whose `operators` have the node */
} Stages;

/* All local. */

/* Also creates the context's operators. */
bool stages_build(OperatorContext *context, const Plan *plan, Stages *stages);

/* The index of the stage that fills one of this one's inputs. */
static inline size_t stage_input(const Stages *stages, const Stage *stage, size_t input) {
    return stages->by_node[stage->inputs.items[input]->index];
}

static inline bool is_sink(const Operator *member) {
    return !member->next || member->class->produce;
}

/* Whether the stage gives rows to an output. */
bool stage_writes(const Stage *stage);
/* Whether a checkpoint can hold all of its sinks. */
bool stage_can_be_saved(const Stage *stage);
