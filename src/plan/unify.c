/* Finding one type for two operands. docs/expressions.md has the rules. */
#include "base/digits.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "plan/binder.h"
#include "simd/convert.h"

static bool coerce_pair(Binder *binder, Operand *a, Operand *b, Type type) {
    a->expr = coerce(binder, *a, type);
    if (a->expr) b->expr = coerce(binder, *b, type);
    return a->expr && b->expr;
}

static bool refuse_pair(Binder *binder, const Syntax *whole, Type a, Type b) {
    refuse_syntax(binder, whole,
                  env_print(binder->scope.env, "mixes %s with %s", type_name(a), type_name(b)));
    return false;
}

/* A literal takes the type of what it meets, so that 0.1 equals a float of 32 bits that prints so. */
static bool adapts_to(const Expr *expr, Type type) {
    bool is_literal = expr->kind == EXPR_CONSTANT && expr->type == TYPE_NUMBER;
    if (is_literal && (type_is_float(type) || type_is_time(type) || type == TYPE_MONTH)) return true;
    return expr->type == TYPE_NULL || coercion_cost(expr, type) != NO_COERCION;
}

static bool all_adapt_to(const Operand *operands, size_t count, Type type) {
    for (size_t i = 0; i < count; i++)
        if (!type_is_text(operands[i].expr->type) && !adapts_to(operands[i].expr, type)) return false;
    return true;
}

/* The type for all of those that are no text: one of their own, if possible. TYPE_ANY if there is none. */
static Type type_for_all(const Operand *operands, size_t count) {
    bool is_ruled_out[TYPE_ANY] = {[TYPE_FIELD] = true, [TYPE_TEXT] = true, [TYPE_NULL] = true};
    for (size_t i = 0; i < count + 2; i++) {
        Type type = i < count ? operands[i].expr->type : i == count ? TYPE_NUMBER : TYPE_FLOAT;
        if (!is_ruled_out[type] && all_adapt_to(operands, count, type)) return type;
        is_ruled_out[type] = true;
    }
    return TYPE_ANY;
}

/* Neither is a field or a string. */
static bool unify_typed(Binder *binder, const Syntax *whole, Operand *a, Operand *b) {
    Type x = a->expr->type, y = b->expr->type, type = type_for_all((Operand[]){*a, *b}, 2);
    if (x == TYPE_TEXT || y == TYPE_TEXT) {
        Operand *text = x == TYPE_TEXT ? a : b;
        Type other = x == TYPE_TEXT ? y : x;
        if (type_is_time(other)) TRY(text->expr = cast(binder, *text, TYPE_TIMESTAMP, text->syntax));
        type = type_is_time(other) || other == TYPE_TEXT || other == TYPE_NULL ? text->expr->type : TYPE_ANY;
    }
    if (type != TYPE_ANY) return coerce_pair(binder, a, b, type);
    refuse_pair(binder, whole, x, y);
    hint_at_cast(binder, *a);
    hint_at_cast(binder, *b);
    return false;
}

/* ---- Keys ---- */

static const Expr *try_cast(Binder *binder, const Expr *field, Type type) {
    return expr_intern(&binder->plan->pool, (Expr){.kind = EXPR_CALL,
                                                   .type = type,
                                                   .function = function_next(nullptr, "try cast"),
                                                   .operands = {field},
                                                   .detail = notation_detail(notation_of(binder, field))});
}

bool unify_keys(Binder *binder, const Syntax *whole, Operand *a, Operand *b) {
    if (a->expr->type == b->expr->type) return true;
    bool is_text[] = {type_is_text(a->expr->type), type_is_text(b->expr->type)};
    if (is_text[0] && is_text[1]) return coerce_pair(binder, a, b, TYPE_TEXT);
    if (!is_text[0] && !is_text[1]) return unify_typed(binder, whole, a, b);
    Operand *text = is_text[0] ? a : b, *typed = is_text[0] ? b : a;
    TRY(text->expr = as_field(pool_of(binder), text->expr));
    text->expr = try_cast(binder, text->expr, typed->expr->type);
    return text->expr != nullptr;
}

