#include "plan/bind.h"

#include <string.h>

#include "base/date.h"
#include "base/digits.h"

static ValuePool *pool_of(Binder *binder) {
    return &binder->program->pool;
}

static const Value *refuse(Binder *binder, const Syntax *syntax, const char *complaint) {
    env_record(binder->scope.env, MPJOIN_BAD_USAGE, "%s: %.*s %s", binder->option, syntax->length,
               syntax->text, complaint);
    return nullptr;
}

static Cell word_of(const Syntax *syntax) {
    return cell_of(syntax->word, strlen(syntax->word));
}

static bool is_date_part(ValueType type) {
    return type >= OLD_YEAR;
}

/* ---- Columns ---- */

/* Where only the right table has the row, the left key shows the right one. */
const Value *bind_column(Binder *binder, ColumnRef column, ValueType type) {
    const Program *program = binder->program;
    const Value *field = value_field(pool_of(binder), column.table, column.column, type);
    mpjoin_how how = program->join_count ? program->plan->joins[0].how : MPJOIN_INNER;
    for (size_t i = 0; (how == MPJOIN_RIGHT || how == MPJOIN_FULL) && i < binder->scope.pair_count; i++) {
        KeyPair pair = binder->scope.pairs[i];
        if (pair.left.table != column.table || pair.left.column != column.column) continue;
        return value_binary(pool_of(binder), type == OLD_TEXT ? VALUE_FIRST_FILLED : VALUE_COALESCE, type, 0,
                            field, value_field(pool_of(binder), pair.right.table, pair.right.column, type));
    }
    return field;
}

static DecimalMark mark_of(const Binder *binder, const Value *text) {
    while (text->op != VALUE_FIELD && text->op != VALUE_TO_TEXT && text->a)
        text = text->a;
    const Schema *schema = &binder->scope.schemas[text->table];
    return text->op == VALUE_FIELD && !schema->is_void ? schema->notations[text->detail].mark : MARK_POINT;
}

const Value *bind_text_as_number(Binder *binder, const Value *text, const char *name) {
    /* Naming the field as a number has it checked as it is read, where a message can give the line. */
    if (!text ||
        (text->op == VALUE_FIELD && !value_field(pool_of(binder), text->table, text->detail, OLD_NUMBER)))
        return nullptr;
    return value_intern(pool_of(binder), (Value){.op = VALUE_TO_NUMBER,
                                                 .type = OLD_NUMBER,
                                                 .a = text,
                                                 .marks = {mark_of(binder, text)},
                                                 .constant = cell_of(name, strlen(name))});
}

static const Value *bind_name(Binder *binder, const Syntax *syntax, Want want, const char **label) {
    const Value *word = binder->program->word;
    if (word && !syntax->table && names_match(syntax->word, "word")) {
        *label = "word";
        return want == WANT_ANY ? word : refuse(binder, syntax, "is text");
    }
    ColumnRef column;
    if (!scope_find(&binder->scope, syntax, &column, label)) return nullptr;
    static const ValueType types[] = {
        [WANT_ANY] = OLD_TEXT, [WANT_NUMBER] = OLD_NUMBER, [WANT_DATE] = OLD_DAY};
    return bind_column(binder, column, types[want]);
}

static const Value *bind_key(Binder *binder, const Syntax *syntax, Want want) {
    const char *label;
    const Value *key = bind_name(binder, syntax, WANT_ANY, &label);
    if (!key) return nullptr;
    if (want == WANT_DATE || !values_contain(&binder->program->grouping.keys, key))
        return refuse(binder, syntax, "must stand inside sum, count, avg, min or max");
    return want == WANT_NUMBER ? bind_text_as_number(binder, key, label) : key;
}

