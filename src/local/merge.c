#include "local/merge.h"

bool merger_open(Merger *merger, Evaluator *evaluator, const Grouping *grouping, const Exprs *fields,
                 Consumer *next) {
    *merger = (Merger){grouping, batch_new(evaluator, fields, next),
                       .last = env_alloc(evaluator->env, fields->count * sizeof(Cell))};
    return merger->batch && merger->last;
}

/* Neighbours in a sort most often differ in their last key. */
static bool repeats_key(const Column *keys, size_t key_count, size_t row) {
    for (size_t k = key_count; k-- > 0;)
        if (!cell_equal(keys[k].cells[row], keys[k].cells[row - 1])) return false;
    return true;
}

static bool merge_into_previous(const Merger *merger, Frame *frame, size_t row) {
    Column *states = merger->batch->columns + merger->grouping->keys.count;
    for (size_t i = 0; i < merger->grouping->count; i++)
        TRY(merger->grouping->aggregates[i].function->merge(frame->evaluator->env, frame->arena,
                                                            &states[i].cells[row - 1], states[i].cells[row]));
    return true;
}

/* The arenas take turns, because the row that was held before may still be in use. */
static bool hold_back(Merger *merger, Env *env, size_t row) {
    Arena *arena = &merger->arenas[merger->turn ^= 1];
    arena_reset(env, arena);
    for (size_t i = 0; i < merger->batch->values.count; i++) {
        merger->last[i] = merger->batch->columns[i].cells[row];
        TRY(cell_keep(env, arena, &merger->last[i]));
    }
    return true;
}

static bool merge_frame(Merger *merger, const char *const *records, size_t record_count) {
    Batch *batch = merger->batch;
    Frame *frame = batch_begin(batch, record_count);
    size_t width = batch->values.count, key_count = merger->grouping->keys.count, count = merger->has_last;
    for (size_t i = 0; i < width; i++)
        batch->columns[i].cells[0] = merger->last[i];
    for (size_t i = 0; i < record_count; i++) {
        batch_read_row(batch->columns, width, count, records[i]); /* the last may go to the padding */
        if (count && repeats_key(batch->columns, key_count, count))
            TRY(merge_into_previous(merger, frame, count));
        else
            count++;
    }
    merger->has_last = record_count != 0;
    if (merger->has_last) TRY(hold_back(merger, frame->evaluator->env, --count));
    frame->count = count;
    batch_adopt_cells(batch);
    return consumer_push(batch->next, frame);
}

bool merger_add(Merger *merger, const Records *records) {
    size_t most = batch_capacity(merger->batch);
    for (size_t first = 0; first < records->count; first += most)
        TRY(merge_frame(merger, records->items + first, min_size(records->count - first, most)));
    if (!records->count) TRY(merge_frame(merger, nullptr, 0));
    return true;
}
