/* The fields of dates and timestamps, which the time functions extract, truncate to, count, print and read.
 */
#pragma once

#include "base/column.h"
#include "base/timestamp.h"

typedef enum {
    /* Of the date: */
    FIELD_MILLENNIUM,
    FIELD_CENTURY,
    FIELD_DECADE,
    FIELD_YEAR,
    FIELD_QUARTER,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_DAY_OF_YEAR,
    FIELD_DAY_OF_WEEK, /* 0 is Sunday */
    FIELD_ISO_DAY,     /* 1 is Monday, and 7 Sunday */
    FIELD_WEEK,        /* ISO 8601: a week belongs to the year of its Thursday */
    FIELD_ISO_YEAR,
    FIELD_YEAR_WEEK, /* yyyyww */
    /* Of the time of day. The last two include the seconds. */
    FIELD_HOUR,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_MILLISECOND,
    FIELD_MICROSECOND,
    FIELD_EPOCH, /* not a whole number, so not for the functions below */
} TimeField;

#define NANOSECONDS_PER_MINUTE ((int64_t)60 * NANOSECONDS_PER_SECOND)
#define NANOSECONDS_PER_HOUR (60 * NANOSECONDS_PER_MINUTE)

static inline bool is_date_field(TimeField field) {
    return field < FIELD_HOUR;
}

/* By any of DuckDB's names for it, in any letter case. */
bool time_field_named(const char *name, size_t size, TimeField *field);

/* `date` is yyyymmdd. */
int64_t field_of_date(TimeField field, int64_t date);
/* The nanoseconds are those since midnight, or those of an interval. */
int64_t field_of_time(TimeField field, int64_t nanoseconds);

/* Of a column of timestamps, in a row that is not NULL. */
static inline DayAndTime timestamp_at(const Column *column, size_t row) {
    return column->narrow ? timestamp_split_scaled(column->ints[row], column->scale)
                          : timestamp_split(column->cells[row]);
}

/* ---- Whole batches. Arrays are padded like a Column's, and MISSING_INT gives MISSING_INT. ---- */

/* A column of timestamps or intervals, taken apart. A NULL has MISSING_INT days. */
typedef struct {
    const Env *env;
    size_t count;
    alignas(SLACK) int64_t days[BATCH_ROWS + BATCH_PADDING];
    int64_t nanoseconds[BATCH_ROWS + BATCH_PADDING];
} Times;

void times_split(const Env *env, const Column *column, size_t count, Times *times);
/* These give yyyymmdd. The second is false if a day is outside the calendar. */
void times_to_dates(const Times *times, int64_t *dates);
bool days_to_dates(const Env *env, const int64_t *days, size_t count, int64_t *dates);

/* It may work in place. */
void fields_of_dates(TimeField field, const int64_t *dates, size_t count, int64_t *out);
void fields_of_times(TimeField field, const Times *times, int64_t *out);

/* The start of the year, the week, the hour and so on, as seconds on the scale that it returns. A day of the
 * week or of the year stands for the day. */
unsigned truncate_times(TimeField unit, const Times *times, int64_t *out);
/* How often such a unit begins after `from`, up to `to`. Weeks are whole weeks of days, as in DuckDB. */
void count_boundaries(TimeField unit, const Times *from, const Times *to, int64_t *out);
