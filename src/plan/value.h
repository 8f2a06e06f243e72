/* Expressions with their names bound and their types settled. Equal values are one object, so the engine
 * computes each once a batch, and pointers compare them.
 *
 * The planner walks a value as a tree, with no marks. That is quick only while no rule repeats an operand
 * that may hold the same rule again: today's repeat dates and aggregates' inputs, which cannot. */
#pragma once

#include "base/decimal.h"
#include "base/hash_index.h"

enum { MAX_TABLES = 31 };

typedef enum {
    OLD_TEXT, /* all others are held as numbers */
    OLD_NUMBER,
    OLD_TRUTH,
    OLD_YEAR,  /* yyyy */
    OLD_MONTH, /* yyyymm */
    OLD_DAY,   /* yyyymmdd */
} ValueType;

typedef enum {
    /* Leaves, which a stage's source or a joined table supplies. A source may supply other values too. */
    VALUE_FIELD,    /* `detail` is the column */
    VALUE_POSITION, /* text that sorts as the table's rows stand in the input */
    VALUE_SUPPLIED, /* made by an earlier operator: a word, an aggregate's state; `detail` tells them apart */

    VALUE_CONSTANT,
    VALUE_ARITHMETIC,    /* `detail` is a DecimalOp */
    VALUE_COMPARE,       /* two numbers or two texts; `detail` is a set of outcomes */
    VALUE_COMPARE_MIXED, /* two texts, as numbers where both are; `marks` says how to read them */
    VALUE_AND,
    VALUE_OR,
    VALUE_NOT,
    VALUE_IS_MISSING,
    VALUE_COALESCE,
    VALUE_FIRST_FILLED, /* of two texts; a missing word counts as filled */
    VALUE_ONLY_IF,      /* the number `a` where `b` is true, else missing */
    VALUE_DATE_PART,    /* of a OLD_DAY */
    VALUE_TO_TEXT,
    VALUE_TO_NUMBER, /* of a text, by marks[0]; `constant` names it in messages */
} ValueOp;

typedef struct Value {
    ValueOp op;
    ValueType type;
    const struct Value *a, *b;
    size_t table, detail;
    DecimalMark marks[2];
    Cell constant;

    size_t index;    /* in its pool */
    uint32_t tables; /* a bit for each table that it depends on */
} Value;

typedef struct {
    const Value **items;
    size_t count;
} Values;

typedef struct {
    Env *env;
    Values all;
    HashIndex index; /* of `all` */
    Arena constants;
    size_t supplied;
} ValuePool;

/* NULL if the pool has no such value. */
const Value *value_find(const ValuePool *pool, Value value);

/* These return NULL after an error, or if an operand is NULL, so that calls can be nested. */
const Value *value_intern(ValuePool *pool, Value value);
const Value *value_unary(ValuePool *pool, ValueOp op, ValueType type, const Value *a);
const Value *value_binary(ValuePool *pool, ValueOp op, ValueType type, size_t detail, const Value *a,
                          const Value *b);
const Value *value_field(ValuePool *pool, size_t table, size_t column, ValueType type);
const Value *value_supplied(ValuePool *pool, ValueType type);
const Value *value_constant(ValuePool *pool, ValueType type, Cell constant);
const Value *value_arithmetic(ValuePool *pool, DecimalOp op, const Value *a, const Value *b);
const Value *value_as_text(ValuePool *pool, const Value *value);
const Value *value_is_present(ValuePool *pool, const Value *value);

/* Fails if `value` is NULL. */
bool values_add(Env *env, Values *values, const Value *value);
bool values_add_all(Env *env, Values *values, const Values *more);
bool values_contain(const Values *values, const Value *value);
