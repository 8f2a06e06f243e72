/* The hidden directory in which an output grows, and the renames that publish it or roll it back. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "io/output/target.h"

#define DRAFT "new"
#define RETIRED "old"
#define LOCK "lock"
#define RANDOM_PART "XXXXXX"

enum { ABANDONED_AFTER_SECONDS = 30 * 24 * 3600, INSTALL_TRIES = 100 };

typedef struct {
    char text[NAME_MAX + 1];
} HiddenPrefix;

static HiddenPrefix hidden_prefix(const Target *target) {
    HiddenPrefix prefix;
    const char *name = strrchr(target->final, '/') + 1;
    size_t size = min_size(strlen(name), 200);
    while (size && (name[size] & 0xc0) == 0x80)
        size--; /* some file systems insist on whole characters */
    snprintf(prefix.text, sizeof prefix.text, ".%.*s.mpjoin-", (int)size, name);
    return prefix;
}

static int open_directory(int parent, const char *name) {
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static DIR *list_directory(int parent, const char *name) {
    int descriptor = open_directory(parent, name);
    DIR *directory = descriptor < 0 ? nullptr : fdopendir(descriptor);
    if (!directory && descriptor >= 0) close(descriptor);
    return directory;
}

/* A file, or a directory of parts. Nothing else in a directory is touched. */
static void remove_output(int hidden, const char *name) {
    if (!unlinkat(hidden, name, 0)) return;
    DIR *parts = list_directory(hidden, name);
    if (!parts) return;
    unlinkat(dirfd(parts), SUCCESS_NAME, 0);
    for (const struct dirent *entry; (entry = readdir(parts));)
        if (is_part_name(entry->d_name)) unlinkat(dirfd(parts), entry->d_name, 0);
    closedir(parts);
    unlinkat(hidden, name, AT_REMOVEDIR);
}

/* Closes `lock` before unlinking it, since NFS keeps an open file under another name. */
static void remove_hidden(int parent, const char *name, int lock) {
    int hidden = open_directory(parent, name);
    if (hidden >= 0) {
        remove_output(hidden, RETIRED);
        remove_output(hidden, DRAFT);
    }
    if (lock >= 0) close(lock);
    if (hidden >= 0) {
        unlinkat(hidden, LOCK, 0);
        close(hidden);
    }
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool exists(int directory, const char *name) {
    struct stat status;
    return !fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW);
}

/* A run that was killed between its two renames holds the only copy of the output before it. */
static bool rescue_retired(int hidden, const char *final) {
    if (!exists(hidden, RETIRED) || !exists(hidden, DRAFT) || exists(AT_FDCWD, final)) return true;
    return !renameat(hidden, RETIRED, AT_FDCWD, final);
}

/* A run without --overwrite needs the name to stay free, and says so in its lock. */
static uint64_t reservation(const Target *target) {
    const char *name = strrchr(target->final, '/');
    return hash_bytes(name, strlen(name));
}

static bool is_abandoned(const struct stat *hidden, Liveness liveness) {
    if (liveness == OWNER_MAY_RUN) return time(nullptr) - hidden->st_mtime > ABANDONED_AFTER_SECONDS;
    return liveness == OWNER_ENDED;
}

static bool sweep_hidden(const Target *target, int parent, const char *name) {
    int hidden = open_directory(parent, name);
    if (hidden < 0) return true;
    struct stat status;
    LockOwner owner;
    bool has_draft = exists(hidden, DRAFT); /* asked first: a run makes its lock before its draft */
    Liveness liveness = lock_examine(hidden, LOCK, &owner);
    if (liveness == OWNER_UNNAMED) liveness = has_draft ? OWNER_ENDED : OWNER_MAY_RUN;
    bool is_ours = !fstat(hidden, &status) && status.st_uid == geteuid();
    if (is_ours && is_abandoned(&status, liveness) && rescue_retired(hidden, target->final))
        remove_hidden(parent, name, -1);
    close(hidden);
    if (liveness != OWNER_RUNS || owner.purpose != reservation(target)) return true;
    env_record(target->env, MPJOIN_BAD_USAGE, "%s: another job on %s is writing this output", target->name,
               owner.node);
    env_hint(target->env, "Choose another name, or wait for that job to end and pass --overwrite.");
    return false;
}

bool target_sweep(const Target *target) {
    DIR *parent = list_directory(AT_FDCWD, target->parent);
    if (!parent) return true;
    HiddenPrefix prefix = hidden_prefix(target);
    size_t size = strlen(prefix.text);
    bool is_free = true;
    for (const struct dirent *entry; is_free && (entry = readdir(parent));)
        if (!strncmp(entry->d_name, prefix.text, size) && strlen(entry->d_name + size) == strlen(RANDOM_PART))
            is_free = sweep_hidden(target, dirfd(parent), entry->d_name);
    closedir(parent);
    return is_free;
}

static bool was_superseded(const Target *target) {
    struct stat now;
    return target->is_installed && !lstat(target->final, &now) && !same_file(&now, &target->installed);
}

/* Returns whether the old output, if there was one, is in its place again. */
static bool roll_back(const Target *target) {
    bool in_one_step = target->has_retired && target->kind == TARGET_FILE;
    if (target->is_installed && !in_one_step && rename(target->final, target->draft)) return false;
    if (target->has_retired) return !rename(target->retired, target->final);
    return true;
}

static void close_hidden(void *resource) {
    const Target *target = resource;
    if (target->is_kept || was_superseded(target) || roll_back(target))
        remove_hidden(AT_FDCWD, target->hidden, target->lock);
    else
        close(target->lock);
}

static bool make_draft(const Target *target) {
    if (target->kind == TARGET_PARTS) return !mkdir(target->draft, 0777);
    int file = open(target->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file >= 0 && !close(file);
}

bool target_prepare(Target *target) {
    Env *env = target->env;
    target->lock = -1;
    TRY(target->hidden = env_print(env, "%s/%s" RANDOM_PART, target->parent, hidden_prefix(target).text));
    if (!mkdtemp(target->hidden)) return fail_to_write(env, target->name);
    TRY(env_defer(env, close_hidden, target));
    const char *lock = env_print(env, "%s/" LOCK, target->hidden);
    TRY(lock);
    TRY(target->draft = env_print(env, "%s/" DRAFT, target->hidden));
    TRY(target->retired = env_print(env, "%s/" RETIRED, target->hidden));
    target->lock = lock_create(lock, target->overwrite ? 0 : reservation(target));
    if (target->lock < 0) return fail_to_write(env, target->name);
    if (!make_draft(target)) return fail_to_write(env, target->name);
    return true;
}

static bool sync_directory(const char *path) {
    errno = directory_sync(path);
    return !errno;
}

static bool mark_success(const Target *target) {
    const char *path = env_print(target->env, "%s/" SUCCESS_NAME, target->draft);
    TRY(path);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return file >= 0 && !close(file) && sync_directory(target->draft);
}

/* A second link lets a file stay in its place until the very rename that replaces it. */
static bool retire(Target *target, const struct stat *old) {
    if (target->kind == TARGET_FILE) (void)chmod(target->draft, old->st_mode & 0777);
    target->has_retired = (target->kind == TARGET_FILE && !link(target->final, target->retired)) ||
                          !rename(target->final, target->retired);
    return target->has_retired;
}

static bool move_into_place(Target *target) {
    struct stat old;
    if (target->overwrite && !lstat(target->final, &old))
        return retire(target, &old) && !rename(target->draft, target->final);
    if (!renameat2(AT_FDCWD, target->draft, AT_FDCWD, target->final, RENAME_NOREPLACE)) return true;
    if (errno != EINVAL && errno != ENOSYS) return false;
    /* NFS lacks that flag. A link never replaces anything either, nor a rename a directory with content. */
    if (target->kind == TARGET_FILE && !link(target->draft, target->final)) return true;
    return errno != EEXIST && !rename(target->draft, target->final);
}

/* Another run may publish between any two steps. What it put there is then replaced in turn. */
static bool replace_latest(Target *target) {
    for (int tries = 1; !move_into_place(target); tries++) {
        bool was_overtaken = errno == ENOENT || errno == EEXIST || errno == ENOTEMPTY;
        if (!target->overwrite || !was_overtaken || tries == INSTALL_TRIES) return false;
        if (target->has_retired && !exists(AT_FDCWD, target->draft)) return false;
        if (target->has_retired) remove_output(AT_FDCWD, target->retired);
        target->has_retired = false;
    }
    return true;
}

bool target_install(Target *target) {
    bool is_ready =
        (target->kind == TARGET_FILE || mark_success(target)) && !lstat(target->draft, &target->installed);
    target->is_installed = is_ready && replace_latest(target);
    if (target->is_installed && sync_directory(target->parent)) return true;
    if (errno == EEXIST || errno == ENOTEMPTY) TRY(check_overwrite(target));
    return fail_to_write(target->env, target->name);
}
