#include "expr/calendar.h"

#include <strings.h>

#include "simd/divide.h"
#include "simd/unpack.h"

/* clang-format off */
static const char *const field_names[] = {
    [FIELD_MILLENNIUM] = "millennium millennia millenniums mil mils",
    [FIELD_CENTURY] = "century centuries cent c",
    [FIELD_DECADE] = "decade decades dec decs",
    [FIELD_YEAR] = "year years y yr yrs",
    [FIELD_QUARTER] = "quarter quarters",
    [FIELD_MONTH] = "month months mon mons",
    [FIELD_DAY] = "day days d dayofmonth",
    [FIELD_DAY_OF_YEAR] = "doy dayofyear",
    [FIELD_DAY_OF_WEEK] = "dow dayofweek weekday",
    [FIELD_ISO_DAY] = "isodow",
    [FIELD_WEEK] = "week weeks w weekofyear",
    [FIELD_ISO_YEAR] = "isoyear",
    [FIELD_YEAR_WEEK] = "yearweek",
    [FIELD_HOUR] = "hour hours h hr hrs",
    [FIELD_MINUTE] = "minute minutes m min mins",
    [FIELD_SECOND] = "second seconds s sec secs",
    [FIELD_MILLISECOND] = "millisecond milliseconds ms msec msecs",
    [FIELD_MICROSECOND] = "microsecond microseconds us usec usecs",
    [FIELD_EPOCH] = "epoch",
};
/* clang-format on */

bool time_field_named(const char *name, size_t size, TimeField *field) {
    for (*field = 0; *field < COUNT_OF(field_names); ++*field)
        for (const char *known = field_names[*field]; *known; known += strspn(known, " ")) {
            size_t length = strcspn(known, " ");
            if (length == size && !strncasecmp(known, name, size)) return true;
            known += length;
        }
    return false;
}

/* ---- Days, counted from 1970-01-01, which was a Thursday ---- */

static int64_t days_since_monday(int64_t day) {
    return ((day + 3) % 7 + 7) % 7;
}

static int64_t first_day_of(int64_t year, int64_t month) {
    return date_to_days(year * 10000 + month * 100 + 1);
}

typedef struct {
    int64_t year, week;
} IsoWeek;

/* The first two days of the year 0 belong to a year that dates cannot hold. */
static IsoWeek iso_week(int64_t day) {
    int64_t thursday = day - days_since_monday(day) + 3;
    if (thursday < FIRST_DAY) return (IsoWeek){-1, 52};
    int64_t year = date_from_days(thursday) / 10000;
    return (IsoWeek){year, (thursday - first_day_of(year, 1)) / 7 + 1};
}

/* ---- Fields ---- */

/* There is no century 0: the first begins with the year 1. */
static int64_t ordinal_period(int64_t year, int64_t years) {
    return year ? (year - 1) / years + 1 : -1;
}

static int64_t field_of_week(TimeField field, int64_t day) {
    if (field == FIELD_DAY_OF_WEEK) return days_since_monday(day + 1);
    if (field == FIELD_ISO_DAY) return days_since_monday(day) + 1;
    IsoWeek iso = iso_week(day);
    return field == FIELD_WEEK ? iso.week : field == FIELD_ISO_YEAR ? iso.year : iso.year * 100 + iso.week;
}

ALWAYS_INLINE int64_t pick_from_date(TimeField field, int64_t date) {
    uint32_t digits = (uint32_t)date;
    switch (field) {
    case FIELD_MILLENNIUM: return ordinal_period(digits / 10000, 1000);
    case FIELD_CENTURY: return ordinal_period(digits / 10000, 100);
    case FIELD_DECADE: return digits / 100000;
    case FIELD_YEAR: return digits / 10000;
    case FIELD_QUARTER: return (digits / 100 % 100 + 2) / 3;
    case FIELD_MONTH: return digits / 100 % 100;
    case FIELD_DAY: return digits % 100;
    case FIELD_DAY_OF_YEAR: return date_to_days(date) - first_day_of(digits / 10000, 1) + 1;
    default: return field_of_week(field, date_to_days(date));
    }
}

