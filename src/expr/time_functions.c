/* The functions that take dates and timestamps apart, or make them from numbers. */
#include "expr/calendar.h"
#include "expr/kernels.h"
#include "expr/operands.h"
#include "simd/stored.h"

static bool is_null_at(const Column *column, size_t row) {
    return column->narrow ? column->ints[row] == MISSING_INT : cell_is_empty(column->cells[row]);
}

/* The result's `ints` have been filled. */
static bool give_numbers(const Call *call, unsigned scale) {
    stored_kernels(call->env)->take(call->out, call->out->ints, call->count, scale);
    return true;
}

/* ---- Fields ---- */

static bool date_field(const Call *call) {
    fields_of_dates(call->expr->function->variant, call->in[0]->ints, call->count, call->out->ints);
    return give_numbers(call, 0);
}

static bool extract_field(const Call *call, const Column *column, TimeField field) {
    Times times;
    times_split(call->env, column, call->count, &times);
    fields_of_times(field, &times, call->out->ints);
    return give_numbers(call, 0);
}

static bool timestamp_field(const Call *call) {
    return extract_field(call, call->in[0], call->expr->function->variant);
}

/* The days and the time have one sign, as the interval prints. */
static int64_t field_of_interval(TimeField field, DayAndTime length) {
    if (length.days < 0 && length.nanoseconds)
        length = (DayAndTime){length.days + 1, length.nanoseconds - 24 * NANOSECONDS_PER_HOUR};
    return field == FIELD_DAY ? length.days : field_of_time(field, length.nanoseconds);
}

static bool interval_field(const Call *call) {
    const Column *lengths = call->in[0];
    TimeField field = call->expr->function->variant;
    for (size_t i = 0; i < call->count; i++)
        call->out->ints[i] =
            is_null_at(lengths, i) ? MISSING_INT : field_of_interval(field, timestamp_at(lengths, i));
    column_measure(call->out, call->count, 0);
    return true;
}

/* ---- Functions whose first operand names a unit ---- */

static bool read_unit(const Call *call, TimeField *unit) {
    const Cell *name;
    TRY(constant_operand(call, 0, "unit", &name));
    if (time_field_named(cell_data(name), cell_size(*name), unit)) return true;
    return call_refuse(call, "needs a unit such as year, quarter, month, week, day, hour, minute or second");
}

static bool named_field(const Call *call) {
    TimeField field;
    TRY(read_unit(call, &field));
    if (field != FIELD_EPOCH) return extract_field(call, call->in[1], field);
    Call seconds = *call;
    seconds.in[0] = call->in[1];
    return copy_operand(&seconds);
}

static bool start_of_unit(const Call *call) {
    TimeField unit;
    Times times;
    TRY(read_unit(call, &unit));
    times_split(call->env, call->in[1], call->count, &times);
    return give_numbers(call, truncate_times(unit, &times, call->out->ints));
}

static bool count_units(const Call *call) {
    TimeField unit;
    Times from, to;
    TRY(read_unit(call, &unit));
    times_split(call->env, call->in[1], call->count, &from);
    times_split(call->env, call->in[2], call->count, &to);
    count_boundaries(unit, &from, &to, call->out->ints);
    return give_numbers(call, 0);
}

/* ---- Seconds since 1970 ---- */

/* A float is rounded to microseconds, since its further digits are noise. An infinity gives NULL. */
static bool seconds_at(const Call *call, size_t row, Cell *seconds) {
    const Column *in = call->in[0];
    *seconds = column_number(in, row);
    if (in->is_float) TRY(real_to_decimal(call->env, call->arena, in->reals[row], DIGITS_OF_DOUBLE, seconds));
    return decimal_round(call->env, call->arena, *seconds, in->is_float ? 6 : TIMESTAMP_PLACES,
                         ROUND_HALF_AWAY, seconds);
}

static bool is_within_calendar(Cell seconds) {
    Cell first = decimal_small((int64_t)FIRST_DAY * SECONDS_PER_DAY, 0);
    Cell end = decimal_small((int64_t)(LAST_DAY + 1) * SECONDS_PER_DAY, 0);
    return !cell_is_empty(seconds) && decimal_compare(seconds, first) >= 0 &&
           decimal_compare(seconds, end) < 0;
}

