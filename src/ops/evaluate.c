/* Narrow columns go to a vector kernel when their bounds rule out overflow; all else goes row by row through
 * the exact arithmetic of decimal.h. Truth values and dates are always narrow. */
#include "ops/evaluate.h"

#include "plan/syntax.h"
#include "simd/compute.h"
#include "simd/decode.h"
#include "simd/format.h"

typedef struct {
    Scaled a, b;
    unsigned scale, bits;
} Alignment;

static unsigned scale_up(const Column *column, unsigned scale, Scaled *scaled) {
    *scaled = (Scaled){column->ints, powers_of_ten[scale - column->scale]};
    return column->bits + bit_length((uint64_t)scaled->factor - 1);
}

/* Whether both operands fit one scale with a bit to spare. */
static bool align(const Operands *in, Alignment *both) {
    if (!in->a->narrow || !in->b->narrow) return false;
    both->scale = (unsigned)max_size(in->a->scale, in->b->scale);
    both->bits =
        (unsigned)max_size(scale_up(in->a, both->scale, &both->a), scale_up(in->b, both->scale, &both->b));
    return both->bits < NARROW_BITS;
}

static bool either_missing(const Operands *in) {
    return in->a->has_missing || in->b->has_missing;
}

static void set_truths(const Operands *in, bool has_missing) {
    column_set_ints(in->out, 0, 1, has_missing);
}

static bool arithmetic(DecimalOp op, const Operands *in) {
    const ComputeKernels *kernels = compute_kernels(in->env);
    const Column *a = in->a, *b = in->b;
    Alignment both;
    if (op <= DECIMAL_SUBTRACT && align(in, &both)) {
        if (op == DECIMAL_SUBTRACT) both.b.factor = -both.b.factor;
        kernels->add(both.a, both.b, in->count, in->out->ints);
        column_set_ints(in->out, both.scale, both.bits + 1, either_missing(in));
        return true;
    }
    if (op == DECIMAL_MULTIPLY && a->narrow && b->narrow && a->bits + b->bits <= NARROW_BITS &&
        a->scale + b->scale <= DECIMAL_INT_DIGITS) {
        kernels->multiply(a->ints, b->ints, in->count, in->out->ints);
        column_set_ints(in->out, a->scale + b->scale, a->bits + b->bits, either_missing(in));
        return true;
    }
    for (size_t i = 0; i < in->count; i++)
        TRY(decimal_apply(in->env, in->arena, op, column_number(a, i), column_number(b, i),
                          &in->out->cells[i]));
    kernels->narrow(in->out, in->count);
    return true;
}

static int64_t truth_of(int order, size_t outcomes) {
    return (outcomes & (order < 0 ? IF_LESS : order ? IF_GREATER : IF_EQUAL)) != 0;
}

static int64_t compare_two(Cell a, Cell b, size_t outcomes) {
    return cell_is_empty(a) || cell_is_empty(b) ? MISSING_INT : truth_of(decimal_compare(a, b), outcomes);
}

static void compare_numbers(size_t outcomes, const Operands *in) {
    Alignment both;
    if (align(in, &both))
        compute_kernels(in->env)->compare(both.a, both.b, (unsigned)outcomes, in->count, in->out->ints);
    else
        for (size_t i = 0; i < in->count; i++)
            in->out->ints[i] = compare_two(column_number(in->a, i), column_number(in->b, i), outcomes);
    set_truths(in, true);
}

static bool fill_cells(const Operands *in) {
    return column_cells(in->env, in->arena, in->a, in->count) &&
           column_cells(in->env, in->arena, in->b, in->count);
}

static bool compare_texts(size_t outcomes, const Operands *in) {
    TRY(fill_cells(in));
    const Cell *a = in->a->cells, *b = in->b->cells;
    bool by_equality = !(outcomes & IF_LESS) == !(outcomes & IF_GREATER);
    for (size_t i = 0; i < in->count; i++)
        in->out->ints[i] =
            truth_of(by_equality ? !cell_equal(a[i], b[i]) : cell_compare(&a[i], &b[i]), outcomes);
    set_truths(in, false);
    return true;
}

static void compare_undecoded(size_t outcomes, const Operands *in, const Undecoded *texts) {
    for (const uint32_t *row = texts->rows; row < texts->rows + texts->count; row++)
        in->out->ints[*row] = truth_of(cell_compare(&in->a->cells[*row], &in->b->cells[*row]), outcomes);
}

