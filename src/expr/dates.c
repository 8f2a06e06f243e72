/* Dates and timestamps. type.h says how they are held. */
#include "expr/calendar.h"
#include "expr/kernels.h"

#define OUT_OF_RANGE "the result is outside the years 0 to 9999"

enum { DAY_COUNT_BITS = 22 }; /* enough for those years */

bool extract_from_date(const Call *call) {
    const Column *dates = call->in[0];
    compute_kernels(call->env)->date_part(dates->ints, call->expr->function->variant, call->count,
                                          call->out->ints);
    column_set_ints(call->out, 0, dates->bits, dates->has_missing);
    return true;
}

/* The days since 1970 of the dates, plus or less the others. */
static void offset_days(const Call *call, const Column *dates, Scaled others, int64_t *out) {
    const ComputeKernels *kernels = compute_kernels(call->env);
    kernels->midnights(dates->ints, 1, call->count, out);
    kernels->add((Scaled){out, 1}, others, call->count, out);
}

bool subtract_dates(const Call *call) {
    alignas(SLACK) int64_t earlier[BATCH_ROWS + BATCH_PADDING];
    compute_kernels(call->env)->midnights(call->in[1]->ints, 1, call->count, earlier);
    offset_days(call, call->in[0], (Scaled){earlier, -1}, call->out->ints);
    column_set_ints(call->out, 0, DAY_COUNT_BITS, either_has_missing(call));
    return true;
}

/* False if the number is not whole. One that is far too large for a date is only kept that large. */
static bool read_steps(Cell number, int64_t *steps) {
    constexpr double too_many = 1 << 30;
    double value = fmin(fmax(decimal_approximate(number), -too_many), too_many);
    *steps = llround(value);
    return fabs(value) == too_many || !decimal_compare(number, decimal_small(*steps, 0));
}

/* For whole steps of up to DAY_COUNT_BITS. False if a result is outside the calendar. */
static bool add_days_in_vectors(const Call *call, const Column *dates, Scaled steps) {
    alignas(SLACK) int64_t days[BATCH_ROWS + BATCH_PADDING];
    offset_days(call, dates, steps, days);
    TRY(days_to_dates(call->env, days, call->count, call->out->ints));
    column_set_ints(call->out, 0, DATE_BITS, either_has_missing(call));
    return true;
}

bool add_days(const Call *call) {
    bool date_is_first = call->expr->operands[0]->type == TYPE_DATE;
    const Column *dates = call->in[!date_is_first], *steps = call->in[date_is_first];
    bool are_whole = steps->narrow && !steps->scale && steps->bits < NARROW_BITS;
    int64_t sign = call->expr->function->variant == DECIMAL_SUBTRACT ? -1 : 1;
    if (are_whole && steps->bits <= DAY_COUNT_BITS &&
        add_days_in_vectors(call, dates, (Scaled){steps->ints, sign}))
        return true;
    for (size_t i = 0; i < call->count; i++) {
        Cell number = column_number(steps, i);
        int64_t step = (int64_t)number.low;
        call->out->ints[i] = MISSING_INT;
        if (dates->ints[i] == MISSING_INT || cell_is_empty(number)) continue;
        if (!are_whole && !read_steps(number, &step)) {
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

/* Calculates seconds, which must lie within these days. */
static bool calculate_within(const Call *call, int64_t first_day, int64_t last_day, const char *complaint) {
    TRY(calculate_exactly(call));
    return keep_between(call, decimal_small(first_day * SECONDS_PER_DAY, 0),
                        decimal_small((last_day + 1) * SECONDS_PER_DAY, 0), complaint);
}

bool shift_timestamp(const Call *call) {
    return calculate_within(call, FIRST_DAY, LAST_DAY, OUT_OF_RANGE);
}

bool calculate_interval(const Call *call) {
    return calculate_within(call, FIRST_DAY - LAST_DAY - 1, LAST_DAY - FIRST_DAY,
                            "the interval exceeds 10,000 years");
}

static bool add_months_to_row(const Call *call, size_t row, Cell *result) {
    Cell timestamp = column_number(call->in[0], row), number = column_number(call->in[1], row);
    *result = (Cell){};
    if (cell_is_empty(timestamp) || cell_is_empty(number)) return true;
    int64_t months = (int32_t)number.low;
    if (!cell_equal(number, decimal_small(months, 0)) && !read_steps(number, &months)) {
        call_fail(call, row, "the months are not a whole number");
        return true;
    }
    DayAndTime parts = timestamp_split(timestamp);
    int64_t date = date_add_months(date_from_days(parts.days), months);
    if (date)
        return timestamp_join(call->env, call->arena, (DayAndTime){date_to_days(date), parts.nanoseconds},
                              result);
    call_fail(call, row, OUT_OF_RANGE);
    return true;
}

bool add_months(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        TRY(add_months_to_row(call, i, &call->out->cells[i]));
    column_narrow(call->out, call->count);
    return true;
}

bool date_of_timestamp(const Call *call) {
    const Column *in = call->in[0];
    Times times;
    times_split(call->env, in, call->count, &times);
    times_to_dates(&times, call->out->ints);
    column_set_ints(call->out, 0, DATE_BITS, !in->narrow || in->has_missing);
    return true;
}

bool midnight_of_date(const Call *call) {
    const Column *dates = call->in[0];
    compute_kernels(call->env)->midnights(dates->ints, SECONDS_PER_DAY, call->count, call->out->ints);
    column_set_ints(call->out, 0, SECOND_COUNT_BITS, dates->has_missing);
    return true;
}
