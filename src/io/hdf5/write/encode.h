/* A staged batch as the values that its column's datasets hold. */
#pragma once

#include "io/hdf5/write/skeleton.h"
#include "simd/convert.h"

/* Room for one batch. Results are valid until the next call, and NULL on failure. */
typedef struct {
    Env *env;
    Arena *arena;
    Column *numbers, *out;
} Hdf5Encoder;

/* How floats of this style are stored; NUMBERS_NONE for other types. */
NumberForm float_form(Style style);
/* `text` is a number's shortest plain form. A value beyond int64 is given as the bits of a uint64. */
bool parse_stored_integer(Cell text, int64_t *value);

/* `staged` is as hdf5_profile_add() left it, and may be overwritten. */
const void *encode_numbers(const Hdf5Encoder *encoder, Column *staged, size_t count, NumberForm form);
const Cell *encode_text(const Hdf5Encoder *encoder, Column *staged, size_t count);
