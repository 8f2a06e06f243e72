/* The totals that users call. Each is a formula over one or more rows of expr/aggregates.c. */
#include "expr/total_functions.h"
#include "plan/binder.h"
#include "syntax/walk.h"

enum { OF_SAMPLE = 1, AS_DEVIATION = 2, OF_GREATEST = 4 }; /* variants */

/* One call, as it is being bound. */
typedef struct {
    Binder *binder;
    ExprPool *pool;
    const Syntax *syntax;
    Grouping *grouping;
    unsigned variant;
    Operand arguments[2];
    const Expr *filter; /* optional */
    SortKeys order;     /* as it was written, after the filter */
    Aggregate shared;   /* what its aggregates have in common */
} Total;

/* What can fail is computed only in the rows that pass. */
static const Expr *apply_filter(const Total *total, const Expr *value) {
    if (!value || !total->filter) return value;
    if (!value->can_fail) return EXPR_CALL_OF(total->pool, "only if", value, total->filter);
    return EXPR_CALL_OF(total->pool, "if", total->filter, value,
                        expr_constant(total->pool, value->type, (Cell){}));
}

/* Returns the state. `input` has passed the filter. */
static const Expr *add_state(const Total *total, const char *name, const Expr *input) {
    if (!input) return nullptr;
    Aggregate aggregate = total->shared;
    aggregate.function = aggregate_find(name, input);
    aggregate.input = input;
    return grouping_add_aggregate(total->pool, total->grouping, aggregate);
}

static const Expr *as_float(ExprPool *pool, const Expr *number) {
    return expr_call(pool, function_cast(TYPE_NUMBER, TYPE_FLOAT), &number);
}

/* An exact number if it can be one, and else a float. */
static const Expr *as_numeric(const Total *total, Operand operand) {
    if (coercion_cost(operand.expr, TYPE_NUMBER) != NO_COERCION)
        return coerce(total->binder, operand, TYPE_NUMBER);
    if (coercion_cost(operand.expr, TYPE_FLOAT) != NO_COERCION)
        return coerce(total->binder, operand, TYPE_FLOAT);
    return refuse_operands(total->binder, total->syntax, &operand, 1);
}

/* ---- Counts, sums and extremes ---- */

static const Expr *bind_count(Total *total) {
    Operand value = total->arguments[0];
    if (!value.expr && !total->filter)
        return grouping_add(total->pool, total->grouping, aggregate_find("count", nullptr), nullptr);
    const Expr *input = total->filter;
    if (value.expr)
        input = value.expr->type == TYPE_NULL ? coerce(total->binder, value, TYPE_ANY)
                                              : without_missing_words(total->pool, value.expr);
    return add_state(total, "count", apply_filter(total, input));
}

static const Expr *add_sum(const Total *total, const Expr *input) {
    const Expr *state = add_state(total, "sum", input);
    return state && input->type == TYPE_FLOAT ? EXPR_CALL_OF(total->pool, "round sum", state) : state;
}

static const Expr *bind_sum(Total *total) {
    return add_sum(total, apply_filter(total, as_numeric(total, total->arguments[0])));
}

static const Expr *bind_mean(Total *total) {
    const Expr *input = apply_filter(total, as_numeric(total, total->arguments[0]));
    const Expr *sum = add_sum(total, input);
    if (!sum) return nullptr;
    const Expr *count = add_state(total, "count", input);
    return EXPR_CALL_OF(total->pool, "/", sum,
                        sum->type == TYPE_FLOAT ? as_float(total->pool, count) : count);
}

static const Expr *bind_extreme(Total *total) {
    total->shared.is_distinct = false;
    return add_state(total, total->syntax->word,
                     apply_filter(total, coerce_to_apparent_type(total->binder, total->arguments[0])));
}

