/* Reading the right tables, and the map-side join. */
#include "engine/joiner.h"
#include "engine/scan.h"
#include "io/relay.h"

/* Shared memory seldom gets huge pages, so while the copies are this small in all, private ones are faster.
 */
#define PRIVATE_COPIES (256 * MIB)

static bool read_table(Run *run, Joiner *joiner) {
    Values values = {};
    TRY(jointable_record_values(&run->env, joiner->plan, &values) &&
        (joiner->right = spooler_new(&run->store, &values)));
    Spool *rows = &joiner->right->rows;
    Scan *scan = scan_new(run, joiner->plan->table, &joiner->right->base, false);
    ScanEnd end;
    TRY(scan);
    scan->tagged = rows;
    TRY(scan_run(scan, &end) && (end == SCAN_DONE || scan_raise(scan)));
    uint64_t totals[] = {rows->pieces, rows->long_bytes, rows->bytes};
    TRY(comm_reduce(&run->comm, REDUCE_SUM, totals, COUNT_OF(totals)));
    joiner->size = (TableSize){totals[0], totals[1]};
    joiner->bytes = totals[2];
    return true;
}

static bool build_table(Run *run, Joiner *joiner, void *shared) {
    Audience builders = shared ? TO_NODE_LEADERS : TO_ALL;
    TRY(jointable_place(&joiner->table, shared, joiner->size));
    TRY(relay_pages(&run->comm, &joiner->right->rows, builders, jointable_add, &joiner->table));
    if (comm_is_in(&run->comm, builders)) jointable_build(&joiner->table);
    TRY(comm_agree(&run->comm));
    jointable_adopt(&joiner->table);
    joiner->is_unique = !joiner->table.facts->has_duplicates;
    if (joiner->is_unique || joiner->plan->how != MPJOIN_LOOKUP) spool_clear(&joiner->right->rows);
    return true;
}

/* Leaves the join to be repartitioned if its table does not fit in `room`, a rank's bytes for such tables. */
static bool try_broadcast(Run *run, Joiner *joiner, uint64_t *room) {
    uint64_t bytes = jointable_bytes(&joiner->table, joiner->size),
             share = bytes / (uint64_t)run->fewest_on_node;
    bool is_private =
        bytes <= *room && (run->most_on_node == 1 || bytes <= PRIVATE_COPIES / (uint64_t)run->most_on_node);
    void *shared = nullptr;
    TRY(is_private || share > *room || comm_share(&run->comm, bytes, &shared));
    is_private |= !shared && bytes <= *room;
    joiner->repartition = !is_private && !shared;
    if (joiner->repartition) return true;
    *room -= is_private ? bytes : share;
    return build_table(run, joiner, shared);
}

static bool open_table(Run *run, Joiner *joiner) {
    const Program *program = &run->program;
    /* Rows that are written as they are joined are in order without it. */
    bool sorted_later = joiner->repartition || program->totals || program->top.count;
    return jointable_open(&joiner->table, &run->evaluator, joiner->plan,
                          sorted_later && values_contain(&program->ties, joiner->plan->position));
}

bool joiners_open(Run *run, Joiner **joiners) {
    size_t count = run->program.join_count;
    uint64_t room = env_share(&run->env);
    bool suspect = false;
    TRY(*joiners = env_alloc(&run->env, count * sizeof(Joiner)));
    for (size_t i = 0; i < count; i++) {
        Joiner *joiner = *joiners + i;
        *joiner = (Joiner){.plan = &run->program.joins[i], .repartition = run->program.joins[i].repartition};
        TRY(read_table(run, joiner));
        TRY(joiner->repartition || (open_table(run, joiner) && try_broadcast(run, joiner, &room)));
        TRY(!joiner->repartition || open_table(run, joiner));
        suspect |= !joiner->repartition && !joiner->is_unique;
    }
    return !suspect || joiners_check_keys(run, *joiners);
}

Operator *joiner_connect(Run *run, Joiner *joiner, Operator *next) {
    if (!(joiner->join = join_new(&run->evaluator, &run->program, &joiner->table, next))) return nullptr;
    if (join_should_pair(joiner->plan) && !unpaired_open(&joiner->join->unpaired, &run->store, &run->program,
                                                         &joiner->table, !joiner->repartition))
        return nullptr;
    if (!joiner->repartition) return join_begin(joiner->join) ? &joiner->join->base : nullptr;
    Values values = {};
    if (!join_left_values(&run->env, joiner->plan, &values) ||
        !(joiner->left = spooler_new(&run->store, &values)))
        return nullptr;
    return &joiner->left->base;
}

bool broadcast_right_only(Run *run, Joiner *joiner) {
    Buffer *matched = &joiner->join->matched;
    size_t rows = joiner->table.facts->rows, rank = (size_t)run->comm.rank, ranks = (size_t)run->comm.size;
    return comm_reduce(&run->comm, REDUCE_OR, (uint64_t *)matched->data, matched->size / sizeof(uint64_t)) &&
           join_push_right_only(joiner->join, rows * rank / ranks, rows * (rank + 1) / ranks);
}
