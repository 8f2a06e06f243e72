#include "io/walk.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "io/path.h"

typedef struct {
    uint64_t device, inode;
} Identity;

bool path_unreadable(Env *env, const char *path, int cause) {
    return env_fail(env, "cannot read %s: %s", path, strerror(cause));
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_paths(const char **paths, size_t count) {
    if (count) qsort((void *)paths, count, sizeof *paths, compare_paths);
}

const char *walk_join(Walk *walk, const char *first, const char *between, const char *second) {
    char *path = arena_alloc(walk->env, &walk->paths, strlen(first) + strlen(between) + strlen(second) + 1);
    if (path) stpcpy(stpcpy(stpcpy(path, first), between), second);
    return path;
}

/* For tdestroy(): the identities belong to the arena. */
static void free_nothing(void *identity) {
    (void)identity;
}

void walk_reset(Walk *walk) {
    tdestroy(walk->entered, free_nothing);
    walk->entered = nullptr;
}

static int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Identity));
}

bool walk_enter(Walk *walk, const struct stat *status, bool *is_new) {
    Identity *identity = arena_alloc(walk->env, &walk->paths, sizeof *identity);
    TRY(identity && env_proceed(walk->env));
    *identity = (Identity){status->st_dev, status->st_ino};
    Identity **entry = tsearch(identity, &walk->entered, compare_identities);
    if (!entry) return env_fail(walk->env, "out of memory while listing the files");
    *is_new = *entry == identity;
    return true;
}

bool walk_start(Walk *walk, const char *path) {
    walk_reset(walk);
    struct stat status;
    for (bool is_new = true; is_new && !stat(path, &status);)
        TRY(walk_enter(walk, &status, &is_new) && (path = walk_join(walk, path, "/", "..")));
    return true;
}

static bool is_hidden(const char *name) {
    return *name == '_' || *name == '.' || !strcmp(name, "lost+found");
}

static bool read_entries(Walk *walk, DIR *directory, const char *path, bool with_files, Names *entries) {
    const char *slash = path_separator(path);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            if (errno) return path_unreadable(walk->env, path, errno);
            return true;
        }
        if (is_hidden(entry->d_name) || (entry->d_type == DT_REG && !with_files)) continue;
        const char *inner = walk_join(walk, path, slash, entry->d_name);
        TRY(inner && names_add(walk->env, entries, inner));
    }
}

/* The empty path is the working directory. */
static bool list_directory(Walk *walk, const char *path, bool with_files, Names *entries) {
    DIR *directory = opendir(*path ? path : ".");
    if (!directory) return path_unreadable(walk->env, path, errno);
    bool listed = read_entries(walk, directory, path, with_files, entries);
    closedir(directory);
    sort_paths(entries->items, entries->count);
    return listed;
}

bool walk_entries(Walk *walk, const char *path, Names *entries) {
    return list_directory(walk, path, true, entries);
}

/* A link that leads nowhere gets an empty status. */
static bool stat_entry(Walk *walk, const char *path, struct stat *status, bool *is_new_directory) {
    *is_new_directory = false;
    if (!stat(path, status)) {
        if (S_ISDIR(status->st_mode)) return walk_enter(walk, status, is_new_directory);
        return true;
    }
    *status = (struct stat){};
    if (errno == ENOENT || errno == ELOOP) return true;
    return path_unreadable(walk->env, path, errno);
}

/* Breadth first, with the list as the queue, so a directory is known by its shortest path. */
bool walk_directories(Walk *walk, const char *path, Names *directories) {
    for (size_t next = directories->count; path; next++) {
        Names entries = {};
        TRY(list_directory(walk, path, false, &entries));
        for (size_t i = 0; i < entries.count; i++) {
            struct stat status;
            bool is_new;
            TRY(stat_entry(walk, entries.items[i], &status, &is_new));
            if (is_new) TRY(names_add(walk->env, directories, entries.items[i]));
        }
        env_free(walk->env, (void *)entries.items);
        path = next < directories->count ? directories->items[next] : nullptr;
    }
    return true;
}

bool walk_holds_data(Walk *walk, const char *path, bool *found) {
    Names entries = {};
    TRY(walk_entries(walk, path, &entries));
    *found = false;
    for (size_t i = 0; i < entries.count && !*found; i++) {
        struct stat status;
        bool is_new;
        TRY(stat_entry(walk, entries.items[i], &status, &is_new));
        *found = !S_ISDIR(status.st_mode) && status.st_size;
        if (is_new) TRY(walk_holds_data(walk, entries.items[i], found));
    }
    env_free(walk->env, (void *)entries.items);
    return true;
}
