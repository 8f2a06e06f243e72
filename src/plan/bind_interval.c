/* Intervals as they are written, and + and -, which alone can take one that has months.
 *
 * A value of TYPE_INTERVAL is a number of seconds. Months have no fixed length, so they are never such a
 * value: they go from the syntax straight into the call "add months". */
#include "base/digits.h"
#include "plan/binder.h"
#include "syntax/lexer.h"

typedef struct {
    const char *names; /* with blanks between them */
    int64_t size;      /* in months, or in seconds over 10^scale */
    unsigned scale;
    bool has_months;
} Unit;

static const Unit units[] = {
    {"century centuries", 1200, 0, true},
    {"decade decades", 120, 0, true},
    {"year years yr yrs y", 12, 0, true},
    {"quarter quarters", 3, 0, true},
    {"month months mon mons", 1, 0, true},
    {"week weeks w", 604'800, 0, false},
    {"day days d", 86'400, 0, false},
    {"hour hours hr hrs h", 3600, 0, false},
    {"minute minutes min mins m", 60, 0, false},
    {"second seconds sec secs s", 1, 0, false},
    {"millisecond milliseconds msec msecs ms", 1, 3, false},
    {"microsecond microseconds usec usecs us", 1, 6, false},
};

static const Unit *find_unit(Span word) {
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (span_is(word, units[i].names)) return &units[i];
    return nullptr;
}

static const Unit *unit_named(const char *name) {
    return find_unit((Span){name, (int)strlen(name)});
}

typedef struct {
    Binder *binder;
    const Syntax *whole;
    const Expr *months, *seconds; /* either may be absent */
} Interval;

static const Expr *calculate(const Interval *interval, const char *sign, const Expr *a, const Expr *b) {
    const Syntax *whole = interval->whole;
    return call_best(interval->binder, whole, sign, (Operand[]){{a, whole}, {b, whole}}, 2);
}

static const Expr *number(const Interval *interval, int64_t value) {
    return number_operand(interval->binder, value, interval->whole).expr;
}

static bool add_amount(Interval *interval, const Expr *amount, const Unit *unit) {
    const Expr **total = unit->has_months ? &interval->months : &interval->seconds;
    const Expr *size =
        expr_constant(pool_of(interval->binder), unit->has_months ? TYPE_NUMBER : TYPE_INTERVAL,
                      decimal_small(unit->size, unit->scale));
    const Expr *product = calculate(interval, "*", amount, size);
    *total = *total ? calculate(interval, "+", *total, product) : product;
    return *total != nullptr;
}

static bool multiply(Interval *interval, const Expr *factor) {
    if (interval->months) TRY(interval->months = calculate(interval, "*", factor, interval->months));
    if (interval->seconds) TRY(interval->seconds = calculate(interval, "*", factor, interval->seconds));
    return true;
}

/* ---- Texts such as '1 year 2 days 03:04:05' ---- */

static bool refuse_text(const Interval *interval) {
    refuse_syntax(interval->binder, interval->whole, "is no interval such as '3 days' or '1 month 02:30:00'");
    return false;
}

static const char *skip_blanks(const char *at) {
    return at + strspn(at, " \t\r\n,");
}

/* Takes the digits at `*at`, with any fraction. */
static const Expr *take_amount(const Interval *interval, const char **at, int64_t sign) {
    ExprPool *pool = pool_of(interval->binder);
    size_t size = strspn(*at, "0123456789.");
    Cell amount;
    if (!size ||
        decimal_parse(pool->env, &pool->constants, cell_of(*at, size), MARK_POINT, &amount) != NUMBER_OK) {
        refuse_text(interval);
        return nullptr;
    }
    *at += size;
    return calculate(interval, "*", expr_constant(pool, TYPE_NUMBER, amount), number(interval, sign));
}

/* What follows the hours of 03:04:05. */
static bool take_clock(Interval *interval, const char **at, int64_t sign) {
    static const char *const parts[] = {"minute", "second"};
    for (size_t i = 0; i < COUNT_OF(parts) && **at == ':'; i++) {
        ++*at;
        TRY(add_amount(interval, take_amount(interval, at, sign), unit_named(parts[i])));
    }
    return true;
}

static Span take_word(const char **at) {
    const char *begin = *at = skip_blanks(*at);
    while ((**at | 0x20) >= 'a' && (**at | 0x20) <= 'z')
        ++*at;
    return span_between(begin, *at);
}

static bool take_term(Interval *interval, const char **at) {
    int64_t sign = **at == '-' ? -1 : 1;
    *at += **at == '-' || **at == '+';
    const Expr *amount = take_amount(interval, at, sign);
    TRY(amount);
    if (**at == ':')
        return add_amount(interval, amount, unit_named("hour")) && take_clock(interval, at, sign);
    const Unit *unit = find_unit(take_word(at));
    return unit ? add_amount(interval, amount, unit) : refuse_text(interval);
}

static bool read_text(Interval *interval, const char *at) {
    do {
        at = skip_blanks(at);
        TRY(take_term(interval, &at));
        at = skip_blanks(at);
    } while (is_digit(*at) || (*at && strchr("+-.", *at)));
    if (!*at) return true;
    if (!span_is(take_word(&at), "ago") || *skip_blanks(at)) return refuse_text(interval);
    return multiply(interval, number(interval, -1));
}

/* ---- Syntax ---- */

bool syntax_is_interval(const Syntax *syntax) {
    if (syntax->kind != SYNTAX_CAST) return syntax->kind == SYNTAX_INTERVAL;
    return !strcmp(syntax->word, "interval") && syntax->arguments.items[0]->kind == SYNTAX_STRING;
}

static const Expr *bind_amount(Binder *binder, const Syntax *syntax) {
    Operand amount = bind_operand(binder, syntax);
    if (amount.expr && type_is_float(amount.expr->type)) return cast(binder, amount, TYPE_NUMBER, syntax);
    return coerce(binder, amount, TYPE_NUMBER);
}

static bool read_literal(Interval *interval, const Syntax *syntax) {
    const Syntax *argument = syntax->arguments.items[0];
    if (syntax->kind == SYNTAX_CAST || !syntax->word) return read_text(interval, argument->word);
    const Unit *unit = unit_named(syntax->word);
    assert(unit); /* the grammar takes no others */
    const Expr *amount = bind_amount(interval->binder, argument);
    bool is_whole = unit->has_months || unit->size > 1;
    return add_amount(interval, is_whole ? EXPR_CALL_OF(pool_of(interval->binder), "trunc", amount) : amount,
                      unit);
}

const Expr *bind_interval(Binder *binder, const Syntax *syntax) {
    Interval interval = {.binder = binder, .whole = syntax};
    if (!read_literal(&interval, syntax)) return nullptr;
    if (!interval.months) return interval.seconds;
    return refuse_syntax(
        binder, syntax,
        "has months, whose length varies: it can only be added to a time, or subtracted from one");
}

/* The literal that the syntax is, or is a multiple of; else NULL. */
static const Syntax *literal_in(const Syntax *syntax) {
    for (size_t i = 0; syntax_calls(syntax, "*") && i < 2; i++)
        if (syntax_is_interval(syntax->arguments.items[i])) return syntax->arguments.items[i];
    return syntax_is_interval(syntax) ? syntax : nullptr;
}

static bool read_multiple(Interval *interval, const Syntax *syntax) {
    const Syntax *literal = literal_in(syntax);
    TRY(read_literal(interval, literal));
    if (literal == syntax) return true;
    return multiply(interval, bind_amount(interval->binder,
                                          syntax->arguments.items[syntax->arguments.items[0] == literal]));
}

/* A field or a string that seems to be a time is one. Any other is left to the choice among the rows. */
static Operand bind_addend(Binder *binder, const Syntax *syntax) {
    Operand operand = bind_operand(binder, syntax);
    if (operand.expr && type_is_time(apparent_type(binder, operand.expr)))
        operand.expr = coerce_to_apparent_type(binder, operand);
    return operand;
}

/* The months go first, as in DuckDB. */
static const Expr *shift(Binder *binder, const Syntax *whole, const Syntax *time, const Syntax *step) {
    Operand value = bind_addend(binder, time);
    Interval interval = {.binder = binder, .whole = whole};
    if (!value.expr || !read_multiple(&interval, step)) return nullptr;
    if (interval.months) {
        if (coercion_cost(value.expr, TYPE_TIMESTAMP) == NO_COERCION)
            return refuse_syntax(binder, whole, "has months, which only a date or a timestamp can take");
        const Expr *months =
            calculate(&interval, "*", interval.months, number(&interval, syntax_calls(whole, "-") ? -1 : 1));
        value.expr = call_best(binder, whole, "add months", (Operand[]){value, {months, step}}, 2);
    }
    if (!interval.seconds) return value.expr;
    return call_best(binder, whole, whole->word, (Operand[]){value, {interval.seconds, step}}, 2);
}

const Expr *bind_addition(Binder *binder, const Syntax *syntax) {
    const Syntax *a = syntax->arguments.items[0], *b = syntax->arguments.items[1];
    if (literal_in(b)) return shift(binder, syntax, a, b);
    if (literal_in(a) && syntax_calls(syntax, "+")) return shift(binder, syntax, b, a);
    Operand first = bind_addend(binder, a);
    return first.expr ? call_best(binder, syntax, syntax->word, (Operand[]){first, bind_addend(binder, b)}, 2)
                      : nullptr;
}
