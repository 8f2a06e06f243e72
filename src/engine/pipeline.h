/* The chain of operators that a program's input goes through:
 *
 *     scan -> [partial totals] -> joins -> [filter] -> [words] -> sink
 *
 * Rows wait in the partial totals and before a repartitioned join, until the pipeline is drained.
 */
#pragma once

#include "engine/joiner.h"
#include "engine/reduce.h"
#include "engine/writer.h"
#include "ops/top.h"

typedef struct {
    Run *run;
    Joiner *joiners;
    Operator *head;
    Operator *partial, *after_partial;

    /* The sink is a mapper, or else one of these: */
    Operator *sink;
    Combiner combiner;
    Top *top;
    Spooler *unordered; /* rows that a shuffle took out of order */
    Writer *writer;     /* itself, if `streaming` */
    bool streaming;     /* rows go out as they are read */
} Pipeline;

/* Reads the right tables and connects the operators. Rows that are not totalled go to `writer`. */
bool pipeline_open(Pipeline *pipeline, Run *run, Writer *writer);

/* Local. How many bytes a rank should read before the pipeline is drained; 0 for all of the input. */
uint64_t pipeline_lap_bytes(const Pipeline *pipeline);

/* Brings all rows that have been read to the sink and, if that only sorts them, on to the writer. */
bool pipeline_drain(Pipeline *pipeline, bool is_last);

/* Local. "broadcast", "repartition", "mixed" or "none". */
const char *strategy_name(size_t repartitioned, size_t joins);
