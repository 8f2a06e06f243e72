/* The table of aggregate functions, and the groupings that list calls of them. */
#include <strings.h>

#include "base/hash.h"
#include "base/list.h"
#include "expr/aggregate_kernels.h"

enum { CACHED_CELLS = 1 << 14 };

/* ---- Aggregates that keep all of their state in the overflow ---- */

/* First the cells and then their bytes, so that the misses of many rows overlap. */
static void prefetch_overflow(const States *states, const Update *update) {
    const Cell *kept = (const Cell *)states->overflow.data;
    size_t count = states->overflow.size / sizeof *kept;
    if (count < CACHED_CELLS) return;
    for (size_t i = 0; i < update->count; i++)
        __builtin_prefetch(&kept[min_size(update->groups[i], count - 1)]);
    for (size_t i = 0; states->long_cells.size && i < update->count; i++)
        __builtin_prefetch(cell_data(&kept[min_size(update->groups[i], count - 1)]));
}

static bool read_cells(const States *states, Arena *arena, size_t first, size_t count, Column *out) {
    memset(out->cells, 0, count * sizeof(Cell));
    column_set_cells(out, false);
    return states_merge_overflow(states, arena, first, count, out->cells);
}

/* Most texts differ in their first word, or are short. */
static inline bool text_precedes(const Cell *a, const Cell *b) {
    uint64_t a_word, b_word;
    memcpy(&a_word, cell_data(a), sizeof a_word);
    memcpy(&b_word, cell_data(b), sizeof b_word);
    if (a_word != b_word) return __builtin_bswap64(a_word) < __builtin_bswap64(b_word);
    if (cell_is_long(*a) || cell_is_long(*b)) return cell_compare(a, b) < 0;
    return __builtin_bswap64(a->high) < __builtin_bswap64(b->high); /* the rest, and then the size */
}

static bool merge_least_text(Env *, Arena *, Cell *state, Cell other) {
    if (cell_is_empty(*state) || (!cell_is_empty(other) && text_precedes(&other, state))) *state = other;
    return true;
}

static bool merge_greatest_text(Env *, Arena *, Cell *state, Cell other) {
    if (text_precedes(state, &other)) *state = other;
    return true;
}

/* Only a long text that wins needs a call. */
ALWAYS_INLINE bool keep_extreme_text(States *states, const Update *update, bool is_least) {
    const Cell *cells = column_cells(states->env, update->arena, update->input, update->count);
    TRY(cells);
    prefetch_overflow(states, update);
    for (size_t i = 0; i < update->count; i++) {
        size_t group = update->groups[i];
        if (cell_is_empty(cells[i])) continue;
        Cell *kept =
            group < states->overflow.size / sizeof(Cell) ? (Cell *)states->overflow.data + group : nullptr;
        if (kept && !cell_is_empty(*kept) &&
            !(is_least ? text_precedes(&cells[i], kept) : text_precedes(kept, &cells[i])))
            continue;
        if (kept && !cell_is_long(cells[i]))
            *kept = cells[i];
        else
            TRY(states_overflow(states, update->arena, group, cells[i]));
    }
    return true;
}

static bool keep_least_text(States *states, const Update *update) {
    return keep_extreme_text(states, update, true);
}

static bool keep_greatest_text(States *states, const Update *update) {
    return keep_extreme_text(states, update, false);
}

/* ---- The table ---- */

#define EXTREME(name, type, size, update, read, merge)                                                       \
    {name, 1, type, TYPE_ANY, size, update, read, merge, name, nullptr, PICKS_OPERAND}

#define ANY_VALUE(type, size, update, read, merge)                                                           \
    {"any value", 1, type, TYPE_ANY, size, update, read, merge, "any value", nullptr, PICKS_OPERAND}

#define FLOAT_EXTREMES(type)                                                                                 \
    EXTREME("min", type, 8, keep_least_float, read_extreme_floats, merge_least_float),                       \
        EXTREME("max", type, 8, keep_greatest_float, read_extreme_floats, merge_greatest_float),             \
        ANY_VALUE(type, 8, keep_greatest_float, read_extreme_floats, merge_greatest_float)

/* plan/bind_aggregate.c makes the totals that users call of these. "any value" is the greatest, so that it
 * does not depend on the order of the rows. */
