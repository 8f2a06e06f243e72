#include "expr/total_functions.h"

#include "base/cell_bytes.h"
#include "base/decimal_big.h"
#include "expr/aggregate_kernels.h"
#include "expr/kernels.h"
#include "expr/keys.h"
#include "expr/row_keys.h"
#include "simd/compute.h"
#include "simd/encode.h"
#include "simd/select.h"

/* ---- Moments ---- */

/* The first operand, in the rows where the second is not NULL. Both are exact numbers, or both floats. */
static bool keep_if_paired(const Call *call) {
    const Column *in = call->in[0], *other = call->in[1];
    if (other->is_float ? !compute_kernels(call->env)->count_nans(other->reals, call->count)
                        : other->narrow && !other->has_missing)
        return copy_operand(call);
    uint32_t rows[BATCH_ROWS];
    for (size_t i = 0; i < call->count; i++)
        rows[i] = cell_is_empty(column_number(other, i)) ? NO_ROW : (uint32_t)i;
    return column_gather(call->env, call->arena, call->out, in, rows, call->count);
}

static bool find_product_error(const Call *call) {
    compute_kernels(call->env)->product_errors(call->in[0]->reals, call->in[1]->reals, call->count,
                                               call->out->reals);
    column_set_floats(call->out);
    return true;
}

/* A variance is below zero only if its squares were too small for a float. */
static bool find_deviation(const Call *call) {
    const Real *variances = call->in[0]->reals;
    for (size_t i = 0; i < call->count; i++)
        call->out->reals[i] = variances[i] <= 0 ? 0 : sqrt(variances[i]);
    column_set_floats(call->out);
    return true;
}

/* Of a covariance and two variances. One root gives exactly 1 for a column with itself. */
static bool find_correlation(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        double a = call->in[1]->reals[i], b = call->in[2]->reals[i];
        double ratio = call->in[0]->reals[i] / (isnormal(a * b) ? sqrt(a * b) : sqrt(a) * sqrt(b));
        call->out->reals[i] = isfinite(ratio) ? fmax(-1, fmin(ratio, 1)) : (double)NAN;
    }
    column_set_floats(call->out);
    return true;
}

/* ---- Quantiles ---- */

/* A timestamp has no places beyond nanoseconds. */
static bool cut_to_nanoseconds(Env *env, Arena *arena, Cell *seconds) {
    enum { PLACES = 9 };
    mpz_t mantissa;
    int scale = decimal_unpack(*seconds, mantissa);
    for (; scale > PLACES; scale--)
        mpz_fdiv_q_ui(mantissa, mantissa, 10);
    bool is_packed = decimal_pack(env, arena, mantissa, scale, seconds);
    mpz_clear(mantissa);
    return is_packed;
}

static bool interpolate_exactly(const Call *call) {
    Env *env = call->env;
    for (size_t i = 0; i < call->count; i++) {
        Cell below = column_number(call->in[0], i), step, *out = &call->out->cells[i];
        TRY(decimal_apply(env, call->arena, DECIMAL_SUBTRACT, column_number(call->in[1], i), below, &step));
        TRY(decimal_apply(env, call->arena, DECIMAL_MULTIPLY, step, column_number(call->in[2], i), &step));
        TRY(decimal_apply(env, call->arena, DECIMAL_ADD, below, step, out));
        if (call->expr->type != TYPE_NUMBER && !cell_is_empty(*out))
            TRY(cut_to_nanoseconds(env, call->arena, out));
    }
    column_narrow(call->out, call->count);
    return true;
}

/* Adding 0 drops the sign of a zero, which the sort has not seen. */
static bool interpolate_floats(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        double below = call->in[0]->reals[i], above = call->in[1]->reals[i];
        double weight = real_from_decimal(column_number(call->in[2], i));
        call->out->reals[i] = (below == above ? below : below * (1 - weight) + above * weight) + 0.0;
    }
    column_set_floats(call->out);
    return true;
}

/* ---- Values behind keys ---- */

enum { DESCENDING = 1, NULLS_FIRST = 2 }; /* the `detail` of "order bytes" */

static bool make_order_bytes(const Call *call) {
    size_t detail = call->expr->detail;
    SortKey key = {call->expr->operands[0], detail & DESCENDING, detail & NULLS_FIRST};
    column_set_cells(call->out, false);
    return row_keys_of_column(call->env, call->arena, call->in[0], call->count, key, call->out->cells);
}

/* A prefixed value ends with its size: in one byte, or in four and this one. So a number behind a small key
 * fits a short cell. */
enum : uint8_t { LONG_SIZE = UINT8_MAX };

