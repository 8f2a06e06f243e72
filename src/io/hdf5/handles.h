/* Owns HDF5's identifiers, and keeps the library from printing its error stack meanwhile. */
#pragma once

#include <hdf5.h>

#include "base/buffer.h"

typedef struct {
    Env *env;
    Buffer stack; /* of hid_t */
    H5E_auto2_t printer;
    void *printer_data;
} Handles;

/* The first use of HDF5 in a run. Closing the Env releases what is held, and restores the caller's printer.
 */
Handles *handles_open(Env *env);

/* Returns `id`, or a negative one if that is negative or cannot be held. */
hid_t hold(Handles *handles, hid_t id);

static inline size_t handles_mark(const Handles *handles) {
    return handles->stack.size;
}

/* Closes what has been held since the mark was taken, latest first. */
void handles_release(Handles *handles, size_t mark);
