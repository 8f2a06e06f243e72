/* Reads the time that follows a date. */
#include "base/scanner.h"
#include "base/timestamp.h"

/* One digit or two; -1 if there is none. */
static int take_pair(Scanner *input) {
    if (!at_digit(input)) return -1;
    int value = *input->at++ - '0';
    return at_digit(input) ? value * 10 + (*input->at++ - '0') : value;
}

/* Takes 9, 9:05, 09:05:07, 0905 or 090507 as seconds. Returns the number of parts, or 0 if it is none. */
static int take_clock(Scanner *input, int *seconds) {
    int hour = take_pair(input), parts = 1;
    if (hour < 0) return 0;
    *seconds = hour * 3600;
    bool is_compact = at_digit(input);
    for (; parts < 3 && (is_compact ? at_digit(input) : take_byte(input, ':')); parts++) {
        const char *start = input->at;
        int value = take_pair(input);
        if (value < 0 || value > 59 || (is_compact && input->at - start != 2)) return 0;
        *seconds += parts == 1 ? value * 60 : value;
    }
    return parts;
}

/* In nanoseconds; further digits are dropped. */
static int64_t take_fraction(Scanner *input) {
    int64_t fraction = 0;
    int places = 0;
    for (; at_digit(input); input->at++) {
        if (places == TIMESTAMP_PLACES) continue;
        fraction = fraction * 10 + (*input->at - '0');
        places++;
    }
    return fraction * powers_of_ten[TIMESTAMP_PLACES - places];
}

static bool take_half_of_day(Scanner *input, int *seconds) {
    enum { NOON = SECONDS_PER_DAY / 2 };
    bool is_late = take_word(input, "pm") || take_word(input, "p.m.");
    if (!is_late && !take_word(input, "am") && !take_word(input, "a.m.")) return true;
    if (*seconds >= NOON + 3600) return false;
    *seconds = *seconds % NOON + (is_late ? NOON : 0);
    return true;
}

static void skip_utc(Scanner *input) {
    skip_blanks(input);
    if (!take_word(input, "z") && !take_word(input, "utc")) take_word(input, "gmt");
    skip_blanks(input);
}

/* Takes Z, UTC, +02:00, -0700, GMT+2 and the like, and makes the time UTC. */
static bool take_zone(Scanner *input, int *seconds) {
    skip_utc(input);
    bool is_behind = take_byte(input, '-');
    if (!is_behind && !take_byte(input, '+')) return true;
    int offset;
    if (!take_clock(input, &offset) || offset >= SECONDS_PER_DAY) return false;
    *seconds += is_behind ? offset : -offset;
    if (!offset) skip_utc(input); /* Go prints "+0000 UTC" */
    return true;
}

/* All that is left of the input. The offset may take the result outside the day. */
static bool read_time(Scanner input, int64_t *nanoseconds) {
    int seconds, parts = take_clock(&input, &seconds);
    if (!parts) return false;
    bool has_fraction = parts == 3 && (take_byte(&input, '.') || take_byte(&input, ','));
    if (has_fraction && !at_digit(&input)) return false;
    int64_t fraction = has_fraction ? take_fraction(&input) : 0;
    if (seconds + (fraction > 0) > SECONDS_PER_DAY) return false; /* 24:00:00 is the next midnight */
    if (input.at < input.end) {
        skip_blanks(&input);
        TRY(take_half_of_day(&input, &seconds) && take_zone(&input, &seconds));
    }
    *nanoseconds = (int64_t)seconds * NANOSECONDS_PER_SECOND + fraction;
    return input.at == input.end;
}

/* ---- The usual spelling, eight bytes at a time ---- */

/* Whether the bytes fit a pattern in which '0' is any digit. Byte i of `pairs` is then the number that the
 * digits i and i + 1 make. */
static bool match_digits(const char *bytes, const char *pattern, uint64_t digit_mask, uint64_t *pairs) {
    uint64_t word, expected;
    memcpy(&word, bytes, sizeof word);
    memcpy(&expected, pattern, sizeof expected);
    word ^= expected;
    *pairs = word * 10 + (word >> 8);
    return !(word & ~digit_mask) && !((word | (word + EACH_BYTE(6))) & EACH_BYTE(0xf0));
}

static int pair_at(uint64_t pairs, int index) {
    return (uint8_t)(pairs >> 8 * index);
}

/* Reads "2024-02-28 10:00:00", or with T, and perhaps a fraction and Z. False leaves the text to the rules
 * above, as it does for the days that not all years have. */
static bool read_iso(Cell text, DayAndTime *parts) {
    enum { DATE_SIZE = 10, SIZE = 19 };
    static const uint8_t lengths[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const char *bytes = cell_data(&text);
    uint64_t head, date, time;
    TRY(cell_size(text) >= SIZE && (bytes[DATE_SIZE] == ' ' || bytes[DATE_SIZE] == 'T'));
    TRY(match_digits(bytes, "0000-00-", 0x00ffff00ffffffffu, &head) &&
        match_digits(bytes + 2, "00-00-00", 0xffff00ffff00ffffu, &date) &&
        match_digits(bytes + DATE_SIZE + 1, "00:00:00", 0xffff00ffff00ffffu, &time));
    int year = pair_at(head, 0) * 100 + pair_at(date, 0), month = pair_at(date, 3), day = pair_at(date, 6);
    int hour = pair_at(time, 0), minute = pair_at(time, 3), second = pair_at(time, 6);
    TRY(month <= 12 && day >= 1 && day <= lengths[month] && hour < 24 && minute < 60 && second < 60);
    Scanner rest = {bytes + SIZE, bytes + cell_size(text)};
    parts->days = date_to_days(year * 10000 + month * 100 + day);
    parts->nanoseconds = (int64_t)(hour * 3600 + minute * 60 + second) * NANOSECONDS_PER_SECOND;
    if (take_byte(&rest, '.')) {
        TRY(at_digit(&rest));
        parts->nanoseconds += take_fraction(&rest);
    }
    take_byte(&rest, 'Z');
    return rest.at == rest.end;
}

DateSyntax timestamp_parse(Cell text, mpjoin_date_order order, DayAndTime *parts) {
    if (LIKELY(read_iso(text, parts))) return DATE_OK;
    char narrow[128];
    text = cell_fold_width(text, narrow, sizeof narrow);
    int64_t date, nanoseconds = 0;
    TimeSpan span;
    DateSyntax syntax = date_parse_start(text, order, &date, &span);
    if (syntax != DATE_OK) return syntax;
    if (span.size) {
        const char *begin = cell_data(&text) + span.offset;
        Scanner time = {begin, begin + span.size};
        skip_blanks(&time);
        if (!read_time(time, &nanoseconds)) return DATE_INVALID;
    }
    *parts = timestamp_split_scaled(nanoseconds, TIMESTAMP_PLACES);
    parts->days += date_to_days(date);
    return parts->days < FIRST_DAY || parts->days > LAST_DAY ? DATE_NO_SUCH_DAY : DATE_OK;
}

bool has_time_of_day(Cell text, mpjoin_date_order order) {
    int64_t date;
    TimeSpan time;
    DayAndTime parts;
    if (date_parse_start(text, order, &date, &time) != DATE_OK || !time.size) return false;
    return timestamp_parse(text, order, &parts) != DATE_OK || parts.nanoseconds ||
           parts.days != date_to_days(date);
}
