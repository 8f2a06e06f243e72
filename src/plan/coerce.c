/* Conversions between types: which are implicit, and what each is made of. */
#include "base/date.h"
#include "base/digits.h"
#include "base/text.h"
#include "plan/binder.h"
#include "simd/convert.h"

const Expr *refuse_syntax(Binder *binder, const Syntax *syntax, const char *complaint) {
    Env *env = binder->scope.env;
    if (!complaint || env_failed(env)) return nullptr;
    Span span = syntax->span;
    if (binder->option) {
        env_record(env, MPJOIN_BAD_USAGE, "%s: %.*s %s", binder->option, span.length, span.text, complaint);
        return nullptr;
    }
    int shown = span_first_line(span);
    env_record(env, MPJOIN_BAD_USAGE, "%.*s%s %s", shown, span.text, shown < span.length ? "..." : "",
               complaint);
    syntax_point_at(env, binder->query, span);
    return nullptr;
}

void hint_at_cast(Binder *binder, Operand operand) {
    if (operand.expr->type == TYPE_INTERVAL)
        env_hint(binder->scope.env, "For an interval's seconds, write cast(%.*s as decimal).",
                 operand.syntax->span.length, operand.syntax->span.text);
}

static const Expr *refuse_type(Binder *binder, Operand operand, Type wanted) {
    Env *env = binder->scope.env;
    if (type_is_text(operand.expr->type) || operand.expr->kind == EXPR_CONSTANT)
        return refuse_syntax(binder, operand.syntax, env_print(env, "is not %s", type_name(wanted)));
    return refuse_syntax(binder, operand.syntax,
                         env_print(env, "is %s, not %s", type_name(operand.expr->type), type_name(wanted)));
}

/* ---- What fields and strings seem to be ---- */

static bool is_choice(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->function->traits & PICKS_OPERAND;
}

/* A typed value that stands among fields, as the 0 in coalesce(x, 0). */
static bool is_printed_value(const Expr *expr) {
    return expr->type == TYPE_FIELD && expr_calls(expr, "cast");
}

const Expr *origin_of(const Expr *expr) {
    for (expr = expr_original(expr); is_choice(expr) || is_printed_value(expr);) {
        const Expr *first = first_choice(expr);
        /* if(c, null, x) has the values of x. */
        if (first->kind == EXPR_CONSTANT && expr->function->arity == 3) first = expr->operands[2];
        expr = expr_original(first);
    }
    return expr;
}

/* Each field behind a union is checked in its own notation, so no 1,000 that is in doubt gets this far. */
Notation notation_of(const Binder *binder, const Expr *expr) {
    bool is_united = false;
    for (const Expr *column = expr; column; column = column->source)
        is_united |= column->fields != nullptr;
    expr = origin_of(expr);
    const Schema *schema = &binder->scope.schemas[expr->table];
    Notation notation =
        expr_is_field(expr) && !schema->is_void ? schema->notations[expr->column] : (Notation){};
    if (is_united && notation.mark != MARK_COMMA) notation.mark = MARK_PROVEN_POINT;
    return notation;
}

bool has_date_shape(Cell text, size_t year) {
    const char *at = cell_data(&text), *end = at + cell_size(text);
    for (size_t part = 0; part < 3; part++) {
        if (part && (at == end || (*at != '-' && *at != '/'))) return false;
        const char *digits = at += part != 0;
        while (at < end && is_digit(*at))
            at++;
        if (part == year ? at - digits != 4 : at - digits < 1 || at - digits > 2) return false;
    }
    return at == end;
}

Type string_type(Cell text) {
    if (has_date_shape(text, 0)) return TYPE_DATE;
    int64_t date;
    TimeSpan time;
    if (is_number(text) || date_parse_start(text, MPJOIN_DATES_DETECT, &date, &time) != DATE_OK)
        return TYPE_TEXT;
    if (memchr(cell_data(&text), ':', cell_size(text))) return TYPE_TIMESTAMP;
    return has_date_shape(text, 2) ? TYPE_TEXT : TYPE_DATE;
}

Type wider_kind(Type a, Type b) {
    if (a == TYPE_NULL || b == TYPE_TEXT) return b;
    return (a == TYPE_DATE && b == TYPE_TIMESTAMP) || (a == TYPE_NUMBER && b == TYPE_FLOAT) ? b : a;
}

