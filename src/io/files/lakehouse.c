#include "io/files/lakehouse.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "io/files/directory.h"
#include "io/files/folders.h"
#include "io/files/path.h"

static const struct {
    const char *name, *sign, *pattern;
} kinds[] = {
    {"a Delta Lake", "_delta_log", "_delta_log"},
    {"an Iceberg", "metadata", "metadata/*.metadata.json*"},
    {"a Hudi", ".hoodie", ".hoodie"},
};

static bool has_match(const char *escaped_directory, const char *pattern) {
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s%s", escaped_directory, path_separator(escaped_directory), pattern);
    glob_t found = {};
    bool matches = !glob(whole, GLOB_NOSORT, nullptr, &found);
    globfree(&found);
    return matches;
}

static bool check_prefix(Env *env, const char *path, size_t length) {
    char *escaped = glob_escape(env, path, length);
    TRY(escaped);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!has_match(escaped, kinds[i].pattern)) continue;
        env_record(
            env, MPJOIN_FAILED,
            "%.*s is %s table, which mpjoin cannot read: only its %s says which files are still part of it",
            length ? (int)length : 1, length ? path : ".", kinds[i].name, kinds[i].sign);
        env_hint(env, "Export the table to plain Parquet files, or name each of its live files.");
        return false;
    }
    env_free(env, escaped);
    return true;
}

bool lakehouse_check_directory(Env *env, const char *path) {
    return check_prefix(env, path, strlen(path));
}

/* Checks the directories that a path passes and the one before it did not. No table begins at key=value. */
static bool check_path(Env *env, const char *path, const char *before) {
    if (!before && *path != '/' && !starts_with(path, "../")) TRY(check_prefix(env, path, 0));
    for (const char *name = path, *slash; (slash = strchr(name, '/')); name = slash + 1) {
        size_t length = (size_t)(slash + 1 - path);
        if ((!before || strncmp(path, before, length) != 0) &&
            !is_partition_name(name, (size_t)(slash - name)))
            TRY(env_proceed(env) && check_prefix(env, path, length));
    }
    return true;
}

bool lakehouse_check_files(Env *env, const TableFile *files, size_t count) {
    const char *before = nullptr;
    for (size_t i = 0; i < count; i++) {
        if (!path_has_type(files[i].path, ".parquet")) continue;
        TRY(check_path(env, files[i].path, before));
        before = files[i].path;
    }
    return true;
}
