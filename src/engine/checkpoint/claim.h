/* A job's claim on its checkpoint directory: a lock file of its own, there while it runs. All local, for rank
 * 0 unless noted.
 *
 * A job that is known to run keeps others out. One on another node may have been killed or may still run, and
 * a requeued job must resume either way. So the same job is let in as its twin, and any other is refused.
 */
#pragma once

#include "base/env.h"

typedef struct {
    Env *env;
    const char *directory;
    char *path;   /* of the lock file */
    uint64_t job; /* a hash of the job's options and inputs */
    int lock;     /* or -1 */
    bool may_have_twin;
} Claim;

/* On every rank, with the same `stamp`. Stamps ascend with time. The claim must live until the Env closes. */
bool claim_open(Claim *claim, Env *env, const char *directory, uint64_t stamp);
/* Makes the directory if need be, and refuses it if another job has it. */
bool claim_take(Claim *claim, uint64_t job);

/* On any rank. A twin that finishes removes the whole checkpoint, with the claims on it. */
bool claim_was_removed(const Claim *claim);
bool claim_renew(Claim *claim);

void claim_remove_others(const Claim *claim);
void claim_release(Claim *claim);

/* Records errno as the reason. */
bool fail_to_hold(Env *env, const char *directory);
/* `node` may be empty. */
bool refuse_shared(const Claim *claim, const char *node);
