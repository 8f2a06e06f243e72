#include "expr/frame.h"

#include <assert.h>

#include "expr/keys.h"
#include "expr/per_entry.h"
#include "simd/select.h"
#include "simd/unpack.h"

typedef struct Memo {
    uint64_t stamp;
    Column *column, scratch;
    bool filled; /* with a constant */
} Memo;

enum { MOST_LAZY_OPERANDS = 2 };

/* Evaluates on some of a frame's rows. It has memos of its own, since those of the whole frame are in use. */
typedef struct Nested {
    Evaluator evaluator;
    Selection selection;
    uint32_t picks[BATCH_ROWS], places[BATCH_ROWS];
    ColumnRoom rooms[MOST_LAZY_OPERANDS];
} Nested;

static bool open_memos(Evaluator *evaluator, Env *env, size_t count, RowError *error) {
    *evaluator = (Evaluator){.env = env, .value_count = count, .error = error};
    evaluator->memos = env_alloc_sparse(env, count * sizeof(Memo));
    return error && evaluator->memos && rooms_open(&evaluator->rooms, env, count);
}

bool evaluator_open(Evaluator *evaluator, Env *env, const ExprPool *pool) {
    return open_memos(evaluator, env, pool->all.count, env_alloc(env, sizeof(RowError)));
}

bool evaluator_open_beside(Evaluator *evaluator, const Evaluator *other) {
    return open_memos(evaluator, other->env, other->value_count, other->error);
}

void evaluator_close(Evaluator *evaluator) {
    if (evaluator->nested) evaluator_close(&evaluator->nested->evaluator);
    per_entry_close(evaluator);
    env_free(evaluator->env, evaluator->nested);
    env_free(evaluator->env, evaluator->memos);
    rooms_free(&evaluator->rooms, evaluator->env);
}

bool origin_open(Origin *origin, Evaluator *evaluator, const Exprs *values) {
    TRY(origin->slots = env_alloc(evaluator->env, evaluator->value_count * sizeof *origin->slots));
    for (size_t i = 0; i < values->count; i++)
        origin->slots[values->items[i]->index] = (uint32_t)i + 1;
    return true;
}

void origin_hide_calls(Origin *origin, const Exprs *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t *slot = &origin->slots[values->items[i]->index];
        if (values->items[i]->kind == EXPR_CALL && *slot == i + 1) *slot = 0;
    }
}

static Column *get_constant(const Evaluator *evaluator, const Expr *value, Memo *memo) {
    Column *column = &memo->scratch;
    if (memo->filled) return column;
    *column = rooms_column(&evaluator->rooms, value->index, BATCH_ROWS);
    for (size_t i = 0; i < BATCH_ROWS; i++)
        column->cells[i] = value->constant;
    column_adopt_cells(evaluator->env, column, value->type, BATCH_ROWS);
    memo->filled = true;
    return column;
}

static Nested *nested_of(Evaluator *evaluator) {
    if (evaluator->nested) return evaluator->nested;
    Nested *nested = env_alloc_sparse(evaluator->env, sizeof *nested);
    if (!nested || !open_memos(&nested->evaluator, evaluator->env, evaluator->value_count, evaluator->error))
        return nullptr;
    return evaluator->nested = nested;
}

/* Computes an operand in the rows that need it, and makes it NULL in the others. */
static bool compute_lazily(Frame *frame, Call *call, size_t index, Column *column) {
    const Expr *operand = call->expr->operands[index];
    Nested *nested = nested_of(frame->evaluator);
    TRY(nested);
    *column = (Column)COLUMN_IN(nested->rooms[index - 1]);
    call->in[index] = column;
    size_t count = pick_undecided(call, index, nested->picks);
    if (!count) {
        memset(column->cells, 0, frame->count * sizeof(Cell));
        column_adopt_cells(call->env, column, operand->type, frame->count);
        return true;
    }
    Frame *some = frame_select(&nested->selection, frame, nested->picks, count);
    some->evaluator = &nested->evaluator;
    some->stamp = ++nested->evaluator.stamps;
    some->arena = frame->arena;
    nested->evaluator.outer = frame;
    const Column *values = frame_get(some, operand);
    TRY(values);
    for (size_t row = 0; row < frame->count; row++)
        nested->places[row] = NO_ROW;
    for (size_t i = 0; i < count; i++)
        nested->places[nested->picks[i]] = (uint32_t)i;
    return column_gather(call->env, frame->arena, column, values, nested->places, frame->count);
}

/* An operand that cannot fail is cheaper to compute in all rows than to select them. The rows' positions
 * are loaded only once a row has failed, and the kernel then runs again to report it. */