/* The least of the values behind their keys. The keys of `order by` stand between the two, to break ties. */
static const Expr *bind_value_at_extreme(Total *total) {
    ExprPool *pool = total->pool;
    total->shared.is_distinct = false;
    const Expr *value = coerce(total->binder, total->arguments[0], TYPE_ANY),
               *packed = apply_filter(total, value);
    const Expr *key =
        value ? apply_filter(total, coerce_to_apparent_type(total->binder, total->arguments[1])) : nullptr;
    if (!key || !packed) return nullptr;
    for (size_t i = total->order.count; i-- > 0;)
        packed = EXPR_CALL_OF(pool, "with prefix", expr_order_bytes(pool, total->order.items[i]), packed);
    const Expr *bytes = expr_order_bytes(pool, (SortKey){key, .descending = total->variant & OF_GREATEST});
    bytes =
        EXPR_CALL_OF(pool, "only if", bytes, EXPR_CALL_OF(pool, "not", EXPR_CALL_OF(pool, "is null", key)));
    const Expr *least = add_state(total, "min", EXPR_CALL_OF(pool, "with prefix", bytes, packed));
    for (size_t i = 0; i < total->order.count; i++)
        least = expr_without_prefix(pool, least, packed);
    return expr_without_prefix(pool, least, value);
}

/* ---- Moments ---- */

/* Brings the arguments to one type, and leaves each only in the rows that have both. One stands for two. */
static bool pair_arguments(Total *total, const Expr *pair[static 2]) {
    ExprPool *pool = total->pool;
    const Expr *x = as_numeric(total, total->arguments[0]);
    const Expr *y = x && total->arguments[1].expr ? as_numeric(total, total->arguments[1]) : x;
    TRY(y);
    if (x->type != y->type) {
        x = x->type == TYPE_FLOAT ? x : as_float(pool, x);
        y = y->type == TYPE_FLOAT ? y : as_float(pool, y);
    }
    pair[0] = apply_filter(total, x == y ? x : EXPR_CALL_OF(pool, "if paired", x, y));
    pair[1] = apply_filter(total, x == y ? y : EXPR_CALL_OF(pool, "if paired", y, x));
    TRY(pair[0] && pair[1]);
    if (!total->shared.is_distinct) return true;
    /* It is the pairs that must be distinct, and not their products. */
    SortKey *keys = env_alloc(pool->env, 2 * sizeof *keys);
    TRY(keys);
    keys[0].value = pair[0];
    keys[1].value = pair[1];
    total->shared.order = (SortKeys){keys, 2};
    return true;
}

static const Expr *add_exact_sum(const Total *total, const Expr *input) {
    const Expr *state = add_state(total, "sum", input);
    return state && input->type == TYPE_FLOAT ? EXPR_CALL_OF(total->pool, "exact sum", state) : state;
}

/* The population's covariance times the square of the count. It is exact up to the last step, so the
 * subtraction cancels no digits. */
static const Expr *add_comoment(const Total *total, const Expr *count, const Expr *x, const Expr *y) {
    ExprPool *pool = total->pool;
    const Expr *x_sum = add_exact_sum(total, x), *y_sum = add_exact_sum(total, y);
    const Expr *products = add_exact_sum(total, EXPR_CALL_OF(pool, "*", x, y));
    if (x->type == TYPE_FLOAT)
        products = EXPR_CALL_OF(pool, "+", products,
                                add_exact_sum(total, EXPR_CALL_OF(pool, "product error", x, y)));
    products = EXPR_CALL_OF(pool, "*", count, products);
    return as_float(pool, EXPR_CALL_OF(pool, "-", products, EXPR_CALL_OF(pool, "*", x_sum, y_sum)));
}

static const Expr *bind_covariance(Total *total) {
    ExprPool *pool = total->pool;
    const Expr *pair[2];
    if (!pair_arguments(total, pair)) return nullptr;
    const Expr *count = add_state(total, "count", pair[0]), *divisor = EXPR_CALL_OF(pool, "*", count, count);
    if (total->variant & OF_SAMPLE) divisor = EXPR_CALL_OF(pool, "-", divisor, count);
    const Expr *comoment = add_comoment(total, count, pair[0], pair[1]);
    const Expr *covariance = EXPR_CALL_OF(pool, "/", comoment, as_float(pool, divisor));
    return total->variant & AS_DEVIATION ? EXPR_CALL_OF(pool, "deviation of", covariance) : covariance;
}

