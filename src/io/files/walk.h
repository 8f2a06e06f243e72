/* Going through directories. Symbolic links are followed, but no directory is entered twice. Names that begin
 * with _ or . are passed over, as in Hadoop. */
#pragma once

#include <sys/stat.h>

#include "io/files/team.h"

typedef struct {
    Env *env;
    const Table *table; /* whose team shares the reading; walk_entries() needs none */
    Arena paths;        /* holds the paths that the walk returns, which outlive it */
    void *entered;      /* a tsearch() tree of the directories' identities */
    bool has_met_link;
} Walk;

/* A name in a directory. A link that leads nowhere counts as a file. */
typedef struct {
    const char *directory, *name;
    bool is_directory, is_link;
} Entry;

typedef bool EntryFn(void *context, const Entry *entry);

extern const FileTask directory_task;

/* Forgets where the walk has been. */
void walk_reset(Walk *walk);

/* Visits all entries of those of the directories that exist, hidden ones too. */
bool walk_each(Walk *walk, const Names *directories, EntryFn *visit, void *context);
/* Starts anew at `root`, and goes into the subdirectories whose names `enters` accepts. It lists the
 * directories that it reads, and gives all other entries to `visit`, in no useful order. Without `enters` and
 * `visit`, it goes into all. */
bool walk_tree(Walk *walk, const char *root, bool (*enters)(const char *name), EntryFn *visit, void *context,
               Names *directories);

/* The paths in a directory, in byte order. The caller frees `entries->items`. */
bool walk_entries(Walk *walk, const char *path, Names *entries);
/* Whether this is a file with content, or a new directory with such a file at any depth. */
bool walk_holds_data(Walk *walk, const char *path, bool *found);

/* Joins two texts in the walk's arena, with `between` them; NULL on failure. */
const char *walk_join(Walk *walk, const char *first, const char *between, const char *second);
/* NULL on failure. */
const char *entry_path(Walk *walk, const Entry *entry);

bool entry_is_hidden(const Entry *entry);
/* Fails with an errno value. */
bool path_unreadable(Env *env, const char *path, int cause);
