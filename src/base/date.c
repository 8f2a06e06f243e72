/* A date is three parts: numbers, or a month's English name. The four digits of the year show their order. */
#include "base/date.h"

#include "base/scanner.h"

typedef struct {
    int value;
    int digits; /* 0 for a month's name */
} Part;

/* clang-format off */
const char *const month_names[] = {
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December", nullptr,
};
const char *const day_names[] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", nullptr,
};
/* clang-format on */

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* Takes the first of the texts that comes next, if any does. */
static void take_any(Scanner *input, const char *const *texts) {
    while (*texts && !take_word(input, *texts))
        texts++;
}

/* Takes one of the names, or its first three letters or more. Returns its number from 1, or 0. */
static int take_name(Scanner *input, const char *const *names) {
    size_t size = 0;
    while (input->at + size < input->end && is_letter(input->at[size]))
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        if (strncasecmp(input->at, names[i], size) != 0) continue;
        input->at += size;
        return i + 1;
    }
    return 0;
}

static bool take_part(Scanner *input, Part *part) {
    *part = (Part){};
    for (; part->digits < 8 && at_digit(input); part->digits++)
        part->value = part->value * 10 + (*input->at++ - '0');
    if (!part->digits) return (part->value = take_name(input, month_names)) != 0;
    if (input->at < input->end && is_letter(*input->at))
        if (take_word(input, "st") || take_word(input, "nd") || take_word(input, "rd") ||
            take_word(input, "th"))
            take_word(input, " of");
    return true;
}

/* Takes what stands between two parts, and returns its first byte, or 0 if they touch. */
static char take_gap(Scanner *input) {
    if (input->at == input->end) return '\0';
    char first = *input->at;
    if (first == '-' || first == '/' || first == '.' || first == ',')
        input->at++;
    else if (take_word(input, "年") || take_word(input, "月") || take_word(input, "년") ||
             take_word(input, "월"))
        first = '-';
    else if (first != ' ')
        return '\0';
    skip_blanks(input);
    return first;
}

static void skip_weekday(Scanner *input) {
    if (take_name(input, day_names)) take_gap(input);
}

/* Only the shape of a time is checked: a blank or T, the hour, and what times and zones are made of. */
static bool only_time_follows(Scanner input) {
    if (input.at == input.end) return true;
    if (!take_word(&input, ", ") && !take_word(&input, " ") && !take_word(&input, "T") &&
        !take_word(&input, ":"))
        return false;
    take_any(&input, (const char *[]){" ", "上午", "下午", "오전", "오후", nullptr});
    take_word(&input, " ");
    if (input.end - input.at < 2 || !is_digit(*input.at)) return false;
    for (; input.at < input.end; input.at++) {
        char c = *input.at;
        if (c == '[') return input.end[-1] == ']'; /* Java's [Europe/Paris] */
        if (!is_digit(c) && (c < 'A' || c > 'Z') && (!c || !strchr(":.,+- zapm", c))) return false;
    }
    return true;
}

/* ctime puts the time before the year: Jan 31 10:00:00 2024. If the third part is such an hour, this replaces
 * it with the year, and cuts the year off the input. */
static bool take_late_year(Scanner *input, Part *third) {
    if (third->digits > 2 || input->end - input->at < 8 || *input->at != ':' || input->end[-5] != ' ')
        return false;
    Scanner rest = {input->end - 4, input->end};
    Part year;
    if (!take_part(&rest, &year) || year.digits != 4) return false;
    *third = year;
    input->end -= 5;
    return true;
}

/* The time begins after the comma, blank, T or colon at `separator`. */
static TimeSpan time_after(const char *start, const char *separator, const char *end) {
    if (separator == end) return (TimeSpan){};
    return (TimeSpan){(size_t)(separator + 1 - start), (size_t)(end - separator - 1)};
}

static DateSyntax make_date(int year, int month, int day, int64_t *date) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (month < 1 || month > 12 || day < 1) return DATE_NO_SUCH_DAY;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > lengths[month - 1] + (month == 2 && leap)) return DATE_NO_SUCH_DAY;
    *date = year * 10000 + month * 100 + day;
    return DATE_OK;
}

static DateSyntax make_in_order(int year, int first, int second, mpjoin_date_order order, int64_t *date) {
    int day = order == MPJOIN_DATES_MDY ? second : first, month = first + second - day;
    int64_t swapped;
    bool fits = make_date(year, month, day, date) == DATE_OK;
    bool fits_swapped = make_date(year, day, month, &swapped) == DATE_OK;
    if (!fits && !fits_swapped) return DATE_NO_SUCH_DAY;
    if (order == MPJOIN_DATES_DETECT && day != month) return DATE_NEEDS_ORDER;
    return fits ? DATE_OK : DATE_OTHER_ORDER;
}

static DateSyntax arrange(const Part *parts, const char *gaps, mpjoin_date_order order, int64_t *date) {
    Part a = parts[0], b = parts[1], c = parts[2];
    bool has_name = !a.digits || !b.digits;
    if (!c.digits || b.digits > 2 || (!a.digits && !b.digits)) return DATE_INVALID;
    if (!has_name && (gaps[0] != gaps[1] || !gaps[0] || !strchr("-/.", gaps[0]))) return DATE_INVALID;
    if (a.digits == 4 && c.digits <= 2) return make_date(a.value, b.value, c.value, date);
    if (a.digits > 2) return DATE_INVALID;
    if (c.digits != 4) return c.digits == 2 ? DATE_SHORT_YEAR : DATE_INVALID;
    if (!a.digits) return make_date(c.value, a.value, b.value, date);
    if (!b.digits) return make_date(c.value, b.value, a.value, date);
    if (gaps[0] == '.' && order == MPJOIN_DATES_DETECT) order = MPJOIN_DATES_DMY;
    return make_in_order(c.value, a.value, b.value, order, date);
}

DateSyntax date_parse_start(Cell text, mpjoin_date_order order, int64_t *date, TimeSpan *time) {
    char narrow[128];
    text = cell_fold_width(text, narrow, sizeof narrow);
    const char *start = cell_data(&text);
    Scanner input = {start, start + cell_size(text)};
    Part parts[3];
    char gaps[2];
    skip_weekday(&input);
    if (!take_part(&input, &parts[0])) return DATE_INVALID;
    if (parts[0].digits == 8) {
        int value = parts[0].value;
        *time = time_after(start, input.at, input.end);
        if (!only_time_follows(input)) return DATE_INVALID;
        return make_date(value / 10000, value / 100 % 100, value % 100, date);
    }
    for (size_t i = 0; i < 2; i++) {
        gaps[i] = take_gap(&input);
        if (!take_part(&input, &parts[i + 1])) return DATE_INVALID;
    }
    const char *before_third = input.at - parts[2].digits - 1;
    bool has_late_year = !parts[0].digits && take_late_year(&input, &parts[2]);
    if (!take_word(&input, "日") && !take_word(&input, "일") && gaps[0] == '.') take_word(&input, ".");
    *time = time_after(start, has_late_year ? before_third : input.at, input.end);
    return only_time_follows(input) ? arrange(parts, gaps, order, date) : DATE_INVALID;
}

DateSyntax date_parse(Cell text, mpjoin_date_order order, int64_t *date) {
    TimeSpan time;
    return date_parse_start(text, order, date, &time);
}

bool is_date(Cell text) {
    int64_t date;
    DateSyntax syntax = date_parse(text, MPJOIN_DATES_DMY, &date);
    return syntax == DATE_OK || syntax == DATE_OTHER_ORDER;
}