static const Expr *bind_correlation(Total *total) {
    const Expr *pair[2];
    if (!pair_arguments(total, pair)) return nullptr;
    const Expr *count = add_state(total, "count", pair[0]);
    const Expr *both = add_comoment(total, count, pair[0], pair[1]);
    const Expr *first = add_comoment(total, count, pair[0], pair[0]);
    return EXPR_CALL_OF(total->pool, "correlation of", both, first,
                        add_comoment(total, count, pair[1], pair[1]));
}

/* ---- Totals of rows in order ---- */

static const Expr *bind_fraction(const Total *total) {
    Operand fraction = total->arguments[1];
    if (!fraction.expr) return expr_constant(total->pool, TYPE_NUMBER, decimal_small(5, 1));
    Cell number = fraction.expr->constant;
    bool is_number = fraction.expr->kind == EXPR_CONSTANT && fraction.expr->type == TYPE_NUMBER &&
                     decimal_is_small(number);
    unsigned places = decimal_small_scale(number);
    if (is_number && places <= DECIMAL_INT_DIGITS && number.low <= (uint64_t)powers_of_ten[places])
        return fraction.expr;
    return refuse_syntax(total->binder, fraction.syntax, "must be a number from 0 to 1, of up to 18 places");
}

/* A type that has points between its values, if the argument can have one. */
static const Expr *as_continuous(const Total *total, Operand value) {
    value.expr = coerce_to_apparent_type(total->binder, value);
    if (value.expr && type_is_float(value.expr->type)) return coerce(total->binder, value, TYPE_FLOAT);
    if (value.expr && value.expr->type == TYPE_DATE)
        return expr_call(total->pool, function_cast(TYPE_DATE, TYPE_TIMESTAMP), &value.expr);
    return value.expr;
}

/* Of other types, such as text, the median is the lower of the middle values. */
static const Expr *bind_quantile(Total *total) {
    if (total->order.count) return refuse_syntax(total->binder, total->syntax, "cannot have an order by");
    const Expr *input = apply_filter(total, as_continuous(total, total->arguments[0]));
    total->shared.parameter = input ? bind_fraction(total) : nullptr;
    if (!total->shared.parameter) return nullptr;
    const Expr *below = add_state(total, "quantile below", input);
    if (!type_is_numeric(input->type) && input->type != TYPE_TIMESTAMP && input->type != TYPE_INTERVAL)
        return total->arguments[1].expr ? refuse_operands(total->binder, total->syntax,
                                                          &(Operand){input, total->arguments[0].syntax}, 1)
                                        : below;
    const Expr *above = add_state(total, "quantile above", input);
    return EXPR_CALL_OF(total->pool, "point between", below, above,
                        add_state(total, "quantile weight", input));
}

/* Else one text could have several places. */
static bool is_ordered_by_argument(const Total *total) {
    const Expr *value = apply_filter(total, coerce_to_apparent_type(total->binder, total->arguments[0]));
    for (size_t i = 0; i < total->order.count; i++)
        if (total->order.items[i].value != value) return false;
    return true;
}

static const Expr *bind_concatenation(Total *total) {
    Operand separator = total->arguments[1];
    if (separator.expr && !is_string(separator.expr))
        return refuse_syntax(total->binder, separator.syntax, "must be a text in single quotes");
    if (total->shared.is_distinct && total->order.count && !is_ordered_by_argument(total))
        return refuse_syntax(total->binder, total->syntax, "is distinct, so only its argument can order it");
    total->shared.parameter =
        separator.expr ? separator.expr : expr_constant(total->pool, TYPE_TEXT, cell_of(",", 1));
    total->shared.order = total->order;
    if (!total->shared.parameter) return nullptr;
    return add_state(total, "concatenate",
                     apply_filter(total, cast(total->binder, total->arguments[0], TYPE_TEXT, total->syntax)));
}

/* ---- The table ---- */

typedef struct {
    const char *name;
    size_t fewest_arguments, most_arguments;
    const Expr *(*bind)(Total *total);
    unsigned variant;
} TotalFunction;

