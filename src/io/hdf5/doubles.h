/* Exact numbers as the float64 values that a result stores for them. */
#pragma once

#include "base/column.h"

/* Each is rounded correctly, and a missing one is NaN. */
bool round_to_doubles(Env *env, Arena *arena, const Column *numbers, size_t count, double *doubles);
