#include "ops/frame.h"

#include "ops/evaluate.h"

typedef struct Memo {
    uint64_t stamp;
    Column *column, scratch;
    bool filled; /* with a constant */
} Memo;

bool evaluator_open(Evaluator *evaluator, Env *env, const ValuePool *pool) {
    *evaluator = (Evaluator){.env = env, .value_count = pool->all.count};
    TRY(evaluator->memos = env_alloc(env, pool->all.count * sizeof(Memo)));
    return rooms_open(&evaluator->rooms, env, pool->all.count);
}

bool origin_open(Origin *origin, Evaluator *evaluator, const Values *values) {
    TRY(origin->slots = env_alloc(evaluator->env, evaluator->value_count * sizeof *origin->slots));
    for (size_t i = 0; i < values->count; i++)
        origin->slots[values->items[i]->index] = (uint32_t)i + 1;
    return true;
}

static Column *get_constant(const Rooms *rooms, const Value *value, Memo *memo) {
    Column *column = &memo->scratch;
    if (memo->filled) return column;
    *column = rooms_column(rooms, value->index, BATCH_ROWS);
    for (size_t i = 0; i < BATCH_ROWS; i++)
        column->cells[i] = value->constant;
    if (value->type != OLD_TEXT) column_narrow(column, BATCH_ROWS);
    memo->filled = true;
    return column;
}

static Column *find_column(Frame *frame, const Value *value, Memo *memo) {
    const Rooms *rooms = &frame->evaluator->rooms;
    if (value->op == VALUE_CONSTANT) return get_constant(rooms, value, memo);
    memo->scratch = rooms_column(rooms, value->index, frame->count);
    for (size_t i = 0; i < frame->origin_count; i++) {
        Origin *origin = frame->origins[i].origin;
        const uint32_t *rows = frame->origins[i].rows;
        if (!origin->slots[value->index]) continue;
        return origin->load(origin, origin->slots[value->index] - 1, frame, rows, &memo->scratch);
    }
    if (!value->a) {
        env_record(frame->evaluator->env, MPJOIN_FAILED, "internal error: a value was not carried along");
        return nullptr;
    }
    Column *a = frame_get(frame, value->a), *b = a && value->b ? frame_get(frame, value->b) : a;
    Operands operands = {frame->evaluator->env, frame->arena, frame->count, a, b, &memo->scratch};
    return b && evaluate(value, &operands) ? &memo->scratch : nullptr;
}

Column *frame_get(Frame *frame, const Value *value) {
    Memo *memo = &frame->evaluator->memos[value->index];
    if (memo->stamp != frame->stamp) {
        memo->column = find_column(frame, value, memo);
        memo->stamp = frame->stamp;
    }
    return memo->column;
}

bool frame_get_all(Frame *frame, const Values *values, Column **columns) {
    for (size_t i = 0; i < values->count; i++)
        TRY(columns[i] = frame_get(frame, values->items[i]));
    return true;
}

bool frame_get_cells(Frame *frame, const Values *values, const Cell **columns) {
    for (size_t i = 0; i < values->count; i++) {
        Column *column = frame_get(frame, values->items[i]);
        TRY(column && (columns[i] = column_cells(frame->evaluator->env, frame->arena, column, frame->count)));
    }
    return true;
}

Frame *frame_select(Selection *selection, const Frame *parent, const uint32_t *picks, size_t count) {
    Frame *frame = &selection->frame;
    frame->evaluator = parent->evaluator;
    frame->arena = &selection->arena;
    frame->count = count;
    frame->stamp = picks ? ++parent->evaluator->stamps : parent->stamp;
    frame->origin_count = 0;
    if (picks)
        arena_reset(frame->evaluator->env, frame->arena);
    else
        frame->arena = parent->arena;
    for (size_t i = 0; i < parent->origin_count; i++) {
        const uint32_t *rows = parent->origins[i].rows;
        if (picks && rows)
            for (size_t row = 0; row < count; row++)
                selection->rows[i][row] = rows[picks[row]];
        frame_add_origin(frame, parent->origins[i].origin, !picks ? rows : rows ? selection->rows[i] : picks);
    }
    return frame;
}

void frame_add_origin(Frame *frame, Origin *origin, const uint32_t *rows) {
    frame->origins[frame->origin_count].origin = origin;
    frame->origins[frame->origin_count++].rows = rows;
}