/* Choices may share their operands, so it looks at only so many. */
static Type kind_within(const Binder *binder, const Expr *expr, size_t *choices_left) {
    expr = expr_original(expr);
    if (expr->kind == EXPR_CONSTANT && type_is_text(expr->type)) {
        if (cell_is_missing_word(expr->constant)) return TYPE_NULL;
        return is_number_with(expr->constant, '.') ? TYPE_NUMBER : string_type(expr->constant);
    }
    if (expr->type != TYPE_FIELD) return expr->type;
    if (expr_is_field(expr)) return schema_kind(&binder->scope.schemas[expr->table], expr->column);
    if (is_printed_value(expr)) return expr->operands[0]->type;
    if (!is_choice(expr)) return TYPE_TEXT;
    Type kind = TYPE_NULL;
    if (!*choices_left) return kind;
    --*choices_left;
    for (size_t i = 0; i < expr->function->arity; i++)
        if (expr->function->operands[i] == TYPE_ANY)
            kind = wider_kind(kind, kind_within(binder, expr->operands[i], choices_left));
    return kind;
}

Type kind_among_fields(const Binder *binder, const Expr *expr) {
    size_t choices = MAX_NESTING;
    return kind_within(binder, expr, &choices);
}

Type apparent_type(const Binder *binder, const Expr *expr) {
    if (expr->type != TYPE_FIELD) return is_string(expr) ? string_type(expr->constant) : expr->type;
    Type kind = kind_among_fields(binder, expr);
    return kind == TYPE_NULL ? TYPE_NUMBER : kind;
}

/* ---- Fields ---- */

const Expr *as_field(ExprPool *pool, const Expr *expr) {
    if (!expr || expr->type == TYPE_FIELD) return expr;
    if (is_string(expr)) return expr_constant(pool, TYPE_FIELD, text_bytes(expr->constant));
    return expr_call(pool, function_cast(expr->type, TYPE_FIELD), &expr);
}

const Expr *without_missing_words(ExprPool *pool, const Expr *expr) {
    if (!expr || expr->type != TYPE_FIELD) return expr;
    return EXPR_CALL_OF(pool, "coalesce", expr, expr_constant(pool, TYPE_FIELD, (Cell){}));
}

/* ---- Implicit conversions ---- */

static bool is_null(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && cell_is_empty(expr->constant) &&
           (expr->type == TYPE_NULL || expr->type == TYPE_FIELD);
}

static bool can_be_parsed_as(Type type) {
    return type_is_numeric(type) || type_is_time(type) || type == TYPE_BOOLEAN;
}

/* A whole number such as 20240305 is a date where it is used as one, if it was written so. */
static bool is_written_number(const Expr *expr) {
    return type_is_numeric(expr->type) && expr->is_copy;
}

unsigned coercion_cost(const Expr *expr, Type type) {
    if (expr->type == type || type == TYPE_ANY) return 0;
    unsigned cost = type == TYPE_NUMBER ? 1 : 2;
    if (expr->type == TYPE_NULL) return cost;
    if (expr->type == TYPE_FIELD && type == TYPE_TEXT) return 1;
    if (expr->type == TYPE_FIELD || is_string(expr)) return can_be_parsed_as(type) ? cost : NO_COERCION;
    const Function *function = function_cast(expr->type, type);
    if (function && function->traits & IS_IMPLICIT) return cost;
    return type == TYPE_DATE && is_written_number(expr) ? 4 : NO_COERCION;
}

static const Expr *parse_month(Binder *binder, Operand operand) {
    Cell number = operand.expr->constant;
    bool is_month =
        number.high == decimal_small(0, 0).high && number.low <= 999912 && number.low % 100 - 1 < 12;
    return is_month ? expr_constant(pool_of(binder), TYPE_MONTH, number)
                    : refuse_type(binder, operand, TYPE_MONTH);
}

static const Expr *parse_constant(Binder *binder, Operand operand, Type type) {
    ExprPool *pool = pool_of(binder);
    if (type == TYPE_MONTH) return parse_month(binder, operand);
    Cell text = is_string(operand.expr) ? text_bytes(operand.expr->constant) : operand.expr->constant, value;
    if (operand.expr->type == TYPE_NUMBER &&
        !decimal_to_text(pool->env, &pool->constants, text, DECIMAL_SHORTEST, &text))
        return nullptr;
    bool is_bad;
    if (!parse_value(pool->env, &pool->constants, text, type, &value, &is_bad)) return nullptr;
    return is_bad ? refuse_type(binder, operand, type) : expr_constant(pool, type, value);
}

