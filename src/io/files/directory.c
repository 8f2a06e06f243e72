#include "io/files/directory.h"

#include <ctype.h>
#include <limits.h>

#include "base/shell.h"
#include "io/files/path.h"

/* A file's extension in lower case, without numbers and compression: "csv" for a.CSV.gz, and "log" for
 * x.log-20240131.1. */
typedef struct {
    char text[NAME_MAX + 1];
    const char *dot; /* before it in the path; NULL if there is none */
} Extension;

static Extension extension_of(const char *path) {
    Extension extension = {.dot = nullptr};
    const char *name = path_name(path), *end = name + path_unpacked_length(name);
    for (size_t size = 0; !size && (extension.dot = memrchr(name, '.', (size_t)(end - name)));
         end = extension.dot)
        for (const char *at = extension.dot + 1; at < end && size < NAME_MAX; at++)
            if (!strchr("0123456789-_:", *at)) extension.text[size++] = (char)tolower((uint8_t)*at);
    return extension;
}

static bool has_content(const TableFile *file) {
    return file->bytes || file->is_pipe;
}

char *glob_escape(Env *env, const char *text, size_t size) {
    char *escaped = env_alloc(env, 2 * size + 1), *end = escaped;
    for (size_t i = 0; escaped && i < size; i++) {
        if (strchr("*?[\\", text[i])) *end++ = '\\';
        *end++ = text[i];
    }
    return escaped;
}

/* The directory and a pattern below it, in quotes for a shell; NULL on failure. */
static const char *quoted_glob(Env *env, const Directory *directory, const char *pattern) {
    const char *base = glob_escape(env, directory->path, strlen(directory->path));
    if (!base || !pattern) return nullptr;
    const char *glob = env_print(env, "%s%s%s", base, path_separator(base), pattern);
    Buffer quoted = {};
    return glob && append_shell_word(env, &quoted, glob) ? quoted.data + 1 : nullptr; /* past the blank */
}

/* Whether the files with the extension of `model` all have the same ending from there on, as in .csv.gz */
static bool endings_agree(const Directory *directory, const Extension *model) {
    for (size_t i = 0; i < directory->file_count; i++) {
        Extension other = extension_of(directory->files[i].path);
        if (!strcmp(other.text, model->text) && strcmp(other.dot, model->dot) != 0) return false;
    }
    return true;
}

/* A glob for the files like `model`: by their ending or, if they have none, by how their names begin. */
static const char *glob_like(Env *env, const Directory *directory, const char *model, bool exactly) {
    const char *depth = directory->has_partitions ? "**/" : "", *name = path_name(model), *pattern;
    Extension extension = extension_of(model);
    int letters = 0;
    const char *word = extension.dot ? extension.dot + 1 : name;
    while (isalpha((uint8_t)word[letters]))
        letters++;
    if (!extension.dot && isdigit((uint8_t)*name))
        pattern = env_print(env, "%s[0-9]*", depth);
    else if (!extension.dot)
        pattern = env_print(env, "%s%.*s*", depth, letters, word);
    else if (exactly || endings_agree(directory, &extension))
        pattern = env_print(env, "%s*%s", depth, extension.dot);
    else
        pattern = env_print(env, "%s*.%.*s*", depth, letters, word);
    return quoted_glob(env, directory, pattern);
}

/* A file with the most common extension, or NULL if all are empty. This is a Boyer-Moore majority vote,
 * weighted by size so that a small README does not win. */
static const TableFile *typical_file(const Directory *directory) {
    const TableFile *typical = nullptr;
    uint64_t lead = 0;
    for (const TableFile *file = directory->files; file < directory->files + directory->file_count; file++) {
        if (!has_content(file)) continue;
        if (typical && !strcmp(extension_of(file->path).text, extension_of(typical->path).text)) {
            lead += file->bytes;
        } else if (typical && lead >= file->bytes) {
            lead -= file->bytes;
        } else {
            typical = file;
            lead = file->bytes - lead;
        }
    }
    return typical;
}

static bool refuse_subdirectory(Env *env, const Directory *directory) {
    const TableFile *typical = typical_file(directory);
    Directory flat = *directory;
    flat.has_partitions = false;
    const char *own = typical ? glob_like(env, &flat, typical->path, false) : "";
    const char *all = quoted_glob(env, directory, "**");
    TRY(own && all);
    env_record(env, MPJOIN_BAD_USAGE,
               "%s has a subdirectory with data, %s, which may or may not belong to the input",
               directory->path, directory->subdirectory);
    if (typical && !directory->has_partitions)
        env_hint(env, "For the directory's own files, give %s. For the files at any depth, give %s.", own,
                 all);
    else
        env_hint(env, "For the files at any depth, give %s. Or name the subdirectories to read.", all);
    return false;
}

static bool refuse_outlier(Env *env, const Directory *directory, const char *outlier, const char *typical) {
    const char *some = glob_like(env, directory, typical, false), *all = quoted_glob(env, directory, "**");
    TRY(some && all);
    env_record(env, MPJOIN_BAD_USAGE, "%s holds files of different kinds, such as %s and %s", directory->path,
               typical, outlier);
    env_hint(env, "For those like the first, give %s. For all of them, give %s.", some, all);
    return false;
}

static bool check_extensions(Env *env, const Directory *directory) {
    const TableFile *typical = typical_file(directory);
    if (!typical) return true;
    Extension usual = extension_of(typical->path);
    for (const TableFile *file = directory->files; file < directory->files + directory->file_count; file++)
        if (has_content(file) && strcmp(extension_of(file->path).text, usual.text) != 0)
            return refuse_outlier(env, directory, file->path, typical->path);
    return true;
}

/* The length of the path that this is a packed copy or an editor's backup of. */
static size_t original_length(const char *path) {
    return path_ends_with(path, "~") ? strlen(path) - 1 : path_unpacked_length(path);
}

/* An earlier file with the same original. The paths that begin with that original stand together. */
static const TableFile *find_copy(const TableFile *first, const TableFile *file) {
    size_t length = original_length(file->path);
    for (const TableFile *other = file; other > first;) {
        other--;
        if (strncmp(other->path, file->path, length) != 0) break;
        if (has_content(other) && original_length(other->path) == length) return other;
    }
    return nullptr;
}

static bool check_copies(Env *env, const Directory *directory) {
    for (const TableFile *file = directory->files; file < directory->files + directory->file_count; file++) {
        const TableFile *copy = has_content(file) ? find_copy(directory->files, file) : nullptr;
        if (!copy) continue;
        const char *some = glob_like(env, directory, copy->path, true),
                   *all = quoted_glob(env, directory, "**");
        TRY(some && all);
        env_record(env, MPJOIN_BAD_USAGE, "%s holds both %s and %s, which may be the same data",
                   directory->path, copy->path, file->path);
        env_hint(env, "Remove one of them, or choose files by a glob, such as %s. For all of them, give %s.",
                 some, all);
        return false;
    }
    return true;
}

bool directory_check(Env *env, const Directory *directory) {
    if (directory->subdirectory) return refuse_subdirectory(env, directory);
    if (directory->is_table) TRY(check_extensions(env, directory));
    return check_copies(env, directory);
}