/* docs/aggregate.md lists these, and a test compares the two. */
static const TotalFunction functions[] = {
    {"count", 0, 1, bind_count, 0},
    {"sum", 1, 1, bind_sum, 0},
    {"avg", 1, 1, bind_mean, 0},
    {"min", 1, 1, bind_extreme, 0},
    {"max", 1, 1, bind_extreme, 0},
    {"arg_min", 2, 2, bind_value_at_extreme, 0},
    {"arg_max", 2, 2, bind_value_at_extreme, OF_GREATEST},
    {"variance", 1, 1, bind_covariance, OF_SAMPLE},
    {"var_samp", 1, 1, bind_covariance, OF_SAMPLE},
    {"var_pop", 1, 1, bind_covariance, 0},
    {"stddev", 1, 1, bind_covariance, AS_DEVIATION | OF_SAMPLE},
    {"stddev_samp", 1, 1, bind_covariance, AS_DEVIATION | OF_SAMPLE},
    {"stddev_pop", 1, 1, bind_covariance, AS_DEVIATION},
    {"covar_samp", 2, 2, bind_covariance, OF_SAMPLE},
    {"covar_pop", 2, 2, bind_covariance, 0},
    {"corr", 2, 2, bind_correlation, 0},
    {"median", 1, 1, bind_quantile, 0},
    {"quantile_cont", 2, 2, bind_quantile, 0},
    {"string_agg", 1, 2, bind_concatenation, 0},
    {"group_concat", 1, 2, bind_concatenation, 0},
};

const char *total_name(size_t index) {
    return index < COUNT_OF(functions) ? functions[index].name : nullptr;
}

static const TotalFunction *find_function(const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!strcmp(functions[i].name, name)) return &functions[i];
    return nullptr;
}

/* ---- Calls ---- */

bool syntax_is_aggregate(const Syntax *syntax) {
    return syntax->kind == SYNTAX_CALL && !syntax->over && find_function(syntax->word);
}

static bool is_no_aggregate(void *, const Syntax *syntax) {
    return !syntax_is_aggregate(syntax);
}

bool syntax_has_aggregate(const Syntax *syntax) {
    return !syntax_walk(syntax, is_no_aggregate, nullptr);
}

/* What is wrong with the arguments as they are written, or NULL. */
static const char *complain_of_arguments(const Binder *binder, const Syntax *syntax,
                                         const TotalFunction *function) {
    size_t count = syntax->arguments.count;
    if (count < function->fewest_arguments || count > function->most_arguments ||
        (!count && syntax->is_distinct)) {
        if (function->most_arguments == 1) return "takes one argument";
        return function->fewest_arguments == 1 ? "takes one or two arguments" : "takes two arguments";
    }
    if (binder->query || function->bind == bind_count) return nullptr;
    const Syntax *first = syntax->arguments.items[0];
    bool names_column = syntax_position(first) && scope_has(&binder->scope, first->word);
    return names_column ? "would total a constant: put the column's name in double quotes" : nullptr;
}

static bool bind_parts(Total *total) {
    Binder *binder = total->binder;
    const Syntax *syntax = total->syntax;
    for (size_t i = 0; i < syntax->arguments.count; i++) {
        const Syntax *argument = syntax->arguments.items[i];
        total->arguments[i] = (Operand){bind_expression(binder, argument), argument};
        TRY(total->arguments[i].expr);
    }
    if (syntax->filter) TRY(total->filter = bind_condition(binder, syntax->filter));
    total->order =
        (SortKeys){env_alloc(total->pool->env, syntax->order.count * sizeof(SortKey)), syntax->order.count};
    TRY(total->order.items);
    for (size_t i = 0; i < syntax->order.count; i++) {
        OrderItem item = syntax->order.items[i];
        Operand key = {bind_expression(binder, item.expression), item.expression};
        TRY(key.expr);
        total->order.items[i] = (SortKey){apply_filter(total, coerce_to_apparent_type(binder, key)),
                                          item.descending, item.nulls_first};
        TRY(total->order.items[i].value);
    }
    return true;
}

const Expr *bind_aggregate(Binder *on_rows, const Syntax *syntax, Grouping *grouping) {
    const TotalFunction *function = find_function(syntax->word);
    assert(function);
    const char *complaint = complain_of_arguments(on_rows, syntax, function);
    if (complaint) return refuse_syntax(on_rows, syntax, complaint);
    Total total = {on_rows,  pool_of(on_rows),  syntax,
                   grouping, function->variant, .shared.is_distinct = syntax->is_distinct};
    return bind_parts(&total) ? function->bind(&total) : nullptr;
}
