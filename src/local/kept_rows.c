#include "local/kept_rows.h"

#include "io/output/piece.h"
#include "simd/encode.h"

/* No field begins with the mark. */
enum : uint8_t { BLOCK_MARK = CELL_LONG - 1 };
enum { LEAST_BLOCK_ROWS = BATCH_ROWS / 4, BLOCKS_PER_PAGE = 4 };

/* ---- Writing ---- */

bool kept_rows_open(KeptRows *rows, Store *store, const Exprs *values) {
    *rows = (KeptRows){.spooler = spooler_new(store, values, 0)};
    return rows->spooler != nullptr;
}

/* Leaves the block empty if it would leave too much of a page unused. */
static bool make_block(KeptRows *rows, Frame *frame) {
    Env *env = frame->evaluator->env;
    Buffer *block = &rows->block;
    size_t most = rows->spooler->rows.store->page_size / BLOCKS_PER_PAGE;
    TRY(buffer_append(env, block, (uint8_t[]){[RECORD_HEADER] = BLOCK_MARK}, RECORD_HEADER + 1));
    for (size_t i = 0; i < rows->spooler->values.count && block->size; i++) {
        const Column *column = frame_get(frame, rows->spooler->values.items[i]);
        TRY(column);
        bool fits = column->narrow || column->is_float ||
                    encode_kernels(env)->cells_size(column->cells, frame->count) <= most;
        if (fits) TRY(piece_write(env, column, frame->count, block));
        if (!fits || block->size > most) block->size = 0;
    }
    return true;
}

bool kept_rows_add(KeptRows *rows, Frame *frame) {
    Buffer *block = &rows->block;
    block->size = 0;
    if (frame->count >= LEAST_BLOCK_ROWS && rows->spooler->values.count) TRY(make_block(rows, frame));
    if (!block->size) return consumer_push(&rows->spooler->base, frame);
    return spool_append(&rows->spooler->rows, block->data,
                        record_close(block->data, block->data + block->size));
}

/* ---- Reading ---- */

static bool is_block(const char *record) {
    return record_size(record) > RECORD_HEADER && (uint8_t)*record == BLOCK_MARK;
}

typedef struct {
    const Batch *batch;
    const char *pieces;
} OpenBlock;

static bool fill_column(void *context, size_t slot, Column *column) {
    const OpenBlock *block = context;
    const char *piece = block->pieces;
    for (size_t i = 0; i < slot; i++)
        piece += piece_size(piece);
    piece_read(block->batch->frame.evaluator->env, piece, 0, piece_rows(piece), column);
    assert(column->is_number != type_is_text(block->batch->values.items[slot]->type));
    assert(column->is_float == type_is_float(block->batch->values.items[slot]->type));
    return true;
}

static bool push_block(Batch *batch, const char *record) {
    OpenBlock block = {.batch = batch, .pieces = record + 1};
    batch->fill = fill_column;
    batch->context = &block;
    bool is_pushed = consumer_push(batch->next, batch_begin(batch, piece_rows(block.pieces)));
    batch->fill = nullptr;
    batch->context = nullptr;
    return is_pushed;
}

bool kept_rows_push_page(Batch *batch, Page page) {
    Records records;
    records.count = 0;
    FOR_RECORDS (record, page) {
        if (is_block(record) || records.count == BATCH_ROWS) {
            TRY(batch_push_records(batch, &records, 0));
            records.count = 0;
        }
        if (is_block(record))
            TRY(push_block(batch, record));
        else
            records.items[records.count++] = record;
    }
    return batch_push_records(batch, &records, 0);
}