int64_t field_of_date(TimeField field, int64_t date) {
    return pick_from_date(field, date);
}

int64_t field_of_time(TimeField field, int64_t nanoseconds) {
    switch (field) {
    case FIELD_HOUR: return nanoseconds / NANOSECONDS_PER_HOUR;
    case FIELD_MINUTE: return nanoseconds / NANOSECONDS_PER_MINUTE % 60;
    case FIELD_SECOND: return nanoseconds / NANOSECONDS_PER_SECOND % 60;
    case FIELD_MILLISECOND: return nanoseconds % NANOSECONDS_PER_MINUTE / 1000000;
    default: return nanoseconds % NANOSECONDS_PER_MINUTE / 1000;
    }
}

/* ---- Whole batches ---- */

void times_split(const Env *env, const Column *column, size_t count, Times *times) {
    times->env = env;
    times->count = count;
    if (column->narrow && column->scale <= TIMESTAMP_PLACES) {
        divide_kernels(env)->split_days(column->ints, column->scale, count, times->days, times->nanoseconds);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Cell value = column_number(column, i);
        DayAndTime time = cell_is_empty(value) ? (DayAndTime){.days = MISSING_INT} : timestamp_split(value);
        times->days[i] = time.days;
        times->nanoseconds[i] = time.nanoseconds;
    }
}

bool days_to_dates(const Env *env, const int64_t *days, size_t count, int64_t *dates) {
    alignas(SLACK) int32_t short_days[BATCH_ROWS + BATCH_PADDING];
    int64_t doubled = 0; /* below zero if any is MISSING_INT, whose two highest bits alone differ */
    for (size_t i = 0; i < count; i++) {
        short_days[i] = (int32_t)days[i]; /* MISSING_INT gives 0 */
        doubled |= days[i] ^ (int64_t)((uint64_t)days[i] << 1);
    }
    TRY(unpack_kernels(env)->days_to_dates((const uint8_t *)short_days, count, dates));
    for (size_t i = 0; doubled < 0 && i < count; i++)
        dates[i] = days[i] == MISSING_INT ? MISSING_INT : dates[i];
    return true;
}

void times_to_dates(const Times *times, int64_t *dates) {
    days_to_dates(times->env, times->days, times->count, dates); /* no timestamp is outside the calendar */
}

ALWAYS_INLINE void pick_from_dates(TimeField field, const int64_t *dates, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = dates[i] == MISSING_INT ? MISSING_INT : pick_from_date(field, dates[i]);
}

/* The usual fields have loops of their own. */
void fields_of_dates(TimeField field, const int64_t *dates, size_t count, int64_t *out) {
    switch (field) {
    case FIELD_YEAR: pick_from_dates(FIELD_YEAR, dates, count, out); break;
    case FIELD_MONTH: pick_from_dates(FIELD_MONTH, dates, count, out); break;
    case FIELD_DAY: pick_from_dates(FIELD_DAY, dates, count, out); break;
    default: pick_from_dates(field, dates, count, out);
    }
}

void fields_of_times(TimeField field, const Times *times, int64_t *out) {
    if (is_date_field(field)) {
        times_to_dates(times, out);
        fields_of_dates(field, out, times->count, out);
        return;
    }
    for (size_t i = 0, count = times->count; i < count; i++)
        out[i] = times->days[i] == MISSING_INT ? MISSING_INT : field_of_time(field, times->nanoseconds[i]);
}

/* ---- Units ---- */

/* 0 for a unit that is not a number of months. */
static uint32_t months_in(TimeField unit) {
    static const uint32_t months[FIELD_EPOCH + 1] = {
        [FIELD_MILLENNIUM] = 12000, [FIELD_CENTURY] = 1200, [FIELD_DECADE] = 120,
        [FIELD_YEAR] = 12,          [FIELD_QUARTER] = 3,    [FIELD_MONTH] = 1,
    };
    return months[unit];
}

