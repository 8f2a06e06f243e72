/* The user's reducer command. The mappers' lines are kept as records, which checkpoints store.
 *
 * Several reducers have a range of keys each, and are dealt to the ranks in order. A rank sorts its ranges
 * together, and runs their reducers in turn. For a single reducer all ranks sort, and pass the lines to rank
 * 0. As in Hadoop, a reducer without lines adds nothing to the result, so it is not started.
 */
#include "commands/key_ranges.h"
#include "exchange/order.h"
#include "exchange/shuffle.h"
#include "io/relay.h"
#include "operators/command.h"

typedef struct {
    CommandOperator base;
    KeyedLines keyed;
    Buffer stretches;
    KeyRanges ranges;
    size_t range; /* that is being reduced */
} Reducer;

/* ---- Keeping the lines ---- */

static bool begin(Operator *self, Flow *flow) {
    Reducer *reducer = (Reducer *)self;
    const mpjoin_commands *commands = self->node->commands;
    command_begin(&reducer->base, flow, "reducer", commands->reducer);
    reducer->keyed = command_keyed_lines(&reducer->base, commands->combiner ? "combiner" : "mapper");
    return true;
}

static bool push(Consumer *self, Frame *frame) {
    Reducer *reducer = (Reducer *)self;
    uint64_t block = reducer->base.demands->block_number, before = reducer->keyed.records.bytes;
    Page text;
    return command_input(&reducer->base, frame, &text) &&
           keyed_lines_add_text(&reducer->keyed, block, text) &&
           stretches_add(frame->evaluator->env, &reducer->stretches, block,
                         reducer->keyed.records.bytes - before);
}

/* Stored: never renumber. The counters are those of the commands that made the records. */
enum { PART_RECORDS = 0, PART_COUNTERS = 1 };

static bool save(Operator *self, Saver *saver) {
    Buffer counters = {};
    TRY(reports_pack_counters(runner_reports(self->context->runner), &counters));
    if (counters.size) TRY(saver->put(saver, PART_COUNTERS, counters.data, counters.size));
    buffer_free(operator_env(self), &counters);
    return save_spool(saver, PART_RECORDS, &((Reducer *)self)->keyed.records);
}

static bool restore(Operator *self, unsigned part, Page page) {
    Reducer *reducer = (Reducer *)self;
    if (part == PART_COUNTERS)
        return reports_read(runner_reports(self->context->runner), page.data, page.size);
    FOR_RECORDS (record, page)
        TRY(stretches_add(operator_env(self), &reducer->stretches, keyed_line_block(record),
                          record_size(record)));
    return records_respool(&reducer->keyed.records, page);
}

/* ---- Reducing ---- */

static bool feed_reducer(void *context, Page text) {
    Reducer *reducer = context;
    Runner *runner = command_runner(&reducer->base);
    reducer->base.demands->lines += count_lines(text);
    if (!runner_is_busy(runner)) TRY(command_start_on_range(&reducer->base, reducer->range));
    return runner_feed(runner, text);
}

static bool end_reducer(const Reducer *reducer) {
    Runner *runner = command_runner(&reducer->base);
    if (runner_is_busy(runner)) TRY(runner_finish(runner));
    return true;
}

static bool spool_text(void *spool, Page text) {
    enum { STEP_BYTES = 2048 }; /* so that even small pages fill */
    for (size_t done = 0; done < text.size; done += STEP_BYTES)
        TRY(spool_append(spool, text.data + done, min_size(text.size - done, STEP_BYTES)));
    return true;
}

/* Rank 0 has the first lines, and feeds them while the others put theirs in order. */
static bool reduce_on_first_rank(Reducer *reducer, Cluster *cluster, Sorter *sorter) {
    Spool waiting = {.store = &cluster->store};
    LineWriter writer = {.env = &cluster->env, .deliver = feed_reducer, .context = reducer};
    if (cluster->comm.rank != 0)
        writer = (LineWriter){.env = &cluster->env, .deliver = spool_text, .context = &waiting};
    TRY(order_records(cluster, &reducer->keyed.records, KEYED_LINE_KEYS, sorter));
    TRY(line_writer_drain(&writer, sorter) && spool_close_page(&waiting));
    TRY(relay_pages(&cluster->comm, &waiting, TO_ROOT, feed_reducer, reducer));
    spool_clear(&waiting);
    return end_reducer(reducer);
}

