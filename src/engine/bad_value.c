#include "engine/bad_value.h"

#include <stdio.h>

#include "base/timestamp.h"

/* Offers the option with one setting, or with either of two. */
static void explain(const BadField *field, const char *complaint, const char *option, const char *setting,
                    const char *other, BadValue *bad) {
    char aimed[256], advice[640] = "";
    (void)snprintf(aimed, sizeof aimed, "--%s %.200s%s", option ? option : "",
                   field->table ? field->table : "", field->table ? "=" : "");
    if (other)
        (void)snprintf(advice, sizeof advice, " (pass %s%s or %s%s)", aimed, setting, aimed, other);
    else if (option)
        (void)snprintf(advice, sizeof advice, " (if it is right, pass %s%s)", aimed, setting);
    (void)snprintf(bad->reason, sizeof bad->reason, "%.100s: %s %s%s", field->column,
                   cell_quote(field->text).text, complaint, advice);
    bad->is_question = other != nullptr;
}

static void complain(const BadField *field, const char *complaint, BadValue *bad) {
    explain(field, complaint, nullptr, nullptr, nullptr, bad);
}

static bool explain_bad_number(Env *env, const BadField *field, BadValue *bad) {
    Arena arena = {};
    Cell number;
    NumberSyntax syntax = decimal_parse(env, &arena, field->text, field->notation.mark, &number);
    arena_free(env, &arena);
    if (syntax == NUMBER_OK)
        complain(field, "is missing, where a number is required", bad);
    else if (syntax == NUMBER_AMBIGUOUS)
        explain(field, number_syntax_complaint(syntax), "decimal", "point", "comma", bad);
    else if (syntax == NUMBER_OTHER_MARK && field->notation.mark == MARK_COMMA)
        explain(field, "is not a number with a decimal comma", "decimal", "point", nullptr, bad);
    else if (syntax == NUMBER_OTHER_MARK)
        explain(field, "is not a number with a decimal point", "decimal", "comma", nullptr, bad);
    else if (is_date(field->text))
        complain(field, "is not a number (to rank or compare dates, write date(COLUMN))", bad);
    else
        complain(field, number_syntax_complaint(syntax), bad);
    return syntax != NUMBER_NO_MEMORY;
}

static void explain_bad_date(const BadField *field, BadValue *bad) {
    int64_t date;
    bool month_first = field->notation.dates == MPJOIN_DATES_MDY;
    switch (date_parse(field->text, field->notation.dates, &date)) {
    case DATE_OK: complain(field, "is a date, but its time is not one such as 09:30:00", bad); break;
    case DATE_NO_SUCH_DAY: complain(field, "is not a date: there is no such day", bad); break;
    case DATE_SHORT_YEAR: complain(field, "is not a date: the year needs all four digits", bad); break;
    case DATE_NEEDS_ORDER:
        explain(field, "is a date, but the first rows do not show whether days or months come first", "dates",
                "dmy", "mdy", bad);
        break;
    case DATE_OTHER_ORDER:
        explain(field,
                month_first ? "is not a date with the month first" : "is not a date with the day first",
                "dates", month_first ? "dmy" : "mdy", nullptr, bad);
        break;
    default: complain(field, "is not a date such as 2017-07-10, 10.07.2017 or 10 Jul 2017", bad);
    }
}

bool explain_bad_value(Env *env, const BadField *field, Type type, BadValue *bad) {
    bool has_time = type == TYPE_DATE && has_time_of_day(field->text, field->notation.dates);
    if (has_time)
        complain(field, "has a time of day", bad);
    else if (type_is_numeric(type))
        TRY(explain_bad_number(env, field, bad));
    else if (type_is_time(type))
        explain_bad_date(field, bad);
    else
        complain(field, "is not true or false", bad);
    size_t length = strlen(bad->reason);
    if (field->is_guessed && !bad->is_question)
        (void)snprintf(bad->reason + length, sizeof bad->reason - length,
                       " (the first rows gave the column its type; for another, write cast(%.100s as %s))",
                       field->column, has_time ? "timestamp" : "text");
    bad->is_question |= has_time; /* it is a good value, so its row must not be left out */
    return true;
}
