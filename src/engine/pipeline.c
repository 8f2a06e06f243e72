#include "engine/pipeline.h"

#include "engine/explode.h"
#include "engine/order.h"
#include "engine/steps.h"
#include "ops/filter.h"
#include "ops/group.h"

#define LEAST_LAP (16 * MIB)

enum { LAP_PER_RIGHT_BYTE = 2 };

const char *strategy_name(size_t repartitioned, size_t joins) {
    return !joins ? "none" : !repartitioned ? "broadcast" : repartitioned == joins ? "repartition" : "mixed";
}

static Operator *open_sink(Pipeline *pipeline, Writer *writer, bool shuffled) {
    Run *run = pipeline->run;
    const Program *program = &run->program;
    if (run->plan->steps.map) return mapper_new(run);
    if (program->totals)
        return combiner_open(&pipeline->combiner, run, &program->grouping, program->combines_first)
                   ? pipeline->combiner.group
                   : nullptr;
    if (program->top.count) {
        TopRules rules = {&program->top, program->ties, writer->values, !shuffled, &run->rows.unranked};
        pipeline->top = top_new(&run->evaluator, &run->store, rules);
        return pipeline->top ? &pipeline->top->base : nullptr;
    }
    pipeline->streaming = !shuffled;
    if (pipeline->streaming) return &writer->base;
    Values values = {};
    if (!values_add_all(&run->env, &values, &program->ties) ||
        !values_add_all(&run->env, &values, &writer->values))
        return nullptr;
    pipeline->unordered = spooler_new(&run->store, &values);
    return pipeline->unordered ? &pipeline->unordered->base : nullptr;
}

bool pipeline_open(Pipeline *pipeline, Run *run, Writer *writer) {
    const Program *program = &run->program;
    *pipeline = (Pipeline){.run = run, .writer = writer};
    TRY(joiners_open(run, &pipeline->joiners));
    size_t repartitioned = 0;
    for (size_t i = 0; i < program->join_count; i++)
        repartitioned += pipeline->joiners[i].repartition;
    run->outcome->strategy = strategy_name(repartitioned, program->join_count);

    Operator *head = pipeline->sink = open_sink(pipeline, writer, repartitioned != 0);
    TRY(head && (!program->text || (head = explode_new(run, head))));
    TRY(!program->where || (head = filter_new(&run->env, program, &run->rows.filtered, head)));
    for (size_t i = program->join_count; i-- > 0;)
        TRY(head = joiner_connect(run, &pipeline->joiners[i], head));
    pipeline->after_partial = head;
    TRY(!program->combines_first ||
        (head = pipeline->partial = group_new(&run->evaluator, &run->store, &program->partial, nullptr)));
    pipeline->head = head;
    return true;
}

/* A repartitioned join shuffles its right table anew in each lap. That is a small price for not holding all
 * left rows at once, if laps are larger than that table. Right-only rows are known only after all left rows.
 */
uint64_t pipeline_lap_bytes(const Pipeline *pipeline) {
    const Run *run = pipeline->run;
    uint64_t right_bytes = 0;
    for (const Joiner *joiner = pipeline->joiners; joiner < pipeline->joiners + run->program.join_count;
         joiner++) {
        if (pipeline->partial || join_keeps_right(joiner->plan)) return 0;
        right_bytes += joiner->repartition ? joiner->bytes + 1 : 0;
    }
    uint64_t least = run->block_limit ? run->block_limit : LEAST_LAP;
    return right_bytes ? max_size(right_bytes * LAP_PER_RIGHT_BYTE / (uint64_t)run->comm.size, least) : 0;
}

bool pipeline_drain(Pipeline *pipeline, bool is_last) {
    Run *run = pipeline->run;
    TRY(!pipeline->partial || group_drain(pipeline->partial, pipeline->after_partial));
    for (Joiner *joiner = pipeline->joiners; joiner < pipeline->joiners + run->program.join_count; joiner++) {
        if (joiner->repartition)
            TRY(repartition_join(run, pipeline->joiners, joiner, is_last));
        else if (join_keeps_right(joiner->plan))
            TRY(broadcast_right_only(run, joiner));
    }
    if (!pipeline->unordered) return true;
    run_enter(run, PHASE_REDUCE);
    return order_and_push(run, pipeline->unordered, run->program.ties.count, &pipeline->writer->base) &&
           end_wave(run, pipeline->writer->output);
}