typedef struct {
    const KeyRanges *ranges;
    size_t *ranks; /* by range */
} Routes;

static size_t route_by_range(void *context, const char *record) {
    const Routes *routes = context;
    return routes->ranks[key_range_of(routes->ranges, record)];
}

static bool sort_by_ranges(Reducer *reducer, Cluster *cluster, Sorter *sorter) {
    const mpjoin_commands *commands = reducer->base.base.node->commands;
    KeyRanges *ranges = &reducer->ranges;
    Spool *records = &reducer->keyed.records;
    ranges->count = commands->reducers;
    if (commands->partition_fields < commands->key_fields)
        ranges->partition_fields = commands->partition_fields;
    Routes routes = {ranges, env_alloc(&cluster->env, ranges->count * sizeof(size_t))};
    TRY(routes.ranks);
    for (size_t range = 0; range < ranges->count; range++)
        routes.ranks[range] = range * (size_t)cluster->comm.size / ranges->count;
    return key_ranges_choose(ranges, cluster, records, &reducer->stretches) &&
           shuffle(cluster, (Shuffle){records, SPOOL_CONSUME, route_by_range, &routes, sorter_add, sorter}) &&
           sorter_finish(sorter);
}

/* Most batches lie within one range, as their last record shows. */
static bool reduce_batch(Reducer *reducer, LineWriter *writer, const Records *records) {
    if (!records->count ||
        key_range_of(&reducer->ranges, records->items[records->count - 1]) == reducer->range)
        return line_writer_add(writer, records->items, records->count);
    for (size_t i = 0; i < records->count; i++) {
        size_t range = key_range_of(&reducer->ranges, records->items[i]);
        if (range != reducer->range) TRY(line_writer_flush(writer) && end_reducer(reducer));
        reducer->range = range;
        TRY(line_writer_add(writer, &records->items[i], 1));
    }
    return true;
}

static bool reduce_ranges(Reducer *reducer, Cluster *cluster, Sorter *sorter) {
    LineWriter writer = {.env = &cluster->env, .deliver = feed_reducer, .context = reducer};
    Records records;
    TRY(sort_by_ranges(reducer, cluster, sorter));
    do
        TRY(sorter_read(sorter, &records) && reduce_batch(reducer, &writer, &records));
    while (records.count);
    return line_writer_flush(&writer) && end_reducer(reducer);
}

static bool prepare(Operator *self, Flow *flow) {
    ((Reducer *)self)->base.demands = flow->demands;
    flow->demands->waves = 1;
    return true;
}

static bool produce(Operator *self) {
    Reducer *reducer = (Reducer *)self;
    Cluster *cluster = self->context->cluster;
    Sorter sorter = {.store = &cluster->store, .keys = KEYED_LINE_KEYS};
    TRY(self->node->commands->reducers == 1 ? reduce_on_first_rank(reducer, cluster, &sorter)
                                            : reduce_ranges(reducer, cluster, &sorter));
    return demands_end_wave(cluster, reducer->base.demands);
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    Env *env = operator_env(self);
    const mpjoin_commands *commands = self->node->commands;
    if (!as_source) return buffer_print(env, line, "keep the lines");
    TRY(buffer_print(env, line, "sort the lines across the ranks by their first "));
    TRY(commands->key_fields == 1 ? buffer_print(env, line, "field")
                                  : buffer_print(env, line, "%u fields", commands->key_fields));
    if (commands->reducers == 1)
        return buffer_print(env, line, ", and run one reducer: %s", commands->reducer);
    return buffer_print(env, line, ", and run a reducer on each of %u ranges: %s", commands->reducers,
                        commands->reducer);
}

const OperatorClass reducer_class = {sizeof(Reducer),    .holds_memory = always, .push = push,
                                     .explain = explain, .save = save,           .restore = restore,
                                     .begin = begin,     .prepare = prepare,     .produce = produce};
