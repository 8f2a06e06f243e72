#include "expr/calendar.h"

#include <strings.h>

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

int64_t field_of_date(TimeField field, int64_t date) {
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

int64_t field_of_time(TimeField field, int64_t nanoseconds) {
    switch (field) {
    case FIELD_HOUR: return nanoseconds / NANOSECONDS_PER_HOUR;
    case FIELD_MINUTE: return nanoseconds / NANOSECONDS_PER_MINUTE % 60;
    case FIELD_SECOND: return nanoseconds / NANOSECONDS_PER_SECOND % 60;
    case FIELD_MILLISECOND: return nanoseconds % NANOSECONDS_PER_MINUTE / 1000000;
    default: return nanoseconds % NANOSECONDS_PER_MINUTE / 1000;
    }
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

static int64_t nanoseconds_in(TimeField unit) {
    switch (unit) {
    case FIELD_HOUR: return NANOSECONDS_PER_HOUR;
    case FIELD_MINUTE: return NANOSECONDS_PER_MINUTE;
    case FIELD_MILLISECOND: return 1000000;
    case FIELD_MICROSECOND: return 1000;
    default: return NANOSECONDS_PER_SECOND;
    }
}

static uint32_t months_since_year_0(int64_t day) {
    uint32_t digits = (uint32_t)date_from_days(day);
    return digits / 10000 * 12 + digits / 100 % 100 - 1;
}

static int64_t truncate_day(TimeField unit, int64_t day) {
    uint32_t months = months_in(unit);
    if (months) {
        uint32_t month = months_since_year_0(day) / months * months;
        return first_day_of(month / 12, month % 12 + 1);
    }
    if (unit == FIELD_WEEK || unit == FIELD_YEAR_WEEK) return day - days_since_monday(day);
    if (unit == FIELD_ISO_YEAR) return day - days_since_monday(day) - 7 * (iso_week(day).week - 1);
    return day;
}

DayAndTime truncate_time(TimeField unit, DayAndTime time) {
    if (is_date_field(unit)) return (DayAndTime){truncate_day(unit, time.days), 0};
    return (DayAndTime){time.days, time.nanoseconds - time.nanoseconds % nanoseconds_in(unit)};
}

int64_t count_boundaries(TimeField unit, DayAndTime from, DayAndTime to) {
    int64_t days = to.days - from.days;
    if (!is_date_field(unit)) {
        int64_t size = nanoseconds_in(unit);
        return days * (24 * NANOSECONDS_PER_HOUR / size) + to.nanoseconds / size - from.nanoseconds / size;
    }
    uint32_t months = months_in(unit);
    if (months)
        return (int64_t)(months_since_year_0(to.days) / months) - months_since_year_0(from.days) / months;
    if (unit == FIELD_ISO_YEAR) return iso_week(to.days).year - iso_week(from.days).year;
    return unit == FIELD_WEEK || unit == FIELD_YEAR_WEEK ? days / 7 : days;
}
