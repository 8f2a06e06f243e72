/* For a program that has no use for HDF5's own reports. */
#pragma once

/* From now on, runs leave HDF5's error printer off rather than restore it. HDF5 1.10 leaks what it read of a
 * damaged object, and would report that at exit as an "infinite loop". Does not start HDF5. */
void hdf5_stay_quiet(void);
