#include "plan/value.h"

#include "base/hash.h"

bool values_add(Env *env, Values *values, const Value *value) {
    TRY(value);
    const Value **items = env_grow_list(env, values->items, values->count, sizeof(Value *));
    TRY(items);
    values->items = items;
    items[values->count++] = value;
    return true;
}

bool values_add_all(Env *env, Values *values, const Values *more) {
    for (size_t i = 0; i < more->count; i++)
        TRY(values_add(env, values, more->items[i]));
    return true;
}

bool values_contain(const Values *values, const Value *value) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] == value) return true;
    return false;
}

static bool same_value(const Value *x, const Value *y) {
    return x->detail == y->detail && x->op == y->op && x->type == y->type && x->a == y->a && x->b == y->b &&
           x->table == y->table && x->marks[0] == y->marks[0] && x->marks[1] == y->marks[1] &&
           cell_equal(x->constant, y->constant);
}

static uint64_t hash_value(const Value *value) {
    uint64_t hash = hash_cell(value->op, value->constant);
    HASH_STEP(hash, value->table, value->detail);
    HASH_STEP(hash, (uintptr_t)value->a, (uintptr_t)value->b);
    return hash;
}

const Value *value_find(const ValuePool *pool, Value value) {
    for (HashSearch search = hash_search(&pool->index, hash_value(&value)); hash_search_next(&search);)
        if (same_value(pool->all.items[search.item], &value)) return pool->all.items[search.item];
    return nullptr;
}

const Value *value_intern(ValuePool *pool, Value value) {
    const Value *known = value_find(pool, value);
    if (known) return known;
    value.index = pool->all.count;
    value.tables = (value.a ? value.a->tables : 0) | (value.b ? value.b->tables : 0);
    if (value.op < VALUE_CONSTANT) value.tables = 1u << value.table;
    Value *kept = env_alloc(pool->env, sizeof *kept);
    if (!kept || !values_add(pool->env, &pool->all, kept)) return nullptr;
    *kept = value;
    return hash_index_add(pool->env, &pool->index, hash_value(kept)) ? kept : nullptr;
}

const Value *value_unary(ValuePool *pool, ValueOp op, ValueType type, const Value *a) {
    return a ? value_intern(pool, (Value){.op = op, .type = type, .a = a}) : nullptr;
}

const Value *value_binary(ValuePool *pool, ValueOp op, ValueType type, size_t detail, const Value *a,
                          const Value *b) {
    return a && b ? value_intern(pool, (Value){.op = op, .type = type, .detail = detail, .a = a, .b = b})
                  : nullptr;
}

const Value *value_field(ValuePool *pool, size_t table, size_t column, ValueType type) {
    return value_intern(pool, (Value){.op = VALUE_FIELD, .type = type, .table = table, .detail = column});
}

const Value *value_supplied(ValuePool *pool, ValueType type) {
    return value_intern(pool, (Value){.op = VALUE_SUPPLIED, .type = type, .detail = pool->supplied++});
}

const Value *value_constant(ValuePool *pool, ValueType type, Cell constant) {
    return value_intern(pool, (Value){.op = VALUE_CONSTANT, .type = type, .constant = constant});
}

const Value *value_arithmetic(ValuePool *pool, DecimalOp op, const Value *a, const Value *b) {
    return value_binary(pool, VALUE_ARITHMETIC, OLD_NUMBER, op, a, b);
}

const Value *value_as_text(ValuePool *pool, const Value *value) {
    return value && value->type == OLD_TEXT ? value : value_unary(pool, VALUE_TO_TEXT, OLD_TEXT, value);
}

const Value *value_is_present(ValuePool *pool, const Value *value) {
    return value_unary(pool, VALUE_NOT, OLD_TRUTH, value_unary(pool, VALUE_IS_MISSING, OLD_TRUTH, value));
}
