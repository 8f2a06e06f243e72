/* Calls of aggregates. */
#include "plan/binder.h"

bool syntax_is_aggregate(const Syntax *syntax) {
    if (syntax->kind != SYNTAX_CALL || syntax->over) return false;
    return !strcmp(syntax->word, "avg") || aggregate_next(nullptr, syntax->word);
}

static bool list_has_aggregate(SyntaxList list) {
    for (size_t i = 0; i < list.count; i++)
        if (syntax_has_aggregate(list.items[i])) return true;
    return false;
}

static bool order_has_aggregate(OrderList order) {
    for (size_t i = 0; i < order.count; i++)
        if (syntax_has_aggregate(order.items[i].expression)) return true;
    return false;
}

bool syntax_has_aggregate(const Syntax *syntax) {
    if (!syntax) return false;
    const Over *over = syntax->over;
    if (over && (list_has_aggregate(over->partition) || order_has_aggregate(over->order))) return true;
    return syntax_is_aggregate(syntax) || list_has_aggregate(syntax->arguments) ||
           order_has_aggregate(syntax->order) || syntax_has_aggregate(syntax->filter);
}

/* Gives the input the type that the aggregate takes. */
static const Expr *fit_input(Binder *binder, const Syntax *syntax, const char *name, Operand input) {
    if (!input.expr) return nullptr;
    if (!strcmp(name, "count"))
        return input.expr->type == TYPE_NULL ? coerce(binder, input, TYPE_ANY)
                                             : without_missing_words(pool_of(binder), input.expr);
    if (aggregate_next(nullptr, name)->traits & PICKS_OPERAND) return coerce_to_apparent_type(binder, input);
    for (const AggregateFunction *row = nullptr; (row = aggregate_next(row, name));)
        if (coercion_cost(input.expr, row->input) != NO_COERCION) return coerce(binder, input, row->input);
    return refuse_operands(binder, syntax, &input, 1);
}

static const Expr *add_aggregate(Binder *binder, Grouping *grouping, const char *name, const Expr *input) {
    return aggregate_result(pool_of(binder), grouping, aggregate_find(name, input), input);
}

const Expr *bind_aggregate(Binder *on_rows, const Syntax *syntax, Grouping *grouping) {
    if (syntax->is_distinct || syntax->filter || syntax->order.count)
        return refuse_syntax(on_rows, syntax, "is not supported");
    if (!syntax->arguments.count && syntax_calls(syntax, "count"))
        return add_aggregate(on_rows, grouping, "count", nullptr);
    if (syntax->arguments.count != 1) return refuse_syntax(on_rows, syntax, "takes one argument");
    const Syntax *argument = syntax->arguments.items[0];
    if (!on_rows->query && !syntax_calls(syntax, "count") && syntax_position(argument) &&
        scope_has(&on_rows->scope, argument->word))
        return refuse_syntax(on_rows, syntax,
                             "would total a constant: put the column's name in double quotes");
    bool is_mean = syntax_calls(syntax, "avg");
    const char *name = is_mean ? "sum" : syntax->word;
    const Expr *input =
        fit_input(on_rows, syntax, name, (Operand){bind_expression(on_rows, argument), argument});
    const Expr *total = input ? add_aggregate(on_rows, grouping, name, input) : nullptr;
    if (!total || !is_mean) return total;
    Operand operands[] = {{total, syntax}, {add_aggregate(on_rows, grouping, "count", input), syntax}};
    return operands[1].expr ? call_best(on_rows, syntax, "/", operands, 2) : nullptr;
}
