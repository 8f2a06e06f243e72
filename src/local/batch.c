#include "local/batch.h"

#include "simd/select.h"

enum { MOST_FIELDS = 1 << 17 };

Column *batch_column(Batch *batch, size_t slot) {
    Column *column = &batch->columns[slot];
    if (!batch->fill || batch->filled[slot] == batch->frame.stamp) return column;
    batch->filled[slot] = batch->frame.stamp;
    return batch->fill(batch->context, slot, column) ? column : nullptr;
}

/* A column that is asked for twice, as after a join that multiplies rows, is better filled whole. */
static bool pays_to_pick(const Batch *batch, size_t slot, size_t count) {
    return batch->has_rows && 2 * count <= batch->frame.count && batch->filled[slot] != batch->frame.stamp &&
           batch->picked[slot] != batch->frame.stamp && batch->has_rows(batch->context, slot);
}

static Column *load(Origin *origin, size_t slot, const Frame *frame, const uint32_t *rows, Column *scratch) {
    Batch *batch = (Batch *)origin;
    if (rows && pays_to_pick(batch, slot, frame->count)) {
        batch->picked[slot] = batch->frame.stamp;
        return batch->fill_rows(batch->context, slot, rows, frame->count, scratch) ? scratch : nullptr;
    }
    Column *whole = batch_column(batch, slot);
    if (!whole || !rows) return whole;
    return column_gather(frame->evaluator->env, frame->arena, scratch, whole, rows, frame->count) ? scratch
                                                                                                  : nullptr;
}

static bool load_codes(Origin *origin, size_t slot, const Frame *frame, const uint32_t *rows, Codes *codes) {
    Batch *batch = (Batch *)origin;
    if (batch->fill_codes) TRY(batch->fill_codes(batch->context, slot, codes));
    if (!codes->dictionary || !rows) return true;
    uint32_t *picked = codes_alloc(frame->evaluator->env, frame->arena, frame->count);
    TRY(picked);
    select_kernels(frame->evaluator->env)->gather_codes(codes->codes, rows, frame->count, picked);
    codes->codes = picked;
    return true;
}

static void make_room(Batch *batch, size_t rows) {
    for (size_t i = 0; i < batch->values.count; i++)
        batch->columns[i] = rooms_column(&batch->rooms, i, rows);
    batch->most_rows = rows <= SMALL_ROOM_ROWS ? SMALL_ROOM_ROWS : BATCH_ROWS;
}

Batch *batch_new(Evaluator *evaluator, const Exprs *values, Consumer *next) {
    Env *env = evaluator->env;
    Batch *batch = env_alloc(env, sizeof *batch);
    if (!batch || !origin_open(&batch->origin, evaluator, values)) return nullptr;
    batch->origin.load = load;
    batch->origin.load_codes = load_codes;
    batch->values = *values;
    batch->next = next;
    batch->frame = (Frame){.evaluator = evaluator, .arena = &batch->arena};
    frame_add_origin(&batch->frame, &batch->origin, nullptr);
    batch->filled = env_alloc(env, values->count * sizeof *batch->filled);
    batch->picked = env_alloc(env, values->count * sizeof *batch->picked);
    batch->columns = env_alloc(env, values->count * sizeof(Column));
    if (!batch->filled || !batch->picked || !batch->columns || !rooms_open(&batch->rooms, env, values->count))
        return nullptr;
    make_room(batch, SMALL_ROOM_ROWS);
    return batch;
}

void batch_free(Batch *batch) {
    Env *env = batch->frame.evaluator->env;
    arena_free(env, &batch->arena);
    env_free(env, batch->origin.slots);
    rooms_free(&batch->rooms, env);
    env_free(env, batch->columns);
    env_free(env, batch->filled);
    env_free(env, batch->picked);
    env_free(env, batch);
}

size_t batch_capacity(const Batch *batch) {
    size_t rows = MOST_FIELDS / (batch->values.count + 1) + 1;
    return rows >= BATCH_ROWS ? BATCH_ROWS : min_size(rows, SMALL_ROOM_ROWS);
}