/* As it stands in its table, and not as date() has read it. */
static bool is_table_column(const Binder *binder, const Expr *expr) {
    return expr_is_field(expr) &&
           expr->type == schema_type(&binder->scope.schemas[expr->table], expr->column);
}

/* In a query, a column that has come through other nodes, or through the coalesce of a full join, is still
 * one. */
static const Expr *as_table_column(const Binder *binder, const Expr *expr) {
    const Expr *origin = !binder->query             ? expr
                         : expr->type == TYPE_FIELD ? origin_of(expr)
                                                    : expr_original(expr);
    return is_table_column(binder, origin) ? origin : nullptr;
}

/* See expr_derived_in(). */
static size_t reading_of(const Expr *expr) {
    for (; expr->source; expr = expr->source)
        if (expr->kind == EXPR_DERIVED && expr->detail) return expr->detail;
    return 0;
}

bool are_keys(const Binder *binder, const Expr *a, const Expr *b) {
    const Expr *x = as_table_column(binder, a), *y = as_table_column(binder, b);
    return x && y && (x->table != y->table || reading_of(a) != reading_of(b));
}

/* ---- Comparisons ---- */

/* Whether the text has digits where `model` has them, and its other bytes, as far as the text goes. */
static bool begins_like(const char *model, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (is_digit(model[i]) ? !is_digit(text[i]) : text[i] != model[i]) return false;
    return true;
}

/* Refuses a constant that is meant as a date, but would be compared as something else. */
static bool check_constant(Binder *binder, bool is_equality, Operand constant, Type other) {
    const Syntax *syntax = constant.syntax;
    const char *complaint = nullptr;
    if (syntax_calls(syntax, "-") && syntax->span.length == 7 &&
        begins_like("2017-07", syntax->span.text, 7) &&
        (other == TYPE_MONTH || type_is_time(other) || syntax->span.text[5] == '0'))
        complaint = "would be a subtraction: put a month in single quotes";
    if (is_string(constant.expr) && !is_equality && has_date_shape(constant.expr->constant, 2))
        complaint = "would be compared as text: write a date year first, as '2017-07-10'";
    refuse_syntax(binder, syntax, complaint);
    return !complaint;
}

/* A date, a month or a year against its own text, or the start of it. '2017-7' would quietly differ from all.
 */
static bool compare_as_printed(Binder *binder, Operand *value, Operand *string) {
    Type type = value->expr->type;
    const char *model = type == TYPE_DATE ? "2017-07-10" : type == TYPE_MONTH ? "2017-07" : "2017";
    size_t size = cell_size(string->expr->constant);
    if ((size == 4 || size == 7) && size <= strlen(model) &&
        begins_like(model, cell_data(&string->expr->constant), size))
        return coerce_pair(binder, value, string, type == TYPE_NUMBER ? type : TYPE_TEXT);
    refuse_syntax(binder, string->syntax,
                  env_print(binder->scope.env, "must be written like '%s' here", model));
    return false;
}

static bool compare_with_string(Binder *binder, Operand *value, Operand *string) {
    Type type = value->expr->type, written = string_type(string->expr->constant);
    if (type == TYPE_TEXT) return true;
    if (binder->query && written == TYPE_DATE && (type == TYPE_FIELD || type == TYPE_TIMESTAMP))
        written = TYPE_TIMESTAMP;                         /* its midnight */
    if (type == TYPE_TIMESTAMP && written == TYPE_DATE) { /* by day */
        value->expr = cast(binder, *value, TYPE_DATE, value->syntax);
        return value->expr && coerce_pair(binder, value, string, TYPE_DATE);
    }
    /* A column gives the same answers whether its numbers are stored as text or not. */
    if (type == TYPE_FIELD || (expr_is_field(value->expr) && type_is_numeric(type)))
        return coerce_pair(binder, value, string, written == TYPE_TEXT ? TYPE_FIELD : written);
    if (type == TYPE_MONTH || is_year(value->expr) || (type == TYPE_DATE && written == TYPE_TEXT))
        return compare_as_printed(binder, value, string);
    if (type == TYPE_NULL) return coerce_pair(binder, value, string, TYPE_TEXT);
    if (type == TYPE_BOOLEAN && expr_is_field(value->expr) && !spells_boolean(string->expr->constant))
        return coerce_pair(binder, value, string, TYPE_FIELD);
    return coerce_pair(binder, value, string, type == TYPE_DATE ? written : type);
}

