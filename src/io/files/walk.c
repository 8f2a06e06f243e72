#include "io/files/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>

#include "base/file.h"
#include "io/files/changes.h"
#include "io/files/path.h"

typedef struct {
    uint64_t device, inode;
} Identity;

bool path_unreadable(Env *env, const char *path, int cause) {
    return env_fail(env, "cannot read %s: %s", path, strerror(cause));
}

const char *walk_join(Walk *walk, const char *first, const char *between, const char *second) {
    char *path = arena_alloc(walk->env, &walk->paths, strlen(first) + strlen(between) + strlen(second) + 1);
    if (path) stpcpy(stpcpy(stpcpy(path, first), between), second);
    return path;
}

const char *entry_path(Walk *walk, const Entry *entry) {
    return walk_join(walk, entry->directory, path_separator(entry->directory), entry->name);
}

/* ---- Where the walk has been ---- */

/* For tdestroy(): the identities belong to the arena. */
static void free_nothing(void *) {
}

void walk_reset(Walk *walk) {
    tdestroy(walk->entered, free_nothing);
    walk->entered = nullptr;
}

static int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Identity));
}

/* Notes a directory, and says whether it is met for the first time. */
static bool enter(Walk *walk, uint64_t device, uint64_t inode, bool *is_new) {
    Identity *identity = arena_alloc(walk->env, &walk->paths, sizeof *identity);
    TRY(identity && env_proceed(walk->env));
    *identity = (Identity){device, inode};
    Identity **entry = tsearch(identity, &walk->entered, compare_identities);
    if (!entry) return env_fail(walk->env, "out of memory while listing the files");
    *is_new = *entry == identity;
    return true;
}

/* Notes all directories above this one, so that a link which leads up is not followed. */
static bool start(Walk *walk, const char *path) {
    walk_reset(walk);
    struct stat own, above;
    for (bool is_new = !stat(path, &own); is_new;) {
        TRY(path = walk_join(walk, path, "/", ".."));
        if (stat(path, &above) || same_file(&own, &above)) break;
        TRY(enter(walk, above.st_dev, above.st_ino, &is_new));
    }
    return true;
}

/* ---- Reading one directory ---- */

/* In a finding, each name follows a byte of these. */
enum { IS_DIRECTORY = 1, IS_LINK = 2 };

/* What cannot be told counts as a directory, so that reading it fails and no data is passed over. */
static char flags_of(DIR *directory, const struct dirent *entry) {
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR ? IS_DIRECTORY : 0;
    struct stat status;
    if (!fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) && !S_ISLNK(status.st_mode))
        return S_ISDIR(status.st_mode) ? IS_DIRECTORY : 0;
    bool is_directory = fstatat(dirfd(directory), entry->d_name, &status, 0)
                            ? errno != ENOENT && errno != ELOOP
                            : S_ISDIR(status.st_mode);
    return is_directory ? IS_LINK | IS_DIRECTORY : IS_LINK;
}

static bool read_entries(Env *env, DIR *directory, Finding *finding) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        finding->amount = entry ? 0 : (uint64_t)errno;
        if (!entry) return true;
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        TRY(buffer_append(env, &finding->bytes, &(char){flags_of(directory, entry)}, 1) &&
            buffer_append_string(env, &finding->bytes, entry->d_name));
    }
}

/* The empty path is the working directory. The finding's amount is an errno value, or 0. */
static bool read_directory(Env *env, void *, TableFile *file, Finding *finding) {
    const char *path = *file->path ? file->path : ".";
    struct stat status;
    if (!stat(path, &status)) file_set_status(file, &status);
    DIR *directory = opendir(path);
    if (!directory) {
        finding->amount = (uint64_t)errno;
        return true;
    }
    bool is_read = read_entries(env, directory, finding);
    closedir(directory);
    return is_read;
}

const FileTask directory_task = {.examine = read_directory};

/* ---- Reading many ---- */

typedef struct {
    Walk *walk;
    EntryFn *visit;
    void *context;
    bool may_be_absent;
    Names *entered; /* if set, only new directories are visited, and they are listed here */
} Reading;