/* Reads unit-price as one name, if there is such a column and none named unit. */
static const Syntax *undash(Binder *binder, const Syntax *syntax, Syntax *column) {
    const Syntax *first = syntax;
    while (first->kind == SYNTAX_SUBTRACT)
        first = first->a;
    if (first == syntax || first->kind != SYNTAX_COLUMN || scope_has(&binder->scope, first->word))
        return syntax;
    *column = *syntax;
    column->kind = SYNTAX_COLUMN;
    column->word = env_print(binder->scope.env, "%.*s", syntax->length, syntax->text);
    if (!column->word) return nullptr;
    return scope_has(&binder->scope, column->word) ? column : syntax;
}

/* ---- Literals ---- */

static const Value *bind_number(Binder *binder, const Syntax *syntax) {
    ValuePool *pool = pool_of(binder);
    Cell number;
    NumberSyntax found = decimal_parse(pool->env, &pool->constants, word_of(syntax), MARK_POINT, &number);
    if (found == NUMBER_OK) return value_constant(pool, OLD_NUMBER, number);
    return refuse(binder, syntax, number_syntax_complaint(found == NUMBER_TOO_LONG ? found : NUMBER_INVALID));
}

static const Value *bind_date(Binder *binder, const Syntax *syntax) {
    int64_t date;
    if (date_parse(word_of(syntax), MPJOIN_DATES_DETECT, &date) != DATE_OK)
        return refuse(binder, syntax, "is not a date");
    return value_constant(pool_of(binder), OLD_DAY, decimal_small(date, 0));
}

/* A text of three numbers, of which the year is the one at `year`, whether or not there is such a day. */
static bool has_date_shape(const Syntax *syntax, size_t year) {
    if (syntax->kind != SYNTAX_STRING) return false;
    const char *at = syntax->word;
    for (size_t part = 0; part < 3; part++) {
        size_t digits = strspn(at, "0123456789");
        if (part != year ? digits < 1 || digits > 2 : digits != 4) return false;
        at += digits;
        if (part < 2 && *at != '-' && *at != '/') return false;
        at += part < 2;
    }
    return !*at;
}

/* Written as '2017-08-01', '1.8.2017' or '1 Aug 2017', with no time. '20170801' may well be an id. */
static bool looks_like_date(const Syntax *syntax) {
    if (syntax->kind != SYNTAX_STRING || has_date_shape(syntax, 2)) return false;
    Cell text = word_of(syntax);
    return has_date_shape(syntax, 0) || (is_date(text) && !is_number(text) && !strchr(syntax->word, ':'));
}

/* Whether the text has digits where `model` has them, and its other bytes, as far as the text goes. */
static bool begins_like(const char *model, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (is_digit(model[i]) ? !is_digit(text[i]) : text[i] != model[i]) return false;
    return true;
}

/* ---- Comparisons ---- */

/* The type of an expression where nothing is asked of it. */
static ValueType natural_type(const Syntax *syntax) {
    switch (syntax->kind) {
    case SYNTAX_COLUMN:
    case SYNTAX_STRING: return OLD_TEXT;
    case SYNTAX_YEAR: return OLD_YEAR;
    case SYNTAX_YEAR_MONTH: return OLD_MONTH;
    case SYNTAX_DATE: return OLD_DAY;
    case SYNTAX_COALESCE: {
        ValueType first = natural_type(syntax->a);
        return first == OLD_TEXT ? natural_type(syntax->b) : first;
    }
    case SYNTAX_MIN:
    case SYNTAX_MAX: {
        ValueType input = natural_type(syntax->a);
        return is_date_part(input) ? input : OLD_NUMBER;
    }
    default: return OLD_NUMBER;
    }
}

static Want comparison_want(const Syntax *a, const Syntax *b) {
    ValueType x = natural_type(a), y = natural_type(b);
    if (x == OLD_NUMBER || y == OLD_NUMBER || (is_date_part(x) && x == y)) return WANT_NUMBER;
    bool has_string = a->kind == SYNTAX_STRING || b->kind == SYNTAX_STRING;
    bool has_part = x == OLD_YEAR || x == OLD_MONTH || y == OLD_YEAR || y == OLD_MONTH;
    if (has_part) return WANT_ANY;
    if (looks_like_date(a) || looks_like_date(b)) return WANT_DATE;
    return (x == OLD_DAY || y == OLD_DAY) && !has_string ? WANT_DATE : WANT_ANY;
}

