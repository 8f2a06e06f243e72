/* Joins each group's texts into one. The rows are sorted across ranks, with a group's rows on one rank.
 *
 * A record has the node's reads: the keys, the bytes that order a group's rows, and the text.
 */
#include "base/text.h"
#include "exchange/order.h"
#include "operators/operator.h"

#define LONGEST_TEXT (512 * MIB) /* well within what a record holds */

typedef struct {
    Operator base;
    Spooler *rows;

    Batch *groups;
    size_t finished; /* rows of that batch */
    Arena cells;     /* of those rows */
    bool is_open;    /* the row after them has its keys */
    bool has_text;
    Buffer text;
} Concatenate;

static size_t key_count(const Operator *self) {
    return self->node->aggregate.grouping.keys.count;
}

static bool begin(Operator *self, Flow *) {
    Concatenate *work = (Concatenate *)self;
    work->rows = spooler_new(&self->context->cluster->store, &self->node->reads, key_count(self));
    return work->rows != nullptr;
}

static bool push(Consumer *self, Frame *frame) {
    return consumer_push(&((Concatenate *)self)->rows->base, frame);
}

static bool save(Operator *self, Saver *saver) {
    return save_spool(saver, 0, &((Concatenate *)self)->rows->rows);
}

static bool restore(Operator *self, unsigned, Page page) {
    return records_respool(&((Concatenate *)self)->rows->rows, page);
}

static bool push_groups(Concatenate *work) {
    Batch *groups = work->groups;
    Frame *frame = batch_begin(groups, work->finished);
    batch_adopt_cells(groups);
    TRY(consumer_push(groups->next, frame));
    work->finished = 0;
    arena_reset(operator_env(&work->base), &work->cells);
    return true;
}

/* A long text goes on at once, so that it need not be copied. */
static bool close_group(Concatenate *work) {
    Env *env = operator_env(&work->base);
    Cell *text = &work->groups->columns[key_count(&work->base)].cells[work->finished++];
    *text = cell_of(work->text.data, work->text.size);
    if (work->has_text) TRY(text_from_bytes(env, &work->cells, text));
    bool is_full = work->finished == batch_capacity(work->groups) ||
                   work->cells.size + work->text.size > work->rows->rows.store->page_size;
    work->is_open = work->has_text = false;
    work->text.size = 0;
    return is_full ? push_groups(work) : cell_keep(env, &work->cells, text);
}

static bool open_group(Concatenate *work, const char *record) {
    batch_read_row(work->groups->columns, key_count(&work->base), work->finished, record);
    for (size_t k = 0; k < key_count(&work->base); k++)
        TRY(cell_keep(operator_env(&work->base), &work->cells,
                      &work->groups->columns[k].cells[work->finished]));
    work->is_open = true;
    return true;
}

static bool is_of_open_group(const Concatenate *work, const char *record) {
    for (size_t k = 0; k < key_count(&work->base); k++) {
        Cell key;
        record = field_read(record, &key);
        if (!cell_equal(key, work->groups->columns[k].cells[work->finished])) return false;
    }
    return true;
}

static bool append_text(Concatenate *work, Cell text) {
    Env *env = operator_env(&work->base);
    Cell bytes = text_bytes(text);
    if (work->text.size + cell_size(bytes) > LONGEST_TEXT)
        return env_fail(env, "a text of string_agg exceeds %zu MiB", LONGEST_TEXT / MIB);
    return buffer_append(env, &work->text, cell_data(&bytes), cell_size(bytes));
}

static bool add_record(Concatenate *work, const char *record) {
    const Node *node = work->base.node;
    if (work->is_open && !is_of_open_group(work, record)) TRY(close_group(work));
    if (!work->is_open) TRY(open_group(work, record));
    Cell text;
    field_read(fields_skip(record, node->reads.count - 1), &text);
    if (cell_is_empty(text)) return true;
    if (work->has_text) TRY(append_text(work, node->aggregate.grouping.aggregates->parameter->constant));
    work->has_text = true;
    return append_text(work, text);
}

static bool produce(Operator *self) {
    Concatenate *work = (Concatenate *)self;
    Cluster *cluster = self->context->cluster;
    Sorter sorter = {.store = &cluster->store, .keys = self->node->reads.count};
    Records records;
    work->groups = batch_new(&self->context->evaluator, &self->node->columns, self->next);
    TRY(work->groups && order_records(cluster, &work->rows->rows, key_count(self), &sorter));
    batch_begin(work->groups, batch_capacity(work->groups));
    do {
        TRY(sorter_read(&sorter, &records));
        for (size_t i = 0; i < records.count; i++)
            TRY(add_record(work, records.items[i]));
    } while (records.count);
    if (work->is_open) TRY(close_group(work));
    TRY(push_groups(work));
    buffer_free(&cluster->env, &work->text);
    return true;
}

static bool explain(const Operator *self, bool as_source, Buffer *line) {
    return buffer_print(operator_env(self), line,
                        as_source ? "sort the texts by key, all to all, and concatenate them"
                                  : "keep the texts to concatenate, on each rank");
}

const OperatorClass concatenate_class = {sizeof(Concatenate), .holds_memory = always, .push = push,
                                         .explain = explain,  .save = save,           .restore = restore,
                                         .begin = begin,      .produce = produce};