static bool visit_entries(void *context, TableFile *directory, const Finding *finding) {
    const Reading *reading = context;
    Walk *walk = reading->walk;
    int cause = (int)finding->amount;
    bool is_new = true;
    if (reading->may_be_absent && (cause == ENOENT || cause == ENOTDIR)) return true;
    if (reading->entered && directory->inode) TRY(enter(walk, directory->device, directory->inode, &is_new));
    if (!is_new) return true;
    if (cause) return path_unreadable(walk->env, *directory->path ? directory->path : ".", cause);
    if (reading->entered) TRY(names_add(walk->env, reading->entered, directory->path));
    const char *end = finding->bytes.data + finding->bytes.size;
    for (const char *at = finding->bytes.data; at < end; at += strlen(at + 1) + 2) {
        Entry entry = {directory->path, at + 1, *at & IS_DIRECTORY, *at & IS_LINK};
        walk->has_met_link |= entry.is_link;
        TRY(reading->visit(reading->context, &entry));
    }
    return true;
}

static bool read_all(Reading reading, const Names *paths) {
    Env *env = reading.walk->env;
    TableFile *directories = env_alloc(env, paths->count * sizeof *directories);
    TRY(directories);
    for (size_t i = 0; i < paths->count; i++)
        directories[i].path = paths->items[i];
    TaskRequest request = {.task = &directory_task, .merge = visit_entries, .context = &reading};
    TRY(team_examine(env, reading.walk->table ? reading.walk->table : &(Table){}, &request, directories,
                     paths->count));
    env_free(env, directories);
    return true;
}

bool walk_each(Walk *walk, const Names *directories, EntryFn *visit, void *context) {
    return read_all((Reading){.walk = walk, .visit = visit, .context = context, .may_be_absent = true},
                    directories);
}

/* As in Spark, a key may begin with an underscore. */
bool entry_is_hidden(const Entry *entry) {
    const char *name = entry->name;
    if (*name == '_') return !entry->is_directory || !strchr(name, '=');
    return *name == '.' || !strcmp(name, "lost+found");
}

typedef struct {
    Walk *walk;
    bool (*enters)(const char *name);
    EntryFn *visit;
    void *context;
    Names below, links; /* still to be read */
} Descent;

static bool descend(void *context, const Entry *entry) {
    Descent *descent = context;
    if (entry_is_hidden(entry)) return true;
    if (!entry->is_directory || (descent->enters && !descent->enters(entry->name)))
        return !descent->visit || descent->visit(descent->context, entry);
    const char *path = entry_path(descent->walk, entry);
    return path && names_add(descent->walk->env, entry->is_link ? &descent->links : &descent->below, path);
}

/* Level by level, and links last, so a directory is known by its own path, or else by a short one. */
bool walk_tree(Walk *walk, const char *root, bool (*enters)(const char *name), EntryFn *visit, void *context,
               Names *directories) {
    Descent descent = {.walk = walk, .enters = enters, .visit = visit, .context = context};
    Reading reading = {.walk = walk,
                       .visit = descend,
                       .context = &descent,
                       .may_be_absent = !enters,
                       .entered = directories};
    TRY(start(walk, *root ? root : ".") && names_add(walk->env, &descent.below, root));
    while (descent.below.count || descent.links.count) {
        Names *queue = descent.below.count ? &descent.below : &descent.links, level = *queue;
        *queue = (Names){};
        names_sort(&level);
        TRY(read_all(reading, &level));
        env_free(walk->env, (void *)level.items);
    }
    return true;
}

/* ---- On one rank ---- */

typedef struct {
    Walk *walk;
    Names *paths;
} Collector;

static bool collect(void *context, const Entry *entry) {
    const Collector *collector = context;
    if (entry_is_hidden(entry)) return true;
    const char *path = entry_path(collector->walk, entry);
    return path && names_add(collector->walk->env, collector->paths, path);
}

bool walk_entries(Walk *walk, const char *path, Names *entries) {
    Reading reading = {.walk = walk, .visit = collect, .context = &(Collector){walk, entries}};
    TRY(read_all(reading, &(Names){&path, 1}));
    names_sort(entries);
    return true;
}

bool walk_holds_data(Walk *walk, const char *path, bool *found) {
    struct stat status;
    bool is_new = false;
    *found = false;
    if (stat(path, &status))
        return errno == ENOENT || errno == ELOOP || path_unreadable(walk->env, path, errno);
    *found = !S_ISDIR(status.st_mode) && status.st_size;
    if (S_ISDIR(status.st_mode)) TRY(enter(walk, status.st_dev, status.st_ino, &is_new));
    Names entries = {};
    if (is_new) TRY(walk_entries(walk, path, &entries));
    for (size_t i = 0; i < entries.count && !*found; i++)
        TRY(walk_holds_data(walk, entries.items[i], found));
    env_free(walk->env, (void *)entries.items);
    return true;
}
