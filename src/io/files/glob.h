/* Matching a pattern as a shell does, and ** at any depth. It goes part by part, so that the ranks can share
 * the directories of each. */
#pragma once

#include "io/files/walk.h"

typedef struct {
    const char *path;
    bool is_directory;
} Match;

typedef struct {
    Match *items; /* in byte order, each path once; the caller frees them */
    size_t count;
    bool has_any_depth;
    bool may_have_aliases; /* several paths may lead to one file */
} Matches;

extern const FileTask presence_task;

bool glob_match(Walk *walk, const char *pattern, Matches *matches);