/* clang-format off */
static const AggregateFunction aggregates[] = {
    {"count", 0, TYPE_ANY, TYPE_NUMBER, 8, count_all_rows, read_numbers, merge_sums,
     "sum counts", nullptr, ZERO_IF_EMPTY},
    {"count", 1, TYPE_ANY, TYPE_NUMBER, 8, count_values, read_numbers, merge_sums,
     "sum counts", nullptr, ZERO_IF_EMPTY},
    {"sum counts", 1, TYPE_NUMBER, TYPE_NUMBER, 8, sum_counts, read_numbers, merge_sums,
     "sum counts", nullptr, ZERO_IF_EMPTY},

    {"sum", 1, TYPE_NUMBER, TYPE_NUMBER, 8, sum_numbers, read_numbers, merge_sums,
     "sum", nullptr, 0},
    {"sum", 1, TYPE_FLOAT, TYPE_FIELD, 16, sum_floats, read_float_sums, merge_float_sums,
     "sum terms", "round sum", COUNTS_ALONG},
    {"sum terms", 1, TYPE_FIELD, TYPE_FIELD, 16, sum_terms, read_float_sums, merge_float_sums,
     "sum terms", "round sum", 0},

    FLOAT_EXTREMES(TYPE_FLOAT),
    FLOAT_EXTREMES(TYPE_SINGLE),
    FLOAT_EXTREMES(TYPE_HALF),
    EXTREME("min", TYPE_TEXT, 0, keep_least_text, read_cells, merge_least_text),
    EXTREME("max", TYPE_TEXT, 0, keep_greatest_text, read_cells, merge_greatest_text),
    EXTREME("min", TYPE_FIELD, 0, keep_least_text, read_cells, merge_least_text),
    ANY_VALUE(TYPE_TEXT, 0, keep_greatest_text, read_cells, merge_greatest_text),
    ANY_VALUE(TYPE_FIELD, 0, keep_greatest_text, read_cells, merge_greatest_text),
    /* All other types are held as exact numbers. */
    EXTREME("min", TYPE_ANY, 8, keep_least_number, read_numbers, merge_least_number),
    EXTREME("max", TYPE_ANY, 8, keep_greatest_number, read_numbers, merge_greatest_number),
    ANY_VALUE(TYPE_ANY, 8, keep_greatest_number, read_numbers, merge_greatest_number),

    /* The two values between which a quantile lies, and how far it is from the first to the second. */
    {"quantile below", 1, TYPE_ANY, TYPE_ANY, .traits = IS_QUANTILE},
    {"quantile above", 1, TYPE_ANY, TYPE_ANY, .traits = IS_QUANTILE},
    {"quantile weight", 1, TYPE_ANY, TYPE_NUMBER, .traits = IS_QUANTILE},
    {"concatenate", 1, TYPE_TEXT, TYPE_TEXT, .traits = CONCATENATES},
};
/* clang-format on */

const AggregateFunction *aggregate_find(const char *name, const Expr *input) {
    for (const AggregateFunction *row = aggregates; row < aggregates + COUNT_OF(aggregates); row++) {
        if (strcasecmp(row->name, name) != 0) continue;
        if (input ? row->arity && (row->input == TYPE_ANY || row->input == input->type) : !row->arity)
            return row;
    }
    return nullptr;
}

/* ---- Groupings ---- */

static bool same_aggregate(const Aggregate *a, const Aggregate *b) {
    return a->function == b->function && a->input == b->input && a->is_distinct == b->is_distinct &&
           a->parameter == b->parameter && sort_keys_equal(&a->order, &b->order);
}

const Expr *grouping_add_aggregate(ExprPool *pool, Grouping *grouping, Aggregate aggregate) {
    const Expr *input = aggregate.input;
    uint64_t hash = hash_cell(0, (Cell){.low = (uintptr_t)input});
    for (HashSearch search = hash_search(&grouping->by_input, hash); hash_search_next(&search);) {
        const Aggregate *known = &grouping->aggregates[search.item];
        if (same_aggregate(known, &aggregate)) return known->state;
    }
    Type type = aggregate.function->state;
    aggregate.state = type == TYPE_ANY ? expr_derived_from(pool, input) : expr_derived(pool, type);
    if (!aggregate.state) return nullptr;
    /* In this order, so that a failure leaves nothing in the index that the list lacks. */
    bool is_added = LIST_APPEND(pool->env, grouping->aggregates, grouping->count, aggregate) &&
                    hash_index_add(pool->env, &grouping->by_input, hash);
    return is_added ? aggregate.state : nullptr;
}

const Expr *grouping_add(ExprPool *pool, Grouping *grouping, const AggregateFunction *function,
                         const Expr *input) {
    return grouping_add_aggregate(pool, grouping, (Aggregate){function, .input = input});
}

const Expr *aggregate_result(ExprPool *pool, Grouping *grouping, const AggregateFunction *function,
                             const Expr *input) {
    const Expr *state = grouping_add(pool, grouping, function, input);
    return function->finish ? EXPR_CALL_OF(pool, function->finish, state) : state;
}

bool grouping_list_states(Env *env, const Grouping *grouping, Exprs *states) {
    for (size_t i = 0; i < grouping->count; i++)
        TRY(exprs_add(env, states, grouping->aggregates[i].state));
    return true;
}