static bool compare_mixed(const Value *value, const Operands *in) {
    ColumnRoom rooms[2];
    Column numbers[2] = {COLUMN_IN(rooms[0]), COLUMN_IN(rooms[1])};
    Undecoded texts[2];
    TRY(fill_cells(in));
    TRY(decode_numbers(in->env, in->arena, in->a->cells, in->count, value->marks[0], &numbers[0], &texts[0]));
    TRY(decode_numbers(in->env, in->arena, in->b->cells, in->count, value->marks[1], &numbers[1], &texts[1]));
    compare_numbers(value->detail,
                    &(Operands){in->env, in->arena, in->count, &numbers[0], &numbers[1], in->out});
    compare_undecoded(value->detail, in, &texts[0]);
    compare_undecoded(value->detail, in, &texts[1]);
    return true;
}

static void is_missing(const Operands *in) {
    const Column *a = in->a;
    if (a->narrow)
        compute_kernels(in->env)->is_missing(a->ints, in->count, in->out->ints);
    else
        for (size_t i = 0; i < in->count; i++)
            in->out->ints[i] = a->is_number ? cell_is_empty(a->cells[i]) : cell_is_missing_word(a->cells[i]);
    set_truths(in, false);
}

static bool choose_text(bool by_missing_words, const Operands *in) {
    TRY(fill_cells(in));
    for (size_t i = 0; i < in->count; i++) {
        Cell a = in->a->cells[i], b = in->b->cells[i];
        if (by_missing_words)
            in->out->cells[i] = !cell_is_missing_word(a) ? a : !cell_is_missing_word(b) ? b : (Cell){};
        else
            in->out->cells[i] = cell_is_empty(a) ? b : a;
    }
    column_set_cells(in->out, false);
    return true;
}

static void coalesce_numbers(const Operands *in) {
    Alignment both;
    if (align(in, &both)) {
        compute_kernels(in->env)->coalesce(both.a, both.b, in->count, in->out->ints);
        column_set_ints(in->out, both.scale, both.bits, in->a->has_missing && in->b->has_missing);
        return;
    }
    for (size_t i = 0; i < in->count; i++)
        in->out->cells[i] = column_number(cell_is_empty(column_number(in->a, i)) ? in->b : in->a, i);
    column_narrow(in->out, in->count);
}

static void only_if(const Operands *in) {
    if (in->a->narrow) {
        compute_kernels(in->env)->only_if(in->a->ints, in->b->ints, in->count, in->out->ints);
        column_set_ints(in->out, in->a->scale, in->a->bits, true);
        return;
    }
    for (size_t i = 0; i < in->count; i++)
        in->out->cells[i] = in->b->ints[i] == 1 ? in->a->cells[i] : (Cell){};
    column_narrow(in->out, in->count);
}

static bool to_text(ValueType type, const Operands *in) {
    column_set_cells(in->out, false);
    if (type < OLD_YEAR)
        return format_column(in->env, in->arena, in->a, in->count, DECIMAL_SHORTEST, in->out->cells);
    compute_kernels(in->env)->date_text(in->a->ints, OLD_DAY - type, in->count, in->out->cells);
    return true;
}

static bool to_number(const Value *value, const Operands *in) {
    Undecoded bad;
    TRY(fill_cells(in) &&
        decode_numbers(in->env, in->arena, in->a->cells, in->count, value->marks[0], in->out, &bad));
    return !bad.count || env_fail(in->env, "%.*s: %s is not a number", (int)cell_size(value->constant),
                                  cell_data(&value->constant), cell_quote(in->a->cells[bad.rows[0]]).text);
}

bool evaluate(const Value *value, const Operands *in) {
    const ComputeKernels *kernels = compute_kernels(in->env);
    switch (value->op) {
    case VALUE_ARITHMETIC: return arithmetic((DecimalOp)value->detail, in);
    case VALUE_COMPARE:
        if (value->a->type == OLD_TEXT) return compare_texts(value->detail, in);
        compare_numbers(value->detail, in);
        return true;
    case VALUE_COMPARE_MIXED: return compare_mixed(value, in);
    case VALUE_AND:
    case VALUE_OR:
        kernels->connect(in->a->ints, in->b->ints, value->op == VALUE_OR, in->count, in->out->ints);
        set_truths(in, either_missing(in));
        return true;
    case VALUE_NOT:
        kernels->negate(in->a->ints, in->count, in->out->ints);
        set_truths(in, in->a->has_missing);
        return true;
    case VALUE_IS_MISSING: is_missing(in); return true;
    case VALUE_COALESCE:
        if (value->type == OLD_TEXT) return choose_text(true, in);
        coalesce_numbers(in);
        return true;
    case VALUE_FIRST_FILLED: return choose_text(false, in);
    case VALUE_ONLY_IF: only_if(in); return true;
    case VALUE_DATE_PART:
        kernels->date_part(in->a->ints, OLD_DAY - value->type, in->count, in->out->ints);
        column_set_ints(in->out, 0, in->a->bits, in->a->has_missing);
        return true;
    case VALUE_TO_TEXT: return to_text(value->a->type, in);
    default: return to_number(value, in);
    }
}
