/* Values from one type to another. */
#include "base/text.h"
#include "expr/kernels.h"
#include "simd/convert.h"

/* Between types that are held alike. */
bool copy_operand(const Call *call) {
    const Column *in = call->in[0];
    Column *out = call->out, copy = *in;
    if (in->narrow || in->is_float)
        memcpy(out->ints, in->ints, call->count * sizeof *in->ints);
    else
        memcpy(out->cells, in->cells, call->count * sizeof *in->cells);
    copy.cells = out->cells;
    copy.ints = out->ints;
    *out = copy;
    return true;
}

bool number_to_float(const Call *call) {
    numbers_to_floats(call->env, call->in[0], call->count, call->out);
    return true;
}

bool float_to_number(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        double value = call->in[0]->reals[i];
        if (isinf(value)) call_fail(call, i, "an infinity has no decimal");
        TRY(real_to_decimal(call->env, call->arena, value, call->expr->function->variant,
                            &call->out->cells[i]));
    }
    column_narrow(call->out, call->count);
    return true;
}

/* A field keeps its bytes, whatever word it is. An empty one is NULL. */
bool field_to_text(const Call *call) {
    const Cell *fields = column_cells(call->env, call->arena, call->in[0], call->count);
    TRY(fields);
    for (size_t i = 0; i < call->count; i++) {
        call->out->cells[i] = fields[i];
        if (!cell_is_empty(fields[i])) TRY(text_from_bytes(call->env, call->arena, &call->out->cells[i]));
    }
    column_set_cells(call->out, false);
    return true;
}

bool print_value(const Call *call) {
    const Expr *operand = call->expr->operands[0];
    Style style = {operand->type, DECIMAL_SHORTEST, !operand->is_copy && !call->expr->function->variant};
    const Cell *text =
        print_column(call->env, call->arena, call->in[0], call->count, style, call->out->cells);
    TRY(text);
    if (text != call->out->cells) memcpy(call->out->cells, text, call->count * sizeof *text);
    column_set_cells(call->out, false);
    return true;
}

bool parse_fields(const Call *call) {
    const Expr *expr = call->expr;
    const Cell *text = column_cells(call->env, call->arena, call->in[0], call->count);
    Undecoded bad;
    TRY(text && parse_column(call->env, call->arena, text, call->count, expr->type,
                             detail_notation(expr->detail), call->out, &bad));
    for (size_t i = 0; expr->function->traits & CAN_FAIL && i < bad.count; i++)
        call_fail(call, bad.rows[i], "%s is not %s", cell_quote(text[bad.rows[i]]).text,
                  type_name(expr->type));
    return true;
}
