/* Window functions. No partition belongs to one rank:
 *
 *   1. The rows are sorted across the ranks by partition, order and ties, into ranges that may end anywhere.
 *   2. Each rank spools its sorted rows, and notes their runs (local/runs.h) and each call's input.
 *   3. The ranks compare their edges, and lend each other what their frames reach (exchange/halo.h).
 *   4. Each rank reads its rows again, and adds the calls' values (local/window_calls.h).
 *
 * Checkpoints store the rows that wait for the sort.
 */
#include "exchange/halo.h"
#include "exchange/order.h"
#include "local/keyed_rows.h"
#include "local/rank_filter.h"
#include "operators/operator.h"

typedef struct {
    const WindowCall *plan;
    size_t input, fallback; /* their places among the stored values */
    FrameTotal total;       /* if it has an input */
} CallState;

typedef struct {
    Operator base;
    CallState *calls;
    size_t call_count;

    /* The stored values are those that are needed later, then the fallbacks, then the other inputs. */
    KeyedRows rows;
    size_t kept_values; /* all but those inputs */
    RankFilter *filter; /* optional */
    bool arrives_sorted;

    Runs runs;
    Spool sorted;  /* records of the kept values */
    Batch *output; /* the kept values, and then the calls' columns */
    RowPlaces places;
    uint32_t picks[BATCH_ROWS];
    Selection selection;
} Window;

/* ---- Taking rows ---- */

static bool find_or_add(Env *env, Exprs *values, const Expr *value, size_t *place) {
    for (*place = 0; *place < values->count; ++*place)
        if (values->items[*place] == value) return true;
    return exprs_add(env, values, value);
}

static bool list_values(Window *window, Exprs *values) {
    Env *env = operator_env(&window->base);
    CallState *end = window->calls + window->call_count;
    TRY(exprs_add_all(env, values, &window->base.node->carried));
    for (CallState *call = window->calls; call < end; call++)
        if (call->plan->fallback) TRY(find_or_add(env, values, call->plan->fallback, &call->fallback));
    window->kept_values = values->count;
    for (CallState *call = window->calls; call < end; call++)
        if (call->plan->input) TRY(find_or_add(env, values, call->plan->input, &call->input));
    return true;
}

static bool open_calls(Window *window, const WindowPlan *plan) {
    Store *store = &window->base.context->cluster->store;
    bool needs_peers = false;
    window->call_count = plan->count;
    TRY(window->calls = env_alloc(store->env, plan->count * sizeof *window->calls));
    for (size_t i = 0; i < plan->count; i++) {
        const WindowCall *call = window->calls[i].plan = &plan->calls[i];
        if (call->input) frame_total_open(&window->calls[i].total, store, call);
        needs_peers |= window_call_needs_peers(call);
    }
    runs_open(&window->runs, store, needs_peers);
    return true;
}

/* Rows that N others beat may still have a dense rank below N. */
static bool filters_by_rank(const Env *env, const WindowPlan *plan) {
    return rank_filter_suits(env, &plan->order, plan->most_rank) &&
           plan->calls[0].function != WINDOW_DENSE_RANK;
}

static bool begin(Operator *self, Flow *flow) {
    Window *window = (Window *)self;
    const WindowPlan *plan = self->node->window;
    Store *store = window->sorted.store = &self->context->cluster->store;
    RowLayout layout = {plan->partition, plan->order, .ties = plan->ties};
    TRY(open_calls(window, plan) && list_values(window, &layout.values) &&
        keyed_rows_open(&window->rows, store, layout));
    if (filters_by_rank(store->env, plan)) {
        TRY(window->filter =
                rank_filter_new(store->env, &plan->partition, plan->order.items[0], plan->most_rank));
        rank_filter_watch(window->filter, &window->rows.records);
    }
    bool is_one_wave = flow->demands->waves == 1 && !flow->with_flushes;
    window->arrives_sorted = !window->rows.keys.count && flow->is_ordered && !plan->follows_window &&
                             (is_one_wave || self->context->cluster->comm.size == 1);
    return true;
}

