/* Joins on inequalities. Up to two comparisons between the sides leave the residual and become bounds, so
 * that the join visits only the right rows that satisfy them (see local/ranges.h). */
#include "expr/function.h"
#include "plan/rewrites.h"

enum { MOST_CANDIDATES = 8 };

typedef struct {
    Plan *plan;
    const Node *node;
    Exprs conditions; /* all of which must be true, in the order in which they were written */
    JoinBound bounds[MOST_CANDIDATES];
    const Expr *sources[MOST_CANDIDATES]; /* the condition behind each */
    size_t count;
} Residual;

typedef enum { OF_NEITHER, OF_LEFT, OF_RIGHT, OF_BOTH } Sides;

static bool find_sides(const Residual *residual, const Expr *expr, Sides *sides) {
    bool is_left, is_right;
    TRY(draws_on(residual->plan, expr, residual->node->input, &is_left) &&
        draws_on(residual->plan, expr, residual->node->build->input, &is_right));
    *sides = (is_left ? OF_LEFT : OF_NEITHER) | (is_right ? OF_RIGHT : OF_NEITHER);
    return true;
}

/* A bound is computed in every row of its side. So a value that can fail makes none, since an earlier
 * condition may guard it. Times are the exception: their arithmetic fails only beyond the calendar. */
static bool can_be_bound(const Expr *value) {
    if (!value->can_fail) return true;
    bool shifts_time = type_is_time(value->type) && (expr_calls(value, "+") || expr_calls(value, "-"));
    if (shifts_time) return can_be_bound(value->operands[0]) && can_be_bound(value->operands[1]);
    return !(value->function->traits & CAN_FAIL) && value->function->arity == 1 &&
           can_be_bound(value->operands[0]);
}

static bool consider(Residual *residual, const Expr *condition) {
    bool is_less = expr_calls(condition, "<") || expr_calls(condition, "<=");
    if (!is_less && !expr_calls(condition, ">") && !expr_calls(condition, ">=")) return true;
    const Expr *first = condition->operands[0], *second = condition->operands[1];
    if (!can_be_bound(first) || !can_be_bound(second)) return true;
    Sides of_first, of_second;
    TRY(find_sides(residual, first, &of_first) && find_sides(residual, second, &of_second));
    JoinBound bound = {first, second, is_less ? -1 : 1, !(condition->function->variant & IF_EQUAL)};
    if (of_first == OF_LEFT && of_second == OF_RIGHT)
        bound = (JoinBound){second, first, -bound.sign, bound.is_strict};
    else if (of_first != OF_RIGHT || of_second != OF_LEFT)
        return true;
    residual->sources[residual->count] = condition;
    residual->bounds[residual->count++] = bound;
    return true;
}

/* Two bounds leave fewest rows if they enclose one value. */
static unsigned merit(const JoinBound *a, const JoinBound *b) {
    if (a->sign == b->sign) return 1;
    return a->right == b->right || a->left == b->left ? 3 : 2;
}

static void choose_bounds(const Residual *residual, size_t chosen[MAX_BOUNDS]) {
    unsigned best = 0;
    for (size_t a = 0; a < residual->count; a++)
        for (size_t b = a + 1; b < residual->count; b++) {
            if (merit(&residual->bounds[a], &residual->bounds[b]) <= best) continue;
            best = merit(&residual->bounds[a], &residual->bounds[b]);
            chosen[0] = a;
            chosen[1] = b;
        }
}

static bool divide_residual(Plan *plan, const Node *node) {
    JoinPlan *join = node->join;
    Residual residual = {plan, .node = node};
    TRY(chain_list_terms(plan->pool.env, join->residual, "and", &residual.conditions));
    for (size_t i = 0; i < residual.conditions.count && residual.count < MOST_CANDIDATES; i++)
        TRY(consider(&residual, residual.conditions.items[i]));
    if (!residual.count) return true;

    size_t chosen[MAX_BOUNDS] = {};
    choose_bounds(&residual, chosen);
    join->bound_count = min_size(residual.count, MAX_BOUNDS);
    for (size_t i = 0; i < join->bound_count; i++)
        join->bounds[i] = residual.bounds[chosen[i]];
    join->pair_test = nullptr;
    for (size_t i = 0; i < residual.conditions.count; i++) {
        const Expr *condition = residual.conditions.items[i];
        if (condition == residual.sources[chosen[0]] || condition == residual.sources[chosen[1]]) continue;
        TRY(chain_extend(&plan->pool, &join->pair_test, "and", condition));
    }
    return true;
}

bool find_join_bounds(Plan *plan) {
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const Node *node = plan->nodes.items[i];
        if (node->kind == NODE_JOIN && node->join->residual) TRY(divide_residual(plan, node));
    }
    return true;
}
