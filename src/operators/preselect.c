/* Spares the sort for quantiles most of its rows. The rows are shuffled by the hash of their keys, and a
 * group that fits one rank's memory is cut down to those around its quantiles, which carry their place and
 * the group's count. Groups that are hot or too large go on whole, with NULL for both.
 *
 * Checkpoints store the records, which are those of local/value_lists.h.
 */
#include "exchange/sample.h"
#include "exchange/shuffle.h"
#include "local/quantiles.h"
#include "operators/operator.h"
#include "spill/partitions.h"

#define PARTITION_BYTES (512 * KIB)

/* Keys are told apart only by so many marks, since it does no harm to take one for hot that is not. */
enum { HOT_MARKS = 1 << 14 };
enum { SORTING_RANKS = 8 };

typedef struct {
    Operator base;
    ValueLists lists;
    bool is_hot[HOT_MARKS];
    Spool hot;
    Partitions cold;
    QuantileFinder finder;
} Preselect;

static size_t key_count(const Preselect *work) {
    return work->base.node->aggregate.grouping.keys.count;
}

static bool begin(Operator *self, Flow *) {
    Preselect *work = (Preselect *)self;
    return value_lists_open(&work->lists, &self->context->cluster->store,
                            &(Exprs){self->node->reads.items, key_count(work) + 1});
}

static bool push(Consumer *self, Frame *frame) {
    return value_lists_add(&((Preselect *)self)->lists, frame);
}

static bool flush(Operator *self, bool) {
    return value_lists_flush(&((Preselect *)self)->lists);
}

static bool save(Operator *self, Saver *saver) {
    return save_spool(saver, 0, &((Preselect *)self)->lists.records);
}

static bool restore(Operator *self, unsigned, Page page) {
    return records_respool(&((Preselect *)self)->lists.records, page);
}

/* ---- The shuffle ---- */

/* `bytes` are those of all ranks. One rank selects about as quickly as SORTING_RANKS would sort, so it takes
 * a group of that many ranks' shares, if that fits its memory. */
static bool mark_hot_keys(Preselect *work, uint64_t bytes) {
    Cluster *cluster = work->base.context->cluster;
    size_t keys = key_count(work);
    uint64_t bearable =
        min_size(SORTING_RANKS * bytes / (uint64_t)cluster->comm.size, env_share(&cluster->env) / 8);
    if (bytes <= bearable) return true;
    KeyList hot = {};
    if (keys) TRY(sample_hot_keys(cluster, &work->lists.records, keys, bearable, &hot));
    work->is_hot[0] = !keys && cluster->comm.size > 1; /* the hash of no keys is 0 */
    for (size_t i = 0; i < hot.count; i++)
        work->is_hot[record_hash(hot.records[i], keys) % HOT_MARKS] = true;
    key_list_free(&cluster->env, &hot);
    return true;
}

static size_t route(void *context, const char *record) {
    const Preselect *work = context;
    const Comm *comm = &work->base.context->cluster->comm;
    uint64_t hash = record_hash(record, key_count(work));
    return work->is_hot[hash % HOT_MARKS] ? (size_t)comm->rank
                                          : hash_part(hash, RANK_LEVEL, (size_t)comm->size);
}

static bool receive(void *context, Page page) {
    Preselect *work = context;
    FOR_RECORDS (record, page) {
        uint64_t hash = record_hash(record, key_count(work));
        TRY(work->is_hot[hash % HOT_MARKS] ? record_spool(&work->hot, record)
                                           : partitions_add_hashed(&work->cold, record, hash));
    }
    return true;
}

/* ---- Each rank's share ---- */

static bool open_partitions(Preselect *work, uint64_t bytes, unsigned level, Partitions *partitions) {
    Store *store = work->hot.store;
    size_t wanted = bytes / min_size(PARTITION_BYTES, env_share(store->env) / 16) + 2;
    *partitions = (Partitions){
        .count = min_size(wanted, partitions_limit(store)), .keys = key_count(work), .level = level};
    return partitions_open(partitions, store);
}

static bool visit_partitions(Preselect *work, Partitions *partitions) {
    TRY(partitions_seal(partitions));
    for (Partition *part = partitions->parts; part < partitions->parts + partitions->count; part++) {
        if (quantiles_bytes(&work->finder, &part->rows) <= env_share(operator_env(&work->base)) / 2) {
            TRY(quantiles_select(&work->finder, &part->rows));
        } else if (part->divisible) {
            Partitions finer;
            TRY(open_partitions(work, part->rows.bytes, partitions->level + 1, &finer));
            TRY(spool_visit(&part->rows, SPOOL_CONSUME, partitions_add, &finer) &&
                visit_partitions(work, &finer));
        } else {
            TRY(quantiles_pass(&work->finder, &part->rows));
        }
    }
    partitions_free(partitions);
    return true;
}

static bool produce(Operator *self) {
    Preselect *work = (Preselect *)self;
    Cluster *cluster = self->context->cluster;
    const Exprs *row = &work->lists.row;
    work->hot.store = &cluster->store;
    Batch *output = batch_new(&self->context->evaluator, &self->node->columns, self->next);
    TRY(output && quantiles_open(&work->finder, row, exprs_from(&self->node->reads, row->count), output));

    uint64_t bytes = work->lists.records.bytes;
    TRY(comm_reduce(&cluster->comm, REDUCE_SUM, &bytes, 1) && mark_hot_keys(work, bytes));
    TRY(open_partitions(work, bytes / (uint64_t)cluster->comm.size, GROUP_LEVEL, &work->cold));
    TRY(shuffle(cluster, (Shuffle){&work->lists.records, SPOOL_CONSUME, route, work, receive, work}));
    TRY(visit_partitions(work, &work->cold));
    quantiles_free(&work->finder);
    return quantiles_pass(&work->finder, &work->hot);
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    return buffer_print(
        operator_env(self), line,
        as_source
            ? "shuffle the values by hash, and keep those around the quantiles of groups that fit a rank"
            : "keep the values, on each rank");
}

const OperatorClass preselect_class = {sizeof(Preselect),  .holds_memory = always, .push = push,
                                       .explain = explain, .save = save,           .restore = restore,
                                       .begin = begin,     .flush = flush,         .produce = produce};
