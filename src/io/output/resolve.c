/* Finds what an output's path stands for, and refuses whatever must not be replaced. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "io/output/target.h"

enum { MAX_LINKS = 40 };

bool fail_to_write(Env *env, const char *name) {
    return env_fail(env, "cannot write %s: %s", name, strerror(errno));
}

static const char *find_input(const OutputSite *site, const struct stat *status) {
    for (const Table *table = site->inputs; table != site->inputs + site->input_count; table++)
        for (size_t i = 0; i < table_input_count(table); i++) {
            const TableFile *input = table_input(table, i);
            if (input->device == status->st_dev && input->inode == status->st_ino) return input->path;
        }
    return nullptr;
}

static bool check_no_input(const Target *target, const OutputSite *site, const struct stat *status) {
    const char *input = find_input(site, status);
    if (input)
        return env_refuse(target->env, "%s: the output would replace the input %s", target->name, input);
    return true;
}

/* After a failed call: whether another run has just moved the old output away. */
static bool was_replaced(void) {
    return errno == ENOENT || errno == ESTALE;
}

static bool check_entries(const Target *target, const OutputSite *site, DIR *directory) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            if (!errno || was_replaced()) return true;
            return fail_to_write(target->env, target->name);
        }
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        struct stat status;
        if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW)) {
            if (was_replaced()) continue;
            return fail_to_write(target->env, target->name);
        }
        if (!S_ISREG(status.st_mode) || !is_part_name(entry->d_name))
            return env_refuse(target->env,
                              "%s holds %s, which is no part of a result, so it is never replaced",
                              target->name, entry->d_name);
        TRY(check_no_input(target, site, &status));
    }
}

static bool check_directory(const Target *target, const OutputSite *site, const struct stat *status) {
    DIR *directory = opendir(target->final);
    if (!directory) {
        if (!was_replaced()) return fail_to_write(target->env, target->name);
        return true;
    }
    bool only_parts = check_entries(target, site, directory);
    closedir(directory);
    TRY(only_parts);
    struct stat parent;
    if (!stat(target->parent, &parent) && parent.st_dev != status->st_dev)
        return env_refuse(target->env, "%s is a mount point; name a directory inside it", target->name);
    return true;
}

bool check_overwrite(const Target *target) {
    if (!target->overwrite)
        return env_refuse(target->env, "%s exists (to replace it, pass --overwrite)", target->name);
    return true;
}

bool target_check(const Target *target, const OutputSite *site) {
    struct stat status;
    if (lstat(target->final, &status)) {
        if (errno == ENOENT) return true;
        return fail_to_write(target->env, target->name);
    }
    if (target->kind == TARGET_PARTS)
        TRY(check_directory(target, site, &status));
    else if (S_ISDIR(status.st_mode))
        return env_refuse(target->env, "%s is a directory (for a directory of parts, end the name with /)",
                          target->name);
    else if (!S_ISREG(status.st_mode))
        return env_refuse(target->env, "%s is no regular file, so it is never replaced", target->name);
    return check_no_input(target, site, &status) && check_overwrite(target);
}

/* Cuts `path` before its last name, which it returns; `*directory` is the rest. */
static const char *split_path(char *path, const char **directory) {
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
        path[size - 1] = '\0';
    char *slash = strrchr(path, '/');
    *directory = !slash ? "." : slash == path ? "/" : path;
    if (!slash) return path;
    *slash = '\0';
    return slash + 1;
}

/* As realpath(), but the last name, or what it links to, need not exist. */
static bool find_final(Target *target) {
    Env *env = target->env;
    char real[PATH_MAX], link[PATH_MAX];
    char *path = env_print(env, "%s", realpath(target->name, real) ? real : target->name);
    for (int links = 0; links < MAX_LINKS; links++) {
        TRY(path);
        const char *directory, *last = split_path(path, &directory);
        if (!realpath(directory, real)) return fail_to_write(env, target->name);
        TRY(target->parent = env_print(env, "%s", real));
        TRY(target->final = env_print(env, "%s/%s", real[1] ? real : "", last));
        ssize_t size = readlink(target->final, link, sizeof link - 1);
        if (size < 0) {
            if (errno == ENOENT || errno == EINVAL) return true;
            return fail_to_write(env, target->name);
        }
        link[size] = '\0';
        path = *link == '/' ? env_print(env, "%s", link) : env_print(env, "%s/%s", real, link);
    }
    errno = ELOOP;
    return fail_to_write(env, target->name);
}

static bool is_within(const char *path, const char *directory) {
    size_t size = strlen(directory);
    return !strncmp(path, directory, size) && (!path[size] || path[size] == '/');
}

static bool claim(const Target *target, OutputSite *site) {
    for (size_t i = 0; i < site->claimed.count; i++)
        if (is_within(target->final, site->claimed.items[i]) ||
            is_within(site->claimed.items[i], target->final))
            return env_refuse(target->env, "%s: two outputs would be written to one place", target->name);
    return names_add(target->env, &site->claimed, target->final);
}

/* /dev/stdout leads to a regular file when the shell has redirected it, and must not replace that. */
static bool is_link_to_own_stream(const char *path, const struct stat *status) {
    struct stat link, stream;
    if (lstat(path, &link) || !S_ISLNK(link.st_mode)) return false;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (!fstat(descriptor, &stream) && same_file(&stream, status)) return true;
    return false;
}

static bool resolve_stream(Target *target, const OutputSite *site, const struct stat *status) {
    struct stat null;
    bool is_null = S_ISCHR(status->st_mode) && !stat("/dev/null", &null) && null.st_rdev == status->st_rdev;
    target->kind = is_null ? TARGET_NOWHERE : TARGET_STREAM;
    if (!S_ISCHR(status->st_mode)) TRY(check_no_input(target, site, status));
    if (S_ISBLK(status->st_mode)) TRY(check_overwrite(target));
    if (access(target->name, W_OK)) return fail_to_write(target->env, target->name);
    return true;
}

bool target_resolve(Target *target, OutputSite *site) {
    const char *name = target->name;
    if (!*name) return env_refuse(target->env, "an output's path is empty");
    struct stat status;
    if (!stat(name, &status) && !S_ISDIR(status.st_mode) &&
        (!S_ISREG(status.st_mode) || is_link_to_own_stream(name, &status)))
        return resolve_stream(target, site, &status);
    target->kind = name[strlen(name) - 1] == '/' ? TARGET_PARTS : TARGET_FILE;
    return find_final(target) && claim(target, site);
}
