/* Checks the text under exact/ against the numbers that it stands beside, which someone may have edited. */
#pragma once

#include "io/hdf5/values.h"

/* Decodes `text` into `numbers`, and sets `agreeing` to the number of rows before the first that differs from
 * `stored`. */
bool twin_compare(Env *env, Arena *arena, Column *text, StoredValues stored, Column *numbers,
                  size_t *agreeing);

/* A sentence on a field whose twin is stale, with advice. NULL on failure. */
const char *twin_complaint(Env *env, const Hdf5Field *field);