/* One column against another: each holds what its first rows suggest. */
static bool compare_columns(Binder *binder, const Syntax *comparison, bool is_equality, Operand *a,
                            Operand *b) {
    Type x = apparent_type(binder, a->expr), y = apparent_type(binder, b->expr);
    if (x == TYPE_TEXT || y == TYPE_TEXT) {
        bool is_blank = kind_among_fields(binder, (x == TYPE_TEXT ? b : a)->expr) == TYPE_NULL;
        bool has_nulls = a->expr->type == TYPE_TEXT || b->expr->type == TYPE_TEXT; /* which fields lack */
        if (x == y || is_equality || is_blank)
            return coerce_pair(binder, a, b, has_nulls ? TYPE_TEXT : TYPE_FIELD);
        refuse_pair(binder, comparison, x, y);
        const Syntax *typed = (x == TYPE_TEXT ? b : a)->syntax;
        env_hint(binder->scope.env, "To compare them as text, write cast(%.*s as text).", typed->span.length,
                 typed->span.text);
        return false;
    }
    if (type_is_time(x) || type_is_time(y))
        x = y = x == TYPE_TIMESTAMP || y == TYPE_TIMESTAMP ? TYPE_TIMESTAMP : TYPE_DATE;
    a->expr = coerce_to_guess(binder, *a, x);
    b->expr = coerce_to_guess(binder, *b, y);
    return a->expr && b->expr && unify_typed(binder, comparison, a, b);
}

static bool compare_with_field(Binder *binder, Operand *value, Operand *field) {
    Type type = value->expr->type;
    if (type == TYPE_BOOLEAN && apparent_type(binder, field->expr) == TYPE_NUMBER) type = TYPE_NUMBER;
    if (type == TYPE_MONTH || type == TYPE_NULL) type = TYPE_TEXT;
    if (type == TYPE_DATE && binder->query) type = TYPE_TIMESTAMP; /* no time is dropped */
    return coerce_pair(binder, value, field, type);
}

static bool is_column(const Binder *binder, const Expr *expr) {
    return expr->type == TYPE_FIELD || is_table_column(binder, expr);
}

/* Makes a constant midnight a date, so that the dates that it meets need not become timestamps. */
static bool shorten_midnight(Binder *binder, Operand *constant, Type other) {
    const Expr *time = constant->expr;
    if (other != TYPE_DATE || time->type != TYPE_TIMESTAMP || time->kind != EXPR_CONSTANT) return true;
    if (cell_is_empty(time->constant) || timestamp_split(time->constant).nanoseconds) return true;
    constant->expr = cast(binder, *constant, TYPE_DATE, constant->syntax);
    return constant->expr != nullptr;
}

bool unify_compared(Binder *binder, const Syntax *whole, bool is_equality, Operand *a, Operand *b) {
    const Expr *x = a->expr, *y = b->expr;
    TRY(check_constant(binder, is_equality, *a, y->type) && check_constant(binder, is_equality, *b, x->type));
    if (is_string(y)) return compare_with_string(binder, a, b);
    if (is_string(x)) return compare_with_string(binder, b, a);
    if (is_equality && are_keys(binder, x, y)) return unify_keys(binder, whole, a, b);
    if (is_column(binder, x) && is_column(binder, y))
        return compare_columns(binder, whole, is_equality, a, b);
    if (y->type == TYPE_FIELD) return compare_with_field(binder, a, b);
    if (x->type == TYPE_FIELD) return compare_with_field(binder, b, a);
    TRY(shorten_midnight(binder, a, y->type) && shorten_midnight(binder, b, x->type));
    return unify_typed(binder, whole, a, b);
}

