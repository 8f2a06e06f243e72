#include "engine/checkpoint/claim.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lock.h"
#include "base/names.h"

#define LOCK_PREFIX "mpjoin-lock-"

bool fail_to_hold(Env *env, const char *directory) {
    return env_fail(env, "%s: cannot hold a checkpoint: %s", directory, strerror(errno));
}

bool refuse_shared(const Claim *claim, const char *node) {
    env_record(claim->env, MPJOIN_FAILED, "%s: another job%s%s is using this checkpoint", claim->directory,
               *node ? " on " : "", node);
    return false;
}

void claim_release(Claim *claim) {
    if (claim->lock < 0) return;
    close(claim->lock); /* first, since NFS keeps an open file under another name */
    unlink(claim->path);
    claim->lock = -1;
}

static void close_claim(void *claim) {
    claim_release(claim);
}

bool claim_open(Claim *claim, Env *env, const char *directory, uint64_t stamp) {
    *claim = (Claim){.env = env, .directory = directory, .lock = -1};
    TRY(claim->path = env_print(env, "%s/" LOCK_PREFIX "%016llx", directory, (unsigned long long)stamp));
    return env_defer(env, close_claim, claim);
}

bool claim_was_removed(const Claim *claim) {
    return access(claim->path, F_OK) && (errno == ENOENT || errno == ESTALE);
}

/* It tries again if a job that is just finishing removes the directory. */
bool claim_renew(Claim *claim) {
    claim_release(claim);
    for (int tries = 0; tries < 2; tries++) {
        if (mkdir(claim->directory, 0777) && errno != EEXIST) break;
        claim->lock = lock_create(claim->path, claim->job);
        if (claim->lock >= 0) return true;
        if (errno != ENOENT) break;
    }
    return fail_to_hold(claim->env, claim->directory);
}

/* Negative for a lock that is older than ours, and 0 for ours or any other file. */
static int compare_age(const Claim *claim, const char *name) {
    return starts_with(name, LOCK_PREFIX) ? strcmp(name, strrchr(claim->path, '/') + 1) : 0;
}

/* Of two jobs that start together each may see the other, and only the later one gives way. */
static bool respect_other(Claim *claim, int directory, const char *name) {
    LockOwner owner;
    Liveness liveness = lock_examine(directory, name, &owner);
    if (liveness == OWNER_ENDED) {
        unlinkat(directory, name, 0);
        return true;
    }
    claim->may_have_twin = true;
    bool is_other_job = owner.purpose && owner.purpose != claim->job;
    if (!is_other_job && (liveness != OWNER_RUNS || compare_age(claim, name) > 0)) return true;
    refuse_shared(claim, owner.node);
    env_hint(claim->env, "Give --checkpoint another directory, or %s.",
             liveness == OWNER_RUNS ? "wait for that job to end" : "remove this one if that job has ended");
    return false;
}

bool claim_take(Claim *claim, uint64_t job) {
    claim->job = job;
    TRY(claim_renew(claim));
    DIR *directory = opendir(claim->directory);
    if (!directory) return fail_to_hold(claim->env, claim->directory);
    bool is_free = true;
    for (const struct dirent *entry; is_free && (entry = readdir(directory));)
        if (compare_age(claim, entry->d_name))
            is_free = respect_other(claim, dirfd(directory), entry->d_name);
    closedir(directory);
    return is_free;
}

void claim_remove_others(const Claim *claim) {
    DIR *directory = opendir(claim->directory);
    if (!directory) return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (compare_age(claim, entry->d_name)) unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}
