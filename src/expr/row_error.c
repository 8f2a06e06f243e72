/* The first row on which a call has failed: see RowError in function.h. */
#include <stdio.h>

#include "expr/function.h"

bool row_error_precedes(const RowError *a, const RowError *b) {
    if (!*a->message || !*b->message) return *a->message;
    if (row_error_is_in_source(a) != row_error_is_in_source(b)) return row_error_is_in_source(a);
    if (a->table != b->table) return a->table < b->table; /* their positions depend on the ranks */
    int order = cell_compare(&a->position, &b->position);
    return order ? order < 0 : strcmp(a->message, b->message) < 0;
}

void call_fail(const Call *call, size_t row, const char *format, ...) {
    size_t last = call->expr->function->arity;
    if (!call->expr->operands[last]) return;
    if (!call->in[last]) {
        *call->needs_positions = true;
        return;
    }
    RowError error = {call->error->source_table, call->expr->operands[last]->table,
                      call->in[last]->cells[row], ""};
    bool is_comparable =
        *call->error->message && call->error->table == error.table && !cell_is_empty(call->error->position);
    if (is_comparable && cell_compare(&call->error->position, &error.position) < 0) return;
    int written = (int)min_size(cell_size(call->expr->spelling), sizeof error.message / 2);
    int length =
        snprintf(error.message, sizeof error.message, "%.*s: ", written, cell_data(&call->expr->spelling));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message + length, sizeof error.message - (size_t)length, format, arguments);
    va_end(arguments);
    if (row_error_precedes(&error, call->error)) *call->error = error;
}
