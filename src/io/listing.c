/* Expands directories and globs, with one stat() for each file. */
#include "io/listing.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "io/changes.h"
#include "io/directory.h"
#include "io/walk.h"

typedef struct {
    Env *env;
    Table *table;
    Walk walk;
    Buffer files; /* of TableFile */
} Listing;

static size_t count_files(const Listing *listing) {
    return listing->files.size / sizeof(TableFile);
}

static TableFile *file_at(const Listing *listing, size_t index) {
    return (TableFile *)listing->files.data + index;
}

/* Whether the path names a file descriptor, which is a different file in every process. */
static bool names_a_descriptor(const char *path) {
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdin") || starts_with(path, "/dev/fd/") ||
           starts_with(path, "/proc/self/fd/");
}

/* `path` must last as long as the table. */
static bool add_file(Listing *listing, const char *path, const struct stat *status) {
    bool is_pipe = !S_ISREG(status->st_mode) || names_a_descriptor(path);
    TableFile file = {
        .path = path, .grain = 1, .is_stream = is_pipe, .is_pipe = is_pipe, .owner = is_pipe ? 0 : ANY_RANK};
    if (S_ISREG(status->st_mode)) file_set_status(&file, status);
    if (is_pipe) file.bytes = 0;
    file.extent = file.bytes;
    return buffer_append(listing->env, &listing->files, &file, sizeof file);
}

/* ---- Directories ---- */

static bool add_entries(Listing *listing, Directory *directory, const char *path);

static bool is_partition(const char *path) {
    const char *name = path_name(path);
    return *name != '=' && strchr(name, '=');
}

static bool add_subdirectory(Listing *listing, Directory *directory, const char *path,
                             const struct stat *status) {
    bool is_new, holds_data = false;
    TRY(walk_enter(&listing->walk, status, &is_new));
    if (is_new && is_partition(path)) {
        directory->has_partitions = true;
        return add_entries(listing, directory, path);
    }
    if (is_new && !directory->subdirectory) TRY(walk_holds_data(&listing->walk, path, &holds_data));
    if (holds_data) directory->subdirectory = path;
    return true;
}

static bool add_entries(Listing *listing, Directory *directory, const char *path) {
    Names entries = {};
    TRY(walk_entries(&listing->walk, path, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        struct stat status;
        if (stat(entry, &status)) return path_unreadable(listing->env, entry, errno);
        TRY(S_ISDIR(status.st_mode) ? add_subdirectory(listing, directory, entry, &status)
                                    : add_file(listing, entry, &status));
    }
    env_free(listing->env, (void *)entries.items);
    return true;
}

static bool add_directory(Listing *listing, const char *path) {
    Table *table = listing->table;
    Directory directory = {.path = path, .is_table = !table->words && !table->spec->lines};
    size_t first = count_files(listing);
    table->is_expanded = true;
    TRY(walk_start(&listing->walk, path) && add_entries(listing, &directory, path));
    directory.files = file_at(listing, first);
    directory.file_count = count_files(listing) - first;
    return directory_check(listing->env, &directory);
}

/* ---- Globs ---- */

/* A directory that cannot be searched might hold matches, so it must not be passed over. */
static int stops_glob(const char *path, int cause) {
    (void)path;
    return cause != ENOENT && cause != ENOTDIR;
}

static bool match_plainly(Listing *listing, const char *pattern, Names *matches) {
    glob_t found = {};
    int result = glob(pattern, GLOB_NOSORT, stops_glob, &found);
    bool succeeded = !result || result == GLOB_NOMATCH || path_unreadable(listing->env, pattern, errno);
    for (size_t i = 0; succeeded && i < found.gl_pathc; i++) {
        const char *path = walk_join(&listing->walk, found.gl_pathv[i], "", "");
        succeeded = path && names_add(listing->env, matches, path);
    }
    globfree(&found);
    return succeeded;
}

/* The first ** that begins a part of the path. */
static const char *find_any_depth(const char *pattern) {
    for (const char *at = pattern; (at = strstr(at, "**")); at++)
        if (at == pattern || at[-1] == '/') return at;
    return nullptr;
}

/* The directories that a pattern matches, which is empty or ends in a slash, and all below them. */
static bool match_trees(Listing *listing, const char *pattern, Names *directories) {
    Names roots = {};
    TRY(*pattern ? match_plainly(listing, pattern, &roots) : names_add(listing->env, &roots, ""));
    for (size_t i = 0; i < roots.count; i++) {
        const char *root = roots.items[i];
        TRY(walk_start(&listing->walk, *root ? root : ".") && names_add(listing->env, directories, root));
        TRY(walk_directories(&listing->walk, root, directories));
    }
    return true;
}

/* What to match in each of the directories: what follows "**" and its slash or, without a slash, its second
 * star. */
static const char *pattern_below(const char *stars) {
    if (stars[2] != '/') return stars + 1;
    return stars[3] ? stars + 3 : "*";
}

/* glob() itself hides only the names that begin with a dot. */
static void drop_hidden(Names *matches, size_t first) {
    size_t kept = first;
    for (size_t i = first; i < matches->count; i++)
        if (*path_name(matches->items[i]) != '_') matches->items[kept++] = matches->items[i];
    matches->count = kept;
}

static bool match(Listing *listing, const char *pattern, Names *matches) {
    Env *env = listing->env;
    const char *stars = find_any_depth(pattern);
    if (!stars) return match_plainly(listing, pattern, matches);
    const char *above = env_print(env, "%.*s", (int)(stars - pattern), pattern),
               *below = pattern_below(stars);
    Names directories = {};
    size_t first = matches->count;
    TRY(above && match_trees(listing, above, &directories));
    for (size_t i = 0; i < directories.count; i++) {
        const char *path = directories.items[i];
        char *escaped = glob_escape(env, path, strlen(path));
        const char *inner =
            escaped ? walk_join(&listing->walk, escaped, path_separator(path), below) : nullptr;
        TRY(inner && match(listing, inner, matches));
        env_free(env, escaped);
    }
    if (*path_name(below) != '_') drop_hidden(matches, first);
    return true;
}

static int compare_inodes(const void *a, const void *b) {
    const TableFile *x = a, *y = b;
    if (x->device != y->device) return x->device < y->device ? -1 : 1;
    return x->inode < y->inode ? -1 : x->inode > y->inode;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const TableFile *)a)->path, ((const TableFile *)b)->path);
}

