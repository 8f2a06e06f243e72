#include "io/hdf5/times.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/decimal_big.h"
#include "base/digits.h"
#include "base/names.h"
#include "io/recast.h"
#include "simd/convert.h"

#define SECOND ((int64_t)NANOSECONDS_PER_SECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define OUTSIDE_CALENDAR "a time outside the years 0 to 9999"

enum { FIRST_GREGORIAN_DATE = 15821015, COMMON_YEAR = 1970, DAYS_PER_COMMON_YEAR = 365 };

/* ---- Scales ---- */

/* 0 if it is none. */
static int64_t unit_named(const char *name) {
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {{"week", 7 * DAY},  {"day", DAY},    {"d", DAY},
                 {"hour", HOUR},     {"hr", HOUR},    {"h", HOUR},
                 {"minute", MINUTE}, {"min", MINUTE}, {"second", SECOND},
                 {"sec", SECOND},    {"s", SECOND},   {"millisecond", 1000000},
                 {"msec", 1000000},  {"ms", 1000000}, {"microsecond", 1000},
                 {"usec", 1000},     {"us", 1000},    {"nanosecond", 1},
                 {"ns", 1}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t size = strlen(units[i].name);
        if (!strncasecmp(name, units[i].name, size) && (!name[size] || !strcasecmp(name + size, "s")))
            return units[i].nanoseconds;
    }
    return 0;
}

TimeScale time_scale_of_numpy(const char *name) {
    bool is_timestamp = starts_with(name, "datetime64");
    if (!is_timestamp && !starts_with(name, "timedelta64")) return (TimeScale){};
    char unit[3] = "ns"; /* early versions of pandas name none */
    const char *bracket = strchr(name, '[');
    if (bracket && sscanf(bracket, "[%2[a-zA-Z]", unit) != 1) return (TimeScale){};
    if (!unit_named(unit)) return (TimeScale){};
    return (TimeScale){.type = is_timestamp ? TYPE_TIMESTAMP : TYPE_INTERVAL, .unit = unit_named(unit)};
}

static bool skip(const char **at, const char *choices) {
    TRY(**at && strchr(choices, **at));
    ++*at;
    return true;
}

static bool take_number(const char **at, int64_t least, int64_t most, int64_t *number) {
    TRY(is_digit(**at));
    char *end;
    *number = strtoll(*at, &end, 10);
    *at = end;
    return *number >= least && *number <= most;
}

