/* Keeps the rows for which a condition is true. */
#pragma once

#include "ops/frame.h"
#include "plan/program.h"

/* Adds the input rows that it leaves out to `dropped`. */
Operator *filter_new(Env *env, const Program *program, uint64_t *dropped, Operator *next);

/* Adds the input rows that these rows (all, if `rows` is NULL) stand for to `total`. */
bool add_weight(Frame *frame, const Value *weight, const uint32_t *rows, size_t count, uint64_t *total);
