/* Stored values as a batch's columns. */
#pragma once

#include "io/hdf5/packing.h"

typedef struct {
    const Hdf5Field *field; /* usable, and not ragged */
    const Packing *packing;
    const char *first; /* in an Env's memory */
    size_t stride, count;
} StoredValues;

/* As Format.load() in io/table.h. Strings always become text. So does a batch with a value that the type
 * cannot hold, such as an infinity among exact numbers, which the caller then finds as it parses. */
bool values_load(Env *env, Arena *arena, StoredValues values, Type type, Column *out);

#define NO_INDEX UINT64_MAX

/* The same for the values at some indexes of `all`, which may have any number. NO_INDEX gives NULL. */
bool values_pick(Env *env, Arena *arena, StoredValues all, const uint64_t *indexes, size_t count, Type type,
                 Column *out);
