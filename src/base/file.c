#include "base/file.h"

#include <errno.h>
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
        if (step < 0 && errno != EINTR) return errno;
        if (step > 0) done += (size_t)step;
    }
    return 0;
}
