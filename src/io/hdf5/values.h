/* Stored values as a batch's columns. */
#pragma once

#include "base/column.h"
#include "io/hdf5/catalog.h"

typedef struct {
    const Field *field; /* usable, and not ragged */
    const char *first;  /* in an Env's memory */
    size_t stride, count;
} Values;

/* Integers and floats become numbers if `as_numbers` asks for it, and all else text. An infinity makes the
 * whole batch text, in which the caller finds it to be no number. */
bool values_load(Env *env, Arena *arena, Values values, bool as_numbers, Column *out);