static bool from_seconds(const Call *call) {
    for (size_t i = 0; i < call->count; i++) {
        Cell *seconds = &call->out->cells[i];
        TRY(seconds_at(call, i, seconds));
        if (cell_is_empty(column_number(call->in[0], i)) || is_within_calendar(*seconds)) continue;
        call_fail(call, i, "the result is outside the years 0 to 9999");
        *seconds = (Cell){};
    }
    column_narrow(call->out, call->count);
    return true;
}

#define OF_DATE(name, field) {name, 1, {TYPE_DATE}, TYPE_NUMBER, date_field, field, IS_PUBLIC}
#define OF_TIMESTAMP(name, field) {name, 1, {TYPE_TIMESTAMP}, TYPE_NUMBER, timestamp_field, field, IS_PUBLIC}
#define OF_INTERVAL(name, field) {name, 1, {TYPE_INTERVAL}, TYPE_NUMBER, interval_field, field, IS_PUBLIC}
#define OF_CALENDAR(name, field) OF_DATE(name, field), OF_TIMESTAMP(name, field)
#define OF_CLOCK(name, field) OF_TIMESTAMP(name, field), OF_INTERVAL(name, field)

/* year() of a date is among the core functions. */
/* clang-format off */
static const Function functions[] = {
    OF_CALENDAR("millennium", FIELD_MILLENNIUM),
    OF_CALENDAR("century", FIELD_CENTURY),
    OF_CALENDAR("decade", FIELD_DECADE),
    OF_TIMESTAMP("year", FIELD_YEAR),
    OF_CALENDAR("quarter", FIELD_QUARTER),
    OF_CALENDAR("month", FIELD_MONTH),
    OF_CALENDAR("day", FIELD_DAY),
    OF_INTERVAL("day", FIELD_DAY),
    OF_CALENDAR("dayofmonth", FIELD_DAY),
    OF_CALENDAR("dayofyear", FIELD_DAY_OF_YEAR),
    OF_CALENDAR("doy", FIELD_DAY_OF_YEAR),
    OF_CALENDAR("dayofweek", FIELD_DAY_OF_WEEK),
    OF_CALENDAR("dow", FIELD_DAY_OF_WEEK),
    OF_CALENDAR("isodow", FIELD_ISO_DAY),
    OF_CALENDAR("week", FIELD_WEEK),
    OF_CALENDAR("weekofyear", FIELD_WEEK),
    OF_CALENDAR("isoyear", FIELD_ISO_YEAR),
    OF_CALENDAR("yearweek", FIELD_YEAR_WEEK),
    OF_CLOCK("hour", FIELD_HOUR),
    OF_CLOCK("minute", FIELD_MINUTE),
    OF_CLOCK("second", FIELD_SECOND),
    OF_CLOCK("millisecond", FIELD_MILLISECOND),
    OF_CLOCK("microsecond", FIELD_MICROSECOND),

    {"epoch", 1, {TYPE_TIMESTAMP}, TYPE_NUMBER, copy_operand, 0, IS_PUBLIC},
    {"epoch", 1, {TYPE_INTERVAL}, TYPE_NUMBER, copy_operand, 0, IS_PUBLIC},
    {"to_timestamp", 1, {TYPE_NUMBER}, TYPE_TIMESTAMP, from_seconds, 0, IS_PUBLIC | CAN_FAIL},
    {"to_timestamp", 1, {TYPE_FLOAT}, TYPE_TIMESTAMP, from_seconds, 0, IS_PUBLIC | CAN_FAIL},

    {"date_part", 2, {TYPE_TEXT, TYPE_TIMESTAMP}, TYPE_NUMBER, named_field, 0, IS_PUBLIC | CHECKS_CONSTANTS},
    {"date_trunc", 2, {TYPE_TEXT, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, start_of_unit, 0, IS_PUBLIC | CHECKS_CONSTANTS},
    {"date_diff", 3, {TYPE_TEXT, TYPE_TIMESTAMP, TYPE_TIMESTAMP}, TYPE_NUMBER, count_units, 0, IS_PUBLIC | CHECKS_CONSTANTS},
    {"datediff", 3, {TYPE_TEXT, TYPE_TIMESTAMP, TYPE_TIMESTAMP}, TYPE_NUMBER, count_units, 0, IS_PUBLIC | CHECKS_CONSTANTS},
};
/* clang-format on */

const FunctionTable time_functions = {functions, COUNT_OF(functions)};
