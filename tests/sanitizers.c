/* Linked into the programs of a sanitized build, so that leaks of ours are reported and MPI's are not. */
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

/* Stacks end at the first library without frame pointers, so MPI's calls of asprintf show only libc. */
EXPORTED const char *__lsan_default_suppressions(void) {
    return "leak:libmpi\nleak:libopen-pal\nleak:libopen-rte\nleak:libmca_\nleak:/mca_*.so\nleak:libpmix\n"
           "leak:hwloc\nleak:libevent\nleak:libuc*.so\nleak:vasprintf\n";
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* Keeps MPI's plug-ins loaded: once unloaded, their leaks have no name by which to suppress them. */
EXPORTED int dlclose(void *library) {
    (void)library;
    return 0;
}