static const Expr *read_as(Binder *binder, const Expr *field, Type type) {
    FieldUses *uses = &binder->plan->uses;
    Expr wanted = {EXPR_STORED, type, field->table, .column = field->column};
    if (binder->is_guessing && type == TYPE_DATE) wanted.detail = DATE_WITHOUT_TIME;
    const Expr *typed = type == field->type ? field : expr_intern(pool_of(binder), wanted);
    if (type == TYPE_FIELD) return typed;
    if (typed != field && !binder->is_guessing && !exprs_add(binder->scope.env, &uses->demanded, typed))
        return nullptr;
    return exprs_add(binder->scope.env, &uses->computed, typed) ? typed : nullptr;
}

/* See expr_derived_in(). */
static bool is_reading_of_field(const Expr *expr) {
    return expr->kind == EXPR_DERIVED && expr->detail && expr_is_field(expr->source);
}

/* A group's key, or a subquery's column, is parsed where it is used. Its table's column is checked too, where
 * a message can give the line. */
static const Expr *parse_derived(Binder *binder, Operand operand, Type type) {
    Env *env = binder->scope.env;
    if (operand.expr == binder->word) return refuse_syntax(binder, operand.syntax, "is text");
    Exprs fields = {};
    if (!exprs_add_original_fields(env, &fields, operand.expr)) return nullptr;
    for (size_t i = 0; i < fields.count; i++)
        if (!exprs_add(env, &binder->plan->uses.checked, read_as(binder, fields.items[i], type)))
            return nullptr;
    /* A mere copy has then passed that check. Filters and joins move more freely if it cannot fail. */
    Binder parser = *binder;
    parser.is_trying |= is_reading_of_field(operand.expr);
    return cast(&parser, operand, type, operand.syntax);
}

static const Expr *coerce_each_choice(Binder *binder, Operand operand, Type type) {
    const Function *function = operand.expr->function;
    const Expr *operands[MAX_OPERANDS] = {};
    for (size_t i = 0; i < function->arity; i++) {
        operands[i] = operand.expr->operands[i];
        if (function->operands[i] == TYPE_ANY)
            operands[i] = coerce(binder, (Operand){operands[i], operand.syntax}, type);
        if (!operands[i]) return nullptr;
    }
    return expr_call(pool_of(binder), function, operands);
}

/* Choices may share their operands, so each is coerced only once. */
static const Expr *coerce_choices(Binder *binder, Operand operand, Type type) {
    size_t index = operand.expr->index;
    if (binder->reread) {
        if (!binder->reread[index]) binder->reread[index] = coerce_each_choice(binder, operand, type);
        return binder->reread[index];
    }
    Binder noting = *binder;
    noting.reread = env_alloc(binder->scope.env, (index + 1) * sizeof(Expr *));
    const Expr *coerced = noting.reread ? coerce_each_choice(&noting, operand, type) : nullptr;
    env_free(binder->scope.env, noting.reread);
    return coerced;
}

const Expr *reread(Binder *binder, Operand operand, Type type) {
    const Expr *expr = operand.expr;
    if (expr->kind == EXPR_CONSTANT) return parse_constant(binder, operand, type);
    if (expr_is_field(expr)) return read_as(binder, expr, type);
    if (is_choice(expr)) return coerce_choices(binder, operand, type);
    if (!is_printed_value(expr)) return parse_derived(binder, operand, type);
    Operand value = {expr->operands[0], operand.syntax};
    bool needs_digits = type_is_float(value.expr->type) && type == TYPE_NUMBER;
    bool narrows = type_is_numeric(value.expr->type) && type == TYPE_SINGLE;
    return needs_digits || narrows ? cast(binder, value, type, operand.syntax) : coerce(binder, value, type);
}

