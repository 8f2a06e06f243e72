/* The HDF5 type in which a slice holds its rows, and where each field lies in a row. */
#pragma once

#include "io/hdf5/slice.h"

/* Whether we may read its rows and strings without HDF5. */
static inline bool slice_has_file(const Slice *slice) {
    return slice->file.descriptor >= 0;
}

/* Values of variable length lie elsewhere, and take other room in the file than in memory. */
bool type_is_flat(Handles *handles, hid_t type);
/* A type of only the wanted fields, into which HDF5 converts. */
hid_t pack_members(const Slice *slice);
/* Whether the rows can be used as they are stored, without conversion. */
bool can_use_stored_rows(const Slice *slice);
/* Sets the stride and each member's offset, from the slice's `type`. */
bool lay_out_row(Slice *slice);
