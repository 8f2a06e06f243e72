/* A file is unchanged if its inode, its size and both of its times are. The time of the last change of status
 * cannot be set, so it also shows a rewrite that has restored the other time, as rsync --inplace does. */
#include "io/files/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "io/files/path.h"

static int64_t nanoseconds(int64_t seconds, int64_t fraction) {
    return (int64_t)((uint64_t)seconds * 1000000000U + (uint64_t)fraction);
}

void file_set_status(TableFile *file, const struct stat *status) {
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->bytes = (uint64_t)status->st_size;
    file->modified = nanoseconds(status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    file->changed = nanoseconds(status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

bool file_changed(Env *env, const TableFile *file, const char *how) {
    env_record(env, MPJOIN_FAILED, "cannot read %s: the file %s while it was being read", file->path, how);
    env_hint(env, "Run the job again when the file is at rest. Text that is still being written can be piped "
                  "in, with - as the path.");
    return false;
}

static bool is_listed_file(const TableFile *file) {
    return file->inode && !file->is_pipe;
}

static bool check_size(Env *env, const TableFile *file, uint64_t size) {
    if (size == file->bytes) return true;
    return file_changed(env, file, size < file->bytes ? "shrank" : "grew");
}

bool file_check_size(Env *env, const TableFile *file, int descriptor) {
    if (!is_listed_file(file)) return true;
    struct stat status;
    if (fstat(descriptor, &status)) return env_fail(env, "cannot read %s: %s", file->path, strerror(errno));
    return check_size(env, file, (uint64_t)status.st_size);
}

/* stat() might answer from the cache of a network file system. */
static bool check_file(Env *env, const TableFile *file) {
    char name[PATH_MAX];
    size_t length = file->format == FILE_HDF5 ? hdf5_file_length(file->path) : 0;
    if (length) snprintf(name, sizeof name, "%.*s", (int)length, file->path);
    struct statx now;
    if (statx(AT_FDCWD, length ? name : file->path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &now)) {
        if (errno == ENOENT) return file_changed(env, file, "was removed");
        return env_fail(env, "cannot read %s: %s", file->path, strerror(errno));
    }
    if (now.stx_ino != file->inode) return file_changed(env, file, "was replaced");
    TRY(check_size(env, file, now.stx_size));
    if (nanoseconds(now.stx_mtime.tv_sec, now.stx_mtime.tv_nsec) != file->modified)
        return file_changed(env, file, "was rewritten");
    if (file->changed && nanoseconds(now.stx_ctime.tv_sec, now.stx_ctime.tv_nsec) != file->changed)
        return file_changed(env, file, "was rewritten, or its permissions or links changed,");
    return true;
}

bool table_check_unchanged(Env *env, const Table *table, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        if (is_listed_file(table_input(table, i))) TRY(check_file(env, table_input(table, i)));
    return true;
}
