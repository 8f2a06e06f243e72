/* Finds the nth of some values in linear time, by moving them about. */
#pragma once

#include "base/cell.h"
#include "base/type.h"

/* Cells or, if they are floats or small numbers of one scale, words that sort alike: see float_rank(). */
typedef struct {
    Type type;
    uint64_t high; /* of their cells if they are words, else 0 */
    void *items;
    size_t count;
} Selectable;

typedef struct {
    size_t begin, end;
} IndexRange;

/* Puts the value at `place` that a sort of the span would, with no greater one before it and no less one
 * after it. Returns where the next value is then to be looked for. */
IndexRange quickselect(const Selectable *values, IndexRange span, size_t place);
Cell selectable_get(const Selectable *values, size_t place);
