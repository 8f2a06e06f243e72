/* Combine before you multiply or send.
 *
 * All input rows with one key meet the same lookup row, so sum(quantity * price) is the sum over keys of
 * sum(quantity) * price, exactly. The joins then see one row per key, not one per order. A filter on the
 * input masks rows and does not drop them, since a row that matches nothing counts as unmatched regardless.
 */
#include "plan/rules.h"

enum { INPUT = 1 }; /* its bit in Value.tables */

typedef struct {
    ValuePool *pool;
    Grouping partial;
    const Value *mask; /* the filter's part on the input */
    const Value *late; /* its other part */
    bool possible;
} Rewrite;

/* Whether it needs anything of the input but the partial keys. */
static bool needs_rows(const Rewrite *rewrite, const Value *value) {
    if (!value || !(value->tables & INPUT) || values_contain(&rewrite->partial.keys, value)) return false;
    return !value->a || needs_rows(rewrite, value->a) || needs_rows(rewrite, value->b);
}

static bool join_part(Rewrite *rewrite, const Value *whole, const Value **part, const Value *more) {
    *part = *part ? value_binary(rewrite->pool, whole->op, whole->type, whole->detail, *part, more) : more;
    return *part != nullptr;
}

/* Sorts the operands of a chain of operations like `like` into those of the input and the others. */
static bool separate(Rewrite *rewrite, const Value *value, const Value *like, const Value **early,
                     const Value **late) {
    if (!needs_rows(rewrite, value)) return join_part(rewrite, like, late, value);
    if (value->tables == INPUT) return join_part(rewrite, like, early, value);
    if (value->op == like->op && value->detail == like->detail)
        return separate(rewrite, value->a, like, early, late) &&
               separate(rewrite, value->b, like, early, late);
    rewrite->possible = false;
    return true;
}

static const Value *only_if(Rewrite *rewrite, const Value *number, const Value *condition) {
    return number ? value_binary(rewrite->pool, VALUE_ONLY_IF, number->type, 0, number, condition) : nullptr;
}

/* A partial state over the rows that pass the mask. `input` may be NULL, to count them. */
static const Value *accumulate_early(Rewrite *rewrite, Accumulation kind, const Value *input) {
    ValuePool *pool = rewrite->pool;
    if (!rewrite->mask) return grouping_accumulate(pool, &rewrite->partial, kind, input);
    if (input && input->type == OLD_TEXT) {
        const Value *present = value_is_present(pool, input);
        if (!(input = only_if(rewrite, present, present))) return nullptr;
    }
    input = only_if(rewrite, input ? input : rewrite->mask, rewrite->mask);
    return input ? grouping_accumulate(pool, &rewrite->partial, kind, input) : nullptr;
}

static bool split_accumulator(Rewrite *rewrite, Accumulator *total) {
    static const Value product = {.op = VALUE_ARITHMETIC, .type = OLD_NUMBER, .detail = DECIMAL_MULTIPLY};
    const Value *early = nullptr, *late = nullptr;
    TRY(!total->input || separate(rewrite, total->input, &product, &early, &late));
    if (total->kind == ACCUMULATE_MIN || total->kind == ACCUMULATE_MAX) {
        rewrite->possible &= !early || !late;
        return !early || (total->input = accumulate_early(rewrite, total->kind, early));
    }
    bool counts = total->kind == ACCUMULATE_COUNT;
    const Value *state =
        accumulate_early(rewrite, counts || !early ? ACCUMULATE_COUNT : ACCUMULATE_SUM, early);
    if (late && counts) /* times 1 or 0, so that a count stays 0 and never turns missing */
        TRY(late = value_is_present(rewrite->pool, late));
    total->input = late ? value_arithmetic(rewrite->pool, DECIMAL_MULTIPLY, state, late) : state;
    total->kind = counts ? ACCUMULATE_COUNTS : ACCUMULATE_SUM;
    return total->input != nullptr;
}

/* More keys than one join's may leave about as many partial rows as rows, which pays only before a shuffle.
 */
static bool add_keys(Rewrite *rewrite, const Values *keys, bool allowed) {
    for (size_t i = 0; i < keys->count; i++) {
        if (!needs_rows(rewrite, keys->items[i])) continue;
        rewrite->possible &= allowed && keys->items[i]->tables == INPUT;
        TRY(values_add(rewrite->pool->env, &rewrite->partial.keys, keys->items[i]));
    }
    return true;
}

static bool choose_keys(Rewrite *rewrite, const Program *program) {
    bool shuffles = false;
    for (size_t i = 0; i < program->join_count; i++) {
        rewrite->possible &= program->joins[i].how == MPJOIN_LOOKUP;
        shuffles |= program->joins[i].repartition;
    }
    for (size_t i = 0; i < program->join_count; i++)
        TRY(add_keys(rewrite, &program->joins[i].left_keys, i == 0 || shuffles));
    return add_keys(rewrite, &program->grouping.keys, shuffles);
}

static bool split_filter(Rewrite *rewrite, const Value *where) {
    static const Value conjunction = {.op = VALUE_AND, .type = OLD_TRUTH};
    TRY(!where || separate(rewrite, where, &conjunction, &rewrite->mask, &rewrite->late));
    if (!rewrite->mask) return true;
    const Value *none = value_constant(rewrite->pool, OLD_NUMBER, decimal_small(0, 0));
    const Value *some_pass = value_binary(rewrite->pool, VALUE_COMPARE, OLD_TRUTH, IF_GREATER,
                                          accumulate_early(rewrite, ACCUMULATE_COUNT, nullptr), none);
    return some_pass && join_part(rewrite, &conjunction, &rewrite->late, some_pass);
}

bool combine_before_joins(Program *program) {
    Grouping *grouping = &program->grouping;
    if (!program->join_count || !grouping->count || program->text) return true;
    Rewrite rewrite = {.pool = &program->pool, .possible = true};
    const Value *weight = grouping_accumulate(rewrite.pool, &rewrite.partial, ACCUMULATE_COUNT, nullptr);
    Accumulator *totals = env_alloc(rewrite.pool->env, grouping->count * sizeof *totals);
    TRY(weight && totals && choose_keys(&rewrite, program) && split_filter(&rewrite, program->where));
    for (size_t i = 0; i < grouping->count; i++) {
        totals[i] = grouping->accumulators[i];
        TRY(split_accumulator(&rewrite, &totals[i]));
    }
    if (!rewrite.possible) return true;
    TRY(program->weight_kept = accumulate_early(&rewrite, ACCUMULATE_COUNT, nullptr));
    program->combines_first = true;
    program->partial = rewrite.partial;
    program->weight = weight;
    program->where = rewrite.late;
    grouping->accumulators = totals;
    return true;
}
