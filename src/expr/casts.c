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

bool round_to_single(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->out->reals[i] = round_to_type(call->in[0]->reals[i], TYPE_SINGLE);
    column_set_floats(call->out);
    return true;
}

bool round_to_even(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->out->reals[i] = nearbyint(call->in[0]->reals[i]);
    column_set_floats(call->out);
    return true;
}

static bool is_range_between(int64_t lowest, int64_t highest, unsigned scale, Cell least, Cell bound) {
    return decimal_compare(decimal_small(lowest, scale), least) >= 0 &&
           decimal_compare(decimal_small(highest, scale), bound) < 0;
}

/* Of a narrow column, whose own bound mostly settles it. */
static bool are_all_between(const Column *column, size_t count, Cell least, Cell bound) {
    int64_t largest = (int64_t)((UINT64_C(1) << column->bits) - 1);
    if (is_range_between(-largest, largest, column->scale, least, bound)) return true;
    int64_t lowest = INT64_MAX, highest = MISSING_INT;
    for (size_t i = 0; i < count; i++) {
        int64_t value = column->ints[i];
        lowest = value < lowest && value != MISSING_INT ? value : lowest;
        highest = value > highest ? value : highest;
    }
    return highest == MISSING_INT || is_range_between(lowest, highest, column->scale, least, bound);
}

bool keep_between(const Call *call, Cell least, Cell bound, const char *complaint) {
    Column *out = call->out;
    if (out->narrow && are_all_between(out, call->count, least, bound)) return true;
    TRY(column_cells(call->env, call->arena, out, call->count));
    for (size_t i = 0; i < call->count; i++) {
        Cell value = out->cells[i];
        if (cell_is_empty(value) || (decimal_compare(value, least) >= 0 && decimal_compare(value, bound) < 0))
            continue;
        call_fail(call, i, "%s", complaint);
        out->cells[i] = (Cell){};
    }
    column_narrow(out, call->count);
    return true;
}

/* The other two operands are constants, as keep_between() takes them. */
bool check_bounds(const Call *call) {
    const Expr *const *operands = call->expr->operands;
    return copy_operand(call) && keep_between(call, operands[1]->constant, operands[2]->constant,
                                              "the number is out of the type's range");
}

/* Whole doubles below 2^53 are their own shortest decimals. False if there is another. */
static bool take_whole_floats(const Call *call) {
    bool are_whole = call->expr->function->variant == DIGITS_OF_DOUBLE;
    for (size_t i = 0; are_whole && i < call->count; i++) {
        double value = call->in[0]->reals[i];
        call->out->ints[i] = fabs(value) < 0x1p53 ? (int64_t)value : MISSING_INT;
        are_whole = isnan(value) || (fabs(value) < 0x1p53 && (double)call->out->ints[i] == value);
    }
    if (are_whole) column_measure(call->out, call->count, 0);
    return are_whole;
}

bool float_to_number(const Call *call) {
    if (take_whole_floats(call)) return true;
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
