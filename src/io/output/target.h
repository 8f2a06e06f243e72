/* Where an output goes, and how it gets there in one step. All of this runs on rank 0.
 *
 * The result grows in a hidden directory beside its final place. That directory is locked while its run
 * lives, so the next run can tell the leftovers of a killed one and remove them. Two runs that may both
 * replace the output both succeed, and the later one's stays.
 */
#pragma once

#include <sys/stat.h>

#include "io/output/naming.h"
#include "io/output/output.h"

typedef enum {
    TARGET_FILE,
    TARGET_PARTS,
    TARGET_STREAM,  /* standard output, a device or a FIFO: written in order by rank 0 */
    TARGET_NOWHERE, /* the null device */
} TargetKind;

typedef struct {
    Env *env;
    const char *name; /* as the user wrote it */
    TargetKind kind;
    bool overwrite;
    char *final;           /* absolute, with no links */
    char *parent;          /* of `final` */
    char *hidden;          /* the directory in which it grows */
    char *draft, *retired; /* in it: the new output, and the one that it replaces */
    int lock;
    struct stat installed; /* the draft, to know it from what another run puts in its place */
    bool has_retired, is_installed;
    bool is_kept; /* the run has succeeded; otherwise closing the Env undoes target_install() */
} Target;

/* Records errno as the reason. */
bool fail_to_write(Env *env, const char *name);
/* For a path that exists: refuses it without --overwrite. */
bool check_overwrite(const Target *target);

/* Sets `kind`, `final` and `parent`, or refuses a path that may not be written. */
bool target_resolve(Target *target, OutputSite *site);
/* Refuses what stands at `final`, unless it may be replaced. */
bool target_check(const Target *target, const OutputSite *site);

/* Removes what killed runs left. Refuses the path if publishing there would make a running job fail. */
bool target_sweep(const Target *target);
/* Makes an empty `draft`. The target must live until its Env closes. */
bool target_prepare(Target *target);
bool target_install(Target *target);
