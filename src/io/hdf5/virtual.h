/* Virtual datasets, read from their sources one at a time.
 *
 * HDF5 keeps every source open, and gives fill values without an error for one that it cannot open or that is
 * too short. So it is asked only for the mappings, and for the fill values of what no mapping covers.
 */
#pragma once

#include "io/hdf5/dataset.h"

/* Opens every source, and fails unless each has what its mapping needs. */
bool virtual_check(Dataset *dataset);

/* As dataset_read(). */
bool virtual_read(Dataset *dataset, hid_t in_memory, hid_t in_file, Destination *to);
