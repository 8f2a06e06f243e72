/* Spares the sort for quantiles most of its rows. The rows are shuffled by the hash of their keys, and a
 * group that fits one rank's memory is cut down to those around its quantiles, which carry their place and
 * the group's count. Groups that are hot or too large go on whole, with NULL for both.
 *
 * A record has the keys and the value. Checkpoints store it.
 */
#include "exchange/sample.h"
#include "exchange/shuffle.h"
#include "local/quantiles.h"
#include "operators/operator.h"
#include "spill/partitions.h"

#define PARTITION_BYTES (512 * KIB)

/* Keys are told apart only by so many marks, since it does no harm to take one for hot that is not. */
enum { HOT_MARKS = 1 << 14 };

typedef struct {
    Operator base;
    Spooler *rows;
    bool is_hot[HOT_MARKS];
    Spool hot;
    Partitions cold;
    Batch *input, *output;
    QuantileFinder finder;
} Preselect;

static bool begin(Operator *self, Flow *) {
    Preselect *work = (Preselect *)self;
    size_t keys = self->node->aggregate.grouping.keys.count;
    work->rows =
        spooler_new(&self->context->cluster->store, &(Exprs){self->node->reads.items, keys + 1}, keys);
    return work->rows != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    return consumer_push(&((Preselect *)self)->rows->base, frame);
}

static bool save(Operator *self, Saver *saver) {
    return save_spool(saver, 0, &((Preselect *)self)->rows->rows);
}

static bool restore(Operator *self, unsigned, Page page) {
    return records_respool(&((Preselect *)self)->rows->rows, page);
}

/* ---- The shuffle ---- */

static bool mark_hot_keys(Preselect *work) {
    Cluster *cluster = work->base.context->cluster;
    size_t keys = work->rows->keys;
    KeyList hot = {};
    if (keys) TRY(sample_hot_keys(cluster, &work->rows->rows, keys, &hot));
    work->is_hot[0] = !keys && cluster->comm.size > 1; /* the hash of no keys is 0 */
    for (size_t i = 0; i < hot.count; i++)
        work->is_hot[record_hash(hot.records[i], keys) % HOT_MARKS] = true;
    key_list_free(&cluster->env, &hot);
    return true;
}

static size_t route(void *context, const char *record) {
    const Preselect *work = context;
    const Comm *comm = &work->base.context->cluster->comm;
    uint64_t hash = record_hash(record, work->rows->keys);
    return work->is_hot[hash % HOT_MARKS] ? (size_t)comm->rank
                                          : hash_part(hash, RANK_LEVEL, (size_t)comm->size);
}

static bool receive(void *context, Page page) {
    Preselect *work = context;
    FOR_RECORDS (record, page) {
        uint64_t hash = record_hash(record, work->rows->keys);
        TRY(work->is_hot[hash % HOT_MARKS] ? record_spool(&work->hot, record)
                                           : partitions_add_hashed(&work->cold, record, hash));
    }
    return true;
}

/* ---- Each rank's share ---- */

static bool pass_records(void *context, const Records *records) {
    Preselect *work = context;
    Batch *output = work->output;
    size_t width = work->rows->values.count;
    Frame *frame = batch_read_records(output, records->items, records->count, 0, width);
    for (Column *column = output->columns + width; column < output->columns + output->values.count;
         column++) {
        for (size_t i = 0; i < records->count; i++)
            column->ints[i] = MISSING_INT;
        column_set_ints(column, 0, 0, true);
    }
    return consumer_push(output->next, frame);
}

static bool pass_whole(Preselect *work, Spool *rows) {
    return records_consume(rows, batch_capacity(work->output), pass_records, work);
}

static bool open_partitions(Preselect *work, uint64_t bytes, unsigned level, Partitions *partitions) {
    Store *store = work->hot.store;
    size_t wanted = bytes / min_size(PARTITION_BYTES, env_share(store->env) / 16) + 2;
    *partitions = (Partitions){
        .count = min_size(wanted, partitions_limit(store)), .keys = work->rows->keys, .level = level};
    return partitions_open(partitions, store);
}

static bool visit_partitions(Preselect *work, Partitions *partitions) {
    TRY(partitions_seal(partitions));
    for (Partition *part = partitions->parts; part < partitions->parts + partitions->count; part++) {
        if (finder_bytes(&work->finder, &part->rows) <= env_share(operator_env(&work->base)) / 2) {
            TRY(spool_visit(&part->rows, SPOOL_CONSUME, batch_push_page, work->input) &&
                finder_drain(&work->finder));
        } else if (part->divisible) {
            Partitions finer;
            TRY(open_partitions(work, part->rows.bytes, partitions->level + 1, &finer));
            TRY(spool_visit(&part->rows, SPOOL_CONSUME, partitions_add, &finer) &&
                visit_partitions(work, &finer));
        } else {
            TRY(pass_whole(work, &part->rows));
        }
    }
    partitions_free(partitions);
    return true;
}

static bool produce(Operator *self) {
    Preselect *work = (Preselect *)self;
    Cluster *cluster = self->context->cluster;
    const Exprs *row = &work->rows->values;
    work->hot.store = &cluster->store;
    work->input = batch_new(&self->context->evaluator, row, &work->finder.base);
    work->output = batch_new(&self->context->evaluator, &self->node->columns, self->next);
    TRY(work->input && work->output &&
        finder_open(&work->finder, row, exprs_from(&self->node->reads, row->count), work->output));

    uint64_t bytes = work->rows->rows.bytes;
    TRY(comm_reduce(&cluster->comm, REDUCE_SUM, &bytes, 1) && mark_hot_keys(work));
    TRY(open_partitions(work, bytes / (uint64_t)cluster->comm.size, GROUP_LEVEL, &work->cold));
    TRY(shuffle(cluster, (Shuffle){&work->rows->rows, SPOOL_CONSUME, route, work, receive, work}));
    TRY(visit_partitions(work, &work->cold));
    finder_free(&work->finder);
    return pass_whole(work, &work->hot);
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
                                       .begin = begin,     .produce = produce};
