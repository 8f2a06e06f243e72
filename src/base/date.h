/* Dates are whole numbers of the form yyyymmdd. */
#pragma once

#include "base/cell.h"

typedef enum {
    DATE_OK,
    DATE_INVALID,
    DATE_NO_SUCH_DAY,
    DATE_SHORT_YEAR,
    DATE_NEEDS_ORDER, /* the day and the month are numbers before the year, and no order is known */
    DATE_OTHER_ORDER, /* it is a date only with its day and month swapped */
} DateSyntax;

/* Reads 20170710, 2017-07-10, 2017/7/10, 10.07.2017, 10 Jul 2017, July 10, 2017 and the like, and 10/7/2017
 * in the given order. A weekday may come first and a time may follow; both are dropped. */
DateSyntax date_parse(Cell text, mpjoin_date_order order, int64_t *date);

/* Where the time stands in a text as cell_fold_width() gives it. The size is 0 if there is no time. */
typedef struct {
    size_t offset, size;
} TimeSpan;

/* As date_parse(), and finds the time. */
DateSyntax date_parse_start(Cell text, mpjoin_date_order order, int64_t *date, TimeSpan *time);

/* Whether it is a date in any order. */
bool is_date(Cell text);

/* In English, from January and from Sunday. Both end with NULL. */
extern const char *const month_names[], *const day_names[];
