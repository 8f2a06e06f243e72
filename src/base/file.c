#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int file_read(int file, void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t step = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (step == 0 || (step < 0 && errno != EINTR)) return step ? errno : EIO;
        if (step > 0) done += (size_t)step;
    }
    return 0;
}

int file_write(int file, const void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t step = pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (step == 0 || (step < 0 && errno != EINTR)) return step ? errno : ENOSPC;
        if (step > 0) done += (size_t)step;
    }
    return 0;
}

/* Not every directory that can be written can be read, and not every file system can sync one. */
int directory_sync(const char *path) {
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return errno == EACCES ? 0 : errno;
    int error = fsync(directory) && errno != EINVAL ? errno : 0;
    close(directory);
    return error;
}

const char *scratch_directory(const char *chosen) {
    const char *directory = chosen ? chosen : getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}