Frame *batch_begin(Batch *batch, size_t count) {
    assert(count <= BATCH_ROWS);
    Frame *frame = &batch->frame;
    arena_reset(frame->evaluator->env, frame->arena);
    if (count > batch->most_rows) make_room(batch, count);
    frame->count = count;
    frame->stamp = ++frame->evaluator->stamps;
    return frame;
}

void batch_adopt_cells(Batch *batch) {
    const Env *env = batch->frame.evaluator->env;
    for (size_t i = 0; i < batch->values.count; i++)
        column_adopt_cells(env, &batch->columns[i], batch->values.items[i]->type, batch->frame.count);
}

/* Field by field, since each field of a row waits for the one before, but rows do not wait for each other. */
void batch_read_fields(Batch *batch, size_t width, size_t first, const char **records, size_t count) {
    for (size_t i = 0; i < width; i++) {
        Cell *cells = batch->columns[i].cells + first;
#pragma GCC unroll 2
        for (size_t row = 0; row < count; row++)
            records[row] = field_read(records[row], &cells[row]);
    }
}

Frame *batch_read_records(Batch *batch, const char *const *records, size_t count, size_t skipped,
                          size_t width) {
    Frame *frame = batch_begin(batch, count);
    const char *next[BATCH_ROWS];
    for (size_t row = 0; row < count; row++)
        next[row] = fields_skip(records[row], skipped);
    batch_read_fields(batch, width, 0, next, count);
    for (size_t i = 0; i < width; i++)
        column_adopt_cells(frame->evaluator->env, &batch->columns[i], batch->values.items[i]->type, count);
    return frame;
}

bool batch_push_records(Batch *batch, const Records *records, size_t skipped) {
    size_t most = batch_capacity(batch);
    for (size_t first = 0; first < records->count; first += most) {
        size_t count = min_size(records->count - first, most);
        TRY(consumer_push(batch->next, batch_read_records(batch, records->items + first, count, skipped,
                                                          batch->values.count)));
    }
    return true;
}

static bool push_whole_records(void *batch, const Records *records) {
    return batch_push_records(batch, records, 0);
}

bool batch_push_page(void *context, Page page) {
    return records_visit_page(page, BATCH_ROWS, push_whole_records, context);
}

bool frame_get_fields(Frame *frame, const Exprs *values, size_t keys, const Cell **columns) {
    for (size_t i = 0; i < keys; i++) {
        Column *column = frame_get(frame, values->items[i]);
        TRY(column);
        columns[i] = column_keys(frame->evaluator->env, frame->arena, column, frame->count);
        TRY(columns[i]);
    }
    Exprs rest = exprs_from(values, keys);
    return frame_get_cells(frame, &rest, columns + keys);
}

bool frame_get_packed(Frame *frame, const Exprs *values, const Cell **columns) {
    for (size_t i = 0; i < values->count; i++) {
        Column *column = frame_get(frame, values->items[i]);
        TRY(column &&
            (columns[i] = column_packed(frame->evaluator->env, frame->arena, column, frame->count)));
    }
    return true;
}

static bool spooler_push(Consumer *self, Frame *frame) {
    Spooler *spooler = (Spooler *)self;
    size_t unpacked = spooler->packs ? spooler->keys : spooler->values.count;
    Exprs rest = exprs_from(&spooler->values, unpacked);
    TRY(frame_get_fields(frame, &(Exprs){spooler->values.items, unpacked}, spooler->keys, spooler->columns) &&
        frame_get_packed(frame, &rest, spooler->columns + unpacked));
    return records_append(&spooler->rows, spooler->columns, spooler->values.count, frame->count);
}

Spooler *spooler_new(Store *store, const Exprs *values, size_t keys) {
    Spooler *spooler = env_alloc(store->env, sizeof *spooler + values->count * sizeof(Cell *));
    if (spooler)
        *spooler =
            (Spooler){.base = {spooler_push}, .values = *values, .keys = keys, .rows = {.store = store}};
    return spooler;
}