/* Counts from the year 0. */
static void number_months(uint32_t months, const Times *times, int64_t *out) {
    times_to_dates(times, out);
    for (size_t i = 0, count = times->count; i < count; i++) {
        uint32_t digits = (uint32_t)out[i], month = digits / 100 - digits / 10000 * (100 - 12) - 1;
        out[i] = out[i] == MISSING_INT ? MISSING_INT : months == 1 ? month : month / months;
    }
}

/* Counts from 1970, in a unit of so many nanoseconds, which is a constant. */
ALWAYS_INLINE void number_ticks(int64_t size, const Times *times, int64_t *out) {
    for (size_t i = 0, count = times->count; i < count; i++)
        out[i] = times->days[i] == MISSING_INT
                     ? MISSING_INT
                     : times->days[i] * (24 * NANOSECONDS_PER_HOUR / size) +
                           (int64_t)((uint64_t)times->nanoseconds[i] / (uint64_t)size);
}

/* Which unit each time lies in. Weeks and ISO years are counted in days. */
static void number_units(TimeField unit, const Times *times, int64_t *out) {
    switch (unit) {
    case FIELD_HOUR: number_ticks(NANOSECONDS_PER_HOUR, times, out); break;
    case FIELD_MINUTE: number_ticks(NANOSECONDS_PER_MINUTE, times, out); break;
    case FIELD_SECOND:
    case FIELD_EPOCH: number_ticks(NANOSECONDS_PER_SECOND, times, out); break;
    case FIELD_MILLISECOND: number_ticks(1000000, times, out); break;
    case FIELD_MICROSECOND: number_ticks(1000, times, out); break;
    default:
        if (months_in(unit))
            number_months(months_in(unit), times, out);
        else
            memcpy(out, times->days, times->count * sizeof *out);
    }
}

static bool is_week(TimeField unit) {
    return unit == FIELD_WEEK || unit == FIELD_YEAR_WEEK;
}

/* MISSING_INT if it lies before the calendar. */
static int64_t first_monday(TimeField unit, int64_t day) {
    int64_t monday = day - days_since_monday(day) - (is_week(unit) ? 0 : 7 * (iso_week(day).week - 1));
    return monday < FIRST_DAY ? MISSING_INT : monday;
}

unsigned truncate_times(TimeField unit, const Times *times, int64_t *out) {
    const ComputeKernels *kernels = compute_kernels(times->env);
    size_t count = times->count;
    uint32_t months = months_in(unit);
    number_units(unit, times, out);
    if (months) {
        for (size_t i = 0; i < count; i++) {
            uint32_t month = (uint32_t)out[i] * months;
            out[i] = out[i] == MISSING_INT ? MISSING_INT : month / 12 * 10000 + month % 12 * 100 + 101;
        }
        kernels->midnights(out, SECONDS_PER_DAY, count, out);
        return 0;
    }
    for (size_t i = 0; (is_week(unit) || unit == FIELD_ISO_YEAR) && i < count; i++)
        if (out[i] != MISSING_INT) out[i] = first_monday(unit, out[i]);
    int64_t seconds = is_date_field(unit)    ? SECONDS_PER_DAY
                      : unit == FIELD_HOUR   ? 3600
                      : unit == FIELD_MINUTE ? 60
                                             : 1;
    kernels->rescale((Scaled){out, seconds}, count, out);
    return unit == FIELD_MICROSECOND ? 6 : unit == FIELD_MILLISECOND ? 3 : 0;
}

void count_boundaries(TimeField unit, const Times *from, const Times *to, int64_t *out) {
    alignas(SLACK) int64_t earlier[BATCH_ROWS + BATCH_PADDING];
    auto number = unit == FIELD_ISO_YEAR ? fields_of_times : number_units;
    number(unit, from, earlier);
    number(unit, to, out);
    compute_kernels(to->env)->add((Scaled){out, 1}, (Scaled){earlier, -1}, to->count, out);
    for (size_t i = 0; is_week(unit) && i < to->count; i++)
        out[i] = out[i] == MISSING_INT ? MISSING_INT : out[i] / 7;
}
