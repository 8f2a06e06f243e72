/* Dates and timestamps. type.h says how they are held. */
#include "base/timestamp.h"
#include "expr/kernels.h"

#define OUT_OF_RANGE "the result is outside the years 0 to 9999"

enum { DAY_COUNT_BITS = 22, SECOND_COUNT_BITS = 38 }; /* enough for those years */

bool extract_from_date(const Call *call) {
    const Column *dates = call->in[0];
    compute_kernels(call->env)->date_part(dates->ints, call->expr->function->variant, call->count,
                                          call->out->ints);
    column_set_ints(call->out, 0, dates->bits, dates->has_missing);
    return true;
}

bool subtract_dates(const Call *call) {
    const int64_t *a = call->in[0]->ints, *b = call->in[1]->ints;
    for (size_t i = 0; i < call->count; i++) {
        bool is_null = a[i] == MISSING_INT || b[i] == MISSING_INT;
        call->out->ints[i] = is_null ? MISSING_INT : date_to_days(a[i]) - date_to_days(b[i]);
    }
    column_set_ints(call->out, 0, DAY_COUNT_BITS, either_has_missing(call));
    return true;
}

/* False if the number is not whole. One that is far too large for a date is only kept that large. */
static bool read_days(Cell number, int64_t *days) {
    constexpr double too_many = 1 << 30;
    double value = fmin(fmax(decimal_approximate(number), -too_many), too_many);
    *days = llround(value);
    return fabs(value) == too_many || !decimal_compare(number, decimal_small(*days, 0));
}

bool add_days(const Call *call) {
    bool date_is_first = call->expr->operands[0]->type == TYPE_DATE;
    const Column *dates = call->in[!date_is_first], *steps = call->in[date_is_first];
    bool are_whole = steps->narrow && !steps->scale && steps->bits < NARROW_BITS;
    int64_t sign = call->expr->function->variant == DECIMAL_SUBTRACT ? -1 : 1;
    for (size_t i = 0; i < call->count; i++) {
        Cell number = column_number(steps, i);
        int64_t step = (int64_t)number.low;
        call->out->ints[i] = MISSING_INT;
        if (dates->ints[i] == MISSING_INT || cell_is_empty(number)) continue;
        if (!are_whole && !read_days(number, &step)) {
            call_fail(call, i, "the days are not a whole number");
            continue;
        }
        int64_t day = date_to_days(dates->ints[i]) + sign * step;
        if (day < FIRST_DAY || day > LAST_DAY)
            call_fail(call, i,
                      step >= 10000101 && step <= 99991231 ? OUT_OF_RANGE
                          " (if a number is a date, put it in date())"
                                                           : OUT_OF_RANGE);
        else
            call->out->ints[i] = date_from_days(day);
    }
    column_measure(call->out, call->count, 0);
    return true;
}

bool shift_timestamp(const Call *call) {
    TRY(calculate_exactly(call) && column_cells(call->env, call->arena, call->out, call->count));
    for (size_t i = 0; i < call->count; i++) {
        Cell *timestamp = &call->out->cells[i];
        if (cell_is_empty(*timestamp)) continue;
        int64_t day = timestamp_split(*timestamp).days;
        if (day >= FIRST_DAY && day <= LAST_DAY) continue;
        call_fail(call, i, OUT_OF_RANGE);
        *timestamp = (Cell){};
    }
    column_narrow(call->out, call->count);
    return true;
}

bool date_of_timestamp(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        Cell timestamp = column_number(call->in[0], i);
        call->out->ints[i] =
            cell_is_empty(timestamp) ? MISSING_INT : date_from_days(timestamp_split(timestamp).days);
    }
    column_measure(call->out, call->count, 0);
    return true;
}

bool midnight_of_date(const Call *call) {
    const Column *dates = call->in[0];
    for (size_t i = 0; i < call->count; i++)
        call->out->ints[i] =
            dates->ints[i] == MISSING_INT ? MISSING_INT : date_to_days(dates->ints[i]) * SECONDS_PER_DAY;
    column_set_ints(call->out, 0, SECOND_COUNT_BITS, dates->has_missing);
    return true;
}
