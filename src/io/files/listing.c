/* Directories and globs are expanded to names first. Only the files that the job needs then get a stat(), and
 * only those can make a directory doubtful. */
#include "io/files/listing.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "io/files/changes.h"
#include "io/files/directory.h"
#include "io/files/folders.h"
#include "io/files/glob.h"
#include "io/files/lakehouse.h"

enum { MOST_SPARE = 16 };

/* Files that follow one another in the list, and have one origin. */
typedef struct {
    size_t end;          /* the index after its last file */
    const char *member;  /* the name of a table in HDF5 files, with its colon, or else empty */
    Directory directory; /* its path is NULL if they are named or matched */
} Group;

typedef struct {
    Env *env;
    Table *table;
    Walk walk;
    const char *member; /* of the path that is being expanded */
    Buffer files;       /* of TableFile */
    Buffer groups;      /* of Group */
} Listing;

static size_t count_files(const Listing *listing) {
    return listing->files.size / sizeof(TableFile);
}

static TableFile *file_at(const Listing *listing, size_t index) {
    return (TableFile *)listing->files.data + index;
}

static Group *end_of_groups(const Listing *listing) {
    return (Group *)(listing->groups.data + listing->groups.size);
}

/* `path` must last as long as the table. */
static bool add_file(Listing *listing, const char *path) {
    return path &&
           buffer_append(listing->env, &listing->files, &(TableFile){.path = path}, sizeof(TableFile));
}

/* Takes the files that are in no group yet. */
static bool end_group(Listing *listing, Directory directory) {
    Group group = {count_files(listing), listing->member, directory};
    return buffer_append(listing->env, &listing->groups, &group, sizeof group);
}

/* ---- Each file's status ---- */

/* Whether the path names a file descriptor, which is a different file in every process. */
static bool names_a_descriptor(const char *path) {
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdin") || starts_with(path, "/dev/fd/") ||
           starts_with(path, "/proc/self/fd/");
}

static void set_status(TableFile *file, const struct stat *status) {
    file->is_stream = file->is_pipe = !S_ISREG(status->st_mode) || names_a_descriptor(file->path);
    file->owner = file->is_pipe ? 0 : ANY_RANK;
    file->grain = 1;
    if (S_ISREG(status->st_mode)) file_set_status(file, status);
    if (file->is_pipe) file->bytes = 0;
    file->extent = file->bytes;
}

static bool examine_status(Env *env, void *, TableFile *file, Finding *) {
    struct stat status;
    if (file->grain) return true; /* it has one */
    if (stat(file->path, &status)) return path_unreadable(env, file->path, errno);
    set_status(file, &status);
    return true;
}

const FileTask status_task = {.examine = examine_status};

static bool find_statuses(Listing *listing, size_t first) {
    return team_examine(listing->env, listing->table, &(TaskRequest){.task = &status_task},
                        file_at(listing, first), count_files(listing) - first);
}

/* ---- Directories ---- */

typedef struct {
    Listing *listing;
    Names others; /* the subdirectories that are no key=value */
} Contents;

static bool is_partition(const char *name) {
    return is_partition_name(name, strlen(name));
}

static bool add_entry(void *context, const Entry *entry) {
    Contents *contents = context;
    const char *path = entry_path(&contents->listing->walk, entry);
    if (!entry->is_directory) return add_file(contents->listing, path);
    return path && names_add(contents->listing->env, &contents->others, path);
}

/* Byte order within each folder, so a slash comes before all else. */
static int compare_in_folders(const void *a, const void *b) {
    const char *x = ((const TableFile *)a)->path, *y = ((const TableFile *)b)->path;
    for (; *x && *x == *y; x++)
        y++;
    return (*x == '/' ? 1 : 2 * (uint8_t)*x) - (*y == '/' ? 1 : 2 * (uint8_t)*y);
}

static bool find_other_data(Listing *listing, Names *others, Directory *directory) {
    names_sort(others);
    for (size_t i = 0; i < others->count && !directory->subdirectory; i++) {
        bool holds_data;
        TRY(walk_holds_data(&listing->walk, others->items[i], &holds_data));
        if (holds_data) directory->subdirectory = others->items[i];
    }
    return !directory->subdirectory || lakehouse_check_directory(listing->env, directory->path);
}

static bool add_directory(Listing *listing, const char *path) {
    Table *table = listing->table;
    Directory directory = {.path = path, .is_table = !table_is_plain_text(table)};
    Contents contents = {.listing = listing};
    Names folders = {};
    size_t first = count_files(listing);
    table->is_expanded = true;
    TRY(end_group(listing, (Directory){}));
    TRY(walk_tree(&listing->walk, path, is_partition, add_entry, &contents, &folders));
    qsort(file_at(listing, first), count_files(listing) - first, sizeof(TableFile), compare_in_folders);
    directory.has_partitions = folders.count > 1;
    TRY(find_other_data(listing, &contents.others, &directory));
    env_free(listing->env, (void *)contents.others.items);
    env_free(listing->env, (void *)folders.items);
    return end_group(listing, directory);
}

