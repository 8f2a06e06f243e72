#include "base/date.h"

#include "base/digits.h"

/* Reads `least` to `most` digits; -1 if there are too few. */
static int take_number(const char **at, const char *end, int least, int most) {
    int value = 0, digits = 0;
    for (; digits < most && *at < end && is_digit(**at); digits++)
        value = value * 10 + (*(*at)++ - '0');
    return digits < least ? -1 : value;
}

static bool is_day_of(int year, int month, int day) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (year < 0 || month < 1 || month > 12 || day < 1) return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return day <= lengths[month - 1] + (month == 2 && leap);
}

/* Only its shape is checked: a blank or T, the hour, and what times and their zones are made of. */
static bool is_time(const char *at, const char *end) {
    if (end - at < 3 || (*at != ' ' && *at != 'T') || !is_digit(at[1])) return false;
    for (at++; at < end; at++)
        if (!is_digit(*at) && (!*at || !strchr(":.,+- ZzAaPpMmUTCG", *at))) return false;
    return true;
}

bool date_parse(Cell text, int64_t *date) {
    const char *at = cell_data(&text), *end = at + cell_size(text);
    int year = take_number(&at, end, 4, 4);
    bool separated = at < end && (*at == '-' || *at == '/');
    char separator = separated ? *at++ : '\0';
    int month = take_number(&at, end, separated ? 1 : 2, 2);
    if (separated && (at == end || *at++ != separator)) return false;
    int day = take_number(&at, end, separated ? 1 : 2, 2);
    *date = year * 10000 + month * 100 + day;
    return is_day_of(year, month, day) && (at == end || is_time(at, end));
}
