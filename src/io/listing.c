/* Expands directories and globs, with one stat() for each file. */
#include "io/listing.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "io/source.h"

typedef struct {
    Env *env;
    Buffer files;       /* of TableFile */
    const char *member; /* what follows the file's name in the path at hand: ":/x", or nothing */
} Listing;

size_t hdf5_file_length(const char *path) {
    for (const char *dot = path; (dot = strchr(dot, '.')); dot++) {
        size_t size = !strncasecmp(dot, ".h5", 3) ? 3 : !strncasecmp(dot, ".hdf5", 5) ? 5 : 0;
        if (size && (!dot[size] || dot[size] == ':')) return (size_t)(dot - path) + size;
    }
    return 0;
}

/* Such a path means something else in every process. */
static bool names_a_descriptor(const char *path) {
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdin") || starts_with(path, "/dev/fd/") ||
           starts_with(path, "/proc/self/fd/");
}

static bool cannot_read(Env *env, const char *path, int cause) {
    env_record(env, MPJOIN_FAILED, "cannot read %s: %s", path, strerror(cause));
    if (names_a_descriptor(path))
        env_hint(env, "A launcher does not pass <(command) on. Pipe the command in, and give the path as -");
    return false;
}

static bool add_file(Listing *listing, const char *path, const struct stat *status) {
    bool is_regular = S_ISREG(status->st_mode);
    bool is_pipe = !is_regular || names_a_descriptor(path);
    TableFile file = {.path = env_print(listing->env, "%s%s", path, listing->member),
                      .grain = 1,
                      .is_stream = is_pipe || compression_of(path) != UNCOMPRESSED,
                      .is_pipe = is_pipe,
                      .owner = is_pipe ? 0 : ANY_RANK};
    if (is_regular) {
        file.device = status->st_dev;
        file.inode = status->st_ino;
    }
    if (!is_pipe) {
        file.bytes = (uint64_t)status->st_size;
        file.modified =
            (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000U + (uint64_t)status->st_mtim.tv_nsec);
    }
    file.extent = file.is_stream ? 0 : file.bytes;
    return file.path && buffer_append(listing->env, &listing->files, &file, sizeof file);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool read_entries(Env *env, DIR *directory, const char *path, Names *paths) {
    const char *slash = path_ends_with(path, "/") ? "" : "/";
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) return !errno || cannot_read(env, path, errno);
        if (entry->d_name[0] == '_' || entry->d_name[0] == '.') continue;
        const char *inner = env_print(env, "%s%s%s", path, slash, entry->d_name);
        TRY(inner && names_add(env, paths, inner));
    }
}

static bool add_directory(Listing *listing, const char *path) {
    Env *env = listing->env;
    DIR *directory = opendir(path);
    if (!directory) return cannot_read(env, path, errno);
    Names paths = {0};
    bool listed = read_entries(env, directory, path, &paths);
    closedir(directory);
    if (!listed || !paths.count) return listed;

    qsort((void *)paths.items, paths.count, sizeof *paths.items, compare_paths);
    size_t before = listing->files.size;
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status;
        if (stat(paths.items[i], &status)) return cannot_read(env, paths.items[i], errno);
        if (!S_ISDIR(status.st_mode)) TRY(add_file(listing, paths.items[i], &status));
    }
    if (listing->files.size > before) return true;
    return env_fail(env, "%s holds only directories (to read their files, give a glob that ends in /*)",
                    path);
}

static bool add_found(Listing *listing, const char *path, const struct stat *status) {
    return S_ISDIR(status->st_mode) ? add_directory(listing, path) : add_file(listing, path, status);
}

static bool add_matches(Listing *listing, glob_t *matches) {
    qsort((void *)matches->gl_pathv, matches->gl_pathc, sizeof *matches->gl_pathv, compare_paths);
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        const char *path = matches->gl_pathv[i];
        struct stat status;
        if (stat(path, &status)) return cannot_read(listing->env, path, errno);
        TRY(add_found(listing, path, &status));
    }
    return true;
}

/* A directory that cannot be searched might hold matches, so it must not be passed over. */
static int stops_glob(const char *path, int cause) {
    (void)path;
    return cause != ENOENT && cause != ENOTDIR;
}

static bool add_glob(Listing *listing, const char *pattern) {
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT, stops_glob, &matches);
    int cause = errno;
    bool added = !result && add_matches(listing, &matches);
    globfree(&matches);
    if (result == GLOB_NOMATCH) return env_fail(listing->env, "no file matches %s", pattern);
    return result ? cannot_read(listing->env, pattern, cause) : added;
}

static bool look_up(const char *path, struct stat *status) {
    return !(strcmp(path, "-") ? stat(path, status) : fstat(STDIN_FILENO, status));
}

bool paths_share_pipe(const char *a, const char *b) {
    struct stat x, y;
    return look_up(a, &x) && look_up(b, &y) && S_ISFIFO(x.st_mode) && same_file(&x, &y);
}

static const char *find_member(const char *path) {
    size_t length = hdf5_file_length(path);
    return path + (length ? length : strlen(path));
}

static bool add_path(Listing *listing, const char *given) {
    listing->member = find_member(given);
    const char *path = env_print(listing->env, "%.*s", (int)(listing->member - given), given);
    TRY(path);
    struct stat status;
    if (look_up(path, &status)) return add_found(listing, path, &status);
    return strpbrk(path, "*?[") ? add_glob(listing, path) : cannot_read(listing->env, path, errno);
}

bool list_files(Env *env, Table *table) {
    Listing listing = {.env = env};
    TRY(buffer_reserve(env, &listing.files, sizeof(TableFile)));
    for (const char *const *path = table->spec->paths; *path; path++)
        TRY(add_path(&listing, *path));
    table->files = (TableFile *)(void *)listing.files.data;
    table->file_count = listing.files.size / sizeof(TableFile);
    return true;
}
