/* Conditions, and the functions that test for NULL or choose between values. */
#include "expr/kernels.h"

bool connect_conditions(const Call *call) {
    compute_kernels(call->env)->connect(call->in[0]->ints, call->in[1]->ints, call->expr->function->variant,
                                        call->count, call->out->ints);
    set_booleans(call->out, either_has_missing(call));
    return true;
}

bool negate_condition(const Call *call) {
    compute_kernels(call->env)->negate(call->in[0]->ints, call->count, call->out->ints);
    set_booleans(call->out, call->in[0]->has_missing);
    return true;
}

bool test_for_null(const Call *call) {
    const Column *in = call->in[0];
    int64_t *out = call->out->ints;
    if (in->narrow) {
        compute_kernels(call->env)->is_missing(in->ints, call->count, out);
    } else if (in->is_float) {
        for (size_t i = 0; i < call->count; i++)
            out[i] = isnan(in->reals[i]) != 0;
    } else {
        bool is_field = call->expr->operands[0]->type == TYPE_FIELD;
        for (size_t i = 0; i < call->count; i++)
            out[i] = is_field ? cell_is_missing_word(in->cells[i]) : cell_is_empty(in->cells[i]);
    }
    set_booleans(call->out, false);
    return true;
}

static bool is_undecided(const Call *call, size_t operand, size_t row) {
    const Column *first = call->in[0];
    if (call->expr->function->kernel == choose_values) return (first->ints[row] == 1) == (operand == 1);
    if (call->expr->function->kernel == connect_conditions)
        return first->ints[row] != call->expr->function->variant;
    if (call->expr->type == TYPE_FIELD) return !first->narrow && cell_is_missing_word(first->cells[row]);
    return cell_is_empty(column_number(first, row));
}

size_t pick_undecided(const Call *call, size_t operand, uint32_t *rows) {
    size_t count = 0;
    for (size_t row = 0; row < call->count; row++) {
        rows[count] = (uint32_t)row;
        count += is_undecided(call, operand, row);
    }
    return count;
}

static void first_filled_number(const Call *call) {
    const Column *a = call->in[0], *b = call->in[1];
    Alignment both;
    if (align_operands(call, &both)) {
        compute_kernels(call->env)->coalesce(both.a, both.b, call->count, call->out->ints);
        column_set_ints(call->out, both.scale, both.bits, a->has_missing && b->has_missing);
        return;
    }
    for (size_t i = 0; i < call->count; i++)
        call->out->cells[i] = column_number(cell_is_empty(column_number(a, i)) ? b : a, i);
    column_narrow(call->out, call->count);
}

/* As coalesce, but a field that is a missing word counts as filled. */
bool first_filled(const Call *call) {
    const Column *a = call->in[0], *b = call->in[1];
    if (a->is_float) {
        for (size_t i = 0; i < call->count; i++)
            call->out->reals[i] = isnan(a->reals[i]) ? b->reals[i] : a->reals[i];
        column_set_floats(call->out);
    } else if (a->is_number) {
        first_filled_number(call);
    } else {
        TRY(fill_operand_cells(call));
        for (size_t i = 0; i < call->count; i++)
            call->out->cells[i] = cell_is_empty(a->cells[i]) ? b->cells[i] : a->cells[i];
        column_set_cells(call->out, false);
    }
    return true;
}

bool coalesce_values(const Call *call) {
    if (call->expr->type != TYPE_FIELD) return first_filled(call);
    TRY(fill_operand_cells(call));
    for (size_t i = 0; i < call->count; i++) {
        Cell a = call->in[0]->cells[i], b = call->in[1]->cells[i];
        call->out->cells[i] = !cell_is_missing_word(a) ? a : !cell_is_missing_word(b) ? b : (Cell){};
    }
    column_set_cells(call->out, false);
    return true;
}

bool keep_only_if(const Call *call) {
    Column *in = call->in[0], *out = call->out;
    const int64_t *condition = call->in[1]->ints;
    if (in->narrow && in->is_number) {
        compute_kernels(call->env)->only_if(in->ints, condition, call->count, out->ints);
        column_set_ints(out, in->scale, in->bits, true);
    } else if (in->is_float) {
        for (size_t i = 0; i < call->count; i++)
            out->reals[i] = condition[i] == 1 ? in->reals[i] : (double)NAN;
        column_set_floats(out);
    } else {
        TRY(column_cells(call->env, call->arena, in, call->count));
        for (size_t i = 0; i < call->count; i++)
            out->cells[i] = condition[i] == 1 ? in->cells[i] : (Cell){};
        column_set_cells(out, false);
        if (in->is_number) column_narrow(out, call->count);
    }
    return true;
}

/* The second operand where the first is true, and else the third. */
bool choose_values(const Call *call) {
    const ComputeKernels *kernels = compute_kernels(call->env);
    const int64_t *condition = call->in[0]->ints;
    Column *a = call->in[1], *b = call->in[2], *out = call->out;
    Call branches = {.env = call->env, .arena = call->arena, .count = call->count, .in = {a, b}};
    Alignment both;
    if (a->is_float) { /* the kernel only moves their bits */
        kernels->choose(condition, (Scaled){a->ints, 1}, (Scaled){b->ints, 1}, call->count, out->ints);
        column_set_floats(out);
    } else if (a->is_number && align_operands(&branches, &both)) {
        kernels->choose(condition, both.a, both.b, call->count, out->ints);
        column_set_ints(out, both.scale, both.bits, either_has_missing(&branches));
    } else {
        TRY(fill_operand_cells(&branches));
        for (size_t i = 0; i < call->count; i++)
            out->cells[i] = (condition[i] == 1 ? a : b)->cells[i];
        column_set_cells(out, false);
        if (a->is_number) column_narrow(out, call->count);
    }
    return true;
}
