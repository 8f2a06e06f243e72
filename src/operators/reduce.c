/* The caller's reduce function. The pairs are spooled, shuffled by ranges of their keys and sorted. A record
 * is the key, whatever orders its values, and the value. Checkpoints store it. */
#include "base/emitter.h"
#include "exchange/order.h"
#include "operators/operator.h"

struct mpjoin_values {
    Env *env;
    const mpjoin_steps *steps;
    Sorter *sorter;
    Records records;
    size_t next;
    bool ended, broken;
    Cell key;
    Arena long_key;
    Buffer total, other; /* aligned copies, for the combiner */
};

/* NULL after the last record, or on failure. */
static const char *peek_record(mpjoin_values *values) {
    if (values->next == values->records.count && !values->ended) {
        values->next = 0;
        values->broken = !sorter_read(values->sorter, &values->records);
        if (values->broken) values->records.count = 0;
        values->ended = !values->records.count;
    }
    return values->ended ? nullptr : values->records.items[values->next];
}

static bool take_value(mpjoin_values *values, mpjoin_bytes *value) {
    const char *record = peek_record(values);
    TRY(record);
    Cell key;
    record = field_read(record, &key);
    if (!cell_equal(key, values->key)) return false;
    values->next++;
    value->data = field_open(fields_skip(record, values->sorter->keys - 1), &value->size);
    return true;
}

static bool copy_into(Env *env, Buffer *buffer, mpjoin_bytes bytes) {
    buffer->size = 0;
    return buffer_append(env, buffer, bytes.data, bytes.size);
}

/* Reduce sees one value, however many ranks had a part of it. */
static bool combine_rest(mpjoin_values *values, mpjoin_bytes *value) {
    const mpjoin_steps *steps = values->steps;
    TRY(copy_into(values->env, &values->total, *value));
    while (take_value(values, value))
        TRY(copy_into(values->env, &values->other, *value) &&
            callback_succeeded(values->env, "combine",
                               steps->combine(steps->context, values->total.data, values->other.data)));
    *value = (mpjoin_bytes){values->total.data, values->total.size};
    return true;
}

bool mpjoin_next_value(mpjoin_values *values, mpjoin_bytes *value) {
    TRY(take_value(values, value));
    if (values->steps->combine) TRY(combine_rest(values, value));
    return true;
}

static int emit_each_value(void *, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    int status = MPJOIN_OK;
    for (mpjoin_bytes value; !status && mpjoin_next_value(values, &value);)
        status = mpjoin_emit(out, key.data, key.size, value.data, value.size);
    return status;
}

typedef struct {
    mpjoin_emitter emitter;
    Batch *batch; /* whose columns it fills */
} Emitted;

static bool push_emitted(void *context) {
    Emitted *emitted = context;
    return consumer_push(emitted->batch->next, batch_begin(emitted->batch, emitted->emitter.count));
}

static bool reduce_key(mpjoin_values *values, const char *record, mpjoin_emitter *emitter) {
    const mpjoin_steps *steps = values->steps;
    field_read(record, &values->key);
    arena_reset(values->env, &values->long_key);
    TRY(cell_keep(values->env, &values->long_key, &values->key));
    mpjoin_bytes key = {cell_data(&values->key), cell_size(values->key)}, unread;
    int returned = (steps->reduce ? steps->reduce : emit_each_value)(steps->context, key, values, emitter);
    TRY(!values->broken && !emitter->broken && callback_succeeded(values->env, "reduce", returned));
    while (take_value(values, &unread)) {
    }
    return true;
}

static bool reduce_sorted(Operator *self, Sorter *sorter) {
    Env *env = operator_env(self);
    Batch *batch = batch_new(&self->context->evaluator, &self->node->columns, self->next);
    TRY(batch);
    batch_begin(batch, BATCH_ROWS);
    Emitted emitted = {{.env = env,
                        .columns = batch->columns,
                        .width = batch->values.count,
                        .flush = push_emitted,
                        .context = &emitted},
                       batch};
    mpjoin_values values = {.env = env, .steps = self->node->map.steps, .sorter = sorter};
    for (const char *record; (record = peek_record(&values));)
        TRY(reduce_key(&values, record, &emitted.emitter));
    return !values.broken && emitter_flush(&emitted.emitter);
}

/* ---- The operator ---- */

typedef struct {
    Operator base;
    Spooler *pairs;
} Reducer;

static Spool *pairs_of(const Operator *self) {
    return &((const Reducer *)self)->pairs->rows;
}

static bool begin(Operator *self, Flow *) {
    Reducer *reducer = (Reducer *)self;
    reducer->pairs = spooler_new(&self->context->cluster->store, &self->node->reads, 0);
    return reducer->pairs != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    return consumer_push(&((Reducer *)self)->pairs->base, frame);
}

static bool save(Operator *self, Saver *saver) {
    return save_spool(saver, 0, pairs_of(self));
}

static bool restore(Operator *self, unsigned, Page page) {
    return records_respool(pairs_of(self), page);
}

static bool produce(Operator *self) {
    Cluster *cluster = self->context->cluster;
    Sorter sorter = {.store = &cluster->store, .keys = self->node->reads.count - 1};
    return order_records(cluster, pairs_of(self), 1, &sorter) && reduce_sorted(self, &sorter);
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    return buffer_print(operator_env(self), line,
                        as_source ? "shuffle the pairs by key, all to all, and reduce them"
                                  : "keep the pairs");
}

const OperatorClass reduce_class = {sizeof(Reducer),    .holds_memory = always, .push = push,
                                    .explain = explain, .save = save,           .restore = restore,
                                    .begin = begin,     .produce = produce};
