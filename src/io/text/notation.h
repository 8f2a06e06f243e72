/* Detecting the decimal mark and the order of dates in each column. */
#pragma once

#include "io/text/layout.h"

/* Sets the table's notations and kinds from the rows of its first file, from the sample's row `from` on. */
bool notations_detect(Env *env, Table *table, const Sample *sample, size_t from);