static bool push(Consumer *self, Frame *frame) {
    Window *window = (Window *)self;
    TRY(frame_check(frame, &window->base.node->reads));
    if (window->filter) TRY(frame = rank_filter_apply(window->filter, frame));
    return !frame->count || keyed_rows_add(&window->rows, frame);
}

static bool flush(Operator *self, bool) {
    RankFilter *filter = ((Window *)self)->filter;
    if (filter) TRY(rank_filter_prune(filter));
    return true;
}

static bool save(Operator *self, Saver *saver) {
    return save_spool(saver, 0, &((Window *)self)->rows.records);
}

static bool restore(Operator *self, unsigned, Page page) {
    Window *window = (Window *)self;
    window->arrives_sorted = false;
    return records_respool(&window->rows.records, page);
}

static void close_filter(Operator *self) {
    if (((Window *)self)->filter) rank_filter_forget(((Window *)self)->filter);
}

/* ---- The first pass over the sorted rows ---- */

/* Sets where each record's values begin. */
static bool note_runs(Window *window, const Records *records, const char **values) {
    const KeyedRows *rows = &window->rows;
    size_t count = records->count, ties = rows->layout.ties.count;
    Cell partitions[BATCH_ROWS], peers[BATCH_ROWS];
    if (!rows->keys.count) memset(peers, 0, count * sizeof *peers);
    if (!rows->layout.partition.count) memset(partitions, 0, count * sizeof *partitions);
    for (size_t i = 0; i < count; i++)
        values[i] = rows->keys.count ? field_read(records->items[i], &peers[i]) : records->items[i];
    for (size_t i = 0; i < count; i++)
        values[i] = fields_skip(values[i], ties);
    for (size_t i = 0; rows->layout.partition.count && i < count; i++) {
        Cell size;
        size_t key_size;
        values[i] = field_read(values[i], &size);
        cell_store(&partitions[i], field_open(records->items[i], &key_size), (size_t)count_of(size));
    }
    return runs_add(&window->runs, (const Cell *[]){partitions, peers}, count);
}

static bool note_input(CallState *call, const char *const *values, size_t count) {
    Cell inputs[BATCH_ROWS + BATCH_PADDING];
    for (size_t i = 0, skipped = call->input; i < count; i++)
        field_read(fields_skip(values[i], skipped), &inputs[i]);
    cells_unpack(call->total.own.spool.store->env, inputs, call->plan->input->type, count);
    return tape_write_all(&call->total.own, inputs, count);
}

static bool keep_values(Window *window, const char *const *values, size_t count) {
    size_t sizes[BATCH_ROWS];
    for (size_t i = 0, kept = window->kept_values; i < count; i++)
        sizes[i] = (size_t)(fields_skip(values[i], kept) - values[i]);
    return records_append_fields(&window->sorted, values, sizes, count);
}

static bool note_records(void *context, const Records *records) {
    Window *window = context;
    const char *values[BATCH_ROWS];
    TRY(note_runs(window, records, values));
    for (CallState *call = window->calls; call < window->calls + window->call_count; call++)
        if (call->plan->input) TRY(note_input(call, values, records->count));
    return keep_values(window, values, records->count);
}

static bool note_sorted_rows(Window *window) {
    Cluster *cluster = window->base.context->cluster;
    uint64_t needs_sort = !window->arrives_sorted;
    TRY(comm_reduce(&cluster->comm, REDUCE_OR, &needs_sort, 1));
    if (!needs_sort) return records_consume(&window->rows.records, BATCH_ROWS, note_records, window);
    Sorter sorter = {.store = &cluster->store, .keys = window->rows.sorted_fields};
    TRY(order_records(cluster, &window->rows.records, sorter.keys, &sorter));
    for (Records records;;) {
        TRY(sorter_read(&sorter, &records));
        if (!records.count) return true;
        TRY(note_records(window, &records));
    }
}

/* ---- Between the ranks ---- */

