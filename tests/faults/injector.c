#include "injector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static long countdown;
static const char *failed;

void injector_arm(long nth) {
    countdown = nth;
    failed = nullptr;
}

const char *injector_disarm(void) {
    countdown = NO_FAULT;
    return failed;
}

static bool fails(const char *name, int error) {
    if (countdown <= 0 || --countdown) return false;
    failed = name;
    errno = error;
    return true;
}

static bool stumbles(size_t *size) {
    static bool interrupted;
    if (countdown != STUMBLE) return false;
    *size -= *size / 2;
    interrupted = !interrupted;
    if (interrupted) errno = EINTR;
    return interrupted;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker dictates the names. */
#define WRAP_BY_HAND(Type, name, ...)                                                                        \
    Type __real_##name(__VA_ARGS__);                                                                         \
    Type __wrap_##name(__VA_ARGS__)

#define WRAP(Type, name, failure, error, arguments, ...)                                                     \
    WRAP_BY_HAND(Type, name, __VA_ARGS__) {                                                                  \
        return fails(#name, error) ? failure : __real_##name arguments;                                      \
    }

#define WRAP_TRANSFER(Type, name, error, arguments, ...)                                                     \
    WRAP_BY_HAND(Type, name, __VA_ARGS__) {                                                                  \
        return fails(#name, error) || stumbles(&size) ? -1 : __real_##name arguments;                        \
    }

WRAP(int, posix_memalign, ENOMEM, ENOMEM, (a, b, c), void **a, size_t b, size_t c)
WRAP(void *, mmap, MAP_FAILED, ENOMEM, (a, b, c, d, e, f), void *a, size_t b, int c, int d, int e, off_t f)
WRAP(void *, mremap, MAP_FAILED, ENOMEM, (a, b, c, d), void *a, size_t b, size_t c, int d)
WRAP(int, shm_open, -1, EMFILE, (a, b, c), const char *a, int b, mode_t c)
WRAP(int, posix_fallocate, ENOSPC, ENOSPC, (a, b, c), int a, off_t b, off_t c)
WRAP(int, fallocate, -1, EIO, (a, b, c, d), int a, int b, off_t c, off_t d)
WRAP(int, mkostemp, -1, ENOSPC, (a, b), char *a, int b)
WRAP(char *, mkdtemp, nullptr, ENOSPC, (a), char *a)
WRAP(int, mkdir, -1, ENOSPC, (a, b), const char *a, mode_t b)
WRAP(int, rename, -1, EIO, (a, b), const char *a, const char *b)
WRAP(int, renameat2, -1, EIO, (a, b, c, d, e), int a, const char *b, int c, const char *d, unsigned e)
WRAP(int, link, -1, EIO, (a, b), const char *a, const char *b)
WRAP(int, flock, -1, ENOLCK, (a, b), int a, int b)
WRAP(int, access, -1, EIO, (a, b), const char *a, int b)
WRAP(int, stat, -1, EIO, (a, b), const char *a, struct stat *b)
WRAP(int, lstat, -1, EIO, (a, b), const char *a, struct stat *b)
WRAP(int, fstat, -1, EIO, (a, b), int a, struct stat *b)
WRAP(int, fstatat, -1, EIO, (a, b, c, d), int a, const char *b, struct stat *c, int d)
WRAP(char *, realpath, nullptr, EIO, (a, b), const char *a, char *b)
WRAP(DIR *, opendir, nullptr, EMFILE, (a), const char *a)
WRAP(struct dirent *, readdir, nullptr, EIO, (a), DIR *a)
WRAP_TRANSFER(ssize_t, read, EIO, (a, b, size), int a, void *b, size_t size)
WRAP_TRANSFER(ssize_t, pread, EIO, (a, b, size, d), int a, void *b, size_t size, off_t d)
WRAP_TRANSFER(ssize_t, write, ENOSPC, (a, b, size), int a, const void *b, size_t size)
WRAP_TRANSFER(ssize_t, pwrite, ENOSPC, (a, b, size, d), int a, const void *b, size_t size, off_t d)

WRAP_BY_HAND(int, openat, int directory, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("openat", EMFILE) ? -1 : __real_openat(directory, path, flags, mode);
}

WRAP_BY_HAND(int, open, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("open", EMFILE) ? -1 : __real_open(path, flags, mode);
}

/* A real one would only make the test slow. */
WRAP_BY_HAND(int, fsync, int file) {
    (void)file;
    return fails("fsync", EIO) ? -1 : 0;
}

/* The descriptor is gone even if close() fails. */
WRAP_BY_HAND(int, close, int file) {
    int result = __real_close(file);
    return fails("close", EIO) ? -1 : result;
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