/* ---- Globs ---- */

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
    size_t first = count_files(listing);
    Matches matches;
    listing->table->is_expanded = true;
    TRY(glob_match(&listing->walk, pattern, &matches));
    for (size_t i = 0; i < matches.count; i++)
        if (!matches.items[i].is_directory)
            TRY(add_file(listing, matches.items[i].path));
        else if (!matches.has_any_depth)
            TRY(add_directory(listing, matches.items[i].path));
    env_free(listing->env, matches.items);
    if (matches.has_any_depth ? count_files(listing) == first : !matches.count)
        return env_fail(listing->env, "no file matches %s", pattern);
    if (matches.has_any_depth && matches.may_have_aliases)
        return find_statuses(listing, first) && drop_aliases(listing, first);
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
    size_t first = count_files(listing);
    struct stat status;
    bool exists = look_up(path, &status);
    int cause = errno;
    if (exists && !S_ISDIR(status.st_mode)) {
        TRY(add_file(listing, path));
        set_status(file_at(listing, first), &status);
        return true;
    }
    if (exists || strpbrk(path, "*?[")) {
        TRY(exists ? add_directory(listing, path) : add_glob(listing, path));
        return lakehouse_check_files(listing->env, file_at(listing, first), count_files(listing) - first);
    }
    path_unreadable(listing->env, path, cause);
    if (names_a_descriptor(path))
        env_hint(listing->env,
                 "A launcher does not pass <(command) on. Pipe the command in, and give the path as -");
    else if (strstr(path, "://"))
        env_hint(listing->env, "mpjoin reads no URLs. Copy the data to a file system that all nodes share.");
    return false;
}

/* No shell expands the ~ of a path in a query, or of a quoted glob. */
static const char *with_home(Env *env, const char *path) {
    const char *home = getenv("HOME");
    struct stat status;
    if (!home || !starts_with(path, "~/") || look_up("~", &status)) return path;
    return env_print(env, "%s%s", home, path + 1);
}

/* The name of a table in an HDF5 file goes with each file that the rest stands for. */
static bool add_given(Listing *listing, const char *given) {
    TRY(given = with_home(listing->env, given));
    size_t length = hdf5_file_length(given);
    listing->member = given + (length ? length : strlen(given));
    const char *path = env_print(listing->env, "%.*s", (int)(listing->member - given), given);
    return path && add_path(listing, path) && end_group(listing, (Directory){});
}

/* ---- The files that are needed ---- */

static const char *with_member(Listing *listing, const char *path, const char *member) {
    return *member ? walk_join(&listing->walk, path, "", member) : path;
}

/* A pipe stays, since its writer waits for a reader. A member that is a glob gives its filenames later. */
static bool drop_unneeded(Listing *listing, FileFilter *filter, Names *spare) {
    size_t next = 0, kept = 0;
    for (Group *group = (Group *)listing->groups.data; group < end_of_groups(listing); group++) {
        for (; next < group->end; next++) {
            const TableFile *file = file_at(listing, next);
            const char *path = with_member(listing, file->path, group->member);
            bool is_needed;
            TRY(path && filter->needs(filter, path, !strpbrk(group->member, "*?["), &is_needed));
            if (is_needed || file->is_pipe)
                *file_at(listing, kept++) = *file;
            else if (spare->count < MOST_SPARE)
                TRY(names_add(listing->env, spare, path));
        }
        group->end = kept;
    }
    listing->table->files_ruled_out = next - kept;
    listing->files.size = kept * sizeof(TableFile);
    return true;
}

static bool finish_groups(Listing *listing) {
    size_t next = 0;
    for (Group *group = (Group *)listing->groups.data; group < end_of_groups(listing); group++) {
        group->directory.files = file_at(listing, next);
        group->directory.file_count = group->end - next;
        if (group->directory.path) TRY(directory_check(listing->env, &group->directory));
        for (; next < group->end; next++)
            TRY(file_at(listing, next)->path =
                    with_member(listing, file_at(listing, next)->path, group->member));
    }
    buffer_free(listing->env, &listing->groups);
    return true;
}

static void give_to_table(const Listing *listing) {
    listing->table->files = file_at(listing, 0);
    listing->table->file_count = count_files(listing);
}

static bool expand(Listing *listing, Env *env, Table *table, const char *const *paths) {
    *listing = (Listing){.env = env, .table = table, .walk = {.env = env, .table = table}};
    bool listed = buffer_reserve(env, &listing->files, sizeof(TableFile)) &&
                  buffer_reserve(env, &listing->groups, sizeof(Group));
    for (; listed && *paths; paths++)
        listed = add_given(listing, *paths);
    walk_reset(&listing->walk);
    give_to_table(listing);
    return listed;
}

bool list_files(Env *env, Table *table, FileFilter *filter, Names *spare) {
    Listing listing;
    TRY(expand(&listing, env, table, table->spec->paths) && folders_describe(env, table));
    if (filter) TRY(filter->prepare(filter, table) && drop_unneeded(&listing, filter, spare));
    give_to_table(&listing);
    return find_statuses(&listing, 0) && finish_groups(&listing);
}

bool list_spare_file(Env *env, Table *table, const char *path) {
    Listing listing;
    return expand(&listing, env, table, (const char *[]){path, nullptr}) && find_statuses(&listing, 0) &&
           finish_groups(&listing);
}