static Column *compute(Frame *frame, const Expr *value, Column *out) {
    bool needs_positions = false;
    Call call = {.env = frame->evaluator->env,
                 .arena = frame->arena,
                 .error = frame->evaluator->error,
                 .expr = value,
                 .count = frame->count,
                 .out = out,
                 .needs_positions = &needs_positions};
    Column lazy[MOST_LAZY_OPERANDS];
    size_t arity = value->function->arity;
    for (size_t i = 0; i < arity; i++) {
        if (i && value->function->traits & IS_LAZY && value->operands[i]->can_fail) {
            if (!compute_lazily(frame, &call, i, &lazy[i - 1])) return nullptr;
        } else if (!(call.in[i] = frame_get(frame, value->operands[i]))) {
            return nullptr;
        }
    }
    if (!value->function->kernel(&call)) return nullptr;
    if (!needs_positions) return out;
    call.in[arity] = frame_get(frame, value->operands[arity]);
    return call.in[arity] && value->function->kernel(&call) ? out : nullptr;
}

/* Whether a frame of which this one is a lazy selection has the value. To compute it again would double the
 * work at each level of an expression that uses it both before a choice and after. */
static bool is_known_outside(const Frame *frame, const Expr *value) {
    while ((frame = frame->evaluator->outer))
        if (frame->evaluator->memos[value->index].stamp == frame->stamp) return true;
    return false;
}

static Column *take_from_outside(Frame *frame, const Expr *value, Column *out) {
    Frame *outer = frame->evaluator->outer;
    const Column *all = frame_get(outer, value);
    const uint32_t *picks = outer->evaluator->nested->picks;
    return all && column_gather(frame->evaluator->env, frame->arena, out, all, picks, frame->count) ? out
                                                                                                    : nullptr;
}

static bool load_codes(Frame *frame, const Expr *column, Codes *codes) {
    for (size_t i = 0; i < frame->origin_count; i++) {
        Origin *origin = frame->origins[i].origin;
        uint32_t slot = origin->slots[column->index];
        if (slot && origin->load_codes)
            return origin->load_codes(origin, slot - 1, frame, frame->origins[i].rows, codes);
        if (slot) break;
    }
    return true;
}

bool frame_get_codes(Frame *frame, const Expr *value, Codes *codes) {
    *codes = (Codes){};
    if (!value->sole_column) return true;
    TRY(load_codes(frame, value->sole_column, codes));
    if (!codes->dictionary || value == value->sole_column) return true;
    return per_entry_results(frame->evaluator, value, codes->dictionary, frame->count, &codes->dictionary);
}

static Column *look_up_or_compute(Frame *frame, const Expr *call, Column *out) {
    Codes codes;
    if (!frame_get_codes(frame, call, &codes)) return nullptr;
    if (!codes.dictionary) return compute(frame, call, out);
    codes_decode(frame->evaluator->env, codes, frame->count, out);
    return out;
}

static Column *find_column(Frame *frame, const Expr *value, Memo *memo) {
    if (value->kind == EXPR_CONSTANT) return get_constant(frame->evaluator, value, memo);
    Column room = rooms_column(&frame->evaluator->rooms, value->index, frame->count);
    memset(&memo->scratch, 0,
           sizeof room); /* in place, since a copy from the stack would wait for all stores */
    memo->scratch.cells = room.cells;
    memo->scratch.ints = room.ints;
    for (size_t i = 0; i < frame->origin_count; i++) {
        Origin *origin = frame->origins[i].origin;
        const uint32_t *rows = frame->origins[i].rows;
        if (!origin->slots[value->index]) continue;
        return origin->load(origin, origin->slots[value->index] - 1, frame, rows, &memo->scratch);
    }
    if (is_known_outside(frame, value)) return take_from_outside(frame, value, &memo->scratch);
    if (value->kind == EXPR_CALL) return look_up_or_compute(frame, value, &memo->scratch);
    env_record(frame->evaluator->env, MPJOIN_FAILED, "internal error: a column was not carried along");
    return nullptr;
}

Column *frame_get(Frame *frame, const Expr *value) {
    Memo *memo = &frame->evaluator->memos[value->index];
    if (memo->stamp != frame->stamp) {
        memo->column = find_column(frame, value, memo);
        memo->stamp = frame->stamp;
    }
    return memo->column;
}

bool frame_get_all(Frame *frame, const Exprs *values, Column **columns) {
    for (size_t i = 0; i < values->count; i++)
        TRY(columns[i] = frame_get(frame, values->items[i]));
    return true;
}

bool frame_get_cells(Frame *frame, const Exprs *values, const Cell **columns) {
    for (size_t i = 0; i < values->count; i++) {
        Column *column = frame_get(frame, values->items[i]);
        TRY(column && (columns[i] = column_cells(frame->evaluator->env, frame->arena, column, frame->count)));
    }
    return true;
}

bool frame_check(Frame *frame, const Exprs *values) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i]->can_fail) TRY(frame_get(frame, values->items[i]));
    return true;
}

bool frame_add_weight(Frame *frame, const Expr *weight, const uint32_t *rows, size_t count, uint64_t *total) {
    if (!weight) {
        *total += count;
        return true;
    }
    const Column *weights = frame_get(frame, weight);
    TRY(weights);
    assert(weights->narrow && !weights->scale);
    for (size_t i = 0; i < count; i++)
        *total += (uint64_t)weights->ints[rows ? rows[i] : i];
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
    assert(frame->origin_count < MAX_ORIGINS);
    frame->origins[frame->origin_count].origin = origin;
    frame->origins[frame->origin_count++].rows = rows;
}
