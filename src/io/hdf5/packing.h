/* The attributes of the CF conventions that change what stored values mean. A value that equals _FillValue or
 * a missing_value is missing, and any other stands for value * scale_factor + add_offset. */
#pragma once

#include "base/column.h"
#include "io/hdf5/field.h"

/* A missing value, in the form in which its field's values are compared. */
typedef union {
    int64_t integer; /* an unsigned one's bits */
    double real;
    Cell text;
} Fill;

typedef struct {
    Fill *fills;
    size_t fill_count;
    bool is_scaled;
    Cell scale, offset; /* numbers */
    /* In a grid, where exact values would not fit 64 bits. Those are slow, and have digits that mean nothing.
     */
    bool scales_to_floats;
    double real_scale, real_offset;
    bool is_unsigned; /* stored as signed, as NetCDF's _Unsigned says */
} Packing;

static inline bool packing_changes_values(const Packing *packing) {
    return packing->fill_count || packing->is_scaled || packing->is_unsigned;
}

/* Reads the attributes of a usable field's dataset. The result borrows from the arena. */
bool packing_read(Env *env, Arena *arena, Handles *handles, hid_t dataset, const Hdf5Field *field,
                  Packing *packing);

/* Whether integers of so many bits fit 64 once they are scaled. */
bool packing_stays_narrow(const Packing *packing, unsigned bits);
/* Applies the scale and the offset to a column of numbers, exactly. */
bool packing_scale(Env *env, Arena *arena, const Packing *packing, size_t count, Column *numbers);
