/* Preloaded into the program, it raises a signal at an exact point of a run. See tripwire.py. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))

static long setting(const char *name) {
    return strtol(getenv(name), nullptr, 10);
}

/* Whoever creates the file stands still until the program has handled the signal. */
static void await_signal(const char *marker, int number) {
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, number);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    int file = open(marker, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file >= 0) {
        dprintf(file, "%d\n", (int)getpid());
        close(file);
        sigsuspend(&before);
    }
    sigprocmask(SIG_SETMASK, &before, nullptr);
}

static void pass(const char *call, const char *path) {
    static long passed;
    if (strcmp(call, getenv("TRIP_CALL")) != 0 || fnmatch(getenv("TRIP_PATH"), path, 0)) return;
    if (++passed != setting("TRIP_COUNT")) return;
    if (getenv("TRIP_MARKER"))
        await_signal(getenv("TRIP_MARKER"), (int)setting("TRIP_SIGNAL"));
    else
        raise((int)setting("TRIP_SIGNAL"));
}

static void pass_file(const char *call, int file) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0) pass(call, path);
}

/* Among the constructors of the libraries, before main(). */
__attribute__((constructor)) static void load(void) {
    pass("load", "");
}

ssize_t pread(int file, void *bytes, size_t size, off_t offset) {
    pass_file("pread", file);
    return NEXT(pread)(file, bytes, size, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset) {
    pass_file("pwrite", file);
    return NEXT(pwrite)(file, bytes, size, offset);
}

int fsync(int file) {
    pass_file("fsync", file);
    return NEXT(fsync)(file);
}

int rename(const char *from, const char *to) {
    pass("rename", to);
    return NEXT(rename)(from, to);
}

int unlinkat(int directory, const char *name, int flags) {
    pass("unlinkat", name);
    return NEXT(unlinkat)(directory, name, flags);
}