static const Value *compare_texts(Binder *binder, const Syntax *syntax, const Value *a, const Value *b) {
    ValuePool *pool = pool_of(binder);
    Value test = {.op = VALUE_COMPARE,
                  .type = OLD_TRUTH,
                  .detail = syntax->outcomes,
                  .a = value_as_text(pool, a),
                  .b = value_as_text(pool, b)};
    if (!test.a || !test.b) return nullptr;
    if (a->op != VALUE_CONSTANT && b->op != VALUE_CONSTANT) {
        test.op = VALUE_COMPARE_MIXED;
        test.marks[0] = mark_of(binder, test.a);
        test.marks[1] = mark_of(binder, test.b);
    }
    const Value *result = value_intern(pool, test), *date = a->type != OLD_TEXT ? a : b;
    if (date->type == OLD_TEXT) return result;
    return value_binary(pool, VALUE_ONLY_IF, OLD_TRUTH, 0, result, value_is_present(pool, date));
}

/* Refuses a constant that is meant as a date, but would be compared as something else. */
static bool check_constant(Binder *binder, const Syntax *comparison, const Syntax *constant,
                           const Value *other) {
    const char *text = constant->text;
    if (constant->kind == SYNTAX_SUBTRACT && constant->length == 7 && begins_like("2017-07", text, 7) &&
        (other->type == OLD_MONTH || other->type == OLD_DAY || text[5] == '0'))
        return refuse(binder, constant, "would be a subtraction: put a month in single quotes");
    if (constant->kind != SYNTAX_STRING) return true;
    bool orders = !(comparison->outcomes & IF_LESS) != !(comparison->outcomes & IF_GREATER);
    if (orders && has_date_shape(constant, 2))
        return refuse(binder, constant,
                      "would be compared as text: write a date year first, as '2017-07-10'");
    return true;
}

/* A text such as '2017-7' would quietly differ from every year_month(d). */
static bool check_spelling(Binder *binder, const Syntax *constant, const Value *other) {
    if (constant->kind != SYNTAX_STRING || !is_date_part(other->type)) return true;
    const char *model = other->type == OLD_YEAR    ? "2017"
                        : other->type == OLD_MONTH ? "2017-07"
                                                   : "2017-07-10";
    size_t size = strlen(constant->word);
    if ((size == 4 || size == 7 || size == 10) && begins_like(model, constant->word, size)) return true;
    return env_refuse(binder->scope.env, "%s: %.*s must be written like '%s' here", binder->option,
                      constant->length, constant->text, model);
}

/* An unknown name on the right is most often a text that has lost its quotes to the shell. */
static const Value *bind_compared(Binder *binder, const Syntax *syntax, Want want) {
    const Value *value = bind_value(binder, syntax, want);
    if (value || syntax->kind != SYNTAX_COLUMN || syntax->table || scope_has(&binder->scope, syntax->word))
        return value;
    if (names_match(syntax->word, "null"))
        env_hint(binder->scope.env, "To find missing values, write: is null, or is not null.");
    else
        env_hint(binder->scope.env, "If it is text, put it in single quotes: '%s'.", syntax->word);
    return nullptr;
}

static const Value *bind_comparison(Binder *binder, const Syntax *syntax) {
    Want want = comparison_want(syntax->a, syntax->b);
    const Value *a = bind_value(binder, syntax->a, want),
                *b = a ? bind_compared(binder, syntax->b, want) : nullptr;
    if (!b || !check_constant(binder, syntax, syntax->a, b) || !check_constant(binder, syntax, syntax->b, a))
        return nullptr;
    if (want == WANT_ANY && (!check_spelling(binder, syntax->a, b) || !check_spelling(binder, syntax->b, a)))
        return nullptr;
    if (want == WANT_ANY) return compare_texts(binder, syntax, a, b);
    return value_binary(pool_of(binder), VALUE_COMPARE, OLD_TRUTH, syntax->outcomes, a, b);
}

