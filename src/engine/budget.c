#include "engine/budget.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"

#define LEFT_FOR_MPI (64 * MIB)
#define LEAST_BUDGET (64 * MIB)

static uint64_t lesser_limit(uint64_t limit, uint64_t other) {
    return other && other < limit ? other : limit;
}

/* 0 if there is no such file, or it says "max". */
static uint64_t number_in_file(const char *directory, const char *name) {
    char path[2 * PATH_MAX], text[32] = "";
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    uint64_t number = fgets(text, sizeof text, file) ? strtoull(text, nullptr, 10) : 0;
    fclose(file);
    return number;
}

/* A limit may stand on any group above ours. */
static uint64_t limit_of_group(const char *mount, const char *group, const char *name) {
    char directory[PATH_MAX + 64];
    snprintf(directory, sizeof directory, "%s%s", mount, group);
    uint64_t limit = UINT64_MAX;
    while (strlen(directory) >= strlen(mount)) {
        limit = lesser_limit(limit, number_in_file(directory, name));
        *strrchr(directory, '/') = '\0';
    }
    return limit;
}

static uint64_t cgroup_limit(void) {
    uint64_t limit = UINT64_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(controllers + 1, ':') : nullptr;
        if (!group) continue;
        *group++ = '\0';
        if (!strcmp(controllers, ":"))
            limit = lesser_limit(limit, limit_of_group("/sys/fs/cgroup", group, "memory.max"));
        else if (strstr(controllers, "memory")) /* version 1 */
            limit =
                lesser_limit(limit, limit_of_group("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    if (groups) fclose(groups);
    return limit;
}

uint64_t process_memory(const char *field) {
    uint64_t kibibytes = 0;
    FILE *file = fopen("/proc/self/status", "re");
    for (char line[256]; file && !kibibytes && fgets(line, sizeof line, file);)
        if (!strncmp(line, field, strlen(field))) kibibytes = strtoull(line + strlen(field), nullptr, 10);
    if (file) fclose(file);
    return kibibytes * KIB;
}

/* A ulimit counts what is mapped, touched or not, and a buffer that doubles maps twice what it holds. */
static uint64_t budget_under_ulimit(unsigned resource, const char *field) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
    uint64_t taken = process_memory(field) + LEFT_FOR_MPI;
    return (max_size(limit.rlim_cur, taken) - taken) / 2;
}

static uint64_t default_budget(const Comm *comm) {
    uint64_t node = lesser_limit(cgroup_limit(), (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize());
    node = lesser_limit(node, number_in_environment("SLURM_MEM_PER_NODE") * MIB);
    node = lesser_limit(node, number_in_environment("SLURM_MEM_PER_CPU") *
                                  number_in_environment("SLURM_CPUS_ON_NODE") * MIB);
    uint64_t share = node / 5 * 4 / (uint64_t)comm->node_size; /* the rest is for the page cache and others */
    uint64_t budget = max_size(share, LEFT_FOR_MPI) - LEFT_FOR_MPI;
    budget = min_size(budget, budget_under_ulimit(RLIMIT_AS, "VmSize:"));
    budget = min_size(budget, budget_under_ulimit(RLIMIT_DATA, "VmData:"));
    return max_size(budget, LEAST_BUDGET);
}

bool budget_settle(Run *run) {
    const mpjoin_plan *spec = run->spec;
    Cluster *cluster = &run->cluster;
    uint64_t budget = spec->testing.memory ? spec->testing.memory : spec->memory;
    uint64_t node_size = (uint64_t)cluster->comm.node_size;
    uint64_t least[] = {budget ? budget : default_budget(&cluster->comm), node_size, INT_MAX - node_size,
                        spec->testing.block_size};
    TRY(comm_reduce(&cluster->comm, REDUCE_MIN, least, COUNT_OF(least)));
    cluster->env.memory_limit = least[0];
    run->context.join_budget = (JoinBudget){spec->strategy, cluster->comm.size, (int)least[1],
                                            .most_on_node = INT_MAX - (int)least[2]};
    run->block_limit = least[3];
    TRY(store_open(&cluster->store, &cluster->env, scratch_directory(spec->tmp)));
    /* A directory that cannot be written is better found now than after an hour's work. */
    if (spec->tmp && !spec->explain) TRY(store_open_file(&cluster->store));
    return true;
}
