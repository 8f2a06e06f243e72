/* Linked into the programs of a sanitized build, so that leaks of ours are reported and MPI's are not. */
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers look for these names. */

/* A status of its own, which no test can take for an expected failure. */
EXPORTED const char *__asan_default_options(void) {
    return "exitcode=99";
}

EXPORTED const char *__ubsan_default_options(void) {
    return "exitcode=99:print_stacktrace=1";
}

EXPORTED const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}

/* Names of libraries, which match without the slow reading of symbols. */
EXPORTED const char *__lsan_default_suppressions(void) {
    return "leak:libmpi\nleak:libopen-pal\nleak:libopen-rte\nleak:libmca_\nleak:/mca_*.so\nleak:libpmix\n"
           "leak:hwloc\nleak:libevent\nleak:libuc*.so\n";
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* Stacks end at the first library without frame pointers, so some of MPI's leaks would show only libc. */
EXPORTED int MPI_Init(int *count, char ***arguments) {
    __lsan_disable();
    int status = PMPI_Init(count, arguments);
    __lsan_enable();
    return status;
}

/* Keeps MPI's plug-ins loaded: once unloaded, their leaks have no name by which to suppress them. */
EXPORTED int dlclose(void *library) {
    (void)library;
    return 0;
}
