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

/* The end of a whole part such as 1,234,567, if the text begins with one; else `at`. */
static const char *skip_thousands(const char *at, const char *end, char separator) {
    const char *next = at;
    while (next < end && is_digit(*next))
        next++;
    if (next == at || next - at > 3 || *at == '0') return at;
    const char *first_group_end = next;
    while (end - next >= 4 && *next == separator && is_digit(next[1]) && is_digit(next[2]) &&
           is_digit(next[3]))
        next += 4;
    return next == first_group_end || (next < end && is_digit(*next)) ? at : next;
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

/* `thousands` is 0 where nothing may separate them. */
static bool spell(const char *at, const char *end, char point, char thousands, Spelling *number) {
    number->count = number->zeros = number->scale = 0;
    number->any = false;
    number->negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const char *grouped_end = thousands ? skip_thousands(at, end, thousands) : at;
    for (at = take_digits(at, end, number); at < grouped_end;)
        at = take_digits(at + 1, end, number);
    if (at < end && *at == point) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, number);
        number->scale = at - fraction;
    }
    return number->any && take_exponent(at, end, number) == end;
}

static NumberSyntax diagnose(const char *text, const char *end, DecimalMark mark) {
    Spelling other;
    if (mark == MARK_COMMA) return spell(text, end, '.', ',', &other) ? NUMBER_HAS_POINT : NUMBER_INVALID;
    if (spell(text, end, '.', ',', &other)) return NUMBER_HAS_THOUSANDS;
    return spell(text, end, ',', '.', &other) ? NUMBER_HAS_COMMA : NUMBER_INVALID;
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
    *number = (Cell){0};
    if (cell_is_missing_word(text)) return NUMBER_OK;
    const char *begin = cell_data(&text), *end = begin + cell_size(text);
    Spelling spelling;
    bool comma = mark == MARK_COMMA;
    if (!spell(begin, end, comma ? ',' : '.', comma ? '.' : 0, &spelling)) return diagnose(begin, end, mark);
    if (mark == MARK_UNSURE && skip_thousands(begin + (*begin == '-' || *begin == '+'), end, '.') == end)
        return NUMBER_AMBIGUOUS;
    return evaluate(env, arena, &spelling, number);
}

const char *number_syntax_complaint(NumberSyntax syntax) {
    switch (syntax) {
    case NUMBER_HAS_COMMA: return "is not a number (for a decimal comma, pass --decimal comma)";
    case NUMBER_HAS_POINT: return "is not a number with a decimal comma (for a point, pass --decimal point)";
    case NUMBER_HAS_THOUSANDS:
        return "is not a number (remove the separators of thousands or, for a decimal comma, pass --decimal "
               "comma)";
    case NUMBER_AMBIGUOUS:
        return "may have a decimal point or a separator of thousands (pass --decimal point or --decimal "
               "comma)";
    case NUMBER_TOO_LONG: return "is too long: a number may have 400 digits on either side of the point";
    default: return "is not a number";
    }
}
