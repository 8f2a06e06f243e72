/* Sorts rows across the ranks, and keeps those that a limit and an offset leave.
 *
 * Under a limit, each rank keeps only rows that may be among the first of all. Checkpoints store the rows
 * that wait.
 */
#include "plan/sort.h"

#include <stdckdint.h>

#include "exchange/order.h"
#include "local/keyed_rows.h"
#include "local/rank_filter.h"
#include "operators/operator.h"

enum { LEAST_PRUNED = 4096, MOST_ON_ONE_RANK = 1 << 14 };

typedef struct {
    Operator base;
    KeyedRows rows;
    RankFilter *filter; /* optional */
    uint64_t wanted;    /* the offset and the limit together */
    bool takes_first;   /* the rows arrive sorted, so the first will do */
    uint64_t arrived;
    Demands *demands;
} Sort;

static bool begin(Operator *self, Flow *flow) {
    Sort *sort = (Sort *)self;
    const Node *node = self->node;
    const SortPlan *plan = node->sort;
    Env *env = operator_env(self);
    if (ckd_add(&sort->wanted, plan->offset, plan->limit)) sort->wanted = UINT64_MAX;
    if (!plan->limit) sort->wanted = 0;
    sort->takes_first = !sort->wanted || (flow->is_ordered && !plan->keys.count);
    sort->demands = flow->demands;
    if (sort->takes_first) flow->demands->enough_rows = max_size(sort->wanted, 1);
    if (rank_filter_suits(env, &plan->keys, sort->wanted))
        TRY(sort->filter = rank_filter_new(env, &(Exprs){}, plan->keys.items[0], sort->wanted));
    return keyed_rows_open(
        &sort->rows, &self->context->cluster->store,
        (RowLayout){.order = plan->keys, .ties = node->input->order, .values = node->carried});
}

static bool push(Consumer *self, Frame *frame) {
    Sort *sort = (Sort *)self;
    TRY(frame_check(frame, &sort->base.node->reads));
    sort->demands->rows_taken += frame->count;
    if (sort->takes_first && sort->arrived >= sort->wanted) return true;
    sort->arrived += frame->count;
    if (sort->filter) TRY(frame = rank_filter_apply(sort->filter, frame));
    if (!frame->count) return true;
    TRY(keyed_rows_add(&sort->rows, frame));
    if (sort->rows.records.pieces / 2 < max_size(sort->wanted, LEAST_PRUNED / 2)) return true;
    return keyed_rows_keep_first(&sort->rows, sort->wanted);
}

static bool save(Operator *self, Saver *saver) {
    return save_spool(saver, 0, &((Sort *)self)->rows.records);
}

static bool restore(Operator *self, unsigned, Page page) {
    return records_respool(&((Sort *)self)->rows.records, page);
}

static void close_filter(Operator *self) {
    if (((Sort *)self)->filter) rank_filter_forget(((Sort *)self)->filter);
}

/* ---- The result ---- */

/* Of one rank's sorted records. */
typedef struct {
    uint64_t skipped, taken;
    uint64_t taken_by_all, held_by_all;
} Cut;

static bool find_cut(const Sort *sort, uint64_t held, Cut *cut) {
    Comm *comm = &sort->base.context->cluster->comm;
    uint64_t before, all, offset = sort->base.node->sort->offset;
    TRY(comm_sum_before(comm, held, &before, &all));
    uint64_t begin = max_size(before, offset), end = min_size(before + held, sort->wanted);
    uint64_t last = min_size(all, sort->wanted);
    *cut = (Cut){.taken_by_all = last > offset ? last - offset : 0, .held_by_all = all};
    if (begin < end) {
        cut->skipped = begin - before;
        cut->taken = end - begin;
    }
    return true;
}

/* As sorter_read(), within the cut. */
static bool read_cut(Sorter *sorter, Cut *cut, Records *records) {
    for (records->count = 0; cut->taken && !records->count;) {
        TRY(sorter_read(sorter, records));
        size_t skipped = min_size(cut->skipped, records->count);
        records->count = min_size(cut->taken, records->count - skipped);
        if (skipped) memmove(records->items, records->items + skipped, records->count * sizeof(char *));
        cut->skipped -= skipped;
        cut->taken -= records->count;
    }
    if (!records->count) sorter_free(sorter);
    return true;
}

static bool sort_across_ranks(Sort *sort, Sorter *sorter) {
    Cluster *cluster = sort->base.context->cluster;
    *sorter = (Sorter){.store = &cluster->store, .keys = sort->rows.sorted_fields};
    return order_records(cluster, &sort->rows.records, sorter->keys, sorter);
}

/* A large result that is a small part of what was sorted lies on a few ranks. This deals it out to all. */
static bool spread_cut(Sort *sort, Sorter *sorter, Cut *cut) {
    bool is_lopsided = sort->base.context->cluster->comm.size > 1 && cut->taken_by_all > MOST_ON_ONE_RANK &&
                       cut->taken_by_all < cut->held_by_all / 2;
    if (!is_lopsided) return true;
    Records records;
    do
        TRY(read_cut(sorter, cut, &records) && records_spool(&sort->rows.records, &records));
    while (records.count);
    TRY(sort_across_ranks(sort, sorter));
    *cut = (Cut){.taken = sorter->added};
    return true;
}

static bool produce(Operator *self) {
    Sort *sort = (Sort *)self;
    Batch *batch = batch_new(&self->context->evaluator, &self->node->carried, self->next);
    TRY(batch);
    if (sort->rows.records.pieces > sort->wanted) TRY(keyed_rows_keep_first(&sort->rows, sort->wanted));
    Sorter sorter;
    Cut cut;
    Records records;
    TRY(sort_across_ranks(sort, &sorter) && find_cut(sort, sorter.added, &cut) &&
        spread_cut(sort, &sorter, &cut));
    do
        TRY(read_cut(&sorter, &cut, &records) && batch_push_records(batch, &records, sort->rows.first_value));
    while (records.count);
    batch_free(batch);
    return true;
}

/* ---- Explaining ---- */

static bool explain_sink(const Node *node, Env *env, Buffer *line) {
    const SortPlan *plan = node->sort;
    unsigned long long wanted;
    if (ckd_add(&wanted, plan->offset, plan->limit) || wanted == UINT64_MAX)
        return buffer_print(env, line, "hold the rows");
    TRY(buffer_print(env, line, "keep each rank's %s %llu", plan->keys.count ? "top" : "first", wanted));
    if (plan->keys.count && node->label) TRY(buffer_print(env, line, " by %s", node->label));
    return true;
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    Env *env = operator_env(self);
    const Node *node = self->node;
    const SortPlan *plan = node->sort;
    if (!as_source) return explain_sink(node, env, line);
    if (plan->keys.count)
        TRY(buffer_print(env, line, "sort by %s across the ranks", node->label ? node->label : "the keys"));
    else
        TRY(buffer_print(env, line, "put the rows in order across the ranks"));
    if (plan->offset) TRY(buffer_print(env, line, ", skip %llu", (unsigned long long)plan->offset));
    if (plan->limit != UINT64_MAX)
        TRY(buffer_print(env, line, ", and keep %llu", (unsigned long long)plan->limit));
    return true;
}

const OperatorClass sort_class = {sizeof(Sort),          .holds_memory = always, .push = push,
                                  .explain = explain,    .save = save,           .restore = restore,
                                  .close = close_filter, .begin = begin,         .produce = produce};
