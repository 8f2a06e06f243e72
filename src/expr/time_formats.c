/* strftime() and strptime(). The C library's depend on the locale, lack fractions of a second, and accept a
 * day that does not exist, so these are our own, with DuckDB's codes. A format is first cut into steps. */
#include <strings.h>

#include "expr/calendar.h"
#include "expr/kernels.h"
#include "expr/operands.h"

typedef struct {
    char code; /* the letter after %, or 0 for a byte that stands for itself */
    char byte;
    bool is_padded; /* false after %- */
} Step;

enum { MAX_STEPS = 256 };

typedef struct {
    const Cell *written;
    Step steps[MAX_STEPS];
    size_t count;
} TimeFormat;

/* The codes that are numbers, with their digits and, for reading, their range. */
typedef struct {
    int digits, least, most;
} NumberCode;

/* clang-format off */
static const NumberCode number_codes[128] = {
    ['Y'] = {4, 0, 9999}, ['y'] = {2, 0, 99}, ['m'] = {2, 1, 12}, ['d'] = {2, 1, 31}, ['j'] = {3, 1, 366},
    ['H'] = {2, 0, 23}, ['I'] = {2, 1, 12}, ['M'] = {2, 0, 59}, ['S'] = {2, 0, 59},
    ['g'] = {3, 0, 999}, ['f'] = {6, 0, 999999}, ['n'] = {9, 0, 999999999},
    ['u'] = {1, 1, 7}, ['w'] = {1, 0, 6}, ['G'] = {4, 0, 9999}, ['V'] = {2, 1, 53}, ['U'] = {2, 0, 53}, ['W'] = {2, 0, 53},
};
/* clang-format on */
static const char *const day_halves[] = {"AM", "PM", nullptr};
static const char *const names_of_utc[] = {"UTC", "GMT", "Z", nullptr};

enum { SHORT_NAME = 3 };

/* ---- Formats ---- */

static const char *expansion_of(char code) {
    switch (code) {
    case 'c': return "%Y-%m-%d %H:%M:%S";
    case 'x':
    case 'F': return "%Y-%m-%d";
    case 'X':
    case 'T': return "%H:%M:%S";
    case 'h': return "%b";
    default: return nullptr;
    }
}

static bool is_code(char code) {
    return (uint8_t)code < COUNT_OF(number_codes) && code &&
           (number_codes[(uint8_t)code].digits || strchr("aAbBpzZ", code));
}

static bool add_steps(const Call *call, TimeFormat *format, Utf8 text) {
    for (size_t at = 0; at < text.size; at++) {
        Step step = {.byte = text.data[at], .is_padded = true};
        if (step.byte == '%') {
            size_t start = at++;
            step.is_padded = at == text.size || text.data[at] != '-';
            at += !step.is_padded;
            char code = at < text.size ? text.data[at] : '\0';
            const char *expansion = expansion_of(code);
            if (expansion) {
                TRY(add_steps(call, format, (Utf8){expansion, strlen(expansion)}));
                continue;
            }
            if (code != '%' && !is_code(code))
                return call_refuse(
                    call, "has the unknown code %s",
                    cell_quote(cell_of(text.data + start, min_size(at + 1, text.size) - start)).text);
            step.code = code == '%' ? '\0' : code;
        }
        if (format->count == MAX_STEPS) return call_refuse(call, "has too long a format");
        format->steps[format->count++] = step;
    }
    return true;
}

static bool format_open(TimeFormat *format, const Call *call, size_t operand) {
    format->count = 0;
    return constant_operand(call, operand, "format", &format->written) &&
           add_steps(call, format, text_utf8(format->written));
}

/* ---- Printing ---- */

static int64_t week_from(TimeField weekday, int64_t date) {
    int64_t days_into_week = field_of_date(weekday, date) - (weekday == FIELD_ISO_DAY);
    return (field_of_date(FIELD_DAY_OF_YEAR, date) + 6 - days_into_week) / 7;
}

static int64_t number_for(char code, int64_t date, int64_t nanoseconds) {
    switch (code) {
    case 'Y': return field_of_date(FIELD_YEAR, date);
    case 'y': return field_of_date(FIELD_YEAR, date) % 100;
    case 'm': return field_of_date(FIELD_MONTH, date);
    case 'd': return field_of_date(FIELD_DAY, date);
    case 'j': return field_of_date(FIELD_DAY_OF_YEAR, date);
    case 'u': return field_of_date(FIELD_ISO_DAY, date);
    case 'w': return field_of_date(FIELD_DAY_OF_WEEK, date);
    case 'G': return field_of_date(FIELD_ISO_YEAR, date);
    case 'V': return field_of_date(FIELD_WEEK, date);
    case 'U': return week_from(FIELD_DAY_OF_WEEK, date);
    case 'W': return week_from(FIELD_ISO_DAY, date);
    case 'H': return field_of_time(FIELD_HOUR, nanoseconds);
    case 'I': return (field_of_time(FIELD_HOUR, nanoseconds) + 11) % 12 + 1;
    case 'M': return field_of_time(FIELD_MINUTE, nanoseconds);
    case 'S': return field_of_time(FIELD_SECOND, nanoseconds);
    default:
        return nanoseconds % NANOSECONDS_PER_SECOND /
               powers_of_ten[TIMESTAMP_PLACES - number_codes[(uint8_t)code].digits];
    }
}

