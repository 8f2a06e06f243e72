#include "engine/checkpoint/upgrade.h"

#include "plan/binder.h"
#include "syntax/lexer.h"

/* Floats were read as decimals, and booleans as numbers. Times were cut to days or compared as text, dates
 * were added as numbers, texts had no NULL, and two fields were compared row by row, as numbers or as bytes.
 */
static bool has_changed_meaning(const Expr *expr) {
    if (expr->kind == EXPR_CONSTANT) return false;
    if (type_is_float(expr->type) || expr->type == TYPE_TIMESTAMP || expr->type == TYPE_TEXT) return true;
    if (expr->kind != EXPR_CALL)
        return expr->kind == EXPR_STORED && (expr->type == TYPE_BOOLEAN || expr->detail);
    const Expr *a = expr->operands[0], *b = expr->operands[1];
    if (!strcmp(expr->function->name, "try cast")) return true;
    if (!b) return a->type == TYPE_BOOLEAN && type_is_text(expr->type);
    if (!strcmp(expr->function->name, "+") || !strcmp(expr->function->name, "-"))
        return a->type == TYPE_DATE || b->type == TYPE_DATE;
    return expr->type == TYPE_BOOLEAN && a->type != TYPE_BOOLEAN && a->is_copy && b->is_copy &&
           a->kind != EXPR_CONSTANT && b->kind != EXPR_CONSTANT;
}

/* Only a text with the year first was compared as a date. */
static bool has_new_date_spelling(const char *expressions) {
    if (!expressions) return false;
    for (Token token = lexer_first(expressions, false); token.kind != TOKEN_END; token = lexer_next(token)) {
        if (token.kind != TOKEN_STRING) continue;
        Cell text = cell_of(token.span.text + 1, (size_t)token.span.length - 2);
        if (string_type(text) != TYPE_TEXT && !has_date_shape(text, 0)) return true;
    }
    return false;
}

/* All that was not a computed number was saved as text. */
static bool was_saved_as_text(const Expr *value) {
    if (value->type != TYPE_NUMBER) return true;
    if (value->kind == EXPR_CALL && value->is_copy) return was_saved_as_text(value->operands[0]);
    return value->kind == EXPR_STORED || is_year(value);
}

static bool is_read_back(const Expr *value) {
    return value->type != TYPE_BOOLEAN && value->type != TYPE_TEXT;
}

bool state_is_as_in_version_1(const mpjoin_plan *spec, const Plan *plan, const Stage *stage) {
    const char *options[] = {spec->where,  spec->by,        spec->aggregates,
                             spec->select, spec->top.order, spec->top.per};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (has_new_date_spelling(options[i])) return false;
    for (size_t i = 0; i < plan->pool.all.count; i++)
        if (has_changed_meaning(plan->pool.all.items[i])) return false;
    const Node *sink = stage->operators[stage->count - 1]->node;
    const Exprs *values = sink->kind == NODE_TOP ? &sink->columns : &sink->aggregate.grouping.keys;
    for (size_t i = 0; i < values->count; i++)
        if (!is_read_back(values->items[i])) return false;
    return true;
}

uint64_t signature_in_version_2(const Stage *stage) {
    uint64_t hash = 0;
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->produce) HASH_STEP(hash, stage->operators[i]->node->signature, 0);
    return hash;
}

static bool read_back(Env *env, Arena *arena, Type type, Cell *cell) {
    if (type == TYPE_FIELD || cell_is_empty(*cell)) return true;
    char day[] = "yyyy-mm-01";
    bool is_month = type == TYPE_MONTH, is_bad;
    Cell text = is_month ? cell_of(memcpy(day, cell_data(cell), strlen("yyyy-mm")), strlen(day)) : *cell;
    TRY(parse_value(env, arena, text, is_month ? TYPE_DATE : type, cell, &is_bad));
    if (is_month) *cell = decimal_small((int64_t)cell->low / 100, 0);
    return !is_bad;
}

/* Keys that are not text now follow the states too. Returns the new width, or 0 on failure. */
static size_t upgrade_totals(Env *env, Arena *arena, const Grouping *grouping, Cell *cells, size_t width) {
    for (size_t i = 0; i < grouping->keys.count; i++) {
        Type type = grouping->keys.items[i]->type;
        if (type == TYPE_FIELD) continue;
        cells[width] = cells[i];
        if (!read_back(env, arena, type, &cells[width++])) return 0;
    }
    return width;
}

/* A candidate ends with its row. */
static size_t upgrade_candidate(Env *env, Arena *arena, const Exprs *row, Cell *cells, size_t width) {
    Cell *first = cells + width - row->count;
    for (size_t i = 0; i < row->count; i++)
        if (was_saved_as_text(row->items[i]) && !read_back(env, arena, row->items[i]->type, &first[i]))
            return 0;
    return width;
}

static size_t count_fields(const Node *sink) {
    if (sink->kind != NODE_TOP) return sink->columns.count;
    return sink->top.groups.count + 1 + sink->top.ties.count + sink->columns.count;
}

static bool upgrade_page(const Node *sink, Page page, Cell *cells, const Cell **fields, Spool *upgraded) {
    Env *env = upgraded->store->env;
    Arena arena = {};
    FOR_RECORDS (record, page) {
        size_t width = count_fields(sink);
        const char *at = record;
        for (size_t i = 0; i < width; i++)
            at = field_read(at, &cells[i]);
        arena_reset(env, &arena);
        width = sink->kind == NODE_TOP ? upgrade_candidate(env, &arena, &sink->columns, cells, width)
                                       : upgrade_totals(env, &arena, &sink->aggregate.grouping, cells, width);
        TRY(width && record_append(upgraded, fields, width, 0));
    }
    arena_free(env, &arena);
    return true;
}

static bool restore_page(void *context, Page page) {
    Operator *sink = context;
    return sink->class->restore(sink, 0, page);
}

bool restore_version_1(Operator *sink, Page page) {
    Env *env = operator_env(sink);
    size_t most = 2 * count_fields(sink->node);
    Cell *cells = env_alloc(env, most * sizeof *cells);
    const Cell **fields = env_alloc(env, most * sizeof(Cell *));
    TRY(cells && fields);
    for (size_t i = 0; i < most; i++)
        fields[i] = &cells[i];
    Spool upgraded = {.store = &sink->context->cluster->store};
    TRY(upgrade_page(sink->node, page, cells, fields, &upgraded));
    env_free(env, cells);
    env_free(env, fields);
    return spool_visit(&upgraded, SPOOL_CONSUME, restore_page, sink);
}
