#include "io/hdf5/selection.h"

bool hyperslab_of(hid_t space, Hyperslab *slab) {
    slab->is_unlimited = false;
    slab->dimension = 0;
    TRY(H5Sget_select_type(space) == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0);
    TRY(H5Sget_regular_hyperslab(space, slab->start, slab->stride, slab->count, slab->block) >= 0);
    slab->rank = H5Sget_simple_extent_ndims(space);
    for (int i = 0; i < slab->rank; i++) {
        if (slab->count[i] != H5S_UNLIMITED && slab->block[i] != H5S_UNLIMITED) continue;
        slab->is_unlimited = true;
        slab->dimension = i;
    }
    return slab->rank > 0 && slab->block[slab->dimension] && slab->stride[slab->dimension];
}

hsize_t hyperslab_slices_below(const Hyperslab *slab, hsize_t limit) {
    int along = slab->dimension;
    hsize_t block = slab->block[along], stride = slab->stride[along];
    if (limit <= slab->start[along]) return 0;
    hsize_t span = limit - slab->start[along];
    if (slab->count[along] == 1) return min_size(span, block);
    if (span / stride >= slab->count[along]) return slab->count[along] * block;
    return span / stride * block + min_size(span % stride, block);
}

/* Adds `count` blocks of `size` slices each, which begin at the slice `first`. */
static bool add_blocks(Hyperslab slab, hsize_t first, hsize_t count, hsize_t size, hid_t space) {
    if (!count || !size) return true;
    int along = slab.dimension;
    slab.start[along] += first / slab.block[along] * slab.stride[along] + first % slab.block[along];
    slab.count[along] = count;
    slab.block[along] = size;
    return H5Sselect_hyperslab(space, H5S_SELECT_OR, slab.start, slab.stride, slab.count, slab.block) >= 0;
}

bool hyperslab_select(const Hyperslab *slab, hsize_t from, hsize_t to, hid_t space) {
    hsize_t block = slab->block[slab->dimension];
    hsize_t head = from % block ? min_size(to - from, block - from % block) : 0;
    hsize_t whole = (to - from - head) / block, tail = (to - from - head) % block;
    return H5Sselect_none(space) >= 0 && add_blocks(*slab, from, 1, head, space) &&
           add_blocks(*slab, from + head, whole, block, space) &&
           add_blocks(*slab, to - tail, 1, tail, space);
}

bool select_leading(hid_t space, hsize_t count) {
    hsize_t start[H5S_MAX_RANK] = {}, extents[H5S_MAX_RANK], row = 1;
    int rank = H5Sget_simple_extent_dims(space, extents, nullptr);
    if (rank <= 0) return (hsize_t)H5Sget_simple_extent_npoints(space) == count;
    for (int i = 1; i < rank; i++)
        row *= extents[i];
    TRY(row && count % row == 0);
    extents[0] = count / row;
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, nullptr, extents, nullptr) >= 0;
}

bool selection_fits_extent(hid_t space) {
    return H5Sget_select_npoints(space) == 0 || H5Sselect_valid(space) > 0;
}

hsize_t extent_along(hid_t space, int dimension) {
    hsize_t extents[H5S_MAX_RANK] = {};
    H5Sget_simple_extent_dims(space, extents, nullptr);
    return extents[dimension];
}