static const char *name_for(char code, int64_t date, int64_t nanoseconds) {
    switch (code) {
    case 'a':
    case 'A': return day_names[field_of_date(FIELD_DAY_OF_WEEK, date)];
    case 'b':
    case 'B': return month_names[field_of_date(FIELD_MONTH, date) - 1];
    case 'p': return day_halves[field_of_time(FIELD_HOUR, nanoseconds) / 12];
    case 'z': return "+00";
    default: return "";
    }
}

static size_t size_of_name(char code, const char *name) {
    return code == 'a' || code == 'b' ? SHORT_NAME : strlen(name);
}

enum { LONGEST_STEP = 9 };

static char *print_step(char *out, Step step, int64_t date, int64_t nanoseconds) {
    if (!step.code) {
        *out = step.byte;
        return out + 1;
    }
    int digits = number_codes[(uint8_t)step.code].digits;
    if (!digits) {
        const char *name = name_for(step.code, date, nanoseconds);
        return mempcpy(out, name, size_of_name(step.code, name));
    }
    uint32_t value = (uint32_t)number_for(step.code, date, nanoseconds);
    while (!step.is_padded && digits > 1 && value < powers_of_ten[digits - 1])
        digits--;
    for (int i = digits; i--; value /= 10)
        out[i] = (char)('0' + value % 10);
    return out + digits;
}

/* The variant is the timestamp's place among the operands. */
static bool print_row(Operands *in, size_t row, Cell *out) {
    const TimeFormat *format = in->state;
    DayAndTime time = timestamp_at(in->call->in[in->variant], row);
    int64_t date = date_from_days(time.days);
    TRY(builder_reserve(&in->builder, format->count * LONGEST_STEP));
    char *end = in->builder.data;
    for (size_t i = 0; i < format->count; i++)
        end = print_step(end, format->steps[i], date, time.nanoseconds);
    in->builder.size = (size_t)(end - in->builder.data);
    return builder_finish(&in->builder, out);
}

static bool print_times(const Call *call) {
    TimeFormat format;
    return format_open(&format, call, 1 - call->expr->function->variant) &&
           compute_texts(call, &format, print_row);
}

/* ---- Reading. The functions that take something off the text return false if it is not there. ---- */

typedef struct {
    int64_t year, month, day, day_of_year, hour, minute, second, nanoseconds;
    int64_t offset; /* in minutes */
    int64_t half;   /* of the day: 0 or 1, or -1 if the text names none */
} Parts;

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool take_blanks(Utf8 *text) {
    size_t size = text->size;
    while (text->size && is_blank(*text->data))
        *text = utf8_from(*text, 1);
    return text->size < size;
}

static bool take_byte(Utf8 *text, char byte) {
    if (!text->size || *text->data != byte) return false;
    *text = utf8_from(*text, 1);
    return true;
}

/* Returns how many digits it took. */
static int take_digits(Utf8 *text, int most, int64_t *value) {
    int digits = 0;
    for (*value = 0; digits < most && text->size && is_digit(*text->data); digits++) {
        *value = *value * 10 + (*text->data - '0');
        *text = utf8_from(*text, 1);
    }
    return digits;
}

static bool take_name(Utf8 *text, char code, const char *const *names, int64_t *index) {
    for (*index = 0; names[*index]; ++*index) {
        size_t size = size_of_name(code, names[*index]);
        if (text->size < size || strncasecmp(text->data, names[*index], size) != 0) continue;
        *text = utf8_from(*text, size);
        return true;
    }
    return false;
}

/* Z, +02, +0230 or +02:30. */
static bool take_offset(Utf8 *text, int64_t *offset) {
    if (take_byte(text, 'Z')) return true;
    int64_t sign = take_byte(text, '+') ? 1 : take_byte(text, '-') ? -1 : 0, hours, minutes;
    if (!sign || take_digits(text, 2, &hours) != 2) return false;
    bool has_colon = take_byte(text, ':');
    int digits = take_digits(text, 2, &minutes);
    *offset = sign * (hours * 60 + minutes);
    return digits == 2 || (!digits && !has_colon);
}

