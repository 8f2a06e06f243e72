/* Recognizing the launcher, and starting MPI quickly when all ranks share a node. */
#include "cli/launch.h"

#include <dlfcn.h>
#include <link.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "comm/world.h"

/* Open MPI's default for a rank's message buffers in shared memory. */
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5
#define SEGMENT_BYTES (16 * MIB)
#else
#define SEGMENT_BYTES (4 * MIB)
#endif

typedef struct {
    const char *rank, *size, *size_on_node;
} Launcher;

/* Slurm is last: the ranks of an mpirun within a Slurm job inherit variables that describe its daemons. */
static const Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", nullptr},
};

/* Launchers that give a rank and no size. */
static const char *const other_ranks[] = {"PMIX_RANK",           "PMI_RANK",       "PMI_ID",
                                          "ALPS_APP_PE",         "FLUX_TASK_RANK", "PALS_RANKID",
                                          "MV2_COMM_WORLD_RANK", "MP_CHILD"};

static long number_in(const char *variable, long otherwise) {
    const char *text = getenv(variable);
    return text && *text ? strtol(text, nullptr, 10) : otherwise;
}

Launch launch_detect(void) {
    for (const Launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers); launcher++) {
        long size = number_in(launcher->size, 0);
        if (size < 1) continue;
        bool on_one_node = launcher->size_on_node ? number_in(launcher->size_on_node, 0) == size
                                                  : number_in("SLURM_STEP_NUM_NODES", 0) == 1;
        return (Launch){launcher->size, number_in(launcher->rank, 0), size, .on_one_node = on_one_node};
    }
    for (size_t i = 0; i < COUNT_OF(other_ranks); i++)
        if (getenv(other_ranks[i])) return (Launch){.rank = number_in(other_ranks[i], 0), .size = 1};
    return (Launch){.size = 1, .is_alone = true, .on_one_node = true};
}

static void set_default(const char *variable, const char *value) {
    (void)setenv(variable, value, 0); /* at worst the start is slower */
}

/* With networks left out, ranks that find no room for their message buffers could not talk at all. */
static void avoid_full_shared_memory(const Launch *launch) {
    uint64_t needed = ((uint64_t)launch->size + 1) * SEGMENT_BYTES;
    struct statvfs room;
    if (statvfs("/dev/shm", &room) == 0 && room.f_blocks && room.f_bavail * room.f_frsize < needed)
        set_default("OMPI_MCA_btl_vader_backing_directory", scratch_directory(nullptr));
}

/* Open MPI spends a third of a second probing for networks and devices that one node has no use for. */
static void skip_probing(const Launch *launch) {
    if (!getenv("OMPI_MCA_pml") && !getenv("OMPI_MCA_btl") && !getenv("OMPI_MCA_mtl")) {
        set_default("OMPI_MCA_pml", "ob1");
        set_default("OMPI_MCA_btl", "self,vader");
        avoid_full_shared_memory(launch);
    }
    set_default("HWLOC_COMPONENTS", "-linuxio,-pci,-opencl,-gl");
    set_default("HWLOC_PLUGINS_PATH", "");
    if (launch->is_alone && !getenv("OMPI_MCA_ess_singleton_isolated")) {
        set_default("OMPI_MCA_ess_singleton_isolated", "1"); /* starts no daemon */
        /* All such processes would share one session directory, and remove it under each other. */
        set_default("OMPI_MCA_orte_create_session_dirs", "0");
    }
}

/* MPI_Finalize sends the launcher a burst of small messages over a local TCP connection, where Nagle's
 * algorithm holds them back until a delayed acknowledgement arrives, 40 ms later. PMIx has no setting for it.
 */
static void disable_nagle_to_launcher(void) {
    enum { EARLY_DESCRIPTORS = 64 };
    for (int descriptor = 3; descriptor < EARLY_DESCRIPTORS; descriptor++) {
        struct sockaddr_in peer = {};
        socklen_t size = sizeof peer;
        if (getpeername(descriptor, (struct sockaddr *)&peer, &size) == 0 && peer.sin_family == AF_INET &&
            peer.sin_addr.s_addr == htonl(INADDR_LOOPBACK))
            (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
}

bool launch_start(Env *env, Launch *launch) {
    if (launch->on_one_node) skip_probing(launch);
    int rank, size;
    world_start(launch->has_threads, &rank, &size);
    disable_nagle_to_launcher();
    if (size == 1 && launch->size > 1) {
        env_record(env, MPJOIN_BAD_USAGE,
                   "%ld tasks were started (%s), but MPI sees one rank: each would run the whole job",
                   launch->size, launch->size_variable);
        env_hint(env, "use srun --mpi=pmix, or the mpirun of the MPI that mpjoin was built with");
        return false;
    }
    launch->rank = rank;
    launch->size = size;
    return true;
}

/* MPI_Finalize unloads Open MPI's plugins while a thread of PMIx may still be about to run their code, which
 * on a busy node ends a finished job with a segmentation fault. So they stay loaded. */
static void pin_libraries(void) {
    struct link_map *first = nullptr;
    (void)dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, (void *)&first);
    for (const struct link_map *library = first; library; library = library->l_next)
        if (library->l_name[0] == '/') (void)dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void launch_stop(void) {
    pin_libraries();
    (void)fflush(nullptr); /* once any rank exits with an error, the launcher may kill the others */
    world_end();
}

long launch_idle_tasks(const Launch *launch) {
    return launch->is_alone ? number_in("SLURM_NTASKS", 1) - 1 : 0;
}
