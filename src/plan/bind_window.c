/* Calls with `over`. Lag and lead are the first value of a frame of one row, and avg is a sum over a count.
 */
#include "plan/binder.h"

#include "base/list.h"

typedef struct {
    Binder *binder;
    const Syntax *syntax;
    WindowPlan *window;
    WindowCall call;
} WindowSite;

typedef const Expr *BindFn(WindowSite *site);

static Operand bind_argument(const WindowSite *site, size_t index) {
    const Syntax *argument = site->syntax->arguments.items[index];
    return (Operand){bind_expression(site->binder, argument), argument};
}

static const Expr *add_call(WindowSite *site) {
    return window_add(pool_of(site->binder), site->window, site->call);
}

/* An argument that must be written as a whole number, with or without a sign. */
static bool bind_whole_number(const WindowSite *site, size_t index, int64_t *number) {
    Operand argument = bind_argument(site, index);
    TRY(argument.expr);
    *number = (int64_t)argument.expr->constant.low;
    if (expr_is_whole_number(argument.expr)) return true;
    refuse_syntax(site->binder, argument.syntax, "must be written as a whole number");
    return false;
}

/* ---- The functions ---- */

static const Expr *bind_ntile(WindowSite *site) {
    if (!bind_whole_number(site, 0, &site->call.tiles)) return nullptr;
    if (site->call.tiles > 0) return add_call(site);
    return refuse_syntax(site->binder, site->syntax, "needs at least one tile");
}

/* A null is given a type. */
static const Expr *as_it_is(Binder *binder, Operand input) {
    return input.expr && input.expr->type == TYPE_NULL ? coerce(binder, input, TYPE_ANY) : input.expr;
}

static const Expr *bind_picked(WindowSite *site) {
    site->call.input = as_it_is(site->binder, bind_argument(site, 0));
    return site->call.input ? add_call(site) : nullptr;
}

static const Expr *bind_shift(WindowSite *site) {
    size_t count = site->syntax->arguments.count;
    int64_t offset = 1;
    if (count > 1 && !bind_whole_number(site, 1, &offset)) return nullptr;
    if (syntax_calls(site->syntax, "lag")) offset = -offset;
    site->call = (WindowCall){WINDOW_FIRST_VALUE, .counts_rows = true, .first = offset, .last = offset};
    if (count < 3) return bind_picked(site);
    Operand input = bind_argument(site, 0), fallback = input.expr ? bind_argument(site, 2) : input;
    if (!fallback.expr || !unify_alternatives(site->binder, site->syntax, &input, &fallback)) return nullptr;
    site->call.input = input.expr;
    site->call.fallback = fallback.expr;
    return add_call(site);
}

/* Makes the input NULL in the rows that `filter` turns away. */
static bool apply_filter(WindowSite *site) {
    if (!site->syntax->filter) return true;
    ExprPool *pool = pool_of(site->binder);
    const Expr *condition = bind_condition(site->binder, site->syntax->filter);
    site->call.input =
        EXPR_CALL_OF(pool, "only if", site->call.input ? site->call.input : condition, condition);
    return site->call.input != nullptr;
}

static const Expr *bind_totalled(const WindowSite *site) {
    Binder *binder = site->binder;
    Operand input = bind_argument(site, 0);
    if (!input.expr) return nullptr;
    if (site->call.function == WINDOW_SUM)
        return coerce(binder, input, type_is_float(input.expr->type) ? TYPE_FLOAT : TYPE_NUMBER);
    if (site->call.function != WINDOW_COUNT) return coerce_to_apparent_type(binder, input);
    input.expr = without_missing_words(pool_of(binder), input.expr);
    return as_it_is(binder, input);
}

static const Expr *bind_total(WindowSite *site) {
    if (site->syntax->arguments.count && !(site->call.input = bind_totalled(site))) return nullptr;
    return apply_filter(site) ? add_call(site) : nullptr;
}

static const Expr *bind_mean(WindowSite *site) {
    Operand operands[] = {{bind_total(site), site->syntax}, {nullptr, site->syntax}};
    if (!operands[0].expr) return nullptr;
    site->call.function = WINDOW_COUNT;
    operands[1].expr = add_call(site);
    return operands[1].expr ? call_best(site->binder, site->syntax, "/", operands, 2) : nullptr;
}

