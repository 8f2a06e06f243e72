#include "plan/strategy.h"

#include <limits.h>
#include <math.h>

#include "plan/rewrites.h"

#define MOST_ESTIMATED_ROWS 1e13 /* so that their bytes can be counted */

/* Above this a table is far out of the cache, and building it on every node costs more than one shuffle. */
#define LARGE_TABLE (128 * MIB)

/* A table that a node's ranks share takes its memory and its work once, however many they are. But one that
 * fits a core's own cache is built sooner than shared memory is set up, and is then where it is needed. */
#define SMALL_TABLE (2 * MIB)

/* The work for a row. All ranks share that of shuffling and joining it. Indexing a broadcast table gains
 * little from more ranks, and one rank fills it unless all share it. */
#define SHUFFLE_COST 12.0
#define INDEX_COST 1.0
#define FILL_COST 2.0

enum { INDEX_BYTES_PER_ROW = 16 };

/* With so many tests for each left row, moving that row to an idle rank costs next to nothing. */
enum { MANY_PAIRS = 1024 };

static uint64_t estimate_bytes(const JoinPlan *join, uint64_t rows) {
    size_t width = join->right_keys.count + 3 * join->bound_count + join->payload.count;
    return rows * (width * sizeof(Cell) + INDEX_BYTES_PER_ROW);
}

/* Without keys, all ranks get the whole table either way, but the left rows are dealt out evenly. */
static const char *reason_to_deal(const JoinPlan *join, uint64_t rows) {
    bool is_heavy = rows >= MANY_PAIRS && !join->bound_count && (join->residual || join->is_totalled);
    return is_heavy ? "is paired with every row, which all ranks should share" : nullptr;
}

/* Left rows that must be sorted back cost too much, unless they are the fewer. */
static bool shuffling_is_sooner(const JoinBudget *budget, const JoinPlan *join, double rows, bool can_share) {
    if (!(join->unordered_left_rows > 0) && !join->right_is_larger) return false;
    double left_rows = join->unordered_left_rows > 0 ? join->unordered_left_rows : rows;
    bool fills_together = can_share && budget->most_on_node == budget->ranks;
    return SHUFFLE_COST * (left_rows + rows) / budget->ranks <
           (INDEX_COST + (fills_together ? 0 : FILL_COST)) * rows;
}

/* It goes by the rows, so that the run agrees with the explanation if their number was estimated well. */
static const char *reason_to_repartition(const JoinBudget *budget, const JoinPlan *join, uint64_t rows,
                                         bool can_share) {
    if (budget->asked != MPJOIN_AUTO || budget->ranks == 1) return nullptr;
    if (!join->right_keys.count) return reason_to_deal(join, rows);
    if (estimate_bytes(join, rows) <= LARGE_TABLE) return nullptr;
    if (join->is_totalled) return "is large, and totals shuffle cheaply";
    if (!shuffling_is_sooner(budget, join, (double)rows, can_share)) return nullptr;
    return "is large, and so many ranks shuffle both sides sooner than a node can index it";
}

/* A rank notes the rows that have matched for itself, even in a table that it shares: a bit for each and,
 * under a residual, a link past those that it need not test again. */
static uint64_t marking_bytes(const JoinPlan *join, uint64_t rows) {
    if (!join_marks_right(join)) return 0;
    return rows / CHAR_BIT + (join->filters_right && join->residual ? rows * sizeof(uint32_t) : 0);
}

Strategy choose_strategy(const JoinBudget *budget, const JoinPlan *join, uint64_t rows, uint64_t bytes,
                         bool can_share) {
    if (!join->right_keys.count && rows <= 1) return (Strategy){PLACE_ON_EACH_RANK, .reason = "has one row"};
    if (budget->asked == MPJOIN_REPARTITION) return (Strategy){.placement = PLACE_IN_PARTITIONS};
    uint64_t marks = marking_bytes(join, rows);
    uint64_t share = can_share ? bytes / (uint64_t)budget->fewest_on_node : bytes;
    if (marks > budget->room || share > budget->room - marks)
        return (Strategy){PLACE_IN_PARTITIONS, .reason = "is more than the memory allows on each node"};
    const char *reason = reason_to_repartition(budget, join, rows, can_share);
    if (reason) return (Strategy){PLACE_IN_PARTITIONS, .reason = reason};

    reason = budget->asked == MPJOIN_AUTO ? "fits on each node" : nullptr;
    if (bytes + marks <= budget->room && (bytes <= SMALL_TABLE || budget->most_on_node == 1 || !can_share))
        return (Strategy){PLACE_ON_EACH_RANK, bytes + marks, reason};
    return (Strategy){PLACE_ON_EACH_NODE, share + marks, reason};
}

/* The nearest estimate on the way back to the rows' source. */
static uint64_t estimate_rows(const Plan *plan, const Node *node) {
    while (node->input && !(node->estimated_rows > 0))
        node = node->input;
    if (node->estimated_rows > 0) return (uint64_t)ceil(fmin(node->estimated_rows, MOST_ESTIMATED_ROWS));
    return node->kind == NODE_SCAN ? plan->schemas[node->scan.table].estimated_rows : 1;
}

bool estimate_joins(Plan *plan, JoinBudget budget) {
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const Node *node = plan->nodes.items[i];
        if (node->kind != NODE_BUILD) continue;
        JoinPlan *join = node->join;
        uint64_t rows = estimate_rows(plan, node->input), bytes = estimate_bytes(join, rows);
        Strategy strategy = choose_strategy(&budget, join, rows, bytes, true);
        budget.room -= strategy.cost;
        join->expects_repartition = strategy.placement == PLACE_IN_PARTITIONS;
        join->reason = "as --strategy asks";
        if (strategy.reason)
            join->reason = env_print(plan->pool.env, "because the table, about %.1f MiB in memory, %s",
                                     (double)max_size(bytes, MIB / 10) / MIB, strategy.reason);
        TRY(join->reason);
    }
    return true;
}
