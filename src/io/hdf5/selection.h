/* Arithmetic on the regular selections that virtual datasets map.
 *
 * A slice of a selection is its part at one coordinate of some dimension. Slices are numbered from 0, and an
 * unlimited selection has no last one.
 */
#pragma once

#include <hdf5.h>

#include "base/env.h"

/* A regular hyperslab, seen along one dimension. */
typedef struct {
    int rank, dimension;
    bool is_unlimited; /* along `dimension` */
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
} Hyperslab;

/* False if the selection is not regular. `dimension` is the unlimited one, or else 0. */
bool hyperslab_of(hid_t space, Hyperslab *slab);

/* How many slices have a coordinate below `limit`. */
hsize_t hyperslab_slices_below(const Hyperslab *slab, hsize_t limit);

/* Makes the slices [from, to) the selection of `space`. */
bool hyperslab_select(const Hyperslab *slab, hsize_t from, hsize_t to, hid_t space);

/* Selects the first `count` values of a space, which must be whole rows of it. They may exceed its extent. */
bool select_leading(hid_t space, hsize_t count);

bool selection_fits_extent(hid_t space);
hsize_t extent_along(hid_t space, int dimension);
