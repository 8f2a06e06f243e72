/* Numbers the groups of a distinct total before a join multiplies their keys.
 *
 * Such a total shuffles about one record for each row, with all the keys. If those come from a join's right
 * side, one number can stand for them on the way:
 *
 *     groups = the distinct keys of the right side, numbered
 *     groups join (totals by number of (left join (right join groups)))
 */
#include "sql/optimize.h"

#define LEAST_FAN_OUT 3.0 /* joined rows for each right row, to pay for numbering those */

typedef struct {
    Algebra *algebra;
    const Relation *totals;
    const Relation *join; /* whose right side has the keys */
    Relation *groups;     /* shared; it supplies the totals' key columns, and `number` */
    const Expr *number, *joined_number;
} Numbering;

static bool has_distinct_total(const Grouping *grouping) {
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->aggregates[i].is_distinct) return true;
    return false;
}

static bool are_wide(const Exprs *keys) {
    bool has_text = false;
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->items[i]->can_fail) return false;
        has_text |= type_is_text(keys->items[i]->type);
    }
    return has_text && keys->count > 1;
}

/* NULL if there is none. */
static const Relation *find_join(const Relation *rows, const Exprs *columns) {
    for (; is_join_tree(rows); rows = rows->input)
        if (rows->kind == RELATION_JOIN && rows->how == MPJOIN_INNER &&
            relation_supplies_all(rows->right, columns))
            return rows;
    return nullptr;
}

static Relation *number_right_side(Numbering *work) {
    Algebra *algebra = work->algebra;
    const Exprs *keys = &work->totals->grouping.keys;
    Relation *right = relation_share(algebra, work->join->right);
    Relation distinct = {.kind = RELATION_AGGREGATE,
                         .input = right,
                         .columns = work->totals->columns,
                         .label = "the distinct keys",
                         .grouping.keys = *keys};
    work->groups = relation_share(algebra, relation_number(algebra, relation_new(algebra, distinct),
                                                           (Exprs){}, (SortKeys){}, &work->number));
    Exprs values = {};
    if (!exprs_add_all(algebra->env, &values, &distinct.columns) ||
        !exprs_add(algebra->env, &values, work->number))
        return nullptr;
    Relation *reading = relation_rename(algebra, work->groups, values);
    Predicates on = {};
    if (!reading || !predicates_add_not_distinct(algebra, &on, keys, &reading->columns)) return nullptr;
    on.items[0].text = "the group's keys";
    work->joined_number = reading->columns.items[keys->count];
    return relation_join(algebra, MPJOIN_INNER, right, reading, on);
}

/* Copies the relations down to the join. Their estimates stay. */
static Relation *add_numbers(Numbering *work, const Relation *rows) {
    Relation copy = *rows;
    if (rows == work->join)
        copy.right = number_right_side(work);
    else
        copy.input = add_numbers(work, rows->input);
    Relation *numbered = relation_new(work->algebra, copy);
    if (numbered) numbered->rows = rows->rows;
    return numbered;
}

/* The groups are the left side, so they keep their order. */
static Relation *total_by_number(Numbering *work) {
    Algebra *algebra = work->algebra;
    ExprPool *pool = &algebra->plan->pool;
    Relation totals = *work->totals;
    totals.input = add_numbers(work, totals.input);
    totals.grouping.keys = totals.columns = (Exprs){};
    Predicates on = {};
    if (!totals.input || !exprs_add(algebra->env, &totals.grouping.keys, work->joined_number) ||
        !exprs_add_derived(pool, &totals.columns, &totals.grouping.keys) ||
        !predicates_add(algebra, &on, EXPR_CALL_OF(pool, "=", work->number, totals.columns.items[0]),
                        "the group's number"))
        return nullptr;
    return relation_join(algebra, MPJOIN_INNER, work->groups, relation_new(algebra, totals), on);
}

Relation *number_wide_keys(Algebra *algebra, Relation *totals) {
    if (!totals || !has_distinct_total(&totals->grouping) || !are_wide(&totals->grouping.keys)) return totals;
    Exprs columns = {};
    for (size_t i = 0; i < totals->grouping.keys.count; i++)
        if (!list_columns(algebra, totals->grouping.keys.items[i], &columns)) return nullptr;
    const Relation *join = find_join(totals->input, &columns);
    if (!join || join->rows < LEAST_FAN_OUT * join->right->rows) return totals;
    return total_by_number(&(Numbering){.algebra = algebra, .totals = totals, .join = join});
}