const Expr *coerce(Binder *binder, Operand operand, Type type) {
    const Expr *expr = operand.expr;
    if (!expr) return nullptr;
    if (type == TYPE_ANY) type = expr->type == TYPE_NULL ? TYPE_NUMBER : expr->type;
    if (expr_is_field(expr) && (expr->type == type || type == TYPE_FIELD)) return read_as(binder, expr, type);
    if (expr->type == type) return expr;
    if (is_null(expr)) return expr_constant(pool_of(binder), type, (Cell){});
    if (type == TYPE_FIELD) return as_field(pool_of(binder), expr);
    if (type == TYPE_TEXT) return cast(binder, operand, type, operand.syntax);

    bool is_text = expr->type == TYPE_FIELD || is_string(expr);
    bool is_literal = expr->kind == EXPR_CONSTANT && expr->type == TYPE_NUMBER;
    if (can_be_parsed_as(type) && (is_text || (is_literal && type != TYPE_BOOLEAN)))
        return reread(binder, operand, type);
    if ((type_is_time(type) && is_written_number(expr)) || (type == TYPE_MONTH && is_literal))
        return reread(binder, operand, type);
    const Function *function = function_cast(expr->type, type);
    if (!function || !(function->traits & IS_IMPLICIT)) return refuse_type(binder, operand, type);
    if (expr_is_field(expr) && !read_as(binder, expr, expr->type)) return nullptr;
    return expr_call(pool_of(binder), function, &expr);
}

bool coerce_all(Binder *binder, Operand *operands, size_t count, Type type) {
    for (size_t i = 0; i < count; i++)
        TRY(operands[i].expr = coerce(binder, operands[i], type));
    return true;
}

const Expr *coerce_to_guess(Binder *binder, Operand operand, Type type) {
    Binder guessing = *binder;
    guessing.is_guessing = true;
    return coerce(&guessing, operand, type == TYPE_NULL ? TYPE_NUMBER : type);
}

const Expr *coerce_to_apparent_type(Binder *binder, Operand operand) {
    return operand.expr ? coerce_to_guess(binder, operand, apparent_type(binder, operand.expr)) : nullptr;
}

/* ---- Explicit conversions ---- */

const Expr *bind_call(Binder *binder, const Function *function, const Expr *const *operands,
                      const Syntax *whole) {
    ExprPool *pool = pool_of(binder);
    if (function->traits & IS_IDENTITY) return operands[0];
    if (!(function->traits & CAN_FAIL)) return expr_call(pool, function, operands);
    Expr call = {.kind = EXPR_CALL, .type = function->result, .function = function};
    for (size_t i = 0; i < function->arity; i++) {
        if (!operands[i]) return nullptr;
        call.operands[i] = operands[i];
        if (operands[i]->type == TYPE_FIELD) call.detail = notation_detail(notation_of(binder, operands[i]));
    }
    if (!binder->is_trying) {
        const Expr *column = first_stored_in(call.operands);
        call.operands[function->arity] = column
                                             ? expr_stored(pool, column->table, POSITION_COLUMN, TYPE_FIELD)
                                             : expr_constant(pool, TYPE_FIELD, (Cell){});
        if (!call.operands[function->arity]) return nullptr;
        call.spelling = cell_of(whole->span.text, (size_t)span_first_line(whole->span));
    }
    return expr_fold(pool, expr_intern(pool, call));
}

/* Every number but 0 is true. */
static const Expr *number_to_boolean(Binder *binder, Operand operand, const Syntax *whole) {
    Type type = type_is_float(operand.expr->type) ? operand.expr->type : TYPE_NUMBER;
    const Expr *number = cast(binder, operand, type, whole);
    return EXPR_CALL_OF(pool_of(binder), "<>", number,
                        coerce(binder, number_operand(binder, 0, whole), type));
}

const Expr *cast(Binder *binder, Operand operand, Type type, const Syntax *whole) {
    const Expr *expr = operand.expr;
    if (!expr || expr->type == type) return expr;
    if (is_null(expr) || (is_string(expr) && type != TYPE_TEXT && !binder->is_trying))
        return coerce(binder, operand, type);
    /* In an option, true and false may yet follow a field's first 0s and 1s. */
    if (type == TYPE_BOOLEAN && type_is_numeric(binder->query ? apparent_type(binder, expr) : expr->type))
        return number_to_boolean(binder, operand, whole);
    if (type == TYPE_SINGLE) expr = cast(binder, operand, TYPE_FLOAT, whole);
    if (!expr) return nullptr;
    bool goes_by_text = expr->type == TYPE_TEXT || (type_is_numeric(expr->type) && type_is_time(type));
    if (goes_by_text) expr = as_field(pool_of(binder), expr);
    if (!expr) return nullptr;
    const Function *function = function_cast(expr->type, type);
    if (function) return bind_call(binder, function, &expr, whole);
    return refuse_syntax(binder, operand.syntax,
                         env_print(binder->scope.env, "is %s, which cannot be cast to %s",
                                   type_name(expr->type), type_name(type)));
}