/* ---- Alternatives ---- */

/* Whether the second field can be read with the notation of the first. Both hold values of that kind. */
static bool are_written_alike(const Binder *binder, Type kind, const Expr *a, const Expr *b) {
    Notation first = notation_of(binder, a), second = notation_of(binder, b);
    if (type_is_time(kind)) return first.dates == second.dates;
    bool have_points = first.mark != MARK_COMMA && second.mark != MARK_COMMA;
    return kind != TYPE_NUMBER || have_points || first.mark == second.mark ||
           (first.is_whole && second.is_whole);
}

/* Whether the value would be misread in a column that is read as the field is, as 1.125 would among decimal
 * commas. */
static bool clashes_with(const Binder *binder, const Expr *field, const Expr *value) {
    Type kind = kind_among_fields(binder, field);
    bool has_commas = kind == TYPE_NUMBER && notation_of(binder, field).mark == MARK_COMMA;
    if (value->type != TYPE_FIELD)
        return has_commas && type_is_numeric(value->type) && !expr_is_whole_number(value);
    if (kind != kind_among_fields(binder, value) || are_written_alike(binder, kind, field, value))
        return false;
    return type_is_time(kind) || has_commas || notation_of(binder, value).mark == MARK_COMMA;
}

/* What a choice picks may be cast or stored as bytes, so values that clash are read at once. */
static Type type_among_fields(const Binder *binder, const Operand *values, size_t count) {
    const Operand *field = values;
    while (field->expr->type != TYPE_FIELD)
        field++;
    Type kind = TYPE_NULL;
    bool clashes = false;
    for (size_t i = 0; i < count; i++) {
        kind = wider_kind(kind, kind_among_fields(binder, values[i].expr));
        clashes |= clashes_with(binder, field->expr, values[i].expr);
    }
    return clashes && (type_is_numeric(kind) || type_is_time(kind)) ? kind : TYPE_FIELD;
}

/* What the alternatives of a choice have among them. */
typedef struct {
    const Expr *typed; /* the first that is neither text nor null */
    bool has_field, has_text, has_string;
    bool has_missing_word; /* such as 'NA' or '', which would itself be missing as a field */
    bool needs_type;       /* a value would suffer from standing among fields */
} Alternatives;

/* A field stays one until its use is known, unless there is a time or a computed float, or a computed number
 * comes first. */
static bool needs_type(const Expr *value, bool follows_field) {
    if (type_is_time(value->type) || (type_is_float(value->type) && !value->is_copy)) return true;
    return !follows_field && type_is_numeric(value->type) && !expr_is_field(value);
}

static Alternatives survey(const Operand *values, size_t count) {
    Alternatives all = {};
    for (size_t i = 0; i < count; i++) {
        const Expr *value = values[i].expr;
        if (value->type == TYPE_FIELD) {
            all.has_field = true;
        } else if (is_string(value)) {
            all.has_string = true;
            all.has_missing_word |= cell_is_missing_word(text_bytes(value->constant));
        } else if (value->type == TYPE_TEXT) {
            all.has_text = true;
        } else if (value->type != TYPE_NULL) {
            if (!all.typed) all.typed = value;
            all.needs_type |= needs_type(value, all.has_field);
        }
    }
    return all;
}

/* A string takes the type of the values beside it if it spells one, and else makes them all text. */
static Type type_beside_string(Type type, Cell string) {
    if (type_is_numeric(type) && is_number_with(string, '.')) return type;
    if (!type_is_time(type)) return TYPE_TEXT;
    return string_type(string) == TYPE_DATE ? type : string_type(string);
}

