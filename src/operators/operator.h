/* The one interface of operators. Each node of a plan, but a scan, becomes one.
 *
 * A streaming operator pushes rows on to `next` within its stage. A sink keeps them; if it has `produce`, it
 * is then the source of a later stage. A stage calls its operators, each in turn from the source on:
 *
 *     begin,  [restore],  (push...  flush  [save])...,  finish,  close;  and in the later stage, produce
 *
 * The flush in between may come any number of times, for a round or a checkpoint. Sinks finish after all
 * other operators, and a checkpoint saves them just before. Of a stage that was saved so, only the sinks are
 * called.
 */
#pragma once

#include "exchange/cluster.h"
#include "io/output/output.h"
#include "io/progress.h"
#include "local/batch.h"
#include "plan/strategy.h"

/* This rank's share. Checkpoints store it, so new counts go to its end. */
typedef struct {
    uint64_t read, filtered, rejected, unranked, values_missing;
    uint64_t headers, dropped; /* as in a RowBatch */
    uint64_t unmatched;
} RowCounts;

void row_counts_add(RowCounts *total, const RowCounts *more);

/* A few rows as text, column by column. */
typedef struct {
    const WritePlan *plan; /* NULL if the plan has no such node */
    const Cell **columns;
    size_t count;
} CollectedRows;

typedef struct Operator Operator;

/* What the operators of a run share. */
typedef struct {
    Cluster *cluster;
    Evaluator evaluator;
    const Schema *schemas;  /* by table */
    ScanProgress *progress; /* likewise */
    Operator **operators;   /* by node */
    Output **outputs;       /* by the target of a write node */
    CollectedRows *collections;
    struct Runner *runner; /* of the plan's shell commands, if it has any */
    bool is_query;         /* so advice is given in SQL */
    JoinBudget join_budget;
    uint64_t least_round; /* in bytes of input on each rank */

    RowCounts rows; /* of the stage that is running */
    uint64_t rows_written;
    size_t joins, repartitioned_joins;
} OperatorContext;

/* What a stage's operators ask of its source. */
typedef struct {
    uint64_t round_bytes;   /* flush whenever a rank has read so much; 0 for no such rounds */
    bool needs_one_round;   /* overrules that */
    bool saves_only_at_end; /* a checkpoint cannot hold a part of the scan */
    bool needs_verifying;
    uint64_t enough_rows,
        rows_taken; /* a limit wants only the first rows, if not 0; and has those on this rank */
    Output *output; /* optional: gets a wave for each of the source's */
    Spool **tagged; /* their pages are tagged with the source's waves */
    size_t tagged_count;

    /* Of the source: */
    uint64_t waves, wave_bytes; /* the latter on each rank; 0 if the source cannot stop for a round */
    Block block;                /* of a scan: the one that this rank is reading */
    uint64_t block_number;      /* and how many come before it in the table */

    uint64_t
        lines; /* that were given to commands. They stand for the stage's rows, which are pieces of text. */
} Demands;

/* How rows reach one point of a stage. Each operator changes it for those after it. */
typedef struct {
    Demands *demands;
    bool is_ordered;   /* as the plan's order says, on each rank and from rank to rank within a wave */
    bool with_waves;   /* rows come as the source gives them */
    bool with_flushes; /* rows come when the stage is flushed */
    bool is_combined;  /* they are partial totals */
} Flow;

/* Takes the pieces of an operator's state. `part` is the operator's own, and is stored. */
typedef struct Saver {
    bool (*put)(struct Saver *self, unsigned part, const void *bytes, size_t size);
} Saver;

/* All but `size` and `explain` are optional. One without `push` is only a source. */
typedef struct {
    size_t size; /* of the operator's struct, which begins with an Operator */
    /* Whether it holds a table or a sort in memory, and so needs a share of the stage's grant. */
    bool (*holds_memory)(const Node *node);
    bool writes; /* its rows leave the plan, so a checkpoint cannot hold them */

    /* Local. */
    bool (*push)(Consumer *self, Frame *frame);
    /* Appends what it does to a line: as a part of its stage, or as the source of the next. */
    bool (*explain)(const Operator *self, bool as_source, Buffer *line);
    /* The scan has pushed all rows of this rank's block of the wave, if it had one. */
    bool (*end_block)(Operator *self);
    /* A state that any number of ranks can take up, each some of its pieces. The stage has been flushed. */
    bool (*save)(Operator *self, Saver *saver);
    bool (*restore)(Operator *self, unsigned part, Page page);
    /* Gives back its memory, once its stage has finished. */
    void (*close)(Operator *self);

    /* Collective. */
    bool (*begin)(Operator *self, Flow *flow);
    /* Fails if something that it read before this stage is wrong. Such a cause is reported ahead of others.
     */
    bool (*verify)(Operator *self);
    /* Pushes on the rows that it has held back. */
    bool (*flush)(Operator *self, bool is_last);
    bool (*finish)(Operator *self);
    /* Of a source that gives waves, and ends each with demands_end_wave(): says how many, and whether their
     * rows are in order. It comes before the `begin` of the stage's operators. */
    bool (*prepare)(Operator *self, Flow *flow);
    /* Pushes its result to `next`, sorted, rank after rank. */
    bool (*produce)(Operator *self);
} OperatorClass;

struct Operator {
    Consumer consumer;
    const OperatorClass *class;
    OperatorContext *context;
    const Node *node;
    Consumer *next; /* NULL for a sink without `produce` */
    size_t readers; /* of a keep node: the stages that have yet to read it */
};

/* Local. NULL on failure. */
Operator *operator_new(OperatorContext *context, const Node *node);

static inline Env *operator_env(const Operator *self) {
    return &self->context->cluster->env;
}

/* That this rank will push to it; 0 if unknown. */
double operator_expected_rows(const Operator *self);

static inline bool always(const Node *) {
    return true;
}

/* Local. */
bool save_spool(Saver *saver, unsigned part, Spool *spool);

/* For an operator that is no news to a user. */
static inline bool explain_nothing(const Operator *, bool, Buffer *) {
    return true;
}

/* Local. */
bool demands_add_tagged(Env *env, Demands *demands, Spool *spool);
/* Ends a wave of a source that is no scan, in the tagged spools and in the output. */
bool demands_end_wave(Cluster *cluster, const Demands *demands);
/* Local. Ends a wave of the source in the tagged spools. */
bool demands_next_tag(const Demands *demands);
/* How many times a stage is flushed, if no checkpoint is saved. */
uint64_t demands_count_flushes(const Demands *demands);
/* The waves between two flushes; 0 for all. */
uint64_t demands_round_waves(const Demands *demands);

/* Makes a wave of what each rank has written since the last one. */
bool end_wave(Cluster *cluster, Output *output);
/* Local. NULL on failure. */
OutputColumn *describe_results(Env *env, const WritePlan *plan);
