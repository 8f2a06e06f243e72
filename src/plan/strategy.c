#include "plan/rules.h"

/* Above this a table is far out of the cache, and building it on every node costs more than one shuffle. */
#define LARGE_TABLE (128 * MIB)

enum { INDEX_BYTES_PER_ROW = 16 };

static uint64_t estimate_memory(const Program *program, const JoinPlan *join) {
    const Schema *schema = &program->schemas[join->table];
    size_t cells = join->right_keys.count;
    for (size_t i = 0; i < program->pool.all.count; i++) {
        const Value *value = program->pool.all.items[i];
        cells += value->op == VALUE_FIELD && value->table == join->table &&
                 !values_contain(&join->right_keys, value);
    }
    return schema->estimated_rows * (cells * sizeof(Cell) + INDEX_BYTES_PER_ROW);
}

static const char *reason_to_repartition(const Program *program, const JoinPlan *join, uint64_t size,
                                         Capacity capacity) {
    if (size > capacity.table_memory) return "is more than the memory allows on each node";
    if (size <= LARGE_TABLE || capacity.ranks == 1) return nullptr;
    if (program->grouping.count) return "is large, and totals shuffle cheaply";
    bool larger = program->schemas[join->table].estimated_bytes > program->schemas[0].estimated_bytes;
    return larger ? "is large, and larger than the table that it is joined to" : nullptr;
}

bool choose_strategies(Program *program, Capacity capacity) {
    mpjoin_strategy asked = program->plan->strategy;
    for (JoinPlan *join = program->joins; join < program->joins + program->join_count; join++) {
        uint64_t size = estimate_memory(program, join);
        const char *reason = reason_to_repartition(program, join, size, capacity);
        join->repartition = asked == MPJOIN_AUTO ? reason != nullptr : asked == MPJOIN_REPARTITION;
        join->reason =
            asked != MPJOIN_AUTO
                ? "as --strategy asks"
                : env_print(program->pool.env, "because the table, about %.1f MiB in memory, %s",
                            (double)max_size(size, MIB / 10) / MIB, reason ? reason : "fits on each node");
        TRY(join->reason);
        if (!join->repartition) capacity.table_memory -= min_size(size, capacity.table_memory);
    }
    return true;
}
