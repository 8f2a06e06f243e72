/* The functions and operators of expressions. Each is a row in the table of functions.c, with a kernel that
 * works on whole columns. A name may have several rows, for operands of different types. */
#pragma once

#include "base/column.h"
#include "base/notation.h"
#include "expr/expr.h"

/* The first row on which a call has failed. The stage compares those of all ranks, so that the message does
 * not depend on how the rows were divided. Rows of the table that it scans come first. */
typedef struct {
    size_t source_table; /* that table; set by the stage */
    size_t table;        /* of the row */
    Cell position;       /* empty if the row has none */
    char message[512];   /* empty if nothing has failed */
} RowError;

static inline bool row_error_is_in_source(const RowError *error) {
    return !cell_is_empty(error->position) && error->table == error->source_table;
}

typedef struct {
    Env *env;
    Arena *arena;
    RowError *error;
    const Expr *expr;
    size_t count;
    Column *in[MAX_OPERANDS], *out;
    bool *needs_positions; /* set by call_fail() if the operand that has those is not loaded */
} Call;

typedef bool Kernel(const Call *call);

enum {
    IS_PUBLIC = 1,     /* users may call it by its name, and the manual lists it */
    IS_IMPLICIT = 2,   /* a cast that the binder inserts by itself */
    PICKS_OPERAND = 4, /* its value is that of one of its operands, or NULL */
    /* See call_fail(). Such a call has one more operand, the row's position; without that, it only gives
       NULL. */
    CAN_FAIL = 8,
    IS_LAZY = 16, /* an operand after its first is needed only in the rows that pick_undecided() gives */
    TAKES_CONDITION = 32, /* which says what it picks */
    IS_IDENTITY = 64,     /* it only gives its operand a type, so the binder makes no call of it */

    /* Its kernel refuses a bad constant, such as a pattern: see call_check_constants(). */
    CHECKS_CONSTANTS = 1 << 8,
    /* Only for a second operand that is a constant. The next row takes any other, and can fail. */
    NEEDS_CONSTANT_PATTERN = 1 << 9,
};

/* The operands that are TYPE_ANY have one type, which is also that of such a result. */
typedef struct Function {
    const char *name;
    size_t arity;
    Type operands[MAX_OPERANDS];
    Type result;
    Kernel *kernel;
    unsigned variant; /* for a kernel that serves several rows */
    unsigned traits;
} Function;

/* Each file of kernels has a table of its own, and functions.c lists the tables. */
typedef struct {
    const Function *rows;
    size_t count;
} FunctionTable;

/* The variant of a comparison is the set of outcomes for which it is true. */
enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4 };

/* The next row with this name, or any name if that is NULL. Start with a `previous` of NULL. */
const Function *function_next(const Function *previous, const char *name);
/* The row of casts between these types, or NULL. */
const Function *function_cast(Type from, Type to);

/* These return NULL after an error, or if an operand is NULL, so that calls can be nested. */

/* The constant that a call on constants gives, unless it fails. Any other call stays. The functions below
 * fold. */
const Expr *expr_fold(ExprPool *pool, const Expr *expr);
/* Whether the value is one of these constants of its type. NULL, or an empty field, gives NULL. */
const Expr *expr_in_set(ExprPool *pool, const Expr *value, const Exprs *constants);
/* The operands fit the function as they are, and it cannot fail. */
const Expr *expr_call(ExprPool *pool, const Function *function, const Expr *const *operands);
/* The same, with the first row of that name which fits. There must be one. */
const Expr *expr_call_named(ExprPool *pool, const char *name, const Expr *const *operands, size_t count);
#define EXPR_CALL_OF(pool, name, ...)                                                                        \
    expr_call_named(pool, name, (const Expr *[]){__VA_ARGS__}, COUNT_OF(((const Expr *[]){__VA_ARGS__})))

/* Makes `*chain`, which starts as NULL, the call of this name on itself and the term. */
bool chain_extend(ExprPool *pool, const Expr **chain, const char *name, const Expr *term);
/* Adds the terms of a chain of `and` or of `or`, in their order and each once. Past 2,000, the rest stay
 * whole. */
bool chain_list_terms(Env *env, const Expr *chain, const char *name, Exprs *terms);

static inline bool expr_calls(const Expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && !strcmp(expr->function->name, name);
}

/* How many different members the call "in set" has. */
size_t value_set_count(const struct ValueSet *set);
/* Its members, among empty cells. */
const Cell *value_set_slots(const struct ValueSet *set, size_t *count);

/* Of a call that picks an operand: the first that it may pick. */
static inline const Expr *first_choice(const Expr *call) {
    return call->operands[call->function->operands[0] != TYPE_ANY];
}

/* The `detail` of a call that reads text. */
static inline size_t notation_detail(Notation notation) {
    return (size_t)notation.mark << 8 | notation.dates;
}

static inline Notation detail_notation(size_t detail) {
    return (Notation){.mark = (DecimalMark)(detail >> 8), .dates = (mpjoin_date_order)(detail & 0xff)};
}

/* Of a lazy call that has its first operand: the rows that need this other one. Returns how many. */
size_t pick_undecided(const Call *call, size_t operand, uint32_t *rows);

/* Runs the call's kernel on no rows, so that it refuses a bad constant before any work. Returns the rest of a
 * sentence about the call, or NULL if all is well or the Env has failed. */
const char *call_check_constants(Env *env, const Expr *call);

/* For kernels: notes that a row has no value. The kernel gives NULL for it, and goes on. */
void call_fail(const Call *call, size_t row, const char *format, ...) PRINTF_LIKE(3);
/* Whether `a` is reported before `b`. Either may be empty. */
bool row_error_precedes(const RowError *a, const RowError *b);
