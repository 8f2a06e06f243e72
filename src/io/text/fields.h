/* From the places of a batch's fields to their values, a column at a time. */
#pragma once

#include "base/column.h"
#include "simd/scan.h"

typedef struct {
    RowSyntax syntax;
    const char *text;
    const uint32_t *starts; /* as in a FieldScan; a row's are `stride` after the previous row's */
    size_t rows, width, stride;
    unsigned seen;
    bool padded; /* some rows ended early, and their further fields start where they end */
} Fields;

/* Values that had escapes go to the arena. */
bool fields_load(Env *env, Arena *arena, const Fields *fields, size_t column, Cell *cells);
/* Whether the values are all plain digits; as keys, without leading zeros. If so, they are in a narrow
 * column.
 */
bool fields_load_wholes(Env *env, const Fields *fields, size_t column, bool as_keys, Column *out);
