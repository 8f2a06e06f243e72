#include "expr/operands.h"

#include <stdio.h>

#include "expr/rooms.h"

static int64_t clamp_whole(int64_t value) {
    return value > HUGE_WHOLE ? HUGE_WHOLE : value < -HUGE_WHOLE ? -HUGE_WHOLE : value;
}

const int64_t *whole_numbers(const Call *call, const Column *numbers) {
    if (numbers->narrow && !numbers->scale && numbers->bits < bit_length(HUGE_WHOLE)) return numbers->ints;
    int64_t *wholes = arena_alloc(call->env, call->arena, BATCH_ROWS * sizeof *wholes);
    for (size_t row = 0; wholes && row < call->count; row++) {
        Cell whole;
        if (!decimal_round(call->env, call->arena, column_number(numbers, row), 0, ROUND_TOWARD_ZERO, &whole))
            return nullptr;
        if (cell_is_empty(whole))
            wholes[row] = MISSING_INT;
        else
            wholes[row] =
                decimal_is_small(whole) ? clamp_whole((int64_t)whole.low) : decimal_sign(whole) * HUGE_WHOLE;
    }
    return wholes;
}

static bool open_operand(Operands *operands, size_t i) {
    const Call *call = operands->call;
    const Expr *operand = call->expr->operands[i];
    size_t rows_to_check =
        operand->kind == EXPR_CONSTANT && !cell_is_empty(operand->constant) ? 0 : call->count;
    if (operand->type == TYPE_TEXT) {
        const Cell *texts = operands->texts[i] =
            column_cells(call->env, call->arena, call->in[i], call->count);
        TRY(texts);
        for (size_t row = 0; row < rows_to_check; row++)
            operands->is_null[row] |= cell_is_empty(texts[row]);
    } else if (operand->type == TYPE_NUMBER) {
        const int64_t *wholes = operands->wholes[i] = whole_numbers(call, call->in[i]);
        TRY(wholes);
        for (size_t row = 0; row < rows_to_check; row++)
            operands->is_null[row] |= wholes[row] == MISSING_INT;
    } else {
        for (size_t row = 0; row < rows_to_check; row++)
            operands->is_null[row] |= cell_is_empty(column_number(call->in[i], row));
    }
    return true;
}

bool operands_open(Operands *operands, const Call *call, void *state) {
    const Function *function = call->expr->function;
    *operands = (Operands){.call = call,
                           .builder = {.call = call},
                           .state = state,
                           .arity = function->arity,
                           .variant = function->variant};
    for (size_t i = 0; i < function->arity; i++)
        TRY(open_operand(operands, i));
    return true;
}

bool builder_grow(TextBuilder *builder, size_t extra) {
    const Call *call = builder->call;
    size_t needed = builder->size + extra;
    /* The messages name no row or function, so that they are the same whichever rank fails first. */
    if (needed > MAX_TEXT_SIZE)
        return env_fail(call->env, "a computed text would be longer than %d MiB", MAX_TEXT_SIZE >> 20);
    if (call->arena->size > max_size(env_share(call->env), BATCH_TEXT_ROOM))
        return env_fail(call->env, "out of memory for computed texts: pass a larger --memory");
    size_t capacity = min_size(max_size(needed + builder->size, 4 * KIB), MAX_TEXT_SIZE);
    char *data = arena_alloc(call->env, call->arena, capacity);
    TRY(data);
    if (builder->data) memcpy(data, builder->data, builder->size);
    builder->data = data;
    builder->capacity = capacity;
    return true;
}

bool builder_finish(TextBuilder *builder, Cell *text) {
    Utf8 bytes = {builder->data, builder->size};
    if (bytes.size > CELL_INLINE) {
        builder->data += bytes.size;
        builder->capacity -= bytes.size;
    }
    builder->size = 0;
    return set_text(builder->call, bytes, text);
}

const char *call_check_constants(Env *env, const Expr *call) {
    SmallRoom room = {};
    Column none = COLUMN_IN(room), out = COLUMN_IN(room);
    Arena arena = {};
    RowError error = {};
    Call trial = {.env = env, .arena = &arena, .error = &error, .expr = call, .out = &out};
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        trial.in[i] = &none;
    call->function->kernel(&trial);
    arena_free(env, &arena);
    return *error.message ? env_print(env, "%s", error.message) : nullptr;
}

bool call_refuse(const Call *call, const char *format, ...) {
    assert(!call->count); /* or the binder has not checked the call */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->error->message, sizeof call->error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool constant_operand(const Call *call, size_t operand, const char *what, const Cell **value) {
    const Expr *expr = call->expr->operands[operand];
    *value = &expr->constant;
    if (expr->kind == EXPR_CONSTANT && !cell_is_empty(expr->constant)) return true;
    return call_refuse(call, "needs a constant other than null as its %s", what);
}