typedef struct {
    const char *real_path;
    TableFile *file;
} Alias;

static int compare_aliases(const void *a, const void *b) {
    const Alias *x = a, *y = b;
    int order = strcmp(x->real_path, y->real_path);
    return order ? order : compare_paths(x->file, y->file);
}

/* Of files with one inode, clears the path of those that are only symbolic links to another. Hard links
 * count as separate files, since deduplicating tools make them of files with the same content. */
static bool mark_aliases(Env *env, TableFile *files, size_t count) {
    Walk scratch = {.env = env};
    Alias *aliases = env_alloc(env, count * sizeof *aliases);
    TRY(aliases);
    for (size_t i = 0; i < count; i++) {
        char real_path[PATH_MAX];
        if (!realpath(files[i].path, real_path)) return path_unreadable(env, files[i].path, errno);
        aliases[i] = (Alias){walk_join(&scratch, real_path, "", ""), &files[i]};
        TRY(aliases[i].real_path);
    }
    qsort(aliases, count, sizeof *aliases, compare_aliases);
    for (size_t i = 1; i < count; i++)
        if (!strcmp(aliases[i].real_path, aliases[i - 1].real_path)) aliases[i].file->path = nullptr;
    arena_free(env, &scratch.paths);
    env_free(env, aliases);
    return true;
}

/* Leaves the files from `first` on in byte order. */
static bool drop_aliases(Listing *listing, size_t first) {
    TableFile *files = file_at(listing, first);
    size_t count = count_files(listing) - first, kept = 0;
    qsort(files, count, sizeof *files, compare_inodes);
    for (size_t begin = 0, end; begin < count; begin = end) {
        for (end = begin + 1; end < count && !compare_inodes(&files[begin], &files[end]);)
            end++;
        if (end - begin > 1) TRY(mark_aliases(listing->env, files + begin, end - begin));
    }
    for (size_t i = 0; i < count; i++)
        if (files[i].path) files[kept++] = files[i];
    qsort(files, kept, sizeof *files, compare_paths);
    listing->files.size = (first + kept) * sizeof(TableFile);
    return true;
}

/* A pattern with ** stands for files only, since it reaches those in the directories that it matches. */
static bool add_glob(Listing *listing, const char *pattern) {
    bool any_depth = find_any_depth(pattern) != nullptr;
    size_t first = count_files(listing);
    Names matches = {};
    listing->table->is_expanded = true;
    TRY(match(listing, pattern, &matches));
    sort_paths(matches.items, matches.count);
    for (size_t i = 0; i < matches.count; i++) {
        const char *path = matches.items[i];
        struct stat status;
        if (stat(path, &status)) return path_unreadable(listing->env, path, errno);
        if (!S_ISDIR(status.st_mode))
            TRY(add_file(listing, path, &status));
        else if (!any_depth)
            TRY(add_directory(listing, path));
    }
    env_free(listing->env, (void *)matches.items);
    if (any_depth ? count_files(listing) == first : !matches.count)
        return env_fail(listing->env, "no file matches %s", pattern);
    if (any_depth) return drop_aliases(listing, first);
    return true;
}

/* ---- Paths ---- */

static bool look_up(const char *path, struct stat *status) {
    return !(strcmp(path, "-") ? stat(path, status) : fstat(STDIN_FILENO, status));
}

bool paths_share_pipe(const char *a, const char *b) {
    struct stat x, y;
    return look_up(a, &x) && look_up(b, &y) && S_ISFIFO(x.st_mode) && same_file(&x, &y);
}

static bool add_path(Listing *listing, const char *path) {
    struct stat status;
    if (look_up(path, &status))
        return S_ISDIR(status.st_mode) ? add_directory(listing, path) : add_file(listing, path, &status);
    if (strpbrk(path, "*?[")) return add_glob(listing, path);
    path_unreadable(listing->env, path, errno);
    if (names_a_descriptor(path))
        env_hint(listing->env,
                 "A launcher does not pass <(command) on. Pipe the command in, and give the path as -");
    return false;
}

/* The name of a table in an HDF5 file goes with each file that the rest stands for. */
static bool add_given(Listing *listing, const char *given) {
    size_t length = hdf5_file_length(given), first = count_files(listing);
    const char *member = given + (length ? length : strlen(given));
    const char *path = env_print(listing->env, "%.*s", (int)(member - given), given);
    TRY(path && add_path(listing, path));
    for (TableFile *file = file_at(listing, first); *member && file < file_at(listing, count_files(listing));
         file++)
        TRY(file->path = walk_join(&listing->walk, file->path, "", member));
    return true;
}

bool list_files(Env *env, Table *table) {
    Listing listing = {.env = env, .table = table, .walk.env = env};
    bool listed = buffer_reserve(env, &listing.files, sizeof(TableFile));
    for (const char *const *path = table->spec->paths; listed && *path; path++)
        listed = add_given(&listing, *path);
    walk_reset(&listing.walk);
    table->files = file_at(&listing, 0);
    table->file_count = count_files(&listing);
    return listed;
}
