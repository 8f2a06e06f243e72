/* Writing the hybrid of repeated and bit-packed runs (see io/parquet/hybrid.h). */
#pragma once

#include "base/buffer.h"

/* Appends values of `width` bits, from 1 to 16. */
bool hybrid_write(Env *env, const uint16_t *values, size_t count, unsigned width, Buffer *out);
/* Appends one such value `count` times. */
bool hybrid_repeat(Env *env, uint16_t value, size_t count, unsigned width, Buffer *out);
