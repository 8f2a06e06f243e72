/* For formats that store typed values: a column in another type than its own. */
#pragma once

#include "simd/convert.h"

/* Makes `out`, which may be the column itself, a column of its values' text. */
bool column_print(Env *env, Arena *arena, Column *column, size_t count, Style style, Column *out);

/* Turns values of type `own` into `wanted`, or else into text, which the caller of Format.load parses. */
bool column_recast(Env *env, Arena *arena, Column *column, size_t count, Type own, Type wanted);

void column_fill_nulls(Column *column, size_t count, Type type);