static char *put_prefixed(char *at, const Cell *key, const Cell *value) {
    uint32_t size = (uint32_t)cell_size(*value);
    at = cell_put(cell_put(at, key), value);
    if (size >= LONG_SIZE) at = mempcpy(at, &size, sizeof size);
    *at = (char)min_size(size, LONG_SIZE);
    return at + 1;
}

/* The key, the value and the value's size; nothing if either is empty. Equal values give equal bytes. The
 * cells are made afterwards, since reading bytes that were just stored stalls. */
static bool prefix_values(const Call *call) {
    size_t count = call->count;
    const Cell *keys = call->in[0]->cells, *values = column_keys(call->env, call->arena, call->in[1], count);
    TRY(values);
    char *begins[BATCH_ROWS + 1];
    TRY(*begins = arena_alloc(call->env, call->arena,
                              encode_kernels(call->env)->cells_size(keys, count) +
                                  encode_kernels(call->env)->cells_size(values, count) +
                                  count * (1 + sizeof(uint32_t)) + sizeof(Cell)));
    for (size_t i = 0; i < count; i++)
        begins[i + 1] = cell_is_empty(keys[i]) || cell_is_empty(values[i])
                            ? begins[i]
                            : put_prefixed(begins[i], &keys[i], &values[i]);
    for (size_t i = 0; i < count; i++)
        cell_store(&call->out->cells[i], begins[i], (size_t)(begins[i + 1] - begins[i]));
    column_set_cells(call->out, false);
    return true;
}

static bool drop_prefixes(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        const Cell *whole = &call->in[0]->cells[i];
        call->out->cells[i] = (Cell){};
        if (cell_is_empty(*whole)) continue;
        const char *end = cell_data(whole) + cell_size(*whole) - 1;
        uint32_t size = (uint8_t)*end;
        if (size == LONG_SIZE) memcpy(&size, end -= sizeof size, sizeof size);
        call->out->cells[i] = cell_of(end - size, size);
    }
    column_adopt_cells(call->env, call->out, call->expr->type, call->count);
    return true;
}

/* ---- The table ---- */

/* clang-format off */
static const Function functions[] = {
    {"if paired", 2, {TYPE_ANY, TYPE_ANY}, TYPE_ANY, keep_if_paired, 0, 0},
    {"product error", 2, {TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, find_product_error, 0, 0},
    {"exact sum", 1, {TYPE_FIELD}, TYPE_NUMBER, float_sum_to_number, 0, 0},
    {"deviation of", 1, {TYPE_FLOAT}, TYPE_FLOAT, find_deviation, 0, 0},
    {"correlation of", 3, {TYPE_FLOAT, TYPE_FLOAT, TYPE_FLOAT}, TYPE_FLOAT, find_correlation, 0, 0},
    {"point between", 3, {TYPE_FLOAT, TYPE_FLOAT, TYPE_NUMBER}, TYPE_FLOAT, interpolate_floats, 0, 0},
    {"point between", 3, {TYPE_ANY, TYPE_ANY, TYPE_NUMBER}, TYPE_ANY, interpolate_exactly, 0, 0},
    {"order bytes", 1, {TYPE_ANY}, TYPE_FIELD, make_order_bytes, 0, 0},
    {"with prefix", 2, {TYPE_FIELD, TYPE_ANY}, TYPE_FIELD, prefix_values, 0, 0},
    {"without prefix", 1, {TYPE_FIELD}, TYPE_ANY, drop_prefixes, 0, 0},
};
/* clang-format on */

const FunctionTable total_functions = {functions, COUNT_OF(functions)};

static const Function *row_of(Kernel *kernel) {
    const Function *row = functions;
    while (row->kernel != kernel)
        row++;
    return row;
}

const Expr *expr_order_bytes(ExprPool *pool, SortKey key) {
    if (!key.value) return nullptr;
    size_t detail = (key.descending ? DESCENDING : 0u) | (key.nulls_first ? NULLS_FIRST : 0u);
    return expr_intern(pool, (Expr){.kind = EXPR_CALL,
                                    .type = TYPE_FIELD,
                                    .function = row_of(make_order_bytes),
                                    .operands = {key.value},
                                    .detail = detail});
}

const Expr *expr_without_prefix(ExprPool *pool, const Expr *prefixed, const Expr *source) {
    if (!prefixed) return nullptr;
    return expr_intern(pool, (Expr){.kind = EXPR_CALL,
                                    .type = source->type,
                                    .source = source,
                                    .function = row_of(drop_prefixes),
                                    .operands = {prefixed}});
}
