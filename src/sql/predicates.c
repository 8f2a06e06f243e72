/* Conditions as lists of predicates. */
#include "sql/relation.h"

#include "base/list.h"

static ExprPool *pool_of(const Algebra *algebra) {
    return &algebra->plan->pool;
}

bool predicates_append(Algebra *algebra, Predicates *predicates, Predicate predicate) {
    return predicate.condition && LIST_APPEND(algebra->env, predicates->items, predicates->count, predicate);
}

bool predicates_append_all(Algebra *algebra, Predicates *predicates, const Predicates *more) {
    for (size_t i = 0; i < more->count; i++)
        TRY(predicates_append(algebra, predicates, more->items[i]));
    return true;
}

static bool apply_test(Algebra *algebra, ConditionTest *test, const void *context, const Expr *condition,
                       bool *passes) {
    Exprs columns = {};
    TRY(list_columns(algebra, condition, &columns));
    *passes = test(context, condition, &columns);
    env_free(algebra->env, columns.items);
    return true;
}

bool predicates_take(Algebra *algebra, Predicates *predicates, ConditionTest *test, const void *context,
                     Predicates *taken) {
    Predicates all = *predicates;
    *predicates = (Predicates){};
    for (size_t i = 0; i < all.count; i++) {
        bool passes;
        TRY(apply_test(algebra, test, context, all.items[i].condition, &passes) &&
            predicates_append(algebra, passes ? taken : predicates, all.items[i]));
    }
    return true;
}

bool condition_is_safe_on(const void *relation, const Expr *condition, const Exprs *columns) {
    return !condition->can_fail && relation_supplies_all(relation, columns);
}

/* ---- Conditions with `or` ---- */

/* Each branch of an `or`, as the terms of its `and`. */
typedef struct {
    Exprs *items;
    size_t count;
} Branches;

static bool list_branches(Algebra *algebra, const Expr *condition, Branches *branches) {
    Exprs alternatives = {};
    TRY(chain_list_terms(algebra->env, condition, "or", &alternatives));
    *branches = (Branches){env_alloc(algebra->env, alternatives.count * sizeof(Exprs)), alternatives.count};
    TRY(branches->items);
    for (size_t i = 0; i < branches->count; i++)
        TRY(chain_list_terms(algebra->env, alternatives.items[i], "and", &branches->items[i]));
    return true;
}

/* The `or` of the terms that are `wanted`. NULL if a branch has none, and so is always true. */
static bool join_branches(Algebra *algebra, const Branches *branches, ConditionTest *wanted,
                          const void *context, const Expr **condition) {
    *condition = nullptr;
    for (const Exprs *terms = branches->items; terms < branches->items + branches->count; terms++) {
        const Expr *branch = nullptr;
        for (size_t i = 0; i < terms->count; i++) {
            bool is_wanted;
            TRY(apply_test(algebra, wanted, context, terms->items[i], &is_wanted));
            if (is_wanted) TRY(chain_extend(pool_of(algebra), &branch, "and", terms->items[i]));
        }
        if (!branch) {
            *condition = nullptr;
            break;
        }
        TRY(chain_extend(pool_of(algebra), condition, "or", branch));
    }
    return true;
}

static bool is_not_common(const void *common, const Expr *term, const Exprs *) {
    return !exprs_contain(common, term);
}

/* (a and b) or (a and c) is a and (b or c), where a may be the key of a join. */
static bool add_alternatives(Algebra *algebra, Predicates *predicates, Predicate whole) {
    Branches branches;
    Exprs common = {};
    TRY(list_branches(algebra, whole.condition, &branches));
    for (size_t i = 0; i < branches.items[0].count; i++) {
        const Expr *term = branches.items[0].items[i];
        bool is_common = !term->can_fail;
        for (size_t other = 1; other < branches.count && is_common; other++)
            is_common = exprs_contain(&branches.items[other], term);
        if (is_common)
            TRY(exprs_add(algebra->env, &common, term) &&
                predicates_append(algebra, predicates, (Predicate){term, whole.text}));
    }
    if (common.count) TRY(join_branches(algebra, &branches, is_not_common, &common, &whole.condition));
    if (whole.condition) TRY(predicates_append(algebra, predicates, whole));
    return true;
}

