/* Arithmetic and comparisons. Narrow columns go to a vector kernel when their bounds rule out overflow. Other
 * exact numbers go row by row through decimal.h. */
#include "expr/kernels.h"
#include "simd/divide.h"

static unsigned scale_up(const Column *column, unsigned scale, Scaled *scaled) {
    *scaled = (Scaled){column->ints, powers_of_ten[scale - column->scale]};
    return column->bits + bit_length((uint64_t)scaled->factor - 1);
}

bool align_operands(const Call *call, Alignment *both) {
    const Column *a = call->in[0], *b = call->in[1];
    if (!a->narrow || !b->narrow) return false;
    both->scale = (unsigned)max_size(a->scale, b->scale);
    both->bits = (unsigned)max_size(scale_up(a, both->scale, &both->a), scale_up(b, both->scale, &both->b));
    return both->bits < NARROW_BITS;
}

bool fill_operand_cells(const Call *call) {
    return column_cells(call->env, call->arena, call->in[0], call->count) &&
           column_cells(call->env, call->arena, call->in[1], call->count);
}

/* False if the operands are not narrow enough. */
static bool divide_narrow(const Call *call) {
    const Column *a = call->in[0], *b = call->in[1];
    if (!a->narrow || !b->narrow) return false;
    unsigned scale = (unsigned)max_size(a->scale, b->scale);
    Scaled top;
    if (scale_up(a, scale, &top) > DIVISION_BITS || b->bits > DIVISION_BITS) return false;
    divide_kernels(call->env)->divide(top, (Scaled){b->ints, 1}, scale - b->scale, call->count,
                                      call->out->cells);
    return true;
}

bool calculate_exactly(const Call *call) {
    const ComputeKernels *kernels = compute_kernels(call->env);
    const Column *a = call->in[0], *b = call->in[1];
    DecimalOp op = call->expr->function->variant;
    Alignment both;
    if ((op == DECIMAL_ADD || op == DECIMAL_SUBTRACT) && align_operands(call, &both)) {
        if (op == DECIMAL_SUBTRACT) both.b.factor = -both.b.factor;
        kernels->add(both.a, both.b, call->count, call->out->ints);
        column_set_ints(call->out, both.scale, both.bits + 1, either_has_missing(call));
        return true;
    }
    if (op == DECIMAL_MULTIPLY && a->narrow && b->narrow && a->bits + b->bits <= NARROW_BITS &&
        a->scale + b->scale <= DECIMAL_INT_DIGITS) {
        kernels->multiply(a->ints, b->ints, call->count, call->out->ints);
        column_set_ints(call->out, a->scale + b->scale, a->bits + b->bits, either_has_missing(call));
        return true;
    }
    bool is_done = op == DECIMAL_DIVIDE && divide_narrow(call);
    for (size_t i = 0; !is_done && i < call->count; i++)
        TRY(decimal_apply(call->env, call->arena, op, column_number(a, i), column_number(b, i),
                          &call->out->cells[i]));
    kernels->narrow(call->out, call->count);
    return true;
}

bool calculate_floats(const Call *call) {
    compute_kernels(call->env)->calculate_reals(call->expr->function->variant, call->in[0]->reals,
                                                call->in[1]->reals, call->count, call->out->reals);
    column_set_floats(call->out);
    return true;
}

static int64_t outcome_holds(int order, unsigned outcomes) {
    return (outcomes & (order < 0 ? IF_LESS : order ? IF_GREATER : IF_EQUAL)) != 0;
}

static void compare_exactly(const Call *call, unsigned outcomes) {
    Alignment both;
    if (align_operands(call, &both)) {
        compute_kernels(call->env)->compare(both.a, both.b, outcomes, call->count, call->out->ints);
        return;
    }
    for (size_t i = 0; i < call->count; i++) {
        Cell a = column_number(call->in[0], i), b = column_number(call->in[1], i);
        bool is_null = cell_is_empty(a) || cell_is_empty(b);
        call->out->ints[i] = is_null ? MISSING_INT : outcome_holds(decimal_compare(a, b), outcomes);
    }
}

static bool compare_bytes(const Call *call, unsigned outcomes) {
    TRY(fill_operand_cells(call));
    const Cell *a = call->in[0]->cells, *b = call->in[1]->cells;
    int64_t *out = call->out->ints;
    bool by_equality = !(outcomes & IF_LESS) == !(outcomes & IF_GREATER);
    bool has_nulls = call->expr->operands[0]->type == TYPE_TEXT;
    set_booleans(call->out, has_nulls);
    if (by_equality &&
        compute_kernels(call->env)->compare_cells(a, b, !(outcomes & IF_EQUAL), has_nulls, call->count, out))
        return true;
    for (size_t i = 0; i < call->count; i++)
        out[i] = outcome_holds(by_equality ? !cell_equal(a[i], b[i]) : cell_compare(&a[i], &b[i]), outcomes);
    for (size_t i = 0; has_nulls && i < call->count; i++)
        if (cell_is_empty(a[i]) || cell_is_empty(b[i])) out[i] = MISSING_INT;
    return true;
}

bool compare_values(const Call *call) {
    unsigned outcomes = call->expr->function->variant;
    if (!call->in[0]->is_number) return compare_bytes(call, outcomes);
    if (call->in[0]->is_float)
        compute_kernels(call->env)->compare_reals(call->in[0]->reals, call->in[1]->reals, outcomes,
                                                  call->count, call->out->ints);
    else
        compare_exactly(call, outcomes);
    set_booleans(call->out, true);
    return true;
}

static bool is_null_at(const Column *column, size_t row) {
    return cell_is_empty(column->is_number ? column_number(column, row) : column->cells[row]);
}

/* As <>, but NULL is a value like any other. */
bool tell_apart(const Call *call) {
    TRY(compare_values(call));
    int64_t *out = call->out->ints;
    for (size_t i = 0; i < call->count; i++)
        if (out[i] == MISSING_INT) out[i] = is_null_at(call->in[0], i) != is_null_at(call->in[1], i);
    set_booleans(call->out, false);
    return true;
}

/* As a join compares two fields. */
bool compare_keys(const Call *call) {
    TRY(fill_operand_cells(call));
    const Cell *a = call->in[0]->cells, *b = call->in[1]->cells;
    for (size_t i = 0; i < call->count; i++)
        call->out->ints[i] =
            cell_is_null_key(a[i]) || cell_is_null_key(b[i]) ? MISSING_INT : cell_equal(a[i], b[i]);
    set_booleans(call->out, true);
    return true;
}
