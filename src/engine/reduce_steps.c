#include "engine/reduce_steps.h"

#include "base/emitter.h"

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
    return take_value(values, value) && (!values->steps->combine || combine_rest(values, value));
}

static int emit_each_value(void *context, mpjoin_bytes key, mpjoin_values *values, mpjoin_emitter *out) {
    (void)context;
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
    return operator_push(emitted->batch->next, batch_begin(emitted->batch, emitted->emitter.count));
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

bool reduce_sorted(Run *run, Sorter *sorter, Operator *next) {
    Values results = {};
    TRY(results_values(&run->env, &run->program.results, &results));
    Batch *batch = batch_new(&run->evaluator, &results, next);
    TRY(batch);
    batch_begin(batch, BATCH_ROWS);
    Emitted emitted = {{.env = &run->env,
                        .columns = batch->columns,
                        .width = results.count,
                        .flush = push_emitted,
                        .context = &emitted},
                       batch};
    mpjoin_values values = {.env = &run->env, .steps = &run->plan->steps, .sorter = sorter};
    for (const char *record; (record = peek_record(&values));)
        TRY(reduce_key(&values, record, &emitted.emitter));
    return !values.broken && emitter_flush(&emitted.emitter);
}
