/* Stored values as a batch's columns. */
#pragma once

#include "io/hdf5/packing.h"

typedef struct {
    const Field *field; /* usable, and not ragged */
    const Packing *packing;
    const char *first; /* in an Env's memory */
    size_t stride, count;
} StoredValues;

/* Integers and floats become numbers if `as_numbers` asks for it, and all else text. An infinity makes the
 * whole batch text, in which the caller finds it to be no number. */
bool values_load(Env *env, Arena *arena, StoredValues values, bool as_numbers, Column *out);

/* The nearest value that a field of floats can hold. */
double values_round_to_stored(const Field *field, double value);
