/* Going through directories. Symbolic links are followed, but no directory is entered twice. Names that begin
 * with _ or . are passed over, as in Hadoop. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/names.h"

typedef struct {
    Env *env;
    Arena paths;   /* holds the paths that the walk returns, which outlive it */
    void *entered; /* a tsearch() tree of the directories' identities */
} Walk;

/* Forgets where the walk has been. */
void walk_reset(Walk *walk);

/* Notes a directory, and says whether it is met for the first time. */
bool walk_enter(Walk *walk, const struct stat *status, bool *is_new);
/* Notes a directory and all above it, so that a link which leads up is not followed. */
bool walk_start(Walk *walk, const char *path);

/* The paths in a directory, in byte order. The caller frees `entries->items`. */
bool walk_entries(Walk *walk, const char *path, Names *entries);
/* Adds the directories below this one, at any depth. */
bool walk_directories(Walk *walk, const char *path, Names *directories);
/* Whether there is a file with content below this directory, at any depth. */
bool walk_holds_data(Walk *walk, const char *path, bool *found);

/* Joins two texts in the walk's arena, with `between` them; NULL on failure. */
const char *walk_join(Walk *walk, const char *first, const char *between, const char *second);

void sort_paths(const char **paths, size_t count);
/* Fails with an errno value. */
bool path_unreadable(Env *env, const char *path, int cause);
