/* Totals by key. Each rank combines its rows; the partial totals are then shuffled by ranges of their keys,
 * so the all-to-all is also the sort, and each rank merges one range.
 *
 * A record has the keys as text, the states, and then those keys that are not text. Checkpoints store it.
 *
 * Groups that may come in any order are shuffled by hash instead, and merged in a second table. Their records
 * have only the keys and the states. Those that only one rank has stay there.
 */
#include "exchange/order.h"
#include "exchange/own_keys.h"
#include "exchange/shuffle.h"
#include "local/merge.h"
#include "local/value_profile.h"
#include "operators/operator.h"
#include "spill/partitions.h"

typedef struct {
    Operator base;
    Group *group;
    Spooler *drained;
    Batch *restored; /* records on their way back into the group */
} Totals;

static bool has_keys(const Node *node) {
    return node->aggregate.grouping.keys.count;
}

static bool is_hashed(const Node *node) {
    return node->aggregate.has_any_order && has_keys(node);
}

/* `keys` stand for the grouping's. */
static bool list_fields(const Operator *self, const Exprs *keys, Exprs *fields) {
    Env *env = operator_env(self);
    const AggregatePlan *plan = &self->node->aggregate;
    if (is_hashed(self->node))
        return exprs_add_all(env, fields, keys) && grouping_list_states(env, &plan->grouping, fields);
    for (size_t i = 0; i < plan->key_texts.count; i++)
        TRY(exprs_add(env, fields,
                      type_is_text(keys->items[i]->type) ? keys->items[i] : plan->key_texts.items[i]));
    TRY(grouping_list_states(env, &plan->grouping, fields));
    for (size_t i = 0; i < plan->key_texts.count; i++)
        if (!type_is_text(keys->items[i]->type)) TRY(exprs_add(env, fields, keys->items[i]));
    return true;
}

static Bypass choose_bypass(const Totals *totals, const Flow *flow) {
    const Node *node = totals->base.node;
    int ranks = totals->base.context->cluster->comm.size;
    double rows = operator_expected_rows(&totals->base);
    if (is_hashed(node) && ranks == 1) return (Bypass){.expected_rows = rows};
    /* Rows that are totals by other keys seldom leave many to combine. */
    return (Bypass){&totals->drained->base, flow->is_combined, rows};
}

static bool begin(Operator *self, Flow *flow) {
    Totals *totals = (Totals *)self;
    OperatorContext *context = self->context;
    const Grouping *grouping = &self->node->aggregate.grouping;
    Exprs fields = {};
    TRY(list_fields(self, &grouping->keys, &fields));
    totals->drained =
        spooler_new(&context->cluster->store, &fields, is_hashed(self->node) ? grouping->keys.count : 0);
    TRY(totals->drained);
    totals->drained->packs = true;
    totals->group =
        group_new(&context->evaluator, &context->cluster->store, grouping, choose_bypass(totals, flow));
    return totals->group != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    return consumer_push(group_rows(((Totals *)self)->group), frame);
}

static bool absorb_page(void *context, Page page) {
    Totals *totals = context;
    if (!totals->restored)
        totals->restored = batch_new(&totals->base.context->evaluator, &totals->drained->values,
                                     group_states(totals->group));
    return totals->restored && batch_push_page(totals->restored, page);
}

/* The totals are drained and taken back, which also merges what had spilled. */
static bool save(Operator *self, Saver *saver) {
    Totals *totals = (Totals *)self;
    TRY(group_drain(totals->group, &totals->drained->base));
    Spool rows = totals->drained->rows;
    totals->drained->rows = (Spool){.store = rows.store};
    return save_spool(saver, 0, &rows) && spool_visit(&rows, SPOOL_CONSUME, absorb_page, totals);
}

static bool restore(Operator *self, unsigned, Page page) {
    return absorb_page(self, page);
}

/* Passes groups on with their keys as the node's own columns. */
typedef struct {
    Consumer base;
    const Exprs *values;
    Batch *renamed;
} Renamer;

/* It borrows the columns, so the frame must be no selection: the next one would overwrite those. NULL on
 * failure. */
static Frame *rename_keys(Renamer *renamer, Frame *frame) {
    assert(frame->origin_count == 1 && !frame->origins[0].rows);
    Frame *renamed = batch_begin(renamer->renamed, frame->count);
    for (size_t i = 0; i < renamer->values->count; i++) {
        const Column *column = frame_get(frame, renamer->values->items[i]);
        if (!column) return nullptr;
        renamer->renamed->columns[i] = *column;
    }
    return renamed;
}

static bool push_renamed(Consumer *self, Frame *frame) {
    Renamer *renamer = (Renamer *)self;
    Frame *renamed = rename_keys(renamer, frame);
    return renamed && consumer_push(renamer->renamed->next, renamed);
}

/* Parts the groups that are complete on this rank from those that must be shuffled. */
typedef struct {
    Consumer base;
    OwnKeys own;
    const Expr *key;
    Consumer *shuffled;
    Renamer *finished;
    uint32_t picks[2][BATCH_ROWS]; /* by whether the key is this rank's own */
    Selection selection;
} Divider;

