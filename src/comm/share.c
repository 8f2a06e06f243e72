/* Memory that a node's ranks share.
 *
 * It is POSIX shared memory and not an MPI window, because its pages can be reserved: with a small /dev/shm
 * a window aborts the job or raises SIGBUS, whereas this can report the lack of room.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/huge_pages.h"
#include "comm/state.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* from Linux 6.1 on; an older one refuses it */
#endif

#define LEFT_FOR_MPI (4 * MIB) /* for each rank; MPI touches its own shared pages only as it needs them */

void comm_unshare(SharedMemory *memory) {
    if (memory->data) munmap(memory->data, memory->size);
    memory->data = nullptr;
}

static void unshare_at_end(void *memory) {
    comm_unshare(memory);
}

/* A file above the process's limit would raise a signal. A tmpfs without blocks has no bound. */
static bool has_room(const Comm *comm, int file, size_t size) {
    struct rlimit limit;
    struct statvfs space;
    TRY(!getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur && !fstatvfs(file, &space));
    return !space.f_blocks ||
           space.f_bavail * space.f_frsize >= size + LEFT_FOR_MPI * (size_t)comm->node_size;
}

/* The name is gone before the object has any pages, so a killed job leaves none behind. */
static int open_on_node(Comm *comm, size_t size) {
    char name[64] = "";
    int file = -1;
    if (comm->node_rank == 0) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        snprintf(name, sizeof name, "/mpjoin-%d-%ld", (int)getpid(), now.tv_nsec);
        file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
        if (file >= 0 && (!has_room(comm, file, size) || ftruncate(file, (off_t)size))) {
            close(file);
            shm_unlink(name);
            file = -1;
        }
        if (file < 0) name[0] = '\0';
    }
    if (!is_alone(comm)) {
        MPI_Bcast(name, sizeof name, MPI_BYTE, 0, comm->node);
        count_message(comm, comm->node_rank ? 0 : sizeof name, comm->node_rank ? sizeof name : 0);
        if (comm->node_rank && name[0]) file = shm_open(name, O_RDWR, 0);
        MPI_Barrier(comm->node);
        count_message(comm, 0, 0);
    }
    if (comm->node_rank == 0 && name[0]) shm_unlink(name);
    return file;
}

/* At a multiple of HUGE_PAGE. NULL on failure. */
static char *map_aligned(int file, size_t size) {
    char *area = mmap(nullptr, size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) return nullptr;
    size_t lead = -(uintptr_t)area % HUGE_PAGE;
    char *data = mmap(area + lead, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    if (lead) munmap(area, lead);
    munmap(area + lead + size, HUGE_PAGE - lead);
    if (data != MAP_FAILED) return data;
    munmap(area + lead, size);
    return nullptr;
}

/* Each rank reserves a part. Most systems give shared memory no huge pages by themselves, but make one on
 * request wherever there is a small one. */
static bool reserve_part(const Comm *comm, int file, const SharedMemory *memory) {
    size_t pages = divide_up(memory->size, HUGE_PAGE), rank = (size_t)comm->node_rank;
    size_t begin = pages * rank / (size_t)comm->node_size * HUGE_PAGE;
    size_t end = min_size(pages * (rank + 1) / (size_t)comm->node_size * HUGE_PAGE, memory->size);
    if (begin >= end) return true;
    for (size_t at = begin; at + HUGE_PAGE <= end && huge_pages_pay(comm->env); at += HUGE_PAGE) {
        double began = clock_seconds();
        if (posix_fallocate(file, (off_t)at, 1) || madvise(memory->data + at, HUGE_PAGE, MADV_COLLAPSE))
            break;
        huge_page_note(comm->env, began);
    }
    return !posix_fallocate(file, (off_t)begin, (off_t)(end - begin));
}

bool comm_share(Comm *comm, size_t size, SharedMemory *memory) {
    size_t page = (size_t)getpagesize();
    *memory = (SharedMemory){.size = divide_up(size + SLACK, page) * page};
    TRY(env_defer(comm->env, unshare_at_end, memory) && comm_agree(comm));
    int file = open_on_node(comm, memory->size);
    if (file >= 0) memory->data = map_aligned(file, memory->size);
    uint64_t refused = !memory->data || !reserve_part(comm, file, memory);
    if (file >= 0) close(file);
    TRY(comm_reduce(comm, REDUCE_OR, &refused, 1));
    if (refused) comm_unshare(memory);
    return true;
}
