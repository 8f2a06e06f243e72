/* The type that a result's column is stored as in Parquet and Arrow. */
#pragma once

#include "io/columnar/field.h"
#include "io/output/staging.h"

/* Of a staging that is finished. A field's `type` is the one to read the staged values as, and `declared` has
 * the details of its logical type. */
bool choose_field(const Staging *staging, size_t column, ColumnarField *field);

/* Other readers refuse a name that repeats, so a later one gets its position: id, id_2. */
bool make_names_unique(Env *env, ColumnarField *fields, size_t count);