/* ---- Functions and operators ---- */

/* Operands of different types are bound a second time, as dates or as numbers. */
static const Value *bind_alternatives(Binder *binder, const Syntax *syntax, Want want) {
    ValuePool *pool = pool_of(binder);
    const Value *a = bind_value(binder, syntax->a, want),
                *b = a ? bind_value(binder, syntax->b, want) : nullptr;
    if (!b) return nullptr;
    if (want != WANT_ANY || a->type == b->type) return value_binary(pool, VALUE_COALESCE, a->type, 0, a, b);
    if (natural_type(syntax) == OLD_DAY &&
        (syntax->a->kind == SYNTAX_COLUMN || syntax->b->kind == SYNTAX_COLUMN))
        return bind_value(binder, syntax, WANT_DATE);
    if (a->type == OLD_NUMBER && syntax->b->kind != SYNTAX_STRING)
        return bind_value(binder, syntax, WANT_NUMBER);
    return value_binary(pool, VALUE_COALESCE, OLD_TEXT, 0, value_as_text(pool, a), value_as_text(pool, b));
}

typedef struct {
    const Syntax *syntax;
    Want want;
    const Value *value;
} BoundCoalesce;

/* Remembers its results, or that second binding would double the work at each level of nesting. */
static const Value *bind_coalesce(Binder *binder, const Syntax *syntax, Want want) {
    const BoundCoalesce *known = (const BoundCoalesce *)binder->coalesces->data;
    for (size_t i = binder->coalesces->size / sizeof *known; i-- > 0;)
        if (known[i].syntax == syntax && known[i].want == want) return known[i].value;
    BoundCoalesce bound = {syntax, want, bind_alternatives(binder, syntax, want)};
    if (!bound.value || !buffer_append(binder->scope.env, binder->coalesces, &bound, sizeof bound))
        return nullptr;
    return bound.value;
}

static const Value *bind_date_part(Binder *binder, const Syntax *syntax) {
    const Value *day = bind_value(binder, syntax->a, WANT_DATE);
    return syntax->kind == SYNTAX_DATE
               ? day
               : value_unary(pool_of(binder), VALUE_DATE_PART, natural_type(syntax), day);
}

static const Value *accumulate(Binder *binder, Accumulation kind, const Value *input) {
    return input ? grouping_accumulate(pool_of(binder), &binder->program->grouping, kind, input) : nullptr;
}

static const Value *bind_aggregate(Binder *binder, const Syntax *syntax) {
    if (!binder->on_totals) return refuse(binder, syntax, "is an aggregate, which cannot stand here");
    if (!syntax->a)
        return grouping_accumulate(pool_of(binder), &binder->program->grouping, ACCUMULATE_COUNT, nullptr);
    if (syntax->kind != SYNTAX_COUNT && syntax_position(syntax->a) &&
        scope_has(&binder->scope, syntax->a->word))
        return refuse(binder, syntax, "would total a constant: put the column's name in double quotes");
    Binder on_rows = *binder;
    on_rows.on_totals = false;
    const Value *input =
        bind_value(&on_rows, syntax->a, syntax->kind == SYNTAX_COUNT ? WANT_ANY : WANT_NUMBER);
    switch (syntax->kind) {
    case SYNTAX_COUNT: return accumulate(binder, ACCUMULATE_COUNT, input);
    case SYNTAX_MIN: return accumulate(binder, ACCUMULATE_MIN, input);
    case SYNTAX_MAX: return accumulate(binder, ACCUMULATE_MAX, input);
    case SYNTAX_SUM: return accumulate(binder, ACCUMULATE_SUM, input);
    default: {
        const Value *sum = accumulate(binder, ACCUMULATE_SUM, input);
        return value_arithmetic(pool_of(binder), DECIMAL_DIVIDE, sum,
                                accumulate(binder, ACCUMULATE_COUNT, input));
    }
    }
}

