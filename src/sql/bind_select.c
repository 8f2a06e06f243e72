/* One query, clause by clause:
 *
 *     from -> where -> group by -> having -> windows -> qualify -> distinct -> order by -> limit
 *
 * All clauses after `where` are bound before their relations are made, since any of them may add a total or a
 * window.
 */
#include <strings.h>

#include "base/list.h"
#include "sql/binding.h"

typedef struct {
    QueryBlock block;
    const Query *query;
    Algebra *algebra;
    Predicates having, qualify;
    Subqueries for_having;
    Exprs values;     /* of the items, and then those that only `order by` needs */
    size_t *order_by; /* by sort key: which of those it is */
    size_t sort_count;
} Selecting;

/* ---- The select list ---- */

static bool add_item(QueryBlock *block, SelectItem item) {
    return LIST_APPEND(env_around(&block->around), block->items, block->item_count, item);
}

/* A bare name excludes that column of every table. */
static bool is_excluded(const Syntax *star, const NamedColumn *column, bool *is_used) {
    bool excluded = false;
    for (size_t i = 0; i < star->arguments.count; i++) {
        const Syntax *name = star->arguments.items[i];
        if (!names_match(name->word, column->name) ||
            (name->table && (!column->table || strcasecmp(name->table, column->table) != 0)))
            continue;
        excluded = is_used[i] = true;
    }
    return excluded;
}

static bool expand_star(QueryBlock *block, const Syntax *star) {
    const Surroundings *around = &block->around;
    const NamedColumns *columns = &block->from.columns;
    bool has_table = false, *is_used = env_alloc(env_around(around), star->arguments.count);
    TRY(is_used);
    for (const NamedColumn *column = columns->items; column < columns->items + columns->count; column++) {
        if (star->table ? !column->table || strcasecmp(column->table, star->table) != 0 : column->is_hidden)
            continue;
        has_table = true;
        if (column->name && !column->is_implicit && !is_excluded(star, column, is_used))
            TRY(add_item(block, (SelectItem){star, .column = *column}));
    }
    if (!has_table && star->table)
        return refuse_at(around, star->span, "there is no table %.200s here", star->table);
    if (!has_table) return refuse_at(around, star->span, "* needs a table: write from");
    for (size_t i = 0; i < star->arguments.count; i++) {
        const Syntax *name = star->arguments.items[i];
        if (!is_used[i])
            return find_column(around, &block->from, name) &&
                   refuse_at(around, name->span, "* does not include %.200s", name->word);
    }
    return true;
}