static bool is_about(const void *relation, const Expr *term, const Exprs *columns) {
    return columns->count && condition_is_safe_on(relation, term, columns);
}

bool predicates_add_implied(Algebra *algebra, Predicates *predicates, Predicate whole,
                            const Relation *relation) {
    if (!expr_calls(whole.condition, "or")) return true;
    Branches branches;
    TRY(list_branches(algebra, whole.condition, &branches));
    TRY(join_branches(algebra, &branches, is_about, relation, &whole.condition));
    if (!whole.condition) return true;
    if (whole.text) whole.text = env_print(algebra->env, "(%s) may hold", whole.text);
    return predicates_append(algebra, predicates, whole);
}

/* ---- Lists ---- */

bool predicates_add(Algebra *algebra, Predicates *predicates, const Expr *condition, const char *text) {
    Exprs terms = {};
    TRY(condition && chain_list_terms(algebra->env, condition, "and", &terms));
    for (size_t i = 0; i < terms.count; i++) {
        Predicate term = {terms.items[i], text};
        TRY(expr_calls(term.condition, "or") ? add_alternatives(algebra, predicates, term)
                                             : predicates_append(algebra, predicates, term));
    }
    return true;
}

bool predicates_add_not_distinct(Algebra *algebra, Predicates *predicates, const Exprs *a, const Exprs *b) {
    ExprPool *pool = pool_of(algebra);
    for (size_t i = 0; i < a->count; i++) {
        const Expr *left = EXPR_CALL_OF(pool, "nonnull key", a->items[i]);
        const Expr *right = EXPR_CALL_OF(pool, "nonnull key", b->items[i]);
        TRY(predicates_append(algebra, predicates,
                              (Predicate){.condition = EXPR_CALL_OF(pool, "same key", left, right)}));
    }
    return true;
}

bool condition_is_cheap(const Expr *condition) {
    for (size_t i = 0; i < MAX_OPERANDS && condition->operands[i]; i++)
        if (condition->operands[i]->kind == EXPR_CALL || type_is_text(condition->operands[i]->type))
            return false;
    return !condition->can_fail;
}

const Expr *predicates_condition(Algebra *algebra, const Predicates *predicates) {
    const Expr *all = nullptr;
    for (size_t i = 0; i < predicates->count; i++)
        if (!chain_extend(pool_of(algebra), &all, "and", predicates->items[i].condition)) return nullptr;
    return all;
}

const char *predicates_text(Algebra *algebra, const Predicates *predicates) {
    Buffer text = {};
    const char *last = nullptr;
    for (const Predicate *predicate = predicates->items; predicate < predicates->items + predicates->count;
         predicate++) {
        if (!predicate->text || predicate->text == last) continue;
        if (!buffer_print(algebra->env, &text, "%s%s", last ? " and " : "", predicate->text)) return nullptr;
        last = predicate->text;
    }
    return text.data;
}

/* ---- Keys ---- */

Equality as_equality(const Expr *condition) {
    if (expr_calls(condition, "not") && expr_calls(condition->operands[0], "is distinct from"))
        return (Equality){condition->operands[0]->operands[0], condition->operands[0]->operands[1], true};
    bool is_plain = expr_calls(condition, "=");
    if (!is_plain && !expr_calls(condition, "same key")) return (Equality){};
    /* As bytes, an empty field equals another. */
    return (Equality){condition->operands[0], condition->operands[1],
                      is_plain && condition->operands[0]->type == TYPE_FIELD};
}

bool as_join_key(Algebra *algebra, const Expr *condition, const Relation *right, Equality *key) {
    *key = as_equality(condition);
    if (!key->left) return true;
    Exprs first = {}, second = {};
    TRY(list_columns(algebra, key->left, &first) && list_columns(algebra, key->right, &second));
    bool is_reversed = relation_supplies_any(right, &first);
    if (is_reversed) *key = (Equality){key->right, key->left, key->matches_nulls};
    const Exprs *others = is_reversed ? &second : &first, *own = is_reversed ? &first : &second;
    if (!others->count || !own->count || relation_supplies_any(right, others) ||
        !relation_supplies_all(right, own))
        *key = (Equality){};
    return true;
}
