#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

static LockOwner this_job(void) {
    LockOwner owner = {.slurm_job = number_in_environment("SLURM_JOB_ID"),
                       .slurm_restarts = number_in_environment("SLURM_RESTART_COUNT")};
    (void)gethostname(owner.node, sizeof owner.node - 1);
    return owner;
}

/* Writes through a second descriptor: NFS sends a file's bytes on any close(), which is cheaper than fsync().
 */
static int write_owner(int file, const LockOwner *owner) {
    int copy = dup(file);
    if (copy < 0) return errno;
    int error = file_write(copy, owner, sizeof *owner, 0);
    return close(copy) ? errno : error;
}

/* It may wait for the lock, since a job that examines the new file holds it for a moment. */
int lock_create(const char *path, uint64_t purpose) {
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) return -1;
    LockOwner owner = this_job();
    owner.purpose = purpose;
    owner.is_locked = !flock(file, LOCK_EX);
    int error = write_owner(file, &owner);
    if (!error) return file;
    close(file);
    unlink(path);
    errno = error;
    return -1;
}

static Liveness judge_free_lock(const LockOwner *owner) {
    LockOwner self = this_job();
    if (owner->is_locked && !strcmp(owner->node, self.node)) return OWNER_ENDED;
    bool was_requeued = owner->slurm_job == self.slurm_job && owner->slurm_restarts < self.slurm_restarts;
    return was_requeued ? OWNER_ENDED : OWNER_MAY_RUN;
}

Liveness lock_examine(int directory, const char *name, LockOwner *owner) {
    *owner = (LockOwner){};
    int file = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return errno == ENOENT ? OWNER_UNNAMED : OWNER_MAY_RUN;
    bool is_named = !file_read(file, owner, sizeof *owner, 0);
    if (!is_named) *owner = (LockOwner){};
    owner->node[sizeof owner->node - 1] = '\0';
    int error = flock(file, LOCK_SH | LOCK_NB) ? errno : 0;
    close(file);
    if (error == EWOULDBLOCK) return OWNER_RUNS;
    if (error) owner->is_locked = false;
    if (is_named) return judge_free_lock(owner);
    return error ? OWNER_MAY_RUN : OWNER_UNNAMED;
}