static bool is_count(const Syntax *syntax) {
    static const char *const names[] = {"count", "row_number", "rank", "dense_rank", "ntile"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (syntax_calls(syntax, names[i])) return true;
    return false;
}

/* A column is called as its table calls it. */
static NamedColumn describe_item(const QueryBlock *block, const Item *item) {
    const Syntax *syntax = item->expression;
    NamedColumn result = {.name = syntax->kind == SYNTAX_COLUMN ? syntax->word : item->text,
                          .is_count = is_count(syntax)};
    const NamedColumn *column = syntax->kind == SYNTAX_COLUMN ? first_column_named(block, syntax) : nullptr;
    if (column) result = (NamedColumn){.name = column->name, .is_count = column->is_count};
    if (item->alias) result.name = item->alias;
    return result;
}

static bool list_items(QueryBlock *block, const Query *query) {
    for (const Item *item = query->select.items; item < query->select.items + query->select.count; item++)
        TRY(item->expression->kind == SYNTAX_STAR
                ? expand_star(block, item->expression)
                : add_item(block, (SelectItem){item->expression, describe_item(block, item),
                                               .has_alias = item->alias}));
    return true;
}

static Clause clause_of(Selecting *work, const char *name, bool is_on_groups) {
    return (Clause){&work->block, name, is_on_groups && work->block.is_grouped,
                    .aliases = work->block.item_count};
}

static Clause late_clause(Selecting *work, const char *name) {
    Clause clause = clause_of(work, name, true);
    clause.allows_windows = true;
    return clause;
}

/* Sets `item` to the one that a bare number stands for, or to NULL. */
static bool find_by_position(const Clause *clause, const Syntax *syntax, SelectItem **item) {
    const QueryBlock *block = clause->block;
    Syntax bare = *syntax;
    bare.is_parenthesized = false; /* which makes a constant only in an option */
    size_t position = syntax_position(&bare);
    *item = nullptr;
    if (position > block->item_count)
        return refuse_at(&block->around, syntax->span, "%s %.20s: the select list has the positions 1 to %zu",
                         clause->name, syntax->word, block->item_count);
    if (position) *item = &block->items[position - 1];
    return true;
}

/* ---- Groups ---- */

static bool is_grouped(const Query *query) {
    bool has_totals = query->having || query->group_by.count || query->groups_by_all ||
                      syntax_has_aggregate(query->qualify);
    for (size_t i = 0; i < query->select.count; i++)
        has_totals |= syntax_has_aggregate(query->select.items[i].expression);
    for (size_t i = 0; i < query->order.count; i++)
        has_totals |= syntax_has_aggregate(query->order.items[i].expression);
    return has_totals && query->kind == QUERY_SELECT;
}

static bool add_key(Selecting *work, const Syntax *syntax, const Expr *value) {
    QueryBlock *block = &work->block;
    Env *env = work->algebra->env;
    TRY(value = storable(work->algebra, value));
    if (exprs_contain(&block->grouping.keys, value)) return true;
    return LIST_APPEND(env, block->key_syntax.items, block->key_syntax.count, syntax) &&
           exprs_add(env, &block->grouping.keys, value) &&
           exprs_add(env, &block->key_columns, expr_derived_from(&work->algebra->plan->pool, value));
}

static bool bind_key(Selecting *work, const Syntax *syntax) {
    Clause clause = clause_of(work, "group by", false);
    Binder binder = binder_in(&clause);
    SelectItem *item;
    TRY(find_by_position(&clause, syntax, &item));
    if (!item && syntax->kind == SYNTAX_COLUMN && !first_column_named(&work->block, syntax))
        item = find_alias(&clause, syntax);
    return item ? add_key(work, item->syntax, bind_select_item(&clause, item))
                : add_key(work, syntax, bind_expression(&binder, syntax));
}

/* Whether it calls no total and no window function. What only aliases give needs no key of its own. */
static bool can_be_key(const Clause *clause, const Syntax *syntax, bool *reads_column) {
    const SelectItem *aliased = find_alias(clause, syntax);
    if (aliased && !first_column_named(clause->block, syntax)) return aliased->can_be_key;
    *reads_column |= syntax->kind == SYNTAX_COLUMN || syntax->kind == SYNTAX_STAR;
    for (size_t i = 0; i < syntax->arguments.count; i++)
        TRY(can_be_key(clause, syntax->arguments.items[i], reads_column));
    return !syntax->over && !syntax_is_aggregate(syntax);
}

static bool bind_keys(Selecting *work) {
    const Query *query = work->query;
    for (size_t i = 0; i < query->group_by.count; i++)
        TRY(bind_key(work, query->group_by.items[i]));
    Clause clause = clause_of(work, "group by all", false);
    for (SelectItem *item = work->block.items;
         query->groups_by_all && item < work->block.items + work->block.item_count; item++) {
        bool reads_column = false;
        clause.aliases = (size_t)(item - work->block.items);
        item->can_be_key = can_be_key(&clause, item->syntax, &reads_column);
        if (item->can_be_key && reads_column)
            TRY(add_key(work, item->syntax, bind_select_item(&clause, item)));
    }
    return true;
}

static bool bind_filter(Clause clause, const Syntax *condition, Predicates *predicates) {
    Binder binder = binder_in(&clause);
    if (!condition) return true;
    return predicates_add(clause.block->around.algebra, predicates, bind_condition(&binder, condition),
                          span_text(binder.scope.env, condition->span));
}

static bool append_text(Env *env, Buffer *label, const char *before, const Syntax *syntax) {
    const char *text = span_text(env, syntax->span);
    return text && buffer_print(env, label, "%s%s", before, text);
}

static Relation *make_groups(Selecting *work, Relation *rows) {
    QueryBlock *block = &work->block;
    Env *env = work->algebra->env;
    const SyntaxList *keys = &work->query->group_by;
    if (!block->totals_text.size && !buffer_print(env, &block->totals_text, "the rows")) return nullptr;
    for (size_t i = 0; i < keys->count; i++)
        if (!append_text(env, &block->totals_text, i ? ", " : " by ", keys->items[i])) return nullptr;
    const char *label = block->totals_text.data;
    rows = relation_new(work->algebra, (Relation){RELATION_AGGREGATE, rows, .columns = block->key_columns,
                                                  .label = label, .grouping = block->grouping});
    return relation_filter(work->algebra, join_subqueries(work->algebra, rows, &work->for_having, nullptr),
                           work->having);
}

/* ---- Windows ---- */

static Relation *make_windows(Selecting *work, Relation *rows, Subqueries *subqueries) {
    const Windows *windows = &work->block.windows;
    Exprs columns = {};
    for (const WindowPlan *window = windows->items; window < windows->items + windows->count; window++)
        for (size_t i = 0; i < window->count; i++)
            if (!exprs_add(work->algebra->env, &columns, window->calls[i].column)) return nullptr;
    rows = join_subqueries(work->algebra, rows, subqueries, &columns);
    for (size_t i = 0; i < windows->count; i++)
        rows = relation_new(work->algebra, (Relation){RELATION_WINDOW, rows, .window = windows->items[i]});
    return relation_filter(work->algebra, join_subqueries(work->algebra, rows, subqueries, nullptr),
                           work->qualify);
}

/* ---- distinct and order by ---- */

/* Here the name of a result comes before a column of the tables. */
static bool bind_sort_key(Selecting *work, const Syntax *syntax, size_t *index) {
    QueryBlock *block = &work->block;
    Clause clause = late_clause(work, "order by");
    Binder binder = binder_in(&clause);
    SelectItem *item;
    TRY(find_by_position(&clause, syntax, &item));
    if (syntax->kind == SYNTAX_STRING)
        return refuse_at(&block->around, syntax->span,
                         "order by a text has no effect: write a column's name without single quotes");
    if (!item) item = find_alias(&clause, syntax);
    for (size_t i = 0; !item && syntax->kind == SYNTAX_COLUMN && !syntax->table && i < block->item_count; i++)
        if (!strcasecmp(block->items[i].column.name, syntax->word)) item = &block->items[i];
    const Expr *value = item ? work->values.items[item - block->items] : bind_expression(&binder, syntax);
    for (*index = 0; *index < work->values.count; ++*index)
        if (work->values.items[*index] == value) return true;
    return exprs_add(work->algebra->env, &work->values, value);
}

static bool bind_order(Selecting *work) {
    const Query *query = work->query;
    work->sort_count = query->orders_by_all ? work->block.item_count : query->order.count;
    TRY(work->order_by = env_alloc(work->algebra->env, work->sort_count * sizeof *work->order_by));
    for (size_t i = 0; i < work->sort_count; i++) {
        work->order_by[i] = i;
        if (!query->orders_by_all)
            TRY(bind_sort_key(work, query->order.items[i].expression, &work->order_by[i]));
    }
    return true;
}

/* A sort key that is not selected is taken from any of the rows that are alike. */
static Relation *make_distinct(Selecting *work, Relation *rows) {
    Algebra *algebra = work->algebra;
    Relation groups = {RELATION_AGGREGATE, rows, .label = "the distinct rows"};
    for (size_t i = 0; i < work->values.count; i++) {
        const Expr **place = &work->values.items[i], *value = storable(algebra, *place);
        if (!value) return nullptr;
        if (i >= work->block.item_count) {
            *place = aggregate_result(&algebra->plan->pool, &groups.grouping,
                                      aggregate_find("any value", value), value);
            continue;
        }
        const Expr *column = expr_derived_from(&algebra->plan->pool, value);
        if (!exprs_add(algebra->env, &groups.grouping.keys, value) ||
            !exprs_add(algebra->env, &groups.columns, column))
            return nullptr;
        if (value == *place) *place = column;
    }
    return relation_new(algebra, groups);
}

static Relation *make_sort(Selecting *work, Relation *rows) {
    const Query *query = work->query;
    Env *env = work->algebra->env;
    SortPlan sort = {
        {env_alloc(env, work->sort_count * sizeof(SortKey)), work->sort_count}, query->offset, query->limit};
    if (!rows || !sort.keys.items) return nullptr;
    if (!sort.keys.count && !sort_is_limited(&sort)) return rows;
    Clause clause = late_clause(work, "order by");
    Binder binder = binder_in(&clause);
    for (size_t i = 0; i < sort.keys.count; i++) {
        const OrderItem *item = &query->order.items[query->orders_by_all ? 0 : i];
        Operand key = {work->values.items[work->order_by[i]],
                       query->orders_by_all ? work->block.items[i].syntax : item->expression};
        sort.keys.items[i] =
            (SortKey){coerce_to_apparent_type(&binder, key), item->descending, item->nulls_first};
    }
    Buffer keys = {};
    for (size_t i = 0; !query->orders_by_all && i < sort.keys.count; i++) {
        const OrderItem *item = &query->order.items[i];
        if (!append_text(env, &keys, i ? ", " : "", item->expression)) return nullptr;
        if (item->descending && !buffer_print(env, &keys, " desc")) return nullptr;
    }
    const char *label = query->orders_by_all ? "all columns" : keys.data;
    return relation_new(work->algebra, (Relation){RELATION_SORT, rows, .label = label, .sort = sort});
}

/* ---- The whole ---- */

/* The result of `values` or of a set operation is selected whole. */
static bool bind_source(Selecting *work) {
    QueryBlock *block = &work->block;
    const Query *query = work->query;
    if (query->kind == QUERY_SELECT) {
        if (query->from) TRY(bind_from(&block->around, query->from, &block->from));
        if (!query->from)
            TRY(block->from.rows = relation_new(work->algebra, (Relation){RELATION_VALUES, .row_count = 1}));
        TRY(list_items(block, query));
        return block->item_count || !query->select.items[0].expression->arguments.count ||
               refuse_at(&block->around, query->select.items[0].expression->span, "exclude leaves no column");
    }
    Syntax *star = env_alloc(work->algebra->env, sizeof *star);
    TRY(star && (query->kind == QUERY_VALUES ? bind_values : bind_set_operation)(&block->around, query,
                                                                                 &block->from));
    *star = (Syntax){SYNTAX_STAR, .span = query->span};
    return !block->from.columns.count || expand_star(block, star);
}

static bool bind_clauses(Selecting *work) {
    QueryBlock *block = &work->block;
    const Query *query = work->query;
    Clause where = clause_of(work, "where", false);
    if (query->where) TRY(bind_where(&where, query->where));
    block->is_grouped = is_grouped(query);
    TRY(bind_keys(work) && bind_filter(clause_of(work, "having", true), query->having, &work->having));
    work->for_having = block->on_groups;
    block->on_groups = (Subqueries){};
    Clause select = late_clause(work, "select");
    for (size_t i = 0; i < block->item_count; i++)
        TRY(exprs_add(work->algebra->env, &work->values, bind_select_item(&select, &block->items[i])));
    return bind_filter(late_clause(work, "qualify"), query->qualify, &work->qualify) && bind_order(work);
}

static Relation *make_relations(Selecting *work) {
    QueryBlock *block = &work->block;
    Relation *rows = block->from.rows;
    if (block->is_grouped)
        rows = make_groups(work, join_subqueries(work->algebra, rows, &block->on_rows, nullptr));
    rows = make_windows(work, rows, block->is_grouped ? &block->on_groups : &block->on_rows);
    if (work->query->is_distinct && work->query->kind == QUERY_SELECT) rows = make_distinct(work, rows);
    return make_sort(work, rows);
}

bool bind_query(const Surroundings *around, const Query *query, BoundTable *result) {
    Selecting work = {.block.around = *around, .query = query, .algebra = around->algebra};
    TRY(declare_with_tables(&work.block.around, query) && bind_source(&work) && bind_clauses(&work));
    *result = (BoundTable){.rows = make_relations(&work)};
    TRY(result->rows);
    for (size_t i = 0; i < work.block.item_count; i++) {
        const NamedColumn *column = &work.block.items[i].column;
        TRY(columns_add(work.algebra->env, &result->columns,
                        (NamedColumn){.name = column->name,
                                      .value = work.values.items[i],
                                      .is_count = column->is_count}));
    }
    return true;
}
