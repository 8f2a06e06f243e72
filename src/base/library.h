/* Loading a library that few jobs need, so that the others do not pay for it when they start. */
#pragma once

#include <dlfcn.h>

/* The build's own library comes first, as it may lie in a place that the loader does not search. NULL on
 * failure, which dlerror() explains. */
static inline void *library_open(const char *built_path, const char *name) {
    void *library = dlopen(built_path, RTLD_LAZY | RTLD_NODELETE);
    return library ? library : dlopen(name, RTLD_LAZY | RTLD_NODELETE);
}
