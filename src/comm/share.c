/* Memory that a node's ranks share.
 *
 * It is POSIX shared memory and not an MPI window, because its pages can be reserved: with a small /dev/shm
 * a window aborts the job or raises SIGBUS, whereas this can report the lack of room.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "comm/state.h"

typedef struct {
    void *memory;
    size_t size;
} Mapping;

static void unmap(void *resource) {
    Mapping *mapping = resource;
    if (mapping->memory) munmap(mapping->memory, mapping->size);
    mapping->memory = nullptr;
}

/* The name is gone before the object has any pages, so a killed job leaves none behind. */
static int open_on_node(Comm *comm) {
    char name[64] = "";
    int file = -1;
    if (comm->node_rank == 0) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        snprintf(name, sizeof name, "/mpjoin-%d-%ld", (int)getpid(), now.tv_nsec);
        file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
        if (file < 0) name[0] = '\0';
    }
    MPI_Bcast(name, sizeof name, MPI_BYTE, 0, comm->node);
    count_message(comm, comm->node_rank ? 0 : sizeof name, comm->node_rank ? sizeof name : 0);
    if (comm->node_rank && name[0]) file = shm_open(name, O_RDWR, 0);
    MPI_Barrier(comm->node);
    count_message(comm, 0, 0);
    if (comm->node_rank == 0 && name[0]) shm_unlink(name);
    return file;
}

bool comm_share(Comm *comm, size_t size, void **memory) {
    Mapping *mapping = env_alloc(comm->env, sizeof *mapping);
    TRY(mapping && env_defer(comm->env, unmap, mapping) && comm_agree(comm));
    mapping->size = size + SLACK;
    int file = open_on_node(comm);
    if (file >= 0 && (comm->node_rank || !posix_fallocate(file, 0, (off_t)mapping->size))) {
        void *mapped = mmap(nullptr, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        mapping->memory = mapped == MAP_FAILED ? nullptr : mapped;
    }
    if (file >= 0) close(file);
    uint64_t refused = !mapping->memory;
    TRY(comm_reduce(comm, REDUCE_OR, &refused, 1));
    if (refused) unmap(mapping);
    *memory = mapping->memory;
    return true;
}
