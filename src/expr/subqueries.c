/* What the planner needs for subqueries. */
#include "expr/kernels.h"

static bool check_one_row(const Call *call) {
    for (size_t row = 0; row < call->count; row++) {
        Cell count = column_number(call->in[0], row);
        if (!cell_is_empty(count) && decimal_compare(count, decimal_small(1, 0)) > 0)
            call_fail(call, row, "a subquery that stands for a value gives more than one row");
        call->out->ints[row] = 1;
    }
    set_booleans(call->out, false);
    return true;
}

static const Function functions[] = {
    {"at most one", 1, {TYPE_NUMBER}, TYPE_BOOLEAN, check_one_row, 0, CAN_FAIL},
};

const FunctionTable subquery_functions = {functions, COUNT_OF(functions)};