static bool push_picked(Divider *divider, Frame *frame, bool is_own, size_t count) {
    if (!count) return true;
    if (is_own) TRY(frame = rename_keys(divider->finished, frame));
    if (count < frame->count) frame = frame_select(&divider->selection, frame, divider->picks[is_own], count);
    return consumer_push(is_own ? divider->finished->renamed->next : divider->shuffled, frame);
}

static bool divide_groups(Consumer *self, Frame *frame) {
    Divider *divider = (Divider *)self;
    int64_t room[BATCH_ROWS + BATCH_PADDING];
    Column *column = frame_get(frame, divider->key);
    TRY(column);
    const int64_t *keys = column_as_wholes(frame->evaluator->env, frame->arena, column, frame->count, room);
    TRY(keys);
    const OwnKeys own = divider->own;
    size_t owned = 0;
    for (uint32_t row = 0; row < frame->count; row++) {
        divider->picks[false][row - owned] = divider->picks[true][owned] = row;
        owned += own_keys_contain(own, keys[row]);
    }
    return push_picked(divider, frame, false, frame->count - owned) &&
           push_picked(divider, frame, true, owned);
}

/* The first exact number, or else the first key. */
static size_t likely_clustered_key(const Exprs *keys) {
    for (size_t key = 0; key < keys->count; key++)
        if (keys->items[key]->type == TYPE_NUMBER) return key;
    return 0;
}

/* Empties the table into the spool, but for the groups that can go straight to `finished`. */
static bool drain_for_shuffle(Totals *totals, Renamer *finished) {
    Cluster *cluster = totals->base.context->cluster;
    const Exprs *keys = &totals->base.node->aggregate.grouping.keys;
    size_t key = likely_clustered_key(keys);
    OwnKeys own;
    TRY(group_settle(totals->group));
    TRY(own_keys_find(cluster, totals->drained->rows.pieces ? nullptr : group_table(totals->group), key,
                      &own));
    if (!own.holders) return group_drain(totals->group, &totals->drained->base);
    Divider *divider = env_alloc_sparse(&cluster->env, sizeof *divider);
    TRY(divider);
    divider->base.push = divide_groups;
    divider->own = own;
    divider->key = keys->items[key];
    divider->shuffled = &totals->drained->base;
    divider->finished = finished;
    TRY(group_drain(totals->group, &divider->base));
    env_free(&cluster->env, own.holders);
    env_free(&cluster->env, divider);
    return true;
}

static size_t route_by_hash(void *context, const char *record) {
    const Totals *totals = context;
    return hash_part(record_hash(record, totals->drained->keys), RANK_LEVEL,
                     (size_t)totals->base.context->cluster->comm.size);
}

static bool produce_hashed(Operator *self) {
    Totals *totals = (Totals *)self;
    Cluster *cluster = self->context->cluster;
    Evaluator *evaluator = &self->context->evaluator;
    Renamer renamer = {
        {push_renamed}, &totals->drained->values, batch_new(evaluator, &self->node->columns, self->next)};
    TRY(renamer.renamed);
    if (cluster->comm.size == 1) return group_drain(totals->group, &renamer.base);
    Group *merged = group_new(evaluator, &cluster->store, &self->node->aggregate.grouping, (Bypass){});
    TRY(merged && drain_for_shuffle(totals, &renamer));
    TRY(shuffle(cluster, (Shuffle){&totals->drained->rows, SPOOL_CONSUME, route_by_hash, totals,
                                   group_add_page, merged}));
    return group_drain(merged, &renamer.base);
}

static bool produce_sorted(Operator *self) {
    Totals *totals = (Totals *)self;
    Cluster *cluster = self->context->cluster;
    const Grouping *grouping = &self->node->aggregate.grouping;
    Exprs fields = {};
    Merger merger;
    TRY(list_fields(self, &self->node->columns, &fields));
    TRY(merger_open(&merger, &self->context->evaluator, grouping, &fields, self->next));
    TRY(group_drain(totals->group, &totals->drained->base));
    Sorter sorter = {.store = &cluster->store, .keys = grouping->keys.count};
    Records records;
    TRY(order_records(cluster, &totals->drained->rows, sorter.keys, &sorter));
    do
        TRY(sorter_read(&sorter, &records) && merger_add(&merger, &records));
    while (records.count);
    return true;
}

static bool produce(Operator *self) {
    return is_hashed(self->node) ? produce_hashed(self) : produce_sorted(self);
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    Env *env = operator_env(self);
    if (!as_source) return buffer_print(env, line, "total %s, on each rank", self->node->label);
    if (is_hashed(self->node))
        return buffer_print(env, line, "shuffle the totals by hash, all to all, and reduce them");
    return buffer_print(env, line,
                        has_keys(self->node) ? "shuffle the totals by key, all to all, and reduce them"
                                             : "gather the totals on rank 0, and reduce them");
}

const OperatorClass aggregate_class = {
    sizeof(Totals), .holds_memory = has_keys, .push = push,   .explain = explain,
    .save = save,   .restore = restore,       .begin = begin, .produce = produce};