/* The type of the first that is neither text nor null, nor of this one. */
static Type other_type(const Operand *values, size_t count, Type type) {
    for (size_t i = 0; i < count; i++) {
        Type other = values[i].expr->type;
        if (other != type && other != TYPE_NULL && !type_is_text(other)) return other;
    }
    return type;
}

bool find_common_type(Binder *binder, const Syntax *whole, const Operand *values, size_t count, Type *type) {
    Alternatives all = survey(values, count);
    if (all.has_field && !all.needs_type) {
        *type = all.has_text || all.has_missing_word ? TYPE_TEXT : type_among_fields(binder, values, count);
        return true;
    }
    *type = all.has_text || all.has_string ? TYPE_TEXT : TYPE_NULL;
    if (!all.typed) return true;
    if (all.has_text) return refuse_pair(binder, whole, all.typed->type, TYPE_TEXT);
    *type = type_for_all(values, count);
    if (*type == TYPE_ANY)
        return refuse_pair(binder, whole, all.typed->type, other_type(values, count, all.typed->type));
    for (size_t i = 0; i < count; i++) {
        const Expr *value = values[i].expr;
        if (is_string(value)) *type = type_beside_string(*type, value->constant);
        if (value->type == TYPE_FIELD && binder->query)
            *type = wider_kind(*type, apparent_type(binder, value));
    }
    return true;
}

bool unify_alternatives(Binder *binder, const Syntax *whole, Operand *a, Operand *b) {
    Type type;
    TRY(find_common_type(binder, whole, (Operand[]){*a, *b}, 2, &type));
    return coerce_pair(binder, a, b, type == TYPE_NULL ? TYPE_NUMBER : type);
}

/* ---- Set operations ---- */

/* Their column is read as the first one is, so they stay fields only if that suits the second too. */
static Type type_for_two_fields(const Binder *binder, const Expr *a, const Expr *b) {
    Type x = kind_among_fields(binder, a), y = kind_among_fields(binder, b);
    if (a->type == TYPE_NULL || y == TYPE_NULL) return TYPE_FIELD;
    if (x == TYPE_NULL && y != TYPE_NUMBER) return y;
    if (x == TYPE_NULL) x = y;
    if (x == y && are_written_alike(binder, x, a, b)) return TYPE_FIELD;
    return x == y || (type_is_time(x) && type_is_time(y)) ? wider_kind(x, y) : TYPE_TEXT;
}

static Type type_for_field_and_value(const Binder *binder, const Expr *field, const Expr *value) {
    Type kind = apparent_type(binder, field), type = value->type;
    if (type == TYPE_BOOLEAN) return kind == TYPE_NUMBER ? kind : type;
    return type_is_time(type) || type_is_numeric(type) ? wider_kind(type, kind) : TYPE_TEXT;
}

bool unify_set_column(Binder *binder, const Syntax *whole, Operand *a, Operand *b) {
    Type x = a->expr->type, y = b->expr->type;
    if (x == y && x != TYPE_FIELD) return true;
    if (x == TYPE_TEXT || y == TYPE_TEXT) return coerce_pair(binder, a, b, TYPE_TEXT);
    if (x != TYPE_FIELD && y != TYPE_FIELD) return unify_typed(binder, whole, a, b);
    bool has_value = (x != TYPE_FIELD && x != TYPE_NULL) || (y != TYPE_FIELD && y != TYPE_NULL);
    Type type = !has_value        ? type_for_two_fields(binder, a->expr, b->expr)
                : x == TYPE_FIELD ? type_for_field_and_value(binder, a->expr, b->expr)
                                  : type_for_field_and_value(binder, b->expr, a->expr);
    Binder guessing = *binder;
    guessing.is_guessing = true;
    return coerce_pair(&guessing, a, b, type);
}