static const struct WindowRow {
    const char *name;
    WindowFunction function;
    size_t least_arguments, most_arguments;
    BindFn *bind;
} rows[] = {
    {"row_number", WINDOW_ROW_NUMBER, 0, 0, add_call},
    {"rank", WINDOW_RANK, 0, 0, add_call},
    {"dense_rank", WINDOW_DENSE_RANK, 0, 0, add_call},
    {"ntile", WINDOW_NTILE, 1, 1, bind_ntile},
    {"lag", WINDOW_FIRST_VALUE, 1, 3, bind_shift},
    {"lead", WINDOW_FIRST_VALUE, 1, 3, bind_shift},
    {"first_value", WINDOW_FIRST_VALUE, 1, 1, bind_picked},
    {"last_value", WINDOW_LAST_VALUE, 1, 1, bind_picked},
    {"count", WINDOW_COUNT, 0, 1, bind_total},
    {"sum", WINDOW_SUM, 1, 1, bind_total},
    {"avg", WINDOW_SUM, 1, 1, bind_mean},
    {"min", WINDOW_MIN, 1, 1, bind_total},
    {"max", WINDOW_MAX, 1, 1, bind_total},
};

static const struct WindowRow *row_named(const char *name) {
    for (const struct WindowRow *row = rows; row < rows + COUNT_OF(rows); row++)
        if (!strcmp(row->name, name)) return row;
    return nullptr;
}

static bool is_total(const struct WindowRow *row) {
    return row->bind == bind_total || row->bind == bind_mean;
}

bool needs_over(const char *name) {
    const struct WindowRow *row = row_named(name);
    return row && !is_total(row);
}

/* NULL if the call is of a kind that can be computed. */
static const char *find_complaint(const Syntax *call, const struct WindowRow *row) {
    if (!row) return "is not supported as a window function";
    if (call->arguments.count < row->least_arguments || call->arguments.count > row->most_arguments)
        return "has a wrong number of arguments";
    if (call->is_distinct) return "has distinct, which is not supported in a window function";
    if (call->order.count)
        return "has order by among its arguments, which is not supported in a window function";
    return call->filter && !is_total(row) ? "has a filter, which only count, sum, avg, min and max take"
                                          : nullptr;
}

/* ---- The window ---- */

static bool bind_keys(Binder *binder, const Over *over, WindowPlan *window) {
    Env *env = binder->scope.env;
    for (size_t i = 0; i < over->partition.count; i++) {
        Operand key = {bind_expression(binder, over->partition.items[i]), over->partition.items[i]};
        TRY(key.expr);
        if (key.expr->kind != EXPR_CONSTANT) TRY(exprs_add(env, &window->partition, key.expr));
    }
    TRY(window->order.items = env_alloc(env, over->order.count * sizeof(SortKey)));
    for (const OrderItem *item = over->order.items; window->order.count < over->order.count; item++) {
        Operand key = {bind_expression(binder, item->expression), item->expression};
        const Expr *value = coerce_to_apparent_type(binder, key);
        TRY(value);
        window->order.items[window->order.count++] = (SortKey){value, item->descending, item->nulls_first};
    }
    return true;
}

static bool same_keys(const WindowPlan *a, const WindowPlan *b) {
    if (a->partition.count != b->partition.count) return false;
    for (size_t i = 0; i < a->partition.count; i++)
        if (a->partition.items[i] != b->partition.items[i]) return false;
    return sort_keys_equal(&a->order, &b->order);
}

static WindowPlan *find_or_add(Env *env, Windows *windows, const WindowPlan *window) {
    for (size_t i = 0; i < windows->count; i++)
        if (same_keys(&windows->items[i], window)) return &windows->items[i];
    if (!LIST_APPEND(env, windows->items, windows->count, *window)) return nullptr;
    return &windows->items[windows->count - 1];
}

static bool extend_label(Env *env, WindowPlan *window, Span call) {
    window->label = env_print(env, "%s%s%.*s", window->label ? window->label : "", window->label ? ", " : "",
                              span_first_line(call), call.text);
    return window->label != nullptr;
}

const Expr *bind_window(Binder *binder, const Syntax *call, Windows *windows) {
    const struct WindowRow *row = row_named(call->word);
    const char *complaint = find_complaint(call, row);
    if (complaint) return refuse_syntax(binder, call, complaint);
    WindowPlan keys = {};
    if (!bind_keys(binder, call->over, &keys)) return nullptr;
    WindowFrame frame = call->over->frame;
    if (!frame.counts_rows && !keys.order.count) /* all rows are peers */
        frame = (WindowFrame){true, UNBOUNDED_PRECEDING, UNBOUNDED_FOLLOWING};
    WindowSite site = {
        binder,
        call,
        find_or_add(binder->scope.env, windows, &keys),
        {row->function, .counts_rows = frame.counts_rows, .first = frame.first, .last = frame.last}};
    if (!site.window) return nullptr;
    size_t known = site.window->count;
    const Expr *value = row->bind(&site);
    if (value && site.window->count > known && !extend_label(binder->scope.env, site.window, call->span))
        return nullptr;
    return value;
}