static bool take_number(Utf8 *text, char code, Parts *parts) {
    NumberCode number = number_codes[(uint8_t)code];
    int64_t value;
    int digits = take_digits(text, number.digits, &value);
    switch (code) {
    case 'Y': parts->year = value; break;
    case 'y': parts->year = value + (value < 69 ? 2000 : 1900); break;
    case 'm': parts->month = value; break;
    case 'd': parts->day = value; break;
    case 'j': parts->day_of_year = value; break;
    case 'H':
    case 'I': parts->hour = value; break;
    case 'M': parts->minute = value; break;
    case 'S': parts->second = value; break;
    case 'g':
    case 'f':
    case 'n': parts->nanoseconds = value * powers_of_ten[TIMESTAMP_PLACES - digits]; break;
    default: break; /* a day of the week adds nothing to the date */
    }
    return digits && value >= number.least && value <= number.most;
}

static bool take_code(Utf8 *text, char code, Parts *parts) {
    int64_t index;
    switch (code) {
    case 'a':
    case 'A': return take_name(text, code, day_names, &index);
    case 'b':
    case 'B':
        TRY(take_name(text, code, month_names, &index));
        parts->month = index + 1;
        return true;
    case 'p': return take_name(text, code, day_halves, &parts->half);
    case 'z': return take_offset(text, &parts->offset);
    case 'Z': return take_name(text, code, names_of_utc, &index);
    default: return take_number(text, code, parts);
    }
}

/* Blanks in the format stand for one blank or more. Those around the text do not count. */
static bool read_parts(const TimeFormat *format, Utf8 text, Parts *parts) {
    *parts = (Parts){.year = 1900, .month = 1, .day = 1, .half = -1};
    take_blanks(&text);
    bool follows_blank = true;
    for (const Step *step = format->steps; step < format->steps + format->count; step++) {
        bool is_gap = !step->code && is_blank(step->byte);
        if (is_gap && !take_blanks(&text) && !follows_blank) return false;
        if (!is_gap && !(step->code ? take_code(&text, step->code, parts) : take_byte(&text, step->byte)))
            return false;
        follows_blank = is_gap;
    }
    take_blanks(&text);
    return !text.size;
}

/* False if there is no such day or hour. */
static bool join_parts(Parts parts, DayAndTime *time) {
    int64_t date = parts.year * 10000 + parts.month * 100 + parts.day;
    time->days = date_to_days(date);
    if (date_from_days(time->days) != date || (parts.half >= 0 && parts.hour > 12)) return false;
    if (parts.day_of_year) time->days = date_to_days(parts.year * 10000 + 101) + parts.day_of_year - 1;
    int64_t hour = parts.half < 0 ? parts.hour : parts.hour % 12 + 12 * parts.half;
    int64_t minutes = hour * 60 + parts.minute - parts.offset;
    time->nanoseconds = (minutes * 60 + parts.second) * NANOSECONDS_PER_SECOND + parts.nanoseconds;
    return !parts.day_of_year || date_from_days(time->days) / 10000 == parts.year;
}

static bool read_time(const Call *call, const TimeFormat *format, const Cell *text, size_t row) {
    Cell *out = &call->out->cells[row];
    Parts parts;
    DayAndTime time;
    *out = (Cell){};
    if (cell_is_empty(*text)) return true;
    if (read_parts(format, text_utf8(text), &parts) && join_parts(parts, &time))
        TRY(timestamp_join(call->env, call->arena, time, out));
    if (cell_is_empty(*out) && call->expr->function->traits & CAN_FAIL && !cell_is_missing_word(*text))
        call_fail(call, row, "%s is not a time in that format", cell_quote(text_bytes(*text)).text);
    return true;
}

static bool read_times(const Call *call) {
    TimeFormat format;
    TRY(format_open(&format, call, 1));
    for (size_t i = 0; i < format.count; i++)
        if (format.steps[i].code && strchr("GUVW", format.steps[i].code))
            return call_refuse(call, "has the code %%%c, which is not supported for reading",
                               format.steps[i].code);
    const Cell *texts = column_cells(call->env, call->arena, call->in[0], call->count);
    TRY(texts);
    for (size_t row = 0; row < call->count; row++)
        TRY(read_time(call, &format, &texts[row], row));
    column_narrow(call->out, call->count);
    return true;
}

/* clang-format off */
static const Function functions[] = {
    {"strftime", 2, {TYPE_TIMESTAMP, TYPE_TEXT}, TYPE_TEXT, print_times, 0, IS_PUBLIC | CHECKS_CONSTANTS},
    {"strftime", 2, {TYPE_TEXT, TYPE_TIMESTAMP}, TYPE_TEXT, print_times, 1, IS_PUBLIC | CHECKS_CONSTANTS},
    {"strptime", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TIMESTAMP, read_times, 0, IS_PUBLIC | CHECKS_CONSTANTS | CAN_FAIL},
    {"try_strptime", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TIMESTAMP, read_times, 0, IS_PUBLIC | CHECKS_CONSTANTS},
};
/* clang-format on */

const FunctionTable time_format_functions = {functions, COUNT_OF(functions)};
