/* What counts as a number, and why something does not. */
#include "base/decimal_big.h"
#include "base/digits.h"

enum { HUGE_EXPONENT = 100000000, MAX_SIGNIFICANT = 2 * DECIMAL_MAX_DIGITS };

typedef struct {
    char digits[MAX_SIGNIFICANT + 1];
    long count; /* from the first digit that is not zero to the last */
    long zeros; /* after those */
    long scale; /* of all digits, with the zeros */
    bool negative, any;
    bool has_point, has_groups;
} Spelling;

static const char *take_digits(const char *at, const char *end, Spelling *number) {
    for (; at < end && is_digit(*at); at++) {
        number->any = true;
        if (*at == '0') {
            number->zeros += number->count > 0;
            continue;
        }
        for (number->zeros++; number->zeros; number->zeros--, number->count++)
            if (number->count < MAX_SIGNIFICANT)
                number->digits[number->count] = number->zeros > 1 ? '0' : *at;
    }
    return at;
}

static bool begins_with(const char *at, const char *end, const char *text) {
    return (size_t)(end - at) >= strlen(text) && !memcmp(at, text, strlen(text));
}

/* What may group thousands at this place, or NULL. Locales write no-break spaces, wide and narrow, and in
 * Latin-1. */
static const char *thousands_mark(const char *at, const char *end, char point) {
    const char *const marks[] = {
        point == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019", "\xa0"};
    for (size_t i = 0; at < end && *at != point && i < COUNT_OF(marks); i++)
        if (begins_with(at, end, marks[i])) return marks[i];
    return nullptr;
}

/* Digits, which may be grouped in threes: 1234567 or 1,234,567. NULL if a group has another size. */
static const char *take_whole_part(const char *at, const char *end, char point, Spelling *number) {
    const char *next = take_digits(at, end, number), *mark = thousands_mark(next, end, point);
    if (!mark || next == at || next - at > 3 || *at == '0') return next;
    number->has_groups = true;
    while (begins_with(next, end, mark)) {
        const char *group = next + strlen(mark);
        next = take_digits(group, end, number);
        if (next - group != 3) return nullptr;
    }
    return next;
}

/* Takes a sign from either end of the text: -5, and also (5) and 5- as ledgers write it. */
static bool take_minus(const char **at, const char **end) {
    static const char minus_sign[] = "\u2212";
    if (*at == *end) return false;
    char first = **at, last = (*end)[-1];
    if (first == '-' || first == '+') {
        ++*at;
        return first == '-';
    }
    if (begins_with(*at, *end, minus_sign)) {
        *at += strlen(minus_sign);
        return true;
    }
    if (last != '-' && (first != '(' || last != ')')) return false;
    *at += last == ')';
    --*end;
    return true;
}

static const char *take_exponent(const char *at, const char *end, Spelling *number) {
    if (at == end || (*at != 'e' && *at != 'E')) return at;
    const char *digit = at + 1 + (at + 1 < end && (at[1] == '-' || at[1] == '+'));
    if (digit == end || !is_digit(*digit)) return at;
    long exponent = 0;
    for (; digit < end && is_digit(*digit); digit++)
        if (exponent < HUGE_EXPONENT) exponent = exponent * 10 + (*digit - '0');
    number->scale += at[1] == '-' ? exponent : -exponent;
    return digit;
}

static bool read_spelling(Cell text, char point, Spelling *number) {
    char narrow[128];
    text = cell_fold_width(text, narrow, sizeof narrow);
    const char *at = cell_data(&text), *end = at + cell_size(text);
    number->negative = take_minus(&at, &end);
    number->count = number->zeros = number->scale = 0;
    number->any = number->has_groups = false;
    at = take_whole_part(at, end, point, number);
    if (!at) return false;
    number->has_point = at < end && *at == point;
    if (number->has_point) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, number);
        number->scale = at - fraction;
    }
    return number->any && take_exponent(at, end, number) == end;
}

bool is_number_with(Cell text, char point) {
    Spelling spelling;
    return read_spelling(text, point, &spelling);
}

/* Whether it is 1,000 or 1.000, and the mark does not settle that. The spelling is that with a point. */
static bool is_ambiguous(Cell text, const Spelling *number, DecimalMark mark) {
    bool in_doubt = number->has_point ? mark == MARK_UNSURE
                                      : number->has_groups && (mark == MARK_POINT || mark == MARK_UNSURE);
    Spelling other;
    return in_doubt && read_spelling(text, ',', &other) && other.has_point != number->has_point;
}

static NumberSyntax evaluate(Env *env, Arena *arena, Spelling *spelling, Cell *number) {
    long scale = spelling->count ? spelling->scale - spelling->zeros : 0;
    if (scale > DECIMAL_MAX_DIGITS || spelling->count - scale > DECIMAL_MAX_DIGITS) return NUMBER_TOO_LONG;
    long shift = scale < 0 ? -scale : 0;
    if (spelling->count + shift <= DECIMAL_INT_DIGITS && scale <= UINT8_MAX) {
        int64_t mantissa = 0;
        for (long i = 0; i < spelling->count; i++)
            mantissa = mantissa * 10 + (spelling->digits[i] - '0');
        mantissa *= powers_of_ten[shift];
        *number = decimal_small(spelling->negative ? -mantissa : mantissa, (unsigned)(scale + shift));
        return NUMBER_OK;
    }
    spelling->digits[spelling->count] = '\0';
    mpz_t mantissa;
    mpz_init_set_str(mantissa, spelling->digits, 10);
    if (spelling->negative) mpz_neg(mantissa, mantissa);
    bool packed = decimal_pack(env, arena, mantissa, (int)scale, number);
    mpz_clear(mantissa);
    return packed ? NUMBER_OK : NUMBER_NO_MEMORY;
}

NumberSyntax decimal_parse(Env *env, Arena *arena, Cell text, DecimalMark mark, Cell *number) {
    *number = (Cell){};
    if (cell_is_missing_word(text)) return NUMBER_OK;
    Spelling spelling;
    if (!read_spelling(text, mark == MARK_COMMA ? ',' : '.', &spelling))
        return is_number(text) ? NUMBER_OTHER_MARK : NUMBER_INVALID;
    return is_ambiguous(text, &spelling, mark) ? NUMBER_AMBIGUOUS : evaluate(env, arena, &spelling, number);
}

const char *number_syntax_complaint(NumberSyntax syntax) {
    switch (syntax) {
    case NUMBER_OTHER_MARK: return "has another decimal mark than the column was taken to have";
    case NUMBER_AMBIGUOUS: return "may have a decimal mark or a separator of thousands";
    case NUMBER_TOO_LONG: return "is too long: a number may have 400 digits on either side of the point";
    default: return "is not a number";
    }
}