static bool consult_ranks(Window *window) {
    Cluster *cluster = window->base.context->cluster;
    Env *env = &cluster->env;
    size_t ranks = (size_t)cluster->comm.size;
    Buffer own = {}, all = {};
    RankShare *shares = env_alloc(env, ranks * sizeof *shares);
    TRY(shares && runs_describe_edges(&window->runs, &own) &&
        comm_pass(&cluster->comm, own.data, own.size, TO_ALL, &all) &&
        runs_join_edges(&window->runs, &all, shares, ranks, (size_t)cluster->comm.rank));
    buffer_free(env, &own);
    buffer_free(env, &all);
    for (CallState *call = window->calls; call < window->calls + window->call_count; call++)
        if (call->plan->input) TRY(exchange_halo(cluster, shares, &call->total));
    env_free(env, shares);
    return true;
}

/* ---- The second pass ---- */

static bool fill_call(Window *window, CallState *call, Column *column) {
    if (!call->plan->input) {
        window_call_number(call->plan, &window->places, column);
        return true;
    }
    Batch *output = window->output;
    const Cell *fallbacks = call->plan->fallback ? output->columns[call->fallback].cells : nullptr;
    TRY(frame_total_fill(&call->total, &output->arena, &window->places, fallbacks, column->cells));
    Type type = call->plan->column->type;
    if (call->plan->function == WINDOW_SUM && type == TYPE_FLOAT)
        round_float_sums(column->cells, window->places.count, column);
    else
        column_adopt_cells(operator_env(&window->base), column, type, window->places.count);
    return true;
}

/* Which of the later rows the filter has let pass depends on the ranks, so none may go on. */
static Frame *keep_first_ranks(Window *window, Frame *frame, uint64_t most) {
    const int64_t *ranks = window->output->columns[window->kept_values].ints;
    size_t count = 0;
    for (uint32_t row = 0; row < frame->count; row++) {
        window->picks[count] = row;
        count += (uint64_t)ranks[row] <= most;
    }
    return frame_select(&window->selection, frame, window->picks, count);
}

static bool push_records(void *context, const Records *records) {
    Window *window = context;
    Batch *output = window->output;
    Frame *frame = batch_read_records(output, records->items, records->count, 0, window->kept_values);
    TRY(runs_read(&window->runs, records->count, &window->places));
    for (size_t i = 0; i < window->call_count; i++)
        TRY(fill_call(window, &window->calls[i], &output->columns[window->kept_values + i]));
    uint64_t most_rank = window->base.node->window->most_rank;
    return consumer_push(output->next, most_rank ? keep_first_ranks(window, frame, most_rank) : frame);
}

static bool push_rows(Window *window) {
    Operator *self = &window->base;
    Env *env = operator_env(self);
    Exprs values = {}, kept = {window->rows.layout.values.items, window->kept_values};
    TRY(exprs_add_all(env, &values, &kept) && exprs_add_all(env, &values, &self->node->columns));
    TRY(window->output = batch_new(&self->context->evaluator, &values, self->next));
    TRY(records_consume(&window->sorted, batch_capacity(window->output), push_records, window));
    batch_free(window->output);
    return true;
}

static bool produce(Operator *self) {
    Window *window = (Window *)self;
    TRY(note_sorted_rows(window) && consult_ranks(window) && push_rows(window));
    runs_free(&window->runs);
    for (CallState *call = window->calls; call < window->calls + window->call_count; call++)
        if (call->plan->input) frame_total_free(&call->total);
    return true;
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    Env *env = operator_env(self);
    const WindowPlan *plan = self->node->window;
    const char *label = self->node->label ? self->node->label : "a window";
    if (as_source && !plan->partition.count && !plan->order.count)
        return buffer_print(env, line, "compute %s", label);
    if (as_source) return buffer_print(env, line, "sort across the ranks, and compute %s", label);
    if (!filters_by_rank(env, plan)) return buffer_print(env, line, "hold the rows");
    return buffer_print(env, line, "keep the rows that may be among a partition's top %llu",
                        (unsigned long long)plan->most_rank);
}

const OperatorClass window_class = {
    sizeof(Window),     .holds_memory = always, .push = push,   .explain = explain, .save = save,
    .restore = restore, .close = close_filter,  .begin = begin, .flush = flush,     .produce = produce};
