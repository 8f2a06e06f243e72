/* A stack of open HDF5 identifiers. */
#include "io/hdf5/handles.h"

#include <string.h>

#include "io/hdf5/quiet.h"

static bool stays_quiet;

void hdf5_stay_quiet(void) {
    stays_quiet = true;
}

void handles_release(Handles *handles, size_t mark) {
    while (handles->stack.size > mark) {
        hid_t id;
        handles->stack.size -= sizeof id;
        memcpy(&id, handles->stack.data + handles->stack.size, sizeof id);
        H5Idec_ref(id);
    }
}

static void close_handles(void *resource) {
    Handles *handles = resource;
    handles_release(handles, 0);
    H5Eclear2(H5E_DEFAULT);
    if (!stays_quiet) H5Eset_auto2(H5E_DEFAULT, handles->printer, handles->printer_data);
}

Handles *handles_open(Env *env) {
    Handles *handles = env_alloc(env, sizeof *handles);
    if (!handles) return nullptr;
    handles->env = env;
    H5Eget_auto2(H5E_DEFAULT, &handles->printer, &handles->printer_data);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return env_defer(env, close_handles, handles) ? handles : nullptr;
}

hid_t hold(Handles *handles, hid_t id) {
    if (id < 0 || buffer_append(handles->env, &handles->stack, &id, sizeof id)) return id;
    H5Idec_ref(id);
    return H5I_INVALID_HID;
}
