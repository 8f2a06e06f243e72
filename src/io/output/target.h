/* Where an output goes, and how it gets there in one step. All of this runs on rank 0.
 *
 * The result grows in a hidden directory beside its final place. That directory is locked while its run
 * lives, so the next run can tell the leftovers of a killed one and remove them.
 */
#pragma once

#include "io/output.h"

#define PART_PREFIX "part-r-"
#define SUCCESS_NAME "_SUCCESS"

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
    char *stage;           /* the hidden directory */
    char *draft, *retired; /* in it: the new output, and the one that it replaces */
    int lock;
    bool has_retired, is_installed;
    bool is_kept; /* the run has succeeded; otherwise closing the Env undoes target_install() */
} Target;

/* Records errno as the reason. */
bool fail_to_write(Env *env, const char *name);
bool is_part_name(const char *name);

/* Sets `kind`, `final` and `parent`, or refuses a path that may not be written. */
bool target_resolve(Target *target, OutputSite *site);
/* Refuses what stands at `final`, unless it may be replaced. */
bool target_check(const Target *target, const OutputSite *site);

/* Removes what killed runs left. */
void target_sweep(const Target *target);
/* Makes an empty `draft`. The target must live until its Env closes. */
bool target_stage(Target *target);
bool target_install(Target *target);