/* As yyyymmdd. The day and the month may be left out. */
static bool take_date(const char **at, int64_t *date) {
    int64_t year, month = 1, day = 1;
    bool is_packed = strspn(*at, "0123456789") == strlen("yyyymmdd");
    TRY(take_number(at, 0, is_packed ? 99991231 : 9999, &year));
    if (is_packed) {
        day = year % 100;
        month = year / 100 % 100;
        year /= 10000;
    } else {
        if (skip(at, "-/")) TRY(take_number(at, 1, 12, &month));
        if (skip(at, "-/")) TRY(take_number(at, 1, 31, &day));
    }
    *date = year * 10000 + month * 100 + day;
    return month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

static bool take_time(const char **at, int64_t *nanoseconds) {
    int64_t hour, minute = 0, second = 0;
    TRY(take_number(at, 0, 24, &hour));
    if (skip(at, ":")) TRY(take_number(at, 0, 59, &minute));
    if (skip(at, ":")) TRY(take_number(at, 0, 60, &second));
    *nanoseconds = hour * HOUR + minute * MINUTE + second * SECOND;
    if (!skip(at, ".")) return true;
    for (int64_t place = SECOND / 10; is_digit(**at); ++*at, place /= 10)
        *nanoseconds += (**at - '0') * place;
    return true;
}

/* "UTC", "Z", "-6:00", "+0530" or nothing. */
static bool parse_zone(const char *at, int64_t *offset) {
    *offset = 0;
    at += strspn(at, " ");
    if (!strncasecmp(at, "UTC", 3) || !strncasecmp(at, "GMT", 3)) at += 3;
    skip(&at, "Zz");
    if (!at[strspn(at, " ")]) return true;
    int64_t sign = *at == '-' ? -1 : 1, hours, minutes = 0;
    skip(&at, "+-");
    const char *digits = at;
    TRY(take_number(&at, 0, 2459, &hours));
    if (at - digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (skip(&at, ":")) {
        TRY(take_number(&at, 0, 59, &minutes));
    }
    *offset = sign * (hours * HOUR + minutes * MINUTE);
    return !at[strspn(at, " ")];
}

/* UDUNITS allows more than timestamp_parse() does, as in "1-1-1 0:0:0.0 -6". */
static bool parse_epoch(const char *at, int64_t *date, int64_t *nanoseconds) {
    int64_t offset;
    *nanoseconds = 0;
    TRY(take_date(&at, date));
    at += strspn(at, " T_");
    if (is_digit(*at)) TRY(take_time(&at, nanoseconds));
    TRY(parse_zone(at, &offset));
    *nanoseconds -= offset;
    return true;
}

static int64_t julian_to_days(int64_t date) {
    int64_t year = date / 10000 - (date % 10000 < 300) + 400; /* from March, and never negative */
    return date_to_days(date / 100 * 100 + 1) + date % 100 - 1 + year / 100 - year / 400 - 5;
}

static int64_t noleap_to_days(int64_t date) {
    return (date / 10000 - COMMON_YEAR) * DAYS_PER_COMMON_YEAR +
           date_to_days(COMMON_YEAR * INT64_C(10000) + date % 10000);
}

TimeScale time_scale_of_cf(const char *units, const char *calendar) {
    char unit[16], word[8];
    int size = 0;
    int64_t date;
    TimeScale scale = {.type = TYPE_TIMESTAMP};
    if (sscanf(units, "%15s %7s %n", unit, word, &size) != 2 || strcasecmp(word, "since") != 0 ||
        !parse_epoch(units + size, &date, &scale.epoch.nanoseconds))
        return (TimeScale){};
    scale.unit = unit_named(unit);
    scale.skips_leap_days = names_match(calendar, "noleap") || names_match(calendar, "365_day");
    /* The standard calendar is the Julian one until October 1582. */
    if (!*calendar || names_match(calendar, "standard") || names_match(calendar, "gregorian"))
        scale.epoch.days = date < FIRST_GREGORIAN_DATE ? julian_to_days(date) : date_to_days(date);
    else if (names_match(calendar, "proleptic_gregorian"))
        scale.epoch.days = date_to_days(date);
    else if (scale.skips_leap_days)
        scale.epoch.days = noleap_to_days(date);
    else
        return (TimeScale){};
    return scale.unit ? scale : (TimeScale){};
}

/* ---- Values, which are counted in ticks: seconds with so many places ---- */

typedef struct {
    unsigned places;
    int64_t size;      /* in nanoseconds */
    int64_t unit, day; /* in ticks */
    Int128 epoch;
} Ticks;

static Ticks choose_ticks(const TimeScale *scale, bool has_fractions) {
    Ticks ticks = {.places = has_fractions ? TIMESTAMP_PLACES : 0};
    for (;; ticks.places += 3) {
        ticks.size = powers_of_ten[TIMESTAMP_PLACES - ticks.places];
        if (scale->unit % ticks.size == 0 && scale->epoch.nanoseconds % ticks.size == 0) break;
    }
    ticks.unit = scale->unit / ticks.size;
    ticks.day = DAY / ticks.size;
    ticks.epoch = (Int128)scale->epoch.days * ticks.day + scale->epoch.nanoseconds / ticks.size;
    return ticks;
}

/* No float is an hour of a day exactly. It stands for the nearest whole second, millisecond or microsecond,
 * if it differs from that only in its last bit. */
static Int128 float_to_ticks(double value, const Ticks *ticks, double epsilon) {
    assert(ticks->size == 1);
    if (!(fabs(value) < 0x1p63)) return (Int128)INT64_MAX * ticks->day;
    double whole = floor(value), part = (value - whole) * (double)ticks->unit, rounded = nearbyint(part);
    double doubt = fabs(value) * epsilon * (double)ticks->unit;
    for (int64_t step = 1000; step <= SECOND; step *= 1000) {
        double near = nearbyint(part / (double)step) * (double)step;
        if (step <= ticks->unit && fabs(near - part) <= doubt) rounded = near;
    }
    return (Int128)(int64_t)whole * ticks->unit + (int64_t)rounded;
}

static Int128 floor_divide(Int128 a, int64_t b) {
    return a / b - (a % b < 0);
}

/* The time that has the same date and clock in the standard calendar. */
static Int128 add_leap_days(Int128 time, const Ticks *ticks) {
    Int128 days = floor_divide(time, ticks->day), years = floor_divide(days, DAYS_PER_COMMON_YEAR);
    if (years < -COMMON_YEAR || years > 9999 - COMMON_YEAR) return (Int128)INT64_MAX * ticks->day;
    int64_t date = date_from_days((int64_t)(days - years * DAYS_PER_COMMON_YEAR)) + (int64_t)years * 10000;
    return time + (date_to_days(date) - days) * ticks->day;
}

static bool store_wide(Env *env, Arena *arena, Int128 time, const Ticks *ticks, Cell *out) {
    int64_t per_second = powers_of_ten[ticks->places], fraction = (int64_t)(time % per_second);
    *out = decimal_small((int64_t)(time / per_second), 0);
    return !fraction ||
           decimal_apply(env, arena, DECIMAL_ADD, *out, decimal_small(fraction, ticks->places), out);
}

static bool complain_in_text(Env *env, Arena *arena, const bool *is_outside, Type type, size_t count,
                             Column *column) {
    TRY(column_print(env, arena, column, count, (Style){.type = type, .places = DECIMAL_SHORTEST}, column));
    char *complaint = arena_alloc(env, arena, sizeof OUTSIDE_CALENDAR);
    TRY(complaint);
    memcpy(complaint, OUTSIDE_CALENDAR, sizeof OUTSIDE_CALENDAR);
    for (size_t row = 0; row < count; row++)
        if (is_outside[row]) column->cells[row] = cell_of(complaint, strlen(complaint));
    return true;
}

/* Nearly all columns of whole numbers take this way. */
static bool scale_narrow(const TimeScale *scale, const Ticks *ticks, size_t count, Column *column) {
    TRY(column->narrow && !scale->skips_leap_days);
    Int128 reach = (((Int128)1 << column->bits) - 1) * ticks->unit;
    Int128 least = ticks->epoch - reach, greatest = ticks->epoch + reach;
    TRY(least > INT64_MIN && greatest <= INT64_MAX);
    TRY(least >= (Int128)FIRST_DAY * ticks->day && greatest < (Int128)LAST_DAY * ticks->day);
    for (size_t row = 0; row < count; row++)
        if (column->ints[row] != MISSING_INT)
            column->ints[row] = column->ints[row] * ticks->unit + (int64_t)ticks->epoch;
    column_measure(column, count, ticks->places);
    return true;
}

bool times_from_numbers(Env *env, Arena *arena, const TimeScale *scale, Type precision, size_t count,
                        Column *column) {
    assert(column->is_float || (column->narrow && !column->scale));
    Ticks ticks = choose_ticks(scale, column->is_float);
    if (scale_narrow(scale, &ticks, count, column)) return true;
    double epsilon = precision == TYPE_SINGLE ? FLT_EPSILON : DBL_EPSILON;
    bool is_outside[BATCH_ROWS] = {}, has_outside = false;
    for (size_t row = 0; row < count; row++) {
        column->cells[row] = (Cell){};
        if (column->is_float ? isnan(column->reals[row]) : column->ints[row] == MISSING_INT) continue;
        Int128 time = ticks.epoch + (column->is_float ? float_to_ticks(column->reals[row], &ticks, epsilon)
                                                      : (Int128)column->ints[row] * ticks.unit);
        if (scale->skips_leap_days) time = add_leap_days(time, &ticks);
        is_outside[row] = scale->type == TYPE_TIMESTAMP && (time < (Int128)FIRST_DAY * ticks.day ||
                                                            time >= (Int128)(LAST_DAY + 1) * ticks.day);
        if (is_outside[row])
            has_outside = true;
        else if (time > INT64_MIN && time <= INT64_MAX)
            column->cells[row] = decimal_small((int64_t)time, ticks.places);
        else
            TRY(store_wide(env, arena, time, &ticks, &column->cells[row]));
    }
    column_narrow(column, count);
    if (has_outside) return complain_in_text(env, arena, is_outside, scale->type, count, column);
    return true;
}
