/* Finding one type for two operands. docs/expressions.md has the rules. */
#include "base/digits.h"
#include "base/text.h"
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

/* Neither is a field or a string. */
static bool unify_typed(Binder *binder, const Syntax *whole, Operand *a, Operand *b) {
    Type x = a->expr->type, y = b->expr->type;
    const Type choices[] = {x, y, TYPE_NUMBER, TYPE_FLOAT};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i] != TYPE_NULL && adapts_to(a->expr, choices[i]) && adapts_to(b->expr, choices[i]))
            return coerce_pair(binder, a, b, choices[i]);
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
    if (a->expr->type != TYPE_FIELD && b->expr->type != TYPE_FIELD) return unify_typed(binder, whole, a, b);
    Operand *field = a->expr->type == TYPE_FIELD ? a : b, *typed = field == a ? b : a;
    field->expr = try_cast(binder, field->expr, typed->expr->type);
    return field->expr != nullptr;
}

/* ---- Comparisons ---- */

static bool is_equality(const Syntax *comparison) {
    return !strcmp(comparison->word, "=") || !strcmp(comparison->word, "<>");
}

/* Whether the text has digits where `model` has them, and its other bytes, as far as the text goes. */
static bool begins_like(const char *model, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (is_digit(model[i]) ? !is_digit(text[i]) : text[i] != model[i]) return false;
    return true;
}

/* Refuses a constant that is meant as a date, but would be compared as something else. */
static bool check_constant(Binder *binder, const Syntax *comparison, Operand constant, Type other) {
    const Syntax *syntax = constant.syntax;
    const char *complaint = nullptr;
    if (syntax_calls(syntax, "-") && syntax->span.length == 7 &&
        begins_like("2017-07", syntax->span.text, 7) &&
        (other == TYPE_MONTH || type_is_time(other) || syntax->span.text[5] == '0'))
        complaint = "would be a subtraction: put a month in single quotes";
    if (is_string(constant.expr) && !is_equality(comparison) && has_date_shape(constant.expr->constant, 2))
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
static bool compare_columns(Binder *binder, const Syntax *comparison, Operand *a, Operand *b) {
    Type x = apparent_type(binder, a->expr), y = apparent_type(binder, b->expr);
    if (x == TYPE_TEXT || y == TYPE_TEXT) {
        if (x == y || is_equality(comparison)) return coerce_pair(binder, a, b, TYPE_FIELD);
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
    return coerce_pair(binder, value, field, type);
}

/* As it stands in its table, and not as date() has read it. */
static bool is_table_column(const Binder *binder, const Expr *expr) {
    return expr_is_field(expr) &&
           expr->type == schema_type(&binder->scope.schemas[expr->table], expr->column);
}

static bool is_column(const Binder *binder, const Expr *expr) {
    return expr->type == TYPE_FIELD || is_table_column(binder, expr);
}

bool unify_compared(Binder *binder, const Syntax *comparison, Operand *a, Operand *b) {
    const Expr *x = a->expr, *y = b->expr;
    TRY(check_constant(binder, comparison, *a, y->type) && check_constant(binder, comparison, *b, x->type));
    if (is_string(y)) return compare_with_string(binder, a, b);
    if (is_string(x)) return compare_with_string(binder, b, a);
    if (is_equality(comparison) && is_table_column(binder, x) && is_table_column(binder, y) &&
        x->table != y->table)
        return unify_keys(binder, comparison, a, b);
    if (is_column(binder, x) && is_column(binder, y)) return compare_columns(binder, comparison, a, b);
    if (y->type == TYPE_FIELD) return compare_with_field(binder, a, b);
    if (x->type == TYPE_FIELD) return compare_with_field(binder, b, a);
    return unify_typed(binder, comparison, a, b);
}

/* ---- coalesce ---- */

/* A string that is a missing word, such as 'NA' or '', would itself be missing as a field. */
static bool choose_field_or_text(Binder *binder, Operand *field, Operand *text) {
    if (is_string(text->expr) && !cell_is_missing_word(text_bytes(text->expr->constant)))
        return coerce_pair(binder, field, text, TYPE_FIELD);
    field->expr = without_missing_words(&binder->plan->pool, field->expr);
    return field->expr && coerce_pair(binder, field, text, TYPE_TEXT);
}

static bool choose_value_or_text(Binder *binder, const Syntax *whole, Operand *value, Operand *text) {
    Type type = value->expr->type;
    if (type == TYPE_FIELD) return choose_field_or_text(binder, value, text);
    if (type == TYPE_NULL) return coerce_pair(binder, value, text, TYPE_TEXT);
    if (!is_string(text->expr)) return refuse_pair(binder, whole, type, TYPE_TEXT);
    Cell string = text->expr->constant;
    if (type_is_numeric(type) && is_number_with(string, '.')) return coerce_pair(binder, value, text, type);
    if (!type_is_time(type)) return coerce_pair(binder, value, text, TYPE_TEXT);
    return coerce_pair(binder, value, text, string_type(string) == TYPE_DATE ? type : string_type(string));
}

/* A field stays one until its use is known, unless there is a time or a computed float, or a computed number
 * comes first. */
static Type type_beside_field(const Expr *value, bool is_first) {
    if (type_is_time(value->type) || (type_is_float(value->type) && !value->is_copy)) return value->type;
    return is_first && type_is_numeric(value->type) && !expr_is_field(value) ? value->type : TYPE_FIELD;
}

bool unify_alternatives(Binder *binder, const Syntax *whole, Operand *a, Operand *b) {
    Type x = a->expr->type, y = b->expr->type;
    if (x == y && x != TYPE_NULL) return true;
    if (y == TYPE_TEXT) return choose_value_or_text(binder, whole, a, b);
    if (x == TYPE_TEXT) return choose_value_or_text(binder, whole, b, a);
    if (y == TYPE_FIELD) return coerce_pair(binder, a, b, type_beside_field(a->expr, true));
    if (x == TYPE_FIELD) return coerce_pair(binder, a, b, type_beside_field(b->expr, false));
    return unify_typed(binder, whole, a, b);
}
