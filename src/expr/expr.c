#include "expr/expr.h"

#include "base/decimal.h"
#include "base/hash.h"
#include "base/list.h"
#include "expr/function.h"

/* Whatever walks or evaluates an expression recurses. */
enum { MAX_HEIGHT = 4000 };

bool exprs_add(Env *env, Exprs *exprs, const Expr *expr) {
    return expr && LIST_APPEND(env, exprs->items, exprs->count, expr);
}

bool exprs_add_all(Env *env, Exprs *exprs, const Exprs *more) {
    for (size_t i = 0; i < more->count; i++)
        TRY(exprs_add(env, exprs, more->items[i]));
    return true;
}

bool exprs_contain(const Exprs *exprs, const Expr *expr) {
    for (size_t i = 0; i < exprs->count; i++)
        if (exprs->items[i] == expr) return true;
    return false;
}

bool sort_keys_equal(const SortKeys *a, const SortKeys *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        SortKey x = a->items[i], y = b->items[i];
        if (x.value != y.value || x.descending != y.descending || x.nulls_first != y.nulls_first)
            return false;
    }
    return true;
}

static bool same_expr(const Expr *x, const Expr *y) {
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        if (x->operands[i] != y->operands[i]) return false;
    return x->kind == y->kind && x->type == y->type && x->table == y->table && x->column == y->column &&
           x->function == y->function && x->detail == y->detail && cell_equal(x->constant, y->constant);
}

static uint64_t hash_expr(const Expr *expr) {
    uint64_t hash = hash_cell(expr->kind, expr->constant);
    const char *name = expr->function ? expr->function->name : "";
    HASH_STEP(hash, expr->table, expr->column);
    HASH_STEP(hash, hash_bytes(name, strlen(name)), expr->type);
    for (size_t i = 0; i < MAX_OPERANDS && expr->operands[i]; i++)
        HASH_STEP(hash, expr->operands[i]->signature, expr->detail);
    return hash;
}

/* Checkpoints store it, so it is as it was before spellings were set apart and calls were folded. A folded
 * constant brings that of its call. */
static uint64_t sign_expr(Expr expr) {
    if (expr.kind == EXPR_CONSTANT && expr.signature) return expr.signature;
    if (expr.kind == EXPR_CALL && !cell_is_empty(expr.spelling)) expr.constant = expr.spelling;
    return hash_expr(&expr);
}

static bool is_copy(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_STORED: return expr->detail != SPELLED_BOOLEAN;
    case EXPR_DERIVED: return expr->source && expr->source->is_copy;
    case EXPR_CONSTANT: return expr->type != TYPE_BOOLEAN && expr->detail != COMPUTED_FLOAT;
    case EXPR_CALL: break;
    }
    if (expr->source) return expr->source->is_copy;
    if (!(expr->function->traits & PICKS_OPERAND)) return false;
    for (size_t i = 0; i < MAX_OPERANDS && expr->operands[i]; i++)
        if (expr->function->operands[i] == TYPE_ANY && !expr->operands[i]->is_copy) return false;
    return true;
}

static bool can_fail(const Expr *expr) {
    for (size_t i = 0; i < MAX_OPERANDS && expr->operands[i]; i++)
        if (expr->operands[i]->can_fail) return true;
    return expr->kind == EXPR_CALL && expr->function->traits & CAN_FAIL &&
           expr->operands[expr->function->arity];
}

static unsigned height_of(const Expr *expr) {
    unsigned below = 0;
    for (size_t i = 0; i < MAX_OPERANDS && expr->operands[i]; i++)
        if (expr->operands[i]->height > below) below = expr->operands[i]->height;
    return below + 1;
}

const Expr *first_stored_in(const Expr *const operands[MAX_OPERANDS]) {
    for (size_t i = 0; i < MAX_OPERANDS && operands[i]; i++)
        if (operands[i]->first_stored) return operands[i]->first_stored;
    return nullptr;
}

static const Expr *sole_column_of(const Expr *expr) {
    if (expr->kind != EXPR_CALL) return expr->first_stored;
    for (size_t i = 0; i < expr->function->arity; i++)
        if (expr->operands[i]->kind != EXPR_CONSTANT && expr->operands[i]->sole_column != expr->first_stored)
            return nullptr;
    return expr->first_stored;
}

