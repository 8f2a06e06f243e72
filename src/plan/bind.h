/* From syntax to values. Functions that return a value return NULL after an error. */
#pragma once

#include "base/buffer.h"
#include "plan/program.h"
#include "plan/scope.h"

typedef struct {
    Program *program;
    Scope scope;
    const char *option; /* being bound, for messages */
    bool on_totals;     /* aggregates are allowed, and columns only as the groups' keys */
    Buffer *coalesces;  /* those that are bound already; starts empty, and is shared by a binder's copies */
} Binder;

/* What the place of an expression asks of it. A field is read accordingly. */
typedef enum { WANT_ANY, WANT_NUMBER, WANT_DATE } Want;

const Value *bind_value(Binder *binder, const Syntax *syntax, Want want);
const Value *bind_condition(Binder *binder, const Syntax *syntax);

/* An item of a list, in which a bare number is a position. `name` is set to what a result would call it. */
const Value *bind_item(Binder *binder, const Item *item, Want want, const char **name);

const Value *bind_column(Binder *binder, ColumnRef column, ValueType type);

/* A total's key, or another text in a result, as a number. */
const Value *bind_text_as_number(Binder *binder, const Value *text, const char *name);
