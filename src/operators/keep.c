/* Holding rows for later stages, and reading them back: one kept table, or the branches of a union.
 *
 * Rows stay on the rank that they reached. Their pages are tagged with the waves in which they came, and are
 * read back in the same waves, so rows that were in order need no sort.
 */
#include "local/kept_rows.h"
#include "operators/operator.h"

/* ---- Keeping ---- */

typedef struct {
    Operator base;
    KeptRows kept;
    bool is_ordered, with_flushes;

    Spool *restored; /* by wave, since the parts of a checkpoint each have some of every wave */
    uint64_t restored_waves, restoring; /* the latter is the wave that the next rows belong to */
} Keep;

static bool begin(Operator *self, Flow *flow) {
    Keep *keep = (Keep *)self;
    keep->is_ordered = flow->is_ordered;
    keep->with_flushes = flow->with_flushes;
    flow->demands->saves_only_at_end = true;
    TRY(kept_rows_open(&keep->kept, &self->context->cluster->store, &self->node->carried));
    if (flow->with_waves)
        TRY(demands_add_tagged(operator_env(self), flow->demands, &keep->kept.spooler->rows));
    return true;
}

static bool push(Consumer *self, Frame *frame) {
    return kept_rows_add(&((Keep *)self)->kept, frame);
}

static bool flush(Operator *self, bool) {
    Keep *keep = (Keep *)self;
    if (keep->with_flushes) TRY(spool_next_tag(&keep->kept.spooler->rows));
    return true;
}

/* Stored: never renumber. The shape comes first, and a wave's number before each page of rows. */
enum { PART_SHAPE = 0, PART_WAVE = 1, PART_ROWS = 2 };
enum { SHAPE_WAVES, SHAPE_IS_SHUFFLED, SHAPE_SIZE };

static bool save_page(void *context, Page page) {
    Saver *saver = context;
    return saver->put(saver, PART_WAVE, &page.tag, sizeof page.tag) &&
           saver->put(saver, PART_ROWS, page.data, page.size);
}

static bool save(Operator *self, Saver *saver) {
    Keep *keep = (Keep *)self;
    Spool *rows = &keep->kept.spooler->rows;
    uint64_t shape[SHAPE_SIZE] = {[SHAPE_WAVES] = rows->tag, [SHAPE_IS_SHUFFLED] = !keep->is_ordered};
    return saver->put(saver, PART_SHAPE, shape, sizeof shape) &&
           spool_visit(rows, SPOOL_KEEP, save_page, saver);
}

static bool restore_shape(Keep *keep, Page page) {
    uint64_t shape[SHAPE_SIZE];
    TRY(page.size == sizeof shape);
    memcpy(shape, page.data, sizeof shape);
    if (keep->restored) return true;
    keep->restored = env_alloc(operator_env(&keep->base), shape[SHAPE_WAVES] * sizeof(Spool));
    TRY(keep->restored);
    keep->is_ordered = !shape[SHAPE_IS_SHUFFLED];
    while (keep->restored_waves < shape[SHAPE_WAVES])
        keep->restored[keep->restored_waves++].store = keep->kept.spooler->rows.store;
    return true;
}

static bool restore(Operator *self, unsigned part, Page page) {
    Keep *keep = (Keep *)self;
    if (part == PART_SHAPE) return restore_shape(keep, page);
    if (part == PART_WAVE && page.size == sizeof keep->restoring) {
        memcpy(&keep->restoring, page.data, page.size);
        return true;
    }
    TRY(part == PART_ROWS && keep->restoring < keep->restored_waves);
    Spool *wave = &keep->restored[keep->restoring];
    return records_respool(wave, page) && spool_close_page(wave);
}

/* Lines up the waves that were restored. A rank may have read no part. */
static bool finish(Operator *self) {
    Keep *keep = (Keep *)self;
    Spool *rows = &keep->kept.spooler->rows;
    uint64_t shape[SHAPE_SIZE] = {[SHAPE_WAVES] = keep->restored_waves,
                                  [SHAPE_IS_SHUFFLED] = !keep->is_ordered};
    TRY(comm_reduce(&self->context->cluster->comm, REDUCE_MAX, shape, SHAPE_SIZE));
    keep->is_ordered = !shape[SHAPE_IS_SHUFFLED];
    for (uint64_t wave = 0; wave < shape[SHAPE_WAVES]; wave++) {
        if (keep->restored) TRY(spool_visit(&keep->restored[wave], SPOOL_CONSUME, records_respool, rows));
        TRY(spool_next_tag(rows));
    }
    return true;
}

static bool explain_keeping(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line, "hold the rows on each rank");
}

const OperatorClass keep_class = {sizeof(Keep),   .push = push,      .explain = explain_keeping,
                                  .begin = begin, .flush = flush,    .finish = finish,
                                  .save = save,   .restore = restore};

/* ---- Reading back ---- */

typedef struct {
    Operator base;
    const Demands *demands;
} Reread;

static Keep *kept_table(const Operator *reader, size_t index) {
    return (Keep *)reader->context->operators[reader->node->kept.items[index]->index];
}

static bool prepare(Operator *self, Flow *flow) {
    ((Reread *)self)->demands = flow->demands;
    for (size_t i = 0; i < self->node->kept.count; i++) {
        const Keep *keep = kept_table(self, i);
        flow->is_ordered &= keep->is_ordered;
        flow->demands->waves += keep->kept.spooler->rows.tag;
    }
    return true;
}

/* The last reader frees each page as it goes. */
static bool push_waves(Reread *reader, Spool *rows, bool is_last, Batch *batch) {
    Cluster *cluster = reader->base.context->cluster;
    size_t next = 0;
    for (uint64_t wave = 0; wave < rows->tag; wave++) {
        while (next < spool_page_count(rows) && spool_page_tag(rows, next) == wave) {
            Page page;
            TRY(is_last ? spool_take(rows, &page) : spool_peek(rows, next++, &page));
            TRY(env_proceed(&cluster->env) && kept_rows_push_page(batch, page));
        }
        TRY(demands_end_wave(cluster, reader->demands));
    }
    assert(next == spool_page_count(rows));
    spool_release_page(rows);
    if (is_last) spool_clear(rows);
    return true;
}

static bool produce(Operator *self) {
    const Node *node = self->node;
    const Exprs *values = node->kind == NODE_UNION ? &node->carried : &node->input->carried;
    Batch *batch = batch_new(&self->context->evaluator, values, self->next);
    TRY(batch);
    for (size_t i = 0; i < node->kept.count; i++) {
        Keep *keep = kept_table(self, i);
        TRY(push_waves((Reread *)self, &keep->kept.spooler->rows, !--keep->base.readers, batch));
    }
    batch_free(batch);
    return true;
}

static bool explain_reading(const Operator *self, bool, Buffer *line) {
    return buffer_print(operator_env(self), line,
                        self->node->kept.count > 1 ? "unite the rows" : "read the rows");
}

const OperatorClass reread_class = {sizeof(Reread), .explain = explain_reading, .prepare = prepare,
                                    .produce = produce};
