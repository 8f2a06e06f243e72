/* One operation on whole columns. */
#pragma once

#include "base/column.h"
#include "plan/value.h"

typedef struct {
    Env *env;
    Arena *arena;
    size_t count;
    Column *a, *b, *out;
} Operands;

bool evaluate(const Value *value, const Operands *in);
