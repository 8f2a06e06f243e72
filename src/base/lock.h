/* Lock files, by which a job tells whether another one is still running. All local.
 *
 * flock() may be local to a node, as on Lustre mounted with `localflock`. A lock that is held therefore
 * proves that its owner lives, but a free one proves its end only on the owner's own node. The file names
 * that node.
 */
#pragma once

#include "base/env.h"

/* What a lock file holds. */
typedef struct {
    char node[128];
    uint64_t is_locked; /* 0 if the file system has no locks */
    uint64_t slurm_job, slurm_restarts;
    uint64_t purpose; /* whatever the owner wants other jobs to know */
} LockOwner;

typedef enum {
    OWNER_RUNS,
    OWNER_MAY_RUN, /* the lock cannot tell, as on another node */
    OWNER_ENDED,
    OWNER_UNNAMED, /* the file is missing, or is free and empty: it is being made, or is of release 0.1 */
} Liveness;

/* Returns a descriptor that holds the new lock until it is closed, or -1 and sets errno. */
int lock_create(const char *path, uint64_t purpose);

/* Changes nothing. `owner` is zeroed if the file does not say. */
Liveness lock_examine(int directory, const char *name, LockOwner *owner);
