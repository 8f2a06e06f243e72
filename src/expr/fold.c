/* Constant folding: a call on constants is computed once, by its own kernel, on a batch of one row. */
#include "expr/function.h"
#include "expr/keys.h"
#include "expr/rooms.h"

/* Shared operands can double a value's size at each step, though no row may ever need it. */
enum { LARGEST_OPERAND = 4096 };

/* A value that is printed to stand among fields stays a call, since its use may ask for the value again. */
static bool is_foldable(const Expr *call) {
    for (size_t i = 0; i < MAX_OPERANDS && call->operands[i]; i++)
        if (call->operands[i]->kind != EXPR_CONSTANT ||
            cell_size(call->operands[i]->constant) > LARGEST_OPERAND)
            return false;
    return call->type != TYPE_FIELD;
}

const Expr *expr_fold(ExprPool *pool, const Expr *expr) {
    if (!expr || !is_foldable(expr)) return expr;
    SmallRoom rooms[MAX_OPERANDS + 1] = {};
    Column in[MAX_OPERANDS], out = COLUMN_IN(rooms[MAX_OPERANDS]);
    RowError error = {};
    Call call = {
        .env = pool->env, .arena = &pool->constants, .error = &error, .expr = expr, .count = 1, .out = &out};
    for (size_t i = 0; i < MAX_OPERANDS && expr->operands[i]; i++) {
        in[i] = (Column)COLUMN_IN(rooms[i]);
        in[i].cells[0] = expr->operands[i]->constant;
        column_adopt_cells(pool->env, &in[i], expr->operands[i]->type, 1);
        call.in[i] = &in[i];
    }
    if (!expr->function->kernel(&call) || !column_cells(pool->env, call.arena, &out, 1)) return nullptr;
    if (*error.message) return expr; /* no row may reach it */
    Expr constant = {
        .kind = EXPR_CONSTANT, .type = expr->type, .constant = out.cells[0], .signature = expr->signature};
    if (type_is_float(expr->type) && !expr->is_copy) constant.detail = COMPUTED_FLOAT;
    return cell_keep(pool->env, call.arena, &constant.constant) ? expr_intern(pool, constant) : nullptr;
}