const Expr *expr_intern(ExprPool *pool, Expr expr) {
    uint64_t hash = hash_expr(&expr);
    for (HashSearch search = hash_search(&pool->index, hash); hash_search_next(&search);)
        if (same_expr(pool->all.items[search.item], &expr)) return pool->all.items[search.item];
    expr.height = height_of(&expr);
    if (expr.height > MAX_HEIGHT) {
        env_record(pool->env, MPJOIN_BAD_USAGE, "an expression is too long: it may have %d steps in a row",
                   MAX_HEIGHT);
        return nullptr;
    }
    expr.index = pool->all.count;
    expr.signature = sign_expr(expr);
    expr.is_copy = is_copy(&expr);
    expr.can_fail = can_fail(&expr);
    Expr *kept = env_alloc(pool->env, sizeof *kept);
    if (!kept || !exprs_add(pool->env, &pool->all, kept)) return nullptr;
    *kept = expr;
    kept->first_stored = expr.kind == EXPR_STORED ? kept : first_stored_in(expr.operands);
    kept->sole_column = sole_column_of(kept);
    return hash_index_add(pool->env, &pool->index, hash) ? kept : nullptr;
}

const Expr *expr_stored(ExprPool *pool, size_t table, size_t column, Type type) {
    return expr_intern(pool, (Expr){.kind = EXPR_STORED, .type = type, .table = table, .column = column});
}

const Expr *expr_constant(ExprPool *pool, Type type, Cell constant) {
    return expr_intern(pool, (Expr){.kind = EXPR_CONSTANT, .type = type, .constant = constant});
}

const Expr *expr_whole_number(ExprPool *pool, int64_t number) {
    return expr_constant(pool, TYPE_NUMBER, decimal_small(number, 0));
}

bool expr_is_whole_number(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && expr->type == TYPE_NUMBER &&
           expr->constant.high == decimal_small(0, 0).high;
}

const Expr *expr_derived(ExprPool *pool, Type type) {
    return expr_intern(pool, (Expr){.kind = EXPR_DERIVED, .type = type, .column = pool->derived++});
}

const Expr *expr_derived_in(ExprPool *pool, const Expr *source, size_t reading) {
    if (!source) return nullptr;
    return expr_intern(pool, (Expr){.kind = EXPR_DERIVED,
                                    .type = source->type,
                                    .column = pool->derived++,
                                    .source = source,
                                    .detail = reading});
}

const Expr *expr_derived_from(ExprPool *pool, const Expr *source) {
    return expr_derived_in(pool, source, 0);
}

bool exprs_add_derived(ExprPool *pool, Exprs *columns, const Exprs *sources) {
    for (size_t i = 0; i < sources->count; i++)
        TRY(exprs_add(pool->env, columns, expr_derived_from(pool, sources->items[i])));
    return true;
}

bool exprs_add_original_fields(Env *env, Exprs *fields, const Expr *column) {
    while (column->source && !column->fields)
        column = column->source;
    Exprs own = column->fields ? *column->fields : (Exprs){&column, expr_is_field(column)};
    for (size_t i = 0; i < own.count; i++)
        if (!exprs_contain(fields, own.items[i])) TRY(exprs_add(env, fields, own.items[i]));
    return true;
}

const Expr *expr_derived_from_both(ExprPool *pool, const Expr *first, const Expr *second) {
    const Expr *source = expr_original(first)->kind == EXPR_CONSTANT ? second : first;
    if (source->type != TYPE_FIELD) return expr_derived_from(pool, source);
    Exprs *fields = env_alloc(pool->env, sizeof *fields);
    if (!fields || !exprs_add_original_fields(pool->env, fields, first) ||
        !exprs_add_original_fields(pool->env, fields, second))
        return nullptr;
    return expr_intern(pool, (Expr){.kind = EXPR_DERIVED,
                                    .type = TYPE_FIELD,
                                    .column = pool->derived++,
                                    .source = source,
                                    .fields = fields});
}