const Value *bind_condition(Binder *binder, const Syntax *syntax) {
    const Value *value = bind_value(binder, syntax, WANT_ANY);
    return !value || value->type == OLD_TRUTH ? value : refuse(binder, syntax, "is not a condition");
}

static const Value *bind_logic(Binder *binder, const Syntax *syntax) {
    const Value *a = bind_condition(binder, syntax->a);
    if (!a || syntax->kind == SYNTAX_NOT) return value_unary(pool_of(binder), VALUE_NOT, OLD_TRUTH, a);
    return value_binary(pool_of(binder), syntax->kind == SYNTAX_AND ? VALUE_AND : VALUE_OR, OLD_TRUTH, 0, a,
                        bind_condition(binder, syntax->b));
}

static const Value *bind_arithmetic(Binder *binder, const Syntax *syntax) {
    ValuePool *pool = pool_of(binder);
    const Value *a = bind_value(binder, syntax->a, WANT_NUMBER);
    if (!a) return nullptr;
    if (syntax->kind == SYNTAX_NEGATE)
        return value_arithmetic(pool, DECIMAL_MULTIPLY, a,
                                value_constant(pool, OLD_NUMBER, decimal_small(-1, 0)));
    return value_arithmetic(pool, (DecimalOp)(syntax->kind - SYNTAX_ADD), a,
                            bind_value(binder, syntax->b, WANT_NUMBER));
}

static const Value *bind_kind(Binder *binder, const Syntax *syntax, Want want) {
    const char *label;
    switch (syntax->kind) {
    case SYNTAX_COLUMN:
        return binder->on_totals ? bind_key(binder, syntax, want) : bind_name(binder, syntax, want, &label);
    case SYNTAX_STRING:
        if (want == WANT_ANY) return value_constant(pool_of(binder), OLD_TEXT, word_of(syntax));
        return want == WANT_DATE ? bind_date(binder, syntax) : bind_number(binder, syntax);
    case SYNTAX_NUMBER: return want == WANT_DATE ? bind_date(binder, syntax) : bind_number(binder, syntax);
    case SYNTAX_COMPARE: return bind_comparison(binder, syntax);
    case SYNTAX_AND:
    case SYNTAX_OR:
    case SYNTAX_NOT: return bind_logic(binder, syntax);
    case SYNTAX_IS_NULL:
        return value_unary(pool_of(binder), VALUE_IS_MISSING, OLD_TRUTH,
                           bind_value(binder, syntax->a, WANT_ANY));
    case SYNTAX_COALESCE: return bind_coalesce(binder, syntax, want);
    case SYNTAX_YEAR:
    case SYNTAX_YEAR_MONTH:
    case SYNTAX_DATE: return bind_date_part(binder, syntax);
    default:
        return syntax->kind >= SYNTAX_SUM ? bind_aggregate(binder, syntax) : bind_arithmetic(binder, syntax);
    }
}

const Value *bind_value(Binder *binder, const Syntax *syntax, Want want) {
    Syntax column;
    syntax = undash(binder, syntax, &column);
    const Value *value = syntax ? bind_kind(binder, syntax, want) : nullptr;
    if (value && want == WANT_DATE && value->type != OLD_DAY) return refuse(binder, syntax, "is not a date");
    return value;
}

const Value *bind_item(Binder *binder, const Item *item, Want want, const char **name) {
    Syntax column;
    const Syntax *syntax = undash(binder, item->expression, &column);
    if (!syntax) return nullptr;
    *name = item->text;
    bool is_column = !binder->on_totals && (syntax->kind == SYNTAX_COLUMN || syntax_position(syntax));
    const Value *value = is_column ? bind_name(binder, syntax, want, name) : bind_value(binder, syntax, want);
    if (item->alias) *name = item->alias;
    return value;
}
